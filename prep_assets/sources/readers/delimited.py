"""CSV and TSV as spreadsheets save them. The header is the first line that names a text field."""

import csv
import re
from collections import deque
from collections.abc import Iterator
from functools import partial

from prep_assets.errors import Dropped
from prep_assets.sources.records import Record
from prep_assets.sources.rows import RowReader, layout_of, no_text_field
from prep_assets.sources.streams import EXCERPT_BYTES, IDLE_LINE_COST, Item, invalid_row, recode_rows

_DELIMITERS = ",;\t|"
_MOST_LINES_ABOVE_HEADER = 20
# With one column, a comma is part of the text whether or not it was quoted.
_NO_DELIMITER = "\uffff"
_SEPARATOR_HINT = re.compile(r'"?sep=.?"?\s*', re.IGNORECASE)


class _Lines:
    """Feeds the csv module, and keeps the lines of the current row so that a bad one can be taken back."""

    def __init__(self, item: Item) -> None:
        self._most = 2 * item.source.limits.document_bytes + EXCERPT_BYTES
        self._lines = iter(partial(item.stream.readline, self._most), b"")
        self._size = 0
        self.again: deque[bytes] = deque()
        self.taken: list[bytes] = []
        self.number = 1
        self.is_valid = True

    def __iter__(self) -> Iterator[str]:
        return self

    def __next__(self) -> str:
        line = self.again.popleft() if self.again else next(self._lines)
        self.taken.append(line)
        self._size += len(line)
        if self._size >= self._most:
            while not line.endswith(b"\n") and (line := next(self._lines, b"")):
                pass
            raise Dropped("too_large")
        try:
            return line.decode()
        except UnicodeDecodeError:
            self.is_valid = False
            return line.decode("utf-8", "replace")

    def start_row(self) -> None:
        self.number += len(self.taken)
        self.taken, self._size, self.is_valid = [], 0, True


def _find_header(item: Item, delimiter: str) -> tuple[int, str, list[str]]:
    """The header's line number, delimiter and names."""
    head = item.head[: 1 << 16].decode("utf-8-sig", "replace").replace("\r", "")
    first: list[str] = []
    after_gap = False
    for number, line in enumerate(head.split("\n")[:_MOST_LINES_ABOVE_HEADER], 1):
        ways = [
            (mark, next(csv.reader([line], delimiter=mark, skipinitialspace=True)))
            for mark in delimiter + _DELIMITERS
        ]
        ways.sort(key=lambda way: -len(way[1]))
        for mark, cells in ways:
            # Notes are narrower than the header, or set apart from it. Elsewhere `text` is just a value.
            is_wide = len(first) <= 1 or len(cells) + after_gap > len(first)
            if layout_of(cells, item.source).bodies and is_wide:
                return number, mark if len(cells) > 1 else _NO_DELIMITER, _distinct(cells)
        if sum(map(bool, ways[0][1])) > max(len(first), 1) or not first:
            first = [cell for cell in ways[0][1] if cell]
        after_gap = not any(ways[0][1])
    raise no_text_field(item, first)


def _distinct(cells: list[str]) -> list[str]:
    names: dict[str, None] = {}
    for index, cell in enumerate(cells, 1):
        name = cell.strip()
        names[name if name and name not in names else f"{name or 'column'}_{index}"] = None
    return list(names)


def read(item: Item, delimiter: str) -> Iterator[Record]:
    recode_rows(item)
    if not item.head.strip():
        return
    csv.field_size_limit((1 << 31) - 1)
    header_line, delimiter, header = _find_header(item, delimiter)
    lines = _Lines(item)
    # `a, "b, c"` is written by hand. Elsewhere a leading space may be indentation.
    is_spaced = (
        delimiter != "\t" and f"{delimiter} ".encode() in item.head.split(b"\n", header_line)[header_line - 1]
    )
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=is_spaced, strict=True)
    rows = RowReader(item)
    unnamed = {name for index, name in enumerate(header, 1) if name == f"column_{index}"}
    for number in range(1, header_line + 1):
        line = next(lines).lstrip("\ufeff")
        if number < header_line and line.strip(f' \r\n"{delimiter}') and not _SEPARATOR_HINT.fullmatch(line):
            yield item.dropped("not_a_row", "above the header", number, lines.taken[-1])
    while True:
        lines.start_row()
        is_retry = bool(lines.again)
        try:
            cells = next(reader)
        except StopIteration:
            break
        except Dropped as fault:
            if fault.reason != "too_large":
                raise
            yield item.too_large(lines.number, lines.taken[0])
            continue
        except csv.Error as error:
            # A quote left open has swallowed the rows after it. They get one more chance, not one each.
            if not is_retry:
                lines.again.extend(lines.taken[1:])
                del lines.taken[1:]
            # Most TSV is written with no quoting at all, so a text may well begin with a quotation.
            cells = lines.taken[0].decode("utf-8", "replace").rstrip("\r\n").split(delimiter)
            if delimiter not in ("\t", _NO_DELIMITER) or len(lines.taken) > 1 or len(cells) != len(header):
                yield item.dropped("invalid_csv", str(error), lines.number, b"".join(lines.taken))
                continue
        if not any(cell.strip(" \x1a") for cell in cells) or cells == header:
            item.budget.spend(IDLE_LINE_COST)
            continue
        raw = b"".join(lines.taken)
        if not lines.is_valid:
            yield invalid_row(item, lines.number, raw)
        elif len(cells) > len(header) and any(cells[len(header) :]):
            detail = f"{len(cells)} cells under {len(header)} names; is a text missing its quotes?"
            yield item.dropped("invalid_csv", detail, lines.number, raw)
        else:
            row = {
                name: cell for name, cell in zip(header, cells, strict=False) if cell or name not in unnamed
            }
            yield rows.record(row, lines.number, raw)
    rows.finish()
