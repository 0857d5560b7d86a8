"""Which converter a record goes to. This runs in the watched process, so each is imported when first needed."""

import re
from functools import cache

from prep_assets.errors import Dropped
from prep_assets.stages.extract.watchdog import untimed
from prep_assets.text.decoding import decode_bytes

PLAIN_FORMATS = ("text", "markdown", "code")

_PAGE_START = re.compile(
    r"\s*(?:<\?xml[^>]*>\s*|<!--.{0,2000}?-->\s*){0,5}<(?:!doctype\s+html|html[\s>]|head>|body[\s>])",
    re.I | re.S,
)
_ELEMENTS = (
    "p|div|span|a|br|li|ul|ol|t[dhr]|table|tbody|h[1-6]|img|font|strong|em|b|i|"
    "section|article|main|script|style|pre"
)
_TAG = re.compile(rf"</?(?:{_ELEMENTS})(?:\s[^<>]{{0,2000}})?/?>", re.I)
_LONGEST_TAG = 2020
"""No match of `_TAG` is longer."""
_MANY_TAGS, _TAG_SHARE = 10, 0.4
_QUOTED = re.compile(r"^ {0,3}```.*?(?:^ {0,3}```|\Z)|`[^`\n]{1,300}`", re.M | re.S)
_MARKDOWN_BLOCK = re.compile(r"^(?:#{1,6} \S|```)", re.M)


def is_really_html(text: str) -> bool:
    """Whether a text field holds a page, or a fragment of one, rather than prose that quotes some tags."""
    text = text.lstrip("\ufeff").strip()
    if _PAGE_START.match(text):
        return True
    may_be_wrapped = _TAG.match(text) and text.endswith(">")
    # A book with a few stray tags is spared the searches below.
    if not may_be_wrapped and text.count("<") < max(_MANY_TAGS, _TAG_SHARE * len(text) / _LONGEST_TAG):
        return False
    if _MARKDOWN_BLOCK.search(text):
        return False
    tags = _TAG.findall(_QUOTED.sub("", text))
    if may_be_wrapped and len(tags) >= 2:
        return True
    return len(tags) >= _MANY_TAGS and sum(map(len, tags)) > _TAG_SHARE * len(text)


def to_markdown(
    content: bytes, form: str, is_utf8: bool, declared: str | None, title: str | None, extractor: str
) -> str:
    def text() -> str:
        return content.decode() if is_utf8 else decode_bytes(content, declared)

    match form:
        case "html":
            from prep_assets.stages.extract.html.page import main_text

            page = content if is_utf8 else text()
            if extractor == "trafilatura":
                return main_text(page, "trafilatura")
            _compile_model()
            return main_text(page)
        case "wikitext":
            from prep_assets.stages.extract.wikitext import wikitext_to_markdown

            return wikitext_to_markdown(text(), title)
        case "pdf":
            from prep_assets.stages.extract.pdf import pdf_to_markdown

            return pdf_to_markdown(content)
        case "docx":
            from prep_assets.stages.extract.docx import docx_to_markdown

            return docx_to_markdown(content)
        case "epub":
            from prep_assets.stages.extract.epub import epub_to_markdown

            return epub_to_markdown(content)
    raise Dropped("unsupported_format", form)


@cache
def _compile_model() -> None:
    """The first run after an installation spends seconds on this, which must not count against a page."""
    from prep_assets.stages.extract.html.page import main_text

    with untimed():
        main_text("<p>ready")
