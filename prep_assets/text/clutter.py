"""How much of a text is tags and symbols. The filter and the export gate share this one measure, so that
what passes the first passes the second."""

import numpy as np

from prep_assets.text.buffers import Texts
from prep_assets.text.characters import IDEOGRAPH, PUNCTUATION, SYMBOL, character_tables, class_of, decode
from prep_assets.text.compiled import F32, I64, U8, inlined, kernel
from prep_assets.text.markdown import BLANK, TABLE, split_lines

_OPEN, _CLOSE, _SLASH, _BANG = b"<>/!"
_BOX_DRAWING = 0x2500 >> 7  # the block of 128 characters in which plain text draws its tables
_LONGEST_TAG = 1000
_EXAMINED_BYTES = 2048


def clutter_shares(texts: Texts) -> F32:
    """Of the visible characters, those in tags or that are punctuation or symbols, a run of one counted once.

    Fences, tables and formulas count as clean. Of a long text, evenly spaced lines are read.
    """
    return _shares(texts.data, *split_lines(texts), character_tables().classes)


@inlined
def _tag_end(data: U8, at: int, end: int) -> int:
    """Where the tag whose `<` lies just before `at` ends; `at` if there is none."""
    if at < end and (97 <= data[at] | 32 <= 122 or data[at] == _SLASH or data[at] == _BANG):
        for close in range(at, min(end, at + _LONGEST_TAG)):
            if data[close] == _CLOSE:
                return close + 1
            if data[close] == _OPEN:
                break
    return at


@kernel
def _shares(data: U8, starts: I64, ends: I64, kinds: U8, bounds: I64, classes: U8) -> F32:
    shares = np.zeros(bounds.size - 1, np.float32)
    for text in range(bounds.size - 1):
        first, last = bounds[text], bounds[text + 1]
        size = ends[last - 1] - starts[first] if last > first else 0
        rate = min(1.0, max(_EXAMINED_BYTES / max(size, 1), 0.1))
        clutter, visible, credit = 0.0, 0.0, 0.0
        for line in range(first, last):
            at, end = starts[line], ends[line]
            credit += rate * (end - at)
            if kinds[line] == BLANK or credit < 0:
                continue
            credit -= end - at
            if kinds[line] >= TABLE:
                visible += end - at
                continue
            previous = -1
            while at < end:
                point, at = decode(data, at)
                kind, length = class_of(point, classes), 1
                if kind <= IDEOGRAPH:
                    visible += 1
                elif kind in (PUNCTUATION, SYMBOL) and point != previous and point >> 7 != _BOX_DRAWING:
                    if point == _OPEN:
                        after = _tag_end(data, at, end)
                        length, at, point = 1 + after - at, after, point if after == at else -1
                    clutter += length
                    visible += length
                previous = point
        shares[text] = clutter / max(visible, 1.0)
    return shares
