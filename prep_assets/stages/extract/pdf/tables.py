"""Tables, known by their ruled grid or by short texts that line up in columns."""

import re
from bisect import bisect
from itertools import groupby, pairwise

import numpy as np

from prep_assets.stages.extract.pdf.order import Item
from prep_assets.stages.extract.pdf.page import Page, Rule, Span, Table, merged, rows_of

_TOUCH = 3
"""Rules this near meet, or are one."""
_MOST_RULES = 3000
_MARKER = re.compile(r"\W|\(?(\d{1,3}|[A-Za-z]|[ivx]+)[.)]|\d*(\.\d+)+\.?|\[\w+\]")


def find_ruled_tables(page: Page) -> list[Item]:
    """All that is on the page, with the spans inside each grid gathered into a table."""
    spans, tables = page.spans, []
    for across, down in sorted(_grids(page.rules), key=lambda grid: len(grid[0]) + len(grid[1])):
        ys = _distinct(
            [rule.top for rule in across] + [min(r.top for r in down), max(r.bottom for r in down)]
        )
        xs = _distinct(
            [rule.left for rule in down] + [min(r.left for r in across), max(r.right for r in across)]
        )
        inside = [
            span
            for span in spans
            if xs[0] < (span.left + span.right) / 2 < xs[-1] and ys[0] < span.baseline - 1 < ys[-1]
        ]
        cells: list[list[list[Span]]] = [[[] for _ in xs[1:]] for _ in ys[1:]]
        for span in inside:
            # Only the rules that pass this line part its cells: a merged cell has fewer.
            walls = sorted(
                [xs[0], *(rule.left for rule in down if rule.top < span.baseline - 1 < rule.bottom)]
            )
            for wall, words in groupby(span.words, lambda word: bisect(walls, (word.left + word.right) / 2)):  # noqa: B023
                column = min(bisect(xs, walls[max(wall - 1, 0)] + _TOUCH), len(xs) - 1) - 1
                cells[bisect(ys, span.baseline - 1) - 1][column].append(Span(list(words)))
        if _is_table(cells):
            cells = [part for row in cells for part in _unruled_rows(row)]
            tables.append(Table(cells, xs[0], xs[-1], ys[0], ys[-1]))
            taken = set(inside)
            spans = [span for span in spans if span not in taken]
    return [*spans, *tables]


def _grids(rules: list[Rule]) -> list[tuple[list[Rule], list[Rule]]]:
    """The rules across and down of each group that touch one another."""
    if not 4 < len(rules) <= _MOST_RULES:
        return []
    left, right, top, bottom = np.array(rules, np.float32).T
    reaches = (left[:, None] <= right + _TOUCH) & (top[:, None] <= bottom + _TOUCH)
    touches, unseen, grids = reaches & reaches.T, np.ones(len(rules), np.bool_), []
    while unseen.any():
        found, members = np.flatnonzero(unseen)[:1], []
        while found.size:
            unseen[found] = False
            members += [rules[index] for index in found]
            found = np.flatnonzero(touches[found].any(axis=0) & unseen)
        across = [rule for rule in members if rule.right - rule.left > rule.bottom - rule.top]
        down = [rule for rule in members if rule.right - rule.left <= rule.bottom - rule.top]
        if len(across) > 1 and down:
            grids.append((across, down))
    return grids


def _distinct(positions: list[float]) -> list[float]:
    ordered = sorted(positions)
    return ordered[:1] + [after for before, after in pairwise(ordered) if after - before > _TOUCH]


def _is_table(cells: list[list[list[Span]]]) -> bool:
    """Not a frame round the page, and not the grid of a chart."""
    filled = [sum(map(bool, row)) for row in cells]
    longest = max((len(cell) for row in cells for cell in row), default=0)
    # Boxes round the parts of a form, each with columns of its own.
    boxes = (cell for row in cells for cell in row if len(cell) > 5)
    if any(sum(map(_has_cells, rows_of(cell))) > 2 for cell in boxes):
        return False
    return (
        sum(count > 1 for count in filled) > 1
        and longest < 40
        and sum(filled) > 0.15 * len(cells) * len(cells[0])
    )


def _unruled_rows(row: list[list[Span]]) -> list[list[list[Span]]]:
    """Many tables rule only their heading. A cell with a number on each of its lines is several cells."""
    figures = max(
        (
            cell
            for cell in row
            if all(re.fullmatch(r"[-+−(]?[$€£¥]? ?\d[\d.,]*[%)]?", span.text) for span in cell)
        ),
        key=len,
        default=[],
    )
    tops = sorted({round(span.top) - 2 for span in figures})[1:]
    return [
        [[span for span in cell if bisect(tops, span.top) == part] for cell in row]
        for part in range(len(tops) + 1)
    ]


def find_aligned_tables(column: list[Item]) -> list[Item]:
    """The lines and tables of a column from the top down."""
    rows = rows_of(item for item in column if isinstance(item, Span))
    items: list[Item] = [item for item in column if isinstance(item, Table)]
    at = 0
    while at < len(rows):
        end, bands = _extent(rows, at)
        run = rows[at:end]
        split = sum(map(_has_cells, run))
        if split >= (2 if len(bands) > 2 else 3) and not _is_formula(run):
            items.append(_aligned_table(run, bands))
            at = end
        else:
            end = max(end, at + 1)
            items += map(merged, rows[at:end])
            at = end
    return sorted(items, key=lambda item: item.top)


def _has_cells(row: list[Span]) -> bool:
    """More than a list marker and its item."""
    return len(row) > 2 or (len(row) == 2 and not _MARKER.fullmatch(row[0].text))


def _is_formula(rows: list[list[Span]]) -> bool:
    """Or a listing: both are full of gaps that line up."""
    spans = [span for row in rows for span in row]
    signs = sum(bool(re.search(r"[=∑∫⋯⋮→√]|\b\w[_(]", span.text)) for span in spans)
    return signs > 0.3 * len(spans) or all(span.monospace for span in spans)


def _extent(rows: list[list[Span]], start: int) -> tuple[int, list[tuple[float, float]]]:
    """How far from `start` the rows keep to the same columns, and those columns."""
    bands: list[tuple[float, float]] = []
    end = start
    for index in range(start, len(rows) if _has_cells(rows[start]) else start):
        row, above = rows[index], rows[max(index - 1, start)][0]
        wider: list[tuple[float, float]] = []
        for left, right in sorted([*bands, *((span.left, span.right) for span in row)]):
            if wider and left <= wider[-1][1]:
                wider[-1] = wider[-1][0], max(right, wider[-1][1])
            else:
                wider.append((left, right))
        distance = (row[0].baseline - above.baseline) / above.size
        if len(wider) < max(len(bands), len(row), 2) or distance > 3.5 or index - end > 2:
            break
        bands = wider
        if _has_cells(row) or (index == end and distance < 1.35 and row[0].left > bands[0][1]):
            end = index + 1
    return end, bands


def _aligned_table(rows: list[list[Span]], bands: list[tuple[float, float]]) -> Table:
    lefts = [left for left, _ in bands]
    cells: list[list[list[Span]]] = []
    for above, row in pairwise([rows[0], *rows]):
        close = row[0].baseline - above[0].baseline < 1.35 * above[0].size
        # A line that leaves the first column empty, and most others, carries on the cells above it.
        if not (cells and close and row[0].left > bands[0][1] and len(row) * 2 <= len(bands)):
            cells.append([[] for _ in bands])
        for span in row:
            cells[-1][bisect(lefts, span.left) - 1].append(span)
    return Table(cells, bands[0][0], bands[-1][1], rows[0][0].top, rows[-1][0].bottom)
