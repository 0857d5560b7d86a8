"""The main content of a web page, as Markdown."""

import re
from contextlib import suppress
from typing import Literal

import numpy as np

from prep_assets.errors import Dropped
from prep_assets.stages.extract.html.blocks import read_outline
from prep_assets.stages.extract.html.layout import lay_out
from prep_assets.stages.extract.html.markdown import visible_blocks, write_markdown
from prep_assets.stages.extract.html.model import Model, load_model
from prep_assets.stages.extract.html.selection import choose_blocks, expected_f1, is_bare

_UNSURE = 0.5
"""Below this expected F1, which is one page in a hundred, trafilatura is asked too."""
_MAX_TAGS_FOR_OPINION = 15_000
"""trafilatura can take seconds over a larger page."""
_MAX_BLOCKS_FOR_MODEL = 20_000
"""The model needs 5 KB a block, and a page with more is a book or a log: all but its links are kept."""
_NOT_LETTERS = re.compile(r"[\W_]+")


def main_text(html: str, extractor: Literal["auto", "trafilatura"] = "auto") -> str:
    """Raises `Dropped` for a page that has no content, or passes a limit."""
    text = _by_trafilatura(html) if extractor == "trafilatura" else content_by_model(html, load_model())
    if not text:
        raise Dropped("no_main_text", "the page has no text outside its menus and scripts")
    return text


def content_by_model(html: str, model: Model) -> str:
    outline = read_outline(html, skip_furniture=True)
    if not outline.blocks:
        # A page drawn by scripts may still carry its article as structured data.
        return _second_opinion(html) if '"articleBody"' in html else ""
    blocks = outline.blocks
    if len(blocks) > _MAX_BLOCKS_FOR_MODEL:
        unlinked = (i for i in visible_blocks(outline) if blocks[i].linked * 2 <= len(blocks[i].text))
        return write_markdown(outline, unlinked)
    page = lay_out(outline)
    chance = model.chances(page)
    if not is_bare(page) and expected_f1(page, chance) < _UNSURE and (opinion := _second_opinion(html)):
        # trafilatura only votes on the blocks, so that code, tables and formulas are written as ever.
        letters = _NOT_LETTERS.sub("", opinion)
        keys = [_NOT_LETTERS.sub("", block.text[:80]) for block in blocks]
        chance = 0.65 * chance + 0.35 * np.array([len(key) > 8 and key in letters for key in keys])
    return write_markdown(outline, choose_blocks(outline, page, chance))


def _second_opinion(html: str) -> str:
    if html.count("<") <= _MAX_TAGS_FOR_OPINION:
        with suppress(Dropped):
            return _by_trafilatura(html)
    return ""


def _by_trafilatura(html: str) -> str:
    # Importing it takes as long as extracting a hundred pages.
    from prep_assets.stages.extract.html.with_trafilatura import trafilatura_markdown

    return trafilatura_markdown(html)
