"""The prose of texts: what is left when fences, tables, formulas, inline code and URLs are blanked out."""

from typing import NamedTuple

import numpy as np

from prep_assets.text.buffers import Texts
from prep_assets.text.compiled import I64, U8, Bools, inlined, kernel
from prep_assets.text.markdown import CODE, FORMULA, TABLE, Lines
from prep_assets.text.units import Units

BLANKED = 0x0C  # a form feed: white space to every reader of the prose, yet told from a typed space

_SPACE, _BACKTICK, _DOLLAR, _COLON, _SLASH, _CLOSE, _QUOTE, _ANGLE = b' `$:/)"<'
_LONGEST_SPAN = 300


class Prose(NamedTuple):
    texts: Texts
    """The same offsets as the whole texts, with BLANKED in place of each byte that is not prose."""
    units: Units
    link_bytes: I64


def find_prose(texts: Texts, lines: Lines, units: Units) -> Prose:
    spared = (lines.kinds == CODE) | (lines.kinds == FORMULA) | _table_rows(lines)
    data = texts.data.copy()
    marks = np.flatnonzero((data == _BACKTICK) | (data == _DOLLAR) | (data == _COLON))
    link_bytes = _blank(data, lines.starts, lines.ends, lines.bounds, spared, marks)
    data.flags.writeable = False
    hidden = np.flatnonzero(data.take(units.starts) == BLANKED)
    if hidden.size:
        hashes, starts, flags = (np.delete(values, hidden) for values in units[:3])
        units = Units(hashes, starts, flags, units.bounds - np.searchsorted(hidden, units.bounds))
    return Prose(Texts(data, texts.offsets), units, link_bytes)


def _table_rows(lines: Lines) -> Bools:
    """A table has two rows or more. One line between bars is a menu."""
    rows = lines.kinds == TABLE
    follows_row = np.zeros(rows.size + 1, np.bool_)
    follows_row[1:-1] = rows[1:] & rows[:-1]
    follows_row[lines.bounds] = False
    return follows_row[:-1] | follows_row[1:]


@inlined
def _span_end(data: U8, at: int, end: int) -> int:
    """The end of the `code` or $formula$ that opens at `at`; `at` if none does."""
    mark, inside = data[at], at + 1
    while inside < min(end, at + 3) and data[inside] == mark:
        inside += 1
    for close in range(inside + 1, min(end, inside + _LONGEST_SPAN)):
        if data[close] == mark:
            # In "$5 or $6" and "US$5-US$6" the second sign stands before a figure: prices, not a formula.
            if mark == _DOLLAR and close + 1 < end and 0x30 <= data[close + 1] <= 0x39:
                return at
            return min(close + inside - at, end) if data[min(close + 1, end - 1)] == mark else close + 1
    return at


@kernel
def _blank(data: U8, starts: I64, ends: I64, bounds: I64, spared: Bools, marks: I64) -> I64:
    link_bytes = np.zeros(bounds.size - 1, np.int64)
    upcoming = 0
    for text in range(bounds.size - 1):
        for line in range(bounds[text], bounds[text + 1]):
            start, end = starts[line], ends[line]
            if spared[line]:
                for at in range(start, end):
                    data[at] = BLANKED
            while upcoming < marks.size and marks[upcoming] < end:
                first = last = marks[upcoming]
                upcoming += 1
                if data[first] == _COLON:
                    if first + 2 < end and data[first + 1] == _SLASH and data[first + 2] == _SLASH:
                        while first > start and 0x61 <= data[first - 1] <= 0x7A:
                            first -= 1
                        while last < end and _SPACE < data[last] < 0x80:
                            if data[last] == _CLOSE or data[last] == _QUOTE or data[last] == _ANGLE:
                                break
                            last += 1
                        link_bytes[text] += last - first
                elif data[first] != BLANKED:
                    last = _span_end(data, first, end)
                    while last > first and last < end and data[last] & 0xC0 == 0x80:
                        last += 1
                for at in range(first, last):
                    data[at] = BLANKED
    return link_bytes
