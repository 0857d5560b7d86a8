"""MediaWiki XML dumps: the newest revision of each article, as wikitext."""

from collections.abc import Iterator
from urllib.parse import quote
from xml.etree.ElementTree import Element, ParseError, XMLPullParser

from prep_assets.errors import Dropped
from prep_assets.sources.records import Record
from prep_assets.sources.rows import to_json
from prep_assets.sources.streams import Item, chunks_of


def read(item: Item) -> Iterator[Record]:
    parser: XMLPullParser[Element] = XMLPullParser(["start", "end"])
    root: Element | None = None
    base_url, position = None, 0
    namespaces: set[str] = set()
    newest: dict[str, str] = {}
    try:
        for chunk in chunks_of(item.stream):
            parser.feed(chunk)
            for event in parser.read_events():
                element: Element = event[-1]  # type: ignore[assignment]
                root = element if root is None else root
                if event[0] == "start":
                    continue
                tag = element.tag.rpartition("}")[2]
                if tag == "revision":  # a history dump has thousands to a page, so each is let go at once
                    revision = _children(element)
                    if revision.get("timestamp", "") >= newest.get("timestamp", ""):
                        newest = revision
                    element.clear()
                elif tag == "page":
                    position += 1
                    yield _page(item, _children(element), newest, position, base_url, namespaces)
                    newest = {}
                    root.clear()
                elif tag == "base":
                    base_url = element.text
                elif tag == "namespace" and element.text:
                    namespaces.add(element.text)
    except ParseError as error:
        raise Dropped("damaged_file", f"not XML from here on: {error}") from error
    try:
        parser.close()
    except ParseError as error:
        raise Dropped("truncated_file", "the dump ends early; what came before was read") from error


def _children(element: Element) -> dict[str, str]:
    return {child.tag.rpartition("}")[2]: child.text or "" for child in element}


def _page(
    item: Item,
    page: dict[str, str],
    revision: dict[str, str],
    position: int,
    base_url: str | None,
    namespaces: set[str],
) -> Record:
    title, text = page.get("title", ""), revision.get("text", "")
    record = Record(text.encode(), "wikitext", item.label, position, "utf-8")
    prefix, colon, _ = title.partition(":")
    # Old dumps have no <ns>, and tell a page's namespace only by its title.
    is_article = page["ns"] == "0" if "ns" in page else not (colon and prefix in namespaces)
    if len(record.content) > item.source.limits.document_bytes:
        record = item.too_large(position, record.content)
    elif not is_article or revision.get("model", "wikitext") != "wikitext":
        record.reason, record.detail = (
            "not_an_article",
            f"namespace {prefix}" if colon else revision.get("model"),
        )
    elif "redirect" in page or text[:9].upper().startswith(("#REDIRECT", "#重定向")):
        record.reason = "redirect"
    elif not text.strip():
        record.reason = "empty"
    record.title, record.timestamp = title, revision.get("timestamp")
    if base_url:
        site = (
            base_url.partition("title=")[0] + "title="
            if "title=" in base_url
            else base_url.rpartition("/")[0] + "/"
        )
        record.url = site + quote(title.replace(" ", "_"), safe="/:(),")
    record.fields = to_json({"page_id": page.get("id"), "revision_id": revision.get("id")}).decode()
    return record
