"""The main content of a web page, as Markdown."""

from contextlib import suppress
from typing import Literal

from prep_assets.errors import Dropped
from prep_assets.stages.extract.html.blocks import read_outline
from prep_assets.stages.extract.html.layout import lay_out
from prep_assets.stages.extract.html.markdown import visible_blocks, write_markdown
from prep_assets.stages.extract.html.model import Model, load_model
from prep_assets.stages.extract.html.outline import Outline
from prep_assets.stages.extract.html.selection import choose_blocks
from prep_assets.stages.extract.html.tree import as_utf8

_NOTICE_CHARS = 100
_MAX_TAGS_FOR_RESCUE = 15_000
"""trafilatura can take seconds over a larger page."""
_MAX_BLOCKS_FOR_MODEL = 20_000
"""The model needs 5 KB a block, and a page with more is a book or a log: all but its links are kept."""


def main_text(html: str | bytes, extractor: Literal["auto", "trafilatura"] = "auto") -> str:
    """Bytes are UTF-8. Raises `Dropped` for a page that has no content, or passes a limit."""
    data = as_utf8(html)
    text = _by_trafilatura(data) if extractor == "trafilatura" else content_by_model(data, load_model())
    if not text:
        raise Dropped("no_main_text", "the page has no text outside its menus and scripts")
    return text


def content_by_model(html: bytes, model: Model) -> str:
    text = _chosen_by(model, read_outline(html, skip_furniture=True))
    # A page drawn by scripts shows a notice at most, and may still carry its article as JSON-LD.
    if len(text) < _NOTICE_CHARS and b'"articleBody"' in html and html.count(b"<") <= _MAX_TAGS_FOR_RESCUE:
        with suppress(Dropped):
            if len(whole := _by_trafilatura(html)) > 3 * len(text):
                return whole
    return text


def _chosen_by(model: Model, outline: Outline) -> str:
    if not (blocks := outline.blocks):
        return ""
    if len(blocks) > _MAX_BLOCKS_FOR_MODEL:
        unlinked = (i for i in visible_blocks(outline) if blocks[i].linked * 2 <= len(blocks[i].text))
        return write_markdown(outline, unlinked)
    page = lay_out(outline)
    return write_markdown(outline, choose_blocks(outline, page, model.chances(page)))


def _by_trafilatura(html: bytes) -> str:
    # Importing it takes as long as extracting a hundred pages.
    from prep_assets.stages.extract.html.with_trafilatura import trafilatura_markdown

    return trafilatura_markdown(html.decode(errors="replace"))
