"""The lines of Markdown texts and what each is, so that stages agree on what counts as prose."""

from typing import NamedTuple

import numpy as np

from prep_assets.text.buffers import Texts
from prep_assets.text.compiled import I64, U8, inlined, kernel

PROSE, BLANK, HEADING, TABLE, FORMULA, CODE = range(6)

_NEWLINE, _SPACE, _TAB, _RETURN = b"\n \t\r"
_HASH, _BAR, _DOLLAR, _BACKTICK, _TILDE, _QUOTE = b"#|$`~>"


class Lines(NamedTuple):
    """The lines of text `i` are `bounds[i] : bounds[i + 1]` of the other arrays. An empty text has none."""

    starts: I64
    ends: I64
    """Where each line ends in `Texts.data`, before its newline."""
    kinds: U8
    """CODE covers the lines of a fence and all between them. FORMULA likewise, for `$$`."""
    bounds: I64


def split_lines(texts: Texts) -> Lines:
    return Lines(*_split(texts.data, texts.offsets, np.flatnonzero(texts.data == _NEWLINE)))


@inlined
def _run(data: U8, at: int, end: int, byte: int) -> int:
    length = 0
    while at + length < end and data[at + length] == byte:
        length += 1
    return length


@kernel
def _kind(data: U8, first: int, last: int) -> int:
    """The kind of a trimmed line outside any block."""
    if first == last:
        return BLANK
    if data[first] == _BAR and data[last - 1] == _BAR:
        return TABLE
    level = _run(data, first, last, _HASH)
    return HEADING if 1 <= level <= 6 and first + level < last and data[first + level] == _SPACE else PROSE


@kernel
def _split(data: U8, offsets: I64, newlines: I64) -> tuple[I64, I64, U8, I64]:
    most = newlines.size + offsets.size
    starts, ends, kinds = np.empty(most, np.int64), np.empty(most, np.int64), np.empty(most, np.uint8)
    bounds = np.zeros(offsets.size, np.int64)
    count = upcoming = 0
    for text in range(offsets.size - 1):
        at, limit = offsets[text], offsets[text + 1]
        fence, fence_length, opened, formula = 0, 0, 0, -1
        while at < limit:
            end = limit
            if upcoming < newlines.size and newlines[upcoming] < limit:
                end = newlines[upcoming]
                upcoming += 1
            first, last = at, end
            while first < last and (data[first] == _SPACE or data[first] == _TAB or data[first] == _RETURN):
                first += 1
            while first < last and (
                data[last - 1] == _SPACE or data[last - 1] == _TAB or data[last - 1] == _RETURN
            ):
                last -= 1
            kind = CODE if fence else _kind(data, first, last)
            while first < last and (data[first] == _QUOTE or data[first] == _SPACE):
                first += 1  # a fence may stand in a quotation
            lead = int(data[first]) if first < last else 0
            run = _run(data, first, last, lead) if lead in (_BACKTICK, _TILDE, _DOLLAR) else 0
            if fence:
                if lead == fence and run >= fence_length and first + run == last:
                    fence = 0
            elif run >= 3 and lead != _DOLLAR:
                # "```a``` b" is inline code, and "~~~ a ~~~" an ornament.
                kind = CODE
                for rest in range(first + run, last):
                    if data[rest] == lead:
                        kind = PROSE
                if kind == CODE:
                    fence, fence_length, opened, formula = lead, run, count, -1
            else:
                opens = lead == _DOLLAR and run == 2 and formula < 0
                closes = last - first >= (4 if opens else 2) and _run(data, last - 2, last, _DOLLAR) == 2
                if opens:
                    formula = count
                if kind == BLANK:
                    formula = -1
                elif closes and formula >= 0:
                    kinds[formula:count] = FORMULA
                    kind, formula = FORMULA, -1
            starts[count], ends[count], kinds[count] = at, end, kind
            count += 1
            at = end + 1
        if fence == _TILDE:
            # A line of tildes that nothing closes is a divider in plain text far more often than a fence.
            for line in range(opened, count):
                kinds[line] = _kind(data, starts[line], ends[line])
        bounds[text + 1] = count
    return starts[:count], ends[:count], kinds[:count], bounds
