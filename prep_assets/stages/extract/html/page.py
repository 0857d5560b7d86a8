"""The main content of a web page, as Markdown."""

from typing import Literal

from prep_assets.errors import Dropped
from prep_assets.stages.extract.html.blocks import read_outline
from prep_assets.stages.extract.html.markdown import visible_blocks, write_markdown


def main_text(html: str, extractor: Literal["auto", "trafilatura"] = "auto") -> str:
    outline = read_outline(html, skip_furniture=True)
    if extractor == "trafilatura":
        import trafilatura

        text = trafilatura.extract(html, output_format="markdown", include_comments=False, deduplicate=False)
    else:
        blocks = outline.blocks
        prose = [i for i in visible_blocks(outline) if blocks[i].linked * 2 < len(blocks[i].text)]
        text = write_markdown(outline, prose)
    if not text:
        raise Dropped("no_main_text", "the page has no text outside its menus and scripts")
    return text
