"""PDF files. A page only says where each glyph goes, so lines, columns and paragraphs are inferred."""

from prep_assets.errors import Incomplete
from prep_assets.stages.extract.html.markdown import html_to_markdown
from prep_assets.stages.extract.pdf.blocks import blocks_to_html
from prep_assets.stages.extract.pdf.furniture import remove_furniture
from prep_assets.stages.extract.pdf.order import split_columns
from prep_assets.stages.extract.pdf.reading import read_pages
from prep_assets.stages.extract.pdf.tables import find_aligned_tables, find_ruled_tables

_MOST_NAMED = 20


def pdf_to_markdown(content: bytes) -> str:
    pages = read_pages(content)
    remove_furniture(pages)
    columns = [
        find_aligned_tables(column) for page in pages for column in split_columns(find_ruled_tables(page))
    ]
    text = html_to_markdown(blocks_to_html(columns))
    if scans := [str(number) for number, page in enumerate(pages, 1) if page.is_scan]:
        which = ", ".join(scans[:_MOST_NAMED]) + ", …" * (len(scans) > _MOST_NAMED)
        detail = f"{len(scans)} of {len(pages)} pages are pictures without text, and need OCR (p. {which})"
        raise Incomplete("scanned_pages", detail, text)
    return text
