"""Reading order. A page is cut at a gutter only where running text stands on both sides of it."""

from collections import Counter
from collections.abc import Iterator

from prep_assets.stages.extract.pdf.page import RIGHT_TO_LEFT, Span, Table

Item = Span | Table

_NARROWEST_COLUMN = 11
"""In ems. Anything narrower is more likely a column of a table."""
_FEWEST_LINES = 3
_MOST_GUTTERS_TRIED = 6
_DEEPEST = 12


def split_columns(items: list[Item], depth: int = 0) -> list[list[Item]]:
    """Groups of items, each to be read from the top down, in the order in which they are read."""
    starts = Counter(round(item.left) for item in items if _is_running_text(item))
    best: tuple[int, list[Item], int] = (0, [], 0)
    likeliest = starts.most_common(_MOST_GUTTERS_TRIED if depth < _DEEPEST else 0)
    # Also a little further out, since quotation marks may hang in the gutter.
    for gutter in (start - clearance for start, _ in likeliest for clearance in (2, 7)):
        for stretch in _uncrossed(items, gutter):
            sides = (
                [item for item in stretch if item.left < gutter],
                [item for item in stretch if item.left >= gutter],
            )
            lines = min(map(_running_lines, sides))
            if lines > best[0] and not _pairs_up(*sides):
                best = lines, stretch, gutter
    _, stretch, gutter = best
    if not stretch:
        return [items] if items else []

    top, inside = min(item.top for item in stretch), set(map(id, stretch))
    others = [item for item in items if id(item) not in inside]
    columns = [[item for item in stretch if (item.left < gutter) == left] for left in (True, False)]
    if sum(isinstance(item, Span) and bool(RIGHT_TO_LEFT.search(item.text)) for item in stretch) * 2 > len(
        stretch
    ):
        columns.reverse()
    parts = [
        [item for item in others if item.top < top],
        *columns,
        [item for item in others if item.top >= top],
    ]
    return [column for part in parts for column in split_columns(part, depth + 1)]


def _is_running_text(item: Item) -> bool:
    return isinstance(item, Span) and item.right - item.left >= _NARROWEST_COLUMN * item.size


def _running_lines(side: list[Item]) -> int:
    """How many lines of running text one side of a gutter has, or 0 if it is mostly something else."""
    running = [item for item in side if _is_running_text(item)]
    spans = [item for item in side if isinstance(item, Span)]
    enough = sum(item.right - item.left for item in running) >= 0.6 * sum(
        span.right - span.left for span in spans
    )
    return len(running) if enough and len(running) >= _FEWEST_LINES else 0


def _pairs_up(left: list[Item], right: list[Item]) -> bool:
    """Code with comments beside it."""
    return all(isinstance(item, Span) and item.monospace for item in left) and all(
        isinstance(item, Span) and item.text.startswith(("#", "//", "/*")) for item in right
    )


def _uncrossed(items: list[Item], gutter: float) -> Iterator[list[Item]]:
    """The stretches of the page between the items that lie across a gutter."""
    stretch: list[Item] = []
    floor = float("-inf")
    for item in sorted(items, key=lambda item: item.top):
        if item.left < gutter < item.right:
            yield [other for other in stretch if other.bottom <= item.top + 1]
            stretch, floor = [], max(floor, item.bottom)
        elif item.top >= floor - 1:
            stretch.append(item)
    yield stretch
