"""What the n-gram models read: a text's units and punctuation, and a sketch by which they know it again."""

from typing import NamedTuple

import numpy as np

from prep_assets.stages.quality.prose import BLANKED, LINK, Prose
from prep_assets.text.characters import PUNCTUATION, character_tables, class_of, decode
from prep_assets.text.compiled import I64, U8, U16, U32, inlined, kernel, mix64
from prep_assets.text.units import (
    AFTER_PUNCTUATION,
    AFTER_SYMBOL,
    HAS_DIGIT,
    IS_IDEOGRAPH,
    STARTS_LINE,
    Units,
)

# A token's two lowest bits say what it is. NOTATION is a lone letter, or markup such as `_` and `{`.
MARK, WORD, IDEOGRAPH, NOTATION = range(4)
KIND_BITS = 3
BREAK, NUMBER = 0, 4  # no n-gram spans a break
WINDOW = 64
SKETCH_SIZE, NO_HASH = 6, 0xFFFFFFFF
_MOST_MARKS = 3
_MARKUP = tuple(b"#*/[\\]_{}")


class Tokens(NamedTuple):
    """The tokens of text `i` are `ids[bounds[i] : bounds[i + 1]]`, and end with a BREAK."""

    ids: U32
    bounds: I64


def sample_tokens(prose: Prose, rows: I64, most_units: int) -> Tokens:
    """The tokens of the texts in `rows`. A longer text gives evenly spread windows, `most_units` in all."""
    (data, offsets), (hashes, starts, flags, bounds) = prose.texts, prose.units
    return Tokens(
        *_sample(data, offsets, hashes, starts, flags, bounds, rows, most_units, *character_tables())
    )


@inlined
def _unit_token(data: U8, start: int, end: int, hashed: int, flags: int) -> int:
    if flags & HAS_DIGIT:
        return NUMBER
    second = data[start + 1] if start + 1 < end else 0
    is_lone = data[start] < 0x80 and second < 0x80 and not 0x61 <= second | 0x20 <= 0x7A
    is_word = not is_lone or data[start] | 0x20 == 0x61 or data[start] | 0x20 == 0x69  # "a" and "I"
    kind = IDEOGRAPH if flags & IS_IDEOGRAPH else WORD if is_word else NOTATION
    return hashed << 2 & 0xFFFFFFFF | kind


@kernel
def _sample(
    data: U8,
    offsets: I64,
    hashes: U32,
    starts: U32,
    flags: U8,
    bounds: I64,
    rows: I64,
    most_units: int,
    classes: U8,
    folded: U16,
) -> tuple[U32, I64]:
    room = 0
    for row in rows:
        room += min(bounds[row + 1] - bounds[row], most_units) * (_MOST_MARKS + 2)
    ids, token_bounds, count = np.empty(room, np.uint32), np.zeros(rows.size + 1, np.int64), 0
    for index, row in enumerate(rows):
        size, last = bounds[row + 1] - bounds[row], bounds[row + 1] - 1
        windows, width = (1, size) if size <= most_units else (most_units // WINDOW, WINDOW)
        for window in range(windows):
            skipped = (size - width * windows) * (2 * window + 1) // (2 * windows)
            first = bounds[row] + skipped + window * width
            for unit in range(first, first + width):
                at = int(np.int64(starts[unit]))
                end = int(np.int64(starts[unit + 1]) if unit < last else offsets[row + 1])
                following = flags[unit + 1] if unit < last else STARTS_LINE | AFTER_PUNCTUATION
                ids[count] = _unit_token(data, at, end, int(np.int64(hashes[unit])), flags[unit])
                count += 1
                full = count + _MOST_MARKS
                while following & AFTER_PUNCTUATION and at < end and count < full:
                    point, at = decode(data, at)
                    if 0x0A <= point <= BLANKED:  # a newline, or something taken out
                        break
                    if class_of(point, classes) == PUNCTUATION:
                        ids[count] = np.int64(folded[point]) << 2 | (NOTATION if point in _MARKUP else MARK)
                        count += ids[count] != ids[count - 1]
                is_cut = following & (STARTS_LINE | AFTER_SYMBOL) or LINK <= data[end - 1] <= BLANKED
                if is_cut or unit == first + width - 1:
                    ids[count] = BREAK
                    count += 1
        token_bounds[index + 1] = count
    return ids[:count], token_bounds


def sketch(units: Units) -> U32:
    """For each text, the least few hashes of its runs of eight units, ascending, padded with NO_HASH.

    Some survive when template lines are taken out of the text, where a hash of the whole would not.
    """
    least = np.full((units.bounds.size - 1, SKETCH_SIZE), NO_HASH, np.uint32)
    _keep_least(units.hashes, units.bounds, least)
    return least


@kernel
def _keep_least(hashes: U32, bounds: I64, least: U32) -> None:
    for text in range(bounds.size - 1):
        state = np.uint64(0)
        for unit in range(bounds[text], bounds[text + 1]):
            state = (state << np.uint64(8)) + np.uint64(hashes[np.uint64(unit)])  # older units shift out
            hashed = np.uint32(mix64(state))
            is_whole = unit - bounds[text] >= 7 or unit + 1 == bounds[text + 1]
            if hashed < least[text, SKETCH_SIZE - 1] and is_whole:
                for place in range(SKETCH_SIZE):
                    if hashed == least[text, place]:
                        break
                    if hashed < least[text, place]:
                        hashed, least[text, place] = least[text, place], hashed
