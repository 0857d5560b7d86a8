"""PDF files. A page only says where each glyph goes, so lines, columns and paragraphs are inferred."""

from prep_assets.stages.extract.html.markdown import html_to_markdown
from prep_assets.stages.extract.pdf.blocks import blocks_to_html
from prep_assets.stages.extract.pdf.furniture import remove_furniture
from prep_assets.stages.extract.pdf.order import split_columns
from prep_assets.stages.extract.pdf.reading import read_pages
from prep_assets.stages.extract.pdf.tables import find_aligned_tables, find_ruled_tables


def pdf_to_markdown(content: bytes) -> str:
    pages = read_pages(content)
    remove_furniture(pages)
    columns = [
        find_aligned_tables(column) for page in pages for column in split_columns(find_ruled_tables(page))
    ]
    return html_to_markdown(blocks_to_html(columns))
