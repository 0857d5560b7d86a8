"""The one unit of text for shingles, rules and n-gram models.

A unit is a run of letters and digits, or one character of a script written without spaces (Han, kana,
Thai). Its hash ignores case and width. Units take 9 bytes each.
"""

from typing import NamedTuple

import numpy as np

from prep_assets.text.buffers import Texts
from prep_assets.text.characters import (
    DIGIT,
    IDEOGRAPH,
    LETTER,
    NEWLINE,
    PUNCTUATION,
    SYMBOL,
    character_tables,
    class_of,
    decode,
)
from prep_assets.text.compiled import I64, U8, U16, U32, inlined, kernel, mix64

HAS_LETTER, HAS_DIGIT, IS_IDEOGRAPH = 1 << LETTER, 1 << DIGIT, 1 << IDEOGRAPH
# What lies between the unit and the one before it. A text's first unit starts a line.
STARTS_LINE, AFTER_PUNCTUATION, AFTER_SYMBOL = 1 << NEWLINE, 1 << PUNCTUATION, 1 << SYMBOL
AFTER_SPACE = 1 << 3

_SEED, _PRIME = 0x811C9DC5, 0x01000193  # FNV-1a's, over code points


class Units(NamedTuple):
    """The units of text `i` are `bounds[i] : bounds[i + 1]` of the other arrays."""

    hashes: U32
    starts: U32
    """Where each unit starts in `Texts.data`."""
    flags: U8
    bounds: I64


def split_units(texts: Texts) -> Units:
    return Units(*_split(texts.data, texts.offsets, *character_tables()))


@kernel
def _split(data: U8, offsets: I64, classes: U8, folded: U16) -> tuple[U32, U32, U8, I64]:
    most = (data.size + offsets.size) // 2 + 1
    hashes, starts, flags = np.empty(most, np.uint32), np.empty(most, np.uint32), np.empty(most, np.uint8)
    bounds = np.zeros(offsets.size, np.int64)
    count = 0
    for text in range(offsets.size - 1):
        at, end, seen = offsets[text], offsets[text + 1], STARTS_LINE
        while at < end:
            start = at
            point, at = decode(data, at)
            kind = class_of(point, classes)
            seen |= 1 << kind
            if kind > IDEOGRAPH:
                continue
            key = np.int64(folded[np.uint64(point)]) if point < 0x10000 else point
            state = (_SEED ^ key) * _PRIME
            while kind != IDEOGRAPH and at < end:
                point, after = decode(data, at)
                kind = class_of(point, classes)
                if kind > DIGIT:
                    break
                seen |= 1 << kind
                state = (state ^ np.int64(folded[np.uint64(point)])) * _PRIME
                at = after
            slot = np.uint64(count)
            hashes[slot], starts[slot], flags[slot] = state & 0xFFFFFFFF, start, seen
            count += 1
            seen = 0
        bounds[text + 1] = count
    return hashes[:count], starts[:count], flags[:count], bounds


@inlined
def ngram_hash(hashes: U32, first: int, length: int) -> np.uint64:
    """The hash of `length` units in a row."""
    state = np.uint64(length)
    for index in range(first, first + length):
        state = state * np.uint64(0x9E3779B97F4A7C15) + np.uint64(hashes[np.uint64(index)])
    return mix64(state)
