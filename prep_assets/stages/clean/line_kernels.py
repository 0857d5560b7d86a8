"""The two compiled passes behind spacing and wrapping: one measures lines, and one rejoins them."""

from functools import cache

import numpy as np
import pyarrow as pa

from prep_assets.text.buffers import Texts
from prep_assets.text.characters import decode
from prep_assets.text.compiled import I64, U8, inlined, kernel

SPACES = " \t\xa0\u1680\u202f\u205f\u3000" + "".join(map(chr, range(0x2000, 0x200B)))
JUDGED_WIDTH = 200
"""A line is judged by this many columns: no code, table row or wrapped line is longer."""
ONE_SPACE = -1
"""As glue for `assemble`, where any other number is a count of newlines."""

_SPACE, _WIDE, SIGN, DRAWING, _PAUSE, _BACKTICK, CLAUSE = (1 << bit for bit in range(7))


def measure(texts: Texts, starts: I64, ends: I64) -> I64:
    """A row for each field of `Layout` from `body_start` on, with a column for each line."""
    return _measure(texts.data, starts, ends, _traits())


def assemble(texts: Texts, owner: I64, starts: I64, ends: I64, glue: I64, squeeze_from: I64) -> pa.Array:
    """New texts made of pieces of the old, each after its glue, which may not outgrow what it replaces.

    From `squeeze_from` to the end of a piece, each run of spaces outside backticks becomes one space.
    """
    bounds = np.searchsorted(owner, np.arange(texts.offsets.size))
    return Texts(*_assemble(texts.data, bounds, starts, ends, glue, squeeze_from, _traits())).to_arrow()


@cache
def _traits() -> U8:
    traits = np.zeros(0x10000, np.uint8)
    for first, last in (
        (0x2E80, 0xA4CF),
        (0xAC00, 0xD7A3),
        (0xF900, 0xFAFF),
        (0xFE30, 0xFE4F),
        (0xFF00, 0xFF60),
    ):
        traits[first : last + 1] = _WIDE
    traits[0x2502:0x2580] = DRAWING  # the two before these also serve as dashes
    traits[[ord(mark) for mark in "，。、；"]] |= CLAUSE
    classes = (SPACES, _SPACE), ("={}()];:#/<$@*", SIGN), (".!?\"'", _PAUSE), ("`", _BACKTICK)
    for characters, trait in classes:
        traits[[ord(character) for character in characters]] |= trait
    traits[list(b":;,)")] |= _PAUSE
    return traits


@inlined
def _trait(point: int, traits: U8) -> int:
    return int(np.int64(traits[np.uint64(point)])) if point < 0x10000 else _WIDE


@kernel
def _measure(data: U8, starts: I64, ends: I64, traits: U8) -> I64:
    measures = np.empty((9, starts.size), np.int64)
    for line in range(starts.size):
        at, end = starts[line], ends[line]
        last = 0
        while end > at:
            back = end - 1
            while data[back] & 0xC0 == 0x80:
                back -= 1
            last = decode(data, back)[0]
            if last != 0x0D and not _trait(last, traits) & _SPACE:
                break
            end = back
        indent = first = 0
        while at < end:
            first, after = decode(data, at)
            if not _trait(first, traits) & _SPACE:
                break
            indent += 4 if first == 0x09 else 2 if first == 0x3000 else 1
            at = after
        measures[0, line], measures[1, line], measures[2, line] = at, end, indent
        width, wide, gaps, seen, before, earlier = indent, 0, 0, 0, 0, 0
        while at < end and width < JUDGED_WIDTH:
            point, at = decode(data, at)
            trait = _trait(point, traits)
            double = (trait & _WIDE) // _WIDE
            width, wide, seen = width + 1 + double, wide + double, seen | trait
            gaps += (trait & before & ~earlier & ~(earlier // _PAUSE) & _SPACE) | (point == 0x09)
            earlier, before = before, trait
        measures[3, line], measures[4, line], measures[5, line] = width, wide, gaps
        measures[6, line], measures[7, line], measures[8, line] = seen, first, last
    return measures


@kernel
def _assemble(
    data: U8, bounds: I64, starts: I64, ends: I64, glue: I64, squeeze_from: I64, traits: U8
) -> tuple[U8, I64]:
    out, offsets, size = np.empty(data.size + 1, np.uint8), np.zeros(bounds.size, np.int64), 0
    for text in range(bounds.size - 1):
        for piece in range(bounds[text], bounds[text + 1]):
            for _ in range(abs(glue[piece])):
                out[size] = 0x20 if glue[piece] == ONE_SPACE else 0x0A
                size += 1
            at, end = starts[piece], ends[piece]
            while at < end:
                # Find the next thing that is not plain text or one plain space, and copy up to it.
                stop, after, point, before = max(at, squeeze_from[piece]), end, 0, 0
                while stop < end:
                    point, after = decode(data, stop)
                    trait = _trait(point, traits)
                    if (trait & (before | _BACKTICK | (point != 0x20)) & (_SPACE | _BACKTICK)) != 0:
                        break
                    stop, before = after, trait
                if stop < end and point == 0x60:
                    while after < end and data[after] == 0x60:
                        after += 1
                    stop = after
                    while after < end and data[after] != 0x60:
                        after += 1
                    while after < end and data[after] == 0x60:
                        after += 1
                        stop = after
                    after = stop
                elif stop < end:
                    stop -= before & _SPACE
                    ideographic = point == 0x3000 and not before & _SPACE
                    while after < end:
                        point, beyond = decode(data, after)
                        if not _trait(point, traits) & _SPACE:
                            break
                        after = beyond
                    stop += 3 if ideographic else 0
                    point = 0 if ideographic else 0x20
                else:
                    after, point = end, 0
                for step in range(stop - at):
                    out[np.uint64(size + step)] = data[np.uint64(at + step)]
                size += stop - at
                if point == 0x20:
                    out[size] = 0x20
                    size += 1
                at = after
        offsets[text + 1] = size
    return out[:size], offsets
