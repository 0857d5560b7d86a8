"""Running headers, footers and page numbers."""

import re
from collections import defaultdict

from prep_assets.stages.extract.pdf.page import Page, Span, commonest, merged, rows_of

_MARGIN = 0.2
"""The share of a page's height, at top and bottom, in which furniture is looked for."""
_MOST_ROWS = 3
_PAGE_NUMBER = re.compile(
    r"[-–—·\[(]? ?(page |p\. ?|第 ?)?(\d{1,4}(-\d{1,3})?|[ivx]{1,6})( ?[页頁])?"
    r"([ ,，]*(of|/|共) ?\d{1,4}( ?[页頁])?)? ?[-–—·\])]?",
    re.IGNORECASE,
)


def remove_furniture(pages: list[Page]) -> None:
    body_size = commonest((span.size, len(span.text)) for page in pages for span in page.spans)
    edges = [(number, edge) for number, page in enumerate(pages) for edge in _edges(page)]
    pages_with = defaultdict(set)
    for number, edge in edges:
        for row, _ in edge:
            for sign in _signs(row, number):
                pages_with[sign].add(number)

    for number, edge in edges:
        furniture = 0
        for rows, (row, apart) in enumerate(edge, 1):
            line = merged(row)
            repeats = max(len(pages_with[sign]) for sign in _signs(row, number))
            is_title = line.size > 1.15 * body_size and (number == 0 or repeats < len(pages) / 2)
            numbered = any(_PAGE_NUMBER.fullmatch(span.text) for span in (row[0], row[-1]))
            # A number beside a few words may be the last row of a table, so it needs more in its favour.
            likely = _at_edge(line, pages[number]) or str(number + 1) in (row[0].text, row[-1].text)
            is_number = rows == 1 and numbered and (len(row) == 1 or (apart and likely))
            if is_title or not (is_number or repeats > 1):
                break
            # Only what stands apart from the body: a table's heading also repeats on every page.
            furniture = rows if apart or _PAGE_NUMBER.fullmatch(line.text) else furniture
        gone = {span for row, _ in edge[:furniture] for span in row}
        if len(gone) < len(pages[number].spans) or len(pages) > 2:
            pages[number].spans = [span for span in pages[number].spans if span not in gone]


def _edges(page: Page) -> list[list[tuple[list[Span], bool]]]:
    """The rows in each margin from the outside in, each with whether a wide gap parts it from the next."""
    rows = rows_of(page.spans)
    margin = _MARGIN * (page.bottom - page.top)
    edges = []
    for ordered, border in ((rows, page.top), (rows[::-1], page.bottom)):
        edge = []
        for index, row in enumerate(ordered[:_MOST_ROWS]):
            inner = ordered[index + 1][0].baseline if index + 1 < len(ordered) else float("inf")
            if abs(row[0].baseline - border) < margin:
                edge.append((row, abs(inner - row[0].baseline) > 1.7 * row[0].size))
        edges.append(edge)
    return edges


def _signs(row: list[Span], page: int) -> list[tuple[str, int]]:
    """What would be the same on another page: the words, with or without a number that counts pages."""
    text, height = merged(row).text, round(row[0].baseline / 12)
    signs = [(text, height)]
    for number in list(re.finditer(r"\d{1,4}", text))[:8]:
        rest = text[: number.start()] + text[number.end() :]
        signs.append((f"{rest} {int(number[0]) - page}", height))
        if len(row) > 1 and number[0] in (row[0].text, row[-1].text):
            signs.append((f"{int(number[0]) - page}", height))
    return signs


def _at_edge(line: Span, page: Page) -> bool:
    return min(line.baseline - page.top, page.bottom - line.baseline) < 0.125 * (page.bottom - page.top)
