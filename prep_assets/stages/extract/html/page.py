"""The main content of a web page, as Markdown."""

from typing import Literal

from prep_assets.errors import Dropped
from prep_assets.stages.extract.html.blocks import read_outline
from prep_assets.stages.extract.html.markdown import write_markdown
from prep_assets.stages.extract.html.model import Model, load_model
from prep_assets.stages.extract.html.selection import choose_blocks


def main_text(html: str, extractor: Literal["auto", "trafilatura"] = "auto") -> str:
    """Raises `Dropped` for a page that has no content, or passes a limit."""
    text = _by_trafilatura(html) if extractor == "trafilatura" else content_by_model(html, load_model())
    if not text:
        raise Dropped("no_main_text", "the page has no text outside its menus and scripts")
    return text


def content_by_model(html: str, model: Model) -> str:
    outline = read_outline(html, skip_furniture=True)
    return write_markdown(outline, choose_blocks(outline, model)) if outline.blocks else ""


def _by_trafilatura(html: str) -> str:
    # Importing it takes as long as extracting a hundred pages.
    from prep_assets.stages.extract.html.with_trafilatura import trafilatura_markdown

    return trafilatura_markdown(html)
