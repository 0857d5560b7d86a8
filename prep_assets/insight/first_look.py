"""What an unknown folder holds, as sources that a project file could name."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa

from prep_assets.config.base import Kind
from prep_assets.config.inputs import Input
from prep_assets.errors import Dropped, Incomplete, PrepError
from prep_assets.sources.discovery import find_batches
from prep_assets.sources.names import ALL_SUBFOLDERS
from prep_assets.sources.records import Record
from prep_assets.sources.survey import Survey, survey
from prep_assets.stages.extract.dispatch import PLAIN_FORMATS, to_markdown
from prep_assets.stages.extract.watchdog import watched
from prep_assets.stages.quality.census import take_census
from prep_assets.stages.quality.language import detect_languages
from prep_assets.text.buffers import Texts
from prep_assets.text.decoding import decode_bytes

_OWN_PAGES = ("report*.html", "evaluation*.html")
_OWN_FILES = ("*.yaml", "*.yml", *_OWN_PAGES)
_CONTAINERS = ("inputs", "input", "data", "raw", "sources", "corpus")
_MOST_SOURCES = 40
_MOST_PARSED = 20
_KINDS_BY_NAME: dict[Kind, str] = {
    "dialogue": r"chat|dialog|conversation|forum|\bqa\b|对话|问答|聊天",
    "formulaic": r"legal|\blaws?\b|contract|patent|法律|法规|合同|专利",
    "book": r"\be?books?\b|novel|wiki|paper|essay|书籍|图书|小说|百科|论文",
}
_BOOK_FORMATS = ("epub", "pdf", "docx", "wikitext")


@dataclass
class Found:
    name: str
    path: str
    exclude: tuple[str, ...]
    kind: Kind
    survey: Survey
    languages: Counter[str]
    lengths: list[int]
    """In characters, of the sample's extracted text."""


def look_at(folder: Path) -> list[Found]:
    found: list[Found] = []
    for path, exclude in _candidates(folder):
        seen = survey(Input(path=str(folder / path), exclude=exclude))
        if not seen.records and not seen.problems:
            continue
        label = "files" if path == "." else Path(path).name
        stem = re.sub(r"[^\w.+-]+", "_", label).strip("_.+-")[:60] or "source"
        taken = {own.name for own in found}
        name = next(
            own for own in (stem, *(f"{stem}_{number}" for number in range(2, 99))) if own not in taken
        )
        texts = list(_texts(seen.records))
        found.append(
            Found(
                name, path, exclude, _kind(name, seen), seen, _languages(texts, seen), sorted(map(len, texts))
            )
        )
    return found


def _candidates(folder: Path) -> Iterator[tuple[str, tuple[str, ...]]]:
    """Each subfolder is a source, and the loose files are one more."""
    try:
        batches = find_batches(Input(path=str(folder), exclude=_OWN_FILES))
    except PrepError as error:
        raise PrepError(f"{error}.") from None
    inner = [name for name in batches if (folder / name).is_dir()]
    if len(inner) > _MOST_SOURCES or (
        (folder / ".git").is_dir() and survey(Input(path=str(folder))).kind == "code"
    ):
        yield ".", _OWN_PAGES
        return
    for name in inner:
        below = [own for own in sorted((folder / name).iterdir()) if not own.name.startswith(".")]
        if name.lower() in _CONTAINERS and 0 < len(below) <= _MOST_SOURCES and all(map(Path.is_dir, below)):
            yield from ((f"{name}/{own.name}", ()) for own in below)
        else:
            yield name, ()
    if set(batches) - set(inner):
        yield ".", (ALL_SUBFOLDERS, *_OWN_FILES)


def _kind(name: str, seen: Survey) -> Kind:
    if seen.kind == "code":
        return "code"
    words = name.lower().replace("_", " ")
    is_books = 2 * sum(record.format in _BOOK_FORMATS for record in seen.records) > len(seen.records)
    return next(
        (kind for kind, pattern in _KINDS_BY_NAME.items() if re.search(pattern, words)),
        "book" if is_books else "web",
    )


def _texts(records: list[Record]) -> Iterator[str]:
    yield from (decode_bytes(own.content, own.encoding) for own in records if own.format in PLAIN_FORMATS)
    parsed = [own for own in records if own.format not in PLAIN_FORMATS]
    for own in parsed[:: len(parsed) // _MOST_PARSED + 1]:
        arguments = (own.format, own.encoding == "utf-8", own.declared_encoding, own.title, "auto")
        with suppress(Dropped):
            try:
                yield watched(to_markdown, own.content, *arguments)
            except Incomplete as part:
                yield part.text


def _languages(texts: list[str], seen: Survey) -> Counter[str]:
    if seen.kind == "code":
        return Counter(code=len(texts))
    buffers = Texts.of(pa.array(texts, pa.large_string()))
    return Counter(detect_languages(buffers, take_census(buffers), "auto"))
