"""How much of a text repeats itself.

Every measure looks back a fixed distance, or needs a very long match, so a book scores like a chapter.
Recent positions are kept in a table with one slot for each hash value; a collision loses a match.
"""

import numpy as np

from prep_assets.stages.quality.prose import Prose
from prep_assets.text.compiled import I64, U8, U32, inlined, kernel
from prep_assets.text.units import HAS_DIGIT, IS_IDEOGRAPH, STARTS_LINE, Units

NGRAM, NGRAM_REACH = 10, 1000
PASSAGE, PASSAGE_STRIDE = 50, 16
LINE_REACH = 1000
KEYWORD_REACH = 100

_MULTIPLIER = 0x9E3779B97F4A7C15
_SLOT_BITS, _KEYWORD_SLOT_BITS = 14, 11


def count_repeated_lines(units: Units) -> I64:
    """For each text, the units in lines equal to one that ended within LINE_REACH units."""
    return _repeated_lines(units.hashes, units.flags, units.bounds)


def count_repeated_ngrams(units: Units) -> I64:
    return _repeated_ngrams(units.hashes, units.bounds, NGRAM, NGRAM_REACH, 1, _SLOT_BITS)


def count_repeated_passages(units: Units) -> I64:
    return _repeated_ngrams(units.hashes, units.bounds, PASSAGE, units.hashes.size, PASSAGE_STRIDE, 17)


def count_keywords(prose: Prose, is_function_word: U8) -> I64:
    hashes, starts, flags, bounds = prose.units
    return _keywords(prose.texts.data, hashes, starts, flags, is_function_word, bounds)


@inlined
def _slot(key: np.uint64, bits: int) -> np.uint64:
    return key * np.uint64(_MULTIPLIER) >> np.uint64(64 - bits)


@kernel
def _repeated_lines(hashes: U32, flags: U8, bounds: I64) -> I64:
    repeated = np.zeros(bounds.size - 1, np.int64)
    keys, ends = np.zeros(1 << _SLOT_BITS, np.uint64), np.zeros(1 << _SLOT_BITS, np.int64)
    for text in range(bounds.size - 1):
        first, last = bounds[text], bounds[text + 1]
        start, key = first, np.uint64(0)
        for unit in range(first, last):
            key = key * np.uint64(_MULTIPLIER) + np.uint64(hashes[np.uint64(unit)])
            if unit + 1 == last or flags[np.uint64(unit + 1)] & STARTS_LINE:
                slot = _slot(key, _SLOT_BITS)
                if keys[slot] == key and ends[slot] > max(first, start - LINE_REACH):
                    repeated[text] += unit + 1 - start
                keys[slot], ends[slot] = key, unit + 1
                start, key = unit + 1, np.uint64(0)
    return repeated


@kernel
def _repeated_ngrams(hashes: U32, bounds: I64, length: int, reach: int, stride: int, bits: int) -> I64:
    """Units covered by an n-gram that also ended at most `reach` units before.

    Only one n-gram in `stride`, chosen by its hash, is looked up, so that a far reach fits in the table.
    """
    repeated = np.zeros(bounds.size - 1, np.int64)
    keys, ends = np.zeros(1 << bits, np.uint32), np.zeros(1 << bits, np.uint32)
    oldest_weight = np.uint64(1)
    for _ in range(length):
        oldest_weight *= np.uint64(_MULTIPLIER)
    for text in range(bounds.size - 1):
        first, key = bounds[text], np.uint64(0)
        covered, count = first, 0
        for unit in range(first, bounds[text + 1]):
            key = key * np.uint64(_MULTIPLIER) + np.uint64(hashes[np.uint64(unit)])
            if unit - first >= length:
                key -= oldest_weight * np.uint64(hashes[np.uint64(unit - length)])
            if key >> np.uint64(32) & np.uint64(stride - 1) or unit - first < length - 1:
                continue
            slot, check = _slot(key, bits), np.uint32(key)
            if keys[slot] == check and ends[slot] > max(first, unit - reach):
                count += min(length, unit + 1 - covered)
                covered = unit + 1
            keys[slot], ends[slot] = check, unit + 1
        repeated[text] = count
    return repeated


@kernel
def _keywords(data: U8, hashes: U32, starts: U32, flags: U8, is_function_word: U8, bounds: I64) -> I64:
    """Units in a keyword that already came three times within reach: a word, or two ideographs in a row."""
    stuffed = np.zeros(bounds.size - 1, np.int64)
    # For each slot: a keyword's hash, then where it last stood, latest first.
    recent = np.zeros((1 << _KEYWORD_SLOT_BITS, 4), np.uint32)
    for text in range(bounds.size - 1):
        first, last = bounds[text], bounds[text + 1] - 1
        covered, count = first, 0
        for unit in range(first + 1, last + 1):
            at = np.uint64(unit)
            width = 2 if flags[at] & IS_IDEOGRAPH else 1
            key = np.uint32(np.int64(hashes[at]) + np.int64(hashes[np.uint64(unit - 1)]) * (width - 1) * 31)
            slot = _slot(np.uint64(key), _KEYWORD_SLOT_BITS)
            same = np.int64(recent[slot, 0] == key)
            if recent[slot, 3] * same > max(first, unit - KEYWORD_REACH):
                # In any language, a word of one or two letters is grammar.
                is_long = width == 2 or (unit < last and starts[unit + 1] - starts[at] > 3)
                # Nor is a speaker's name at the start of a line a keyword, or a part of `javax.swing.JMenu`.
                is_label = flags[unit + 1 - width] & STARTS_LINE
                is_joined = width == 1 and data[starts[at] - 1] == 0x2E
                if is_long and not (is_function_word[at] or flags[at] & HAS_DIGIT or is_label or is_joined):
                    count += min(width, unit + 1 - covered)
                    covered = unit + 1
            recent[slot, 3], recent[slot, 2] = recent[slot, 2] * same, recent[slot, 1] * same
            recent[slot, 1], recent[slot, 0] = unit + 1, key
        stuffed[text] = count
    return stuffed
