"""The prose of texts: what is left when fences, tables, formulas, inline code and URLs are blanked out."""

from typing import NamedTuple

import numpy as np

from prep_assets.text.buffers import Texts
from prep_assets.text.compiled import I64, U8, Bools, inlined, kernel
from prep_assets.text.markdown import CODE, FORMULA, TABLE, Lines
from prep_assets.text.units import Units

# What stands for each byte taken out: white space to every reader of the prose, yet told from a typed space.
LINK, BLANKED = b"\v\f"

_SPACE, _BACKTICK, _DOLLAR, _COLON, _SLASH, _CLOSE, _QUOTE, _ANGLE, _PLUS, _BACKSLASH = b' `$:/)"<+\\'
_LONGEST_SPAN = 300
_ESCAPES = tuple(b"ux")  # after a backslash these begin an escaped character, not TeX


class Prose(NamedTuple):
    texts: Texts
    """The same offsets as the whole texts, with LINK or BLANKED in place of each byte that is not prose."""
    units: Units
    link_bytes: I64
    spared_units: I64
    """Units in fences, tables and formulas: content, though not prose."""


def find_prose(texts: Texts, lines: Lines, units: Units) -> Prose:
    spared = (lines.kinds == CODE) | (lines.kinds == FORMULA) | _table_rows(texts, lines)
    data = texts.data.copy()
    marks = np.flatnonzero((data == _BACKTICK) | (data == _DOLLAR) | (data == _COLON) | (data == _BACKSLASH))
    link_bytes = _blank(data, lines.starts, lines.ends, lines.bounds, spared, marks)
    data.flags.writeable = False
    leads = data.take(units.starts)
    hidden = np.flatnonzero(leads <= BLANKED)
    spared_units = np.diff(np.searchsorted(hidden[leads[hidden] == BLANKED], units.bounds))
    if hidden.size:
        kept, bounds = leads > BLANKED, units.bounds - np.searchsorted(hidden, units.bounds)
        units = Units(units.hashes[kept], units.starts[kept], units.flags[kept], bounds)
    return Prose(Texts(data, texts.offsets), units, link_bytes, spared_units)


def _table_rows(texts: Texts, lines: Lines) -> Bools:
    """A table has two rows or more. One line between bars is a menu."""
    is_grid_rule = (texts.data[lines.starts] == _PLUS) & (texts.data[lines.ends - 1] == _PLUS)  # +---+---+
    rows = (lines.kinds == TABLE) | (is_grid_rule & (lines.ends > lines.starts))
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
            after = close + 1
            while after < end and data[after] == mark:
                after += 1
            if mark == _BACKTICK:
                return after if data[close - 1] != _SPACE else at  # old books `open' quotes so
            # In "$5 or $6", "US$5-US$6" and "$a = $b" the second sign opens something too.
            opens = after < end and (0x30 <= data[after] <= 0x39 or 0x61 <= data[after] | 0x20 <= 0x7A)
            return at if opens else after
    return at


@inlined
def _tex_end(data: U8, at: int, end: int) -> int:
    """The end of the bracketed formula, or of the TeX command with its arguments, at this backslash."""
    end = min(end, at + _LONGEST_SPAN)
    if at + 3 >= end:
        return at
    if data[at + 1] == 0x28 or data[at + 1] == 0x5B:  # "(" or "["
        for close in range(at + 3, end):
            if data[close - 1] == _BACKSLASH and (data[close] == _CLOSE or data[close] == 0x5D):
                return close + 1
    if not (0x61 <= data[at + 1] <= 0x7A and 0x61 <= data[at + 2] <= 0x7A) or data[at + 1] in _ESCAPES:
        return at
    while at < end and _SPACE < data[at] < 0x80 and data[at] != _QUOTE:
        at += 1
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
                filler = LINK if data[first] == _COLON else BLANKED
                if data[first] == _COLON:
                    if first + 2 < end and data[first + 1] == _SLASH and data[first + 2] == _SLASH:
                        while first > start and 0x61 <= data[first - 1] <= 0x7A:
                            first -= 1
                        while last < end and _SPACE < data[last] < 0x80:
                            if data[last] == _CLOSE or data[last] == _QUOTE or data[last] == _ANGLE:
                                break
                            last += 1
                        if (
                            first - 2 > start
                            and data[first - 2] == 0x5D
                            and last < end
                            and data[last] == _CLOSE
                        ):
                            first, last = first - 2, last + 1  # the "](" and ")" of a Markdown link
                        link_bytes[text] += last - first
                elif data[first] == _BACKSLASH:
                    last = _tex_end(data, first, end)
                elif data[first] > BLANKED:
                    last = _span_end(data, first, end)
                for at in range(first, last):
                    data[at] = filler
    return link_bytes
