"""Characters as kernels see them: decoded from UTF-8, classed, and folded for matching."""

import unicodedata
from functools import cache
from typing import NamedTuple

import numpy as np

from prep_assets.text.compiled import U8, U16, inlined

# The first three make up units. An ideograph is any character of a script written without spaces.
LETTER, DIGIT, IDEOGRAPH, SPACE, NEWLINE, PUNCTUATION, SYMBOL, OTHER = range(8)

_CLASS_BY_CATEGORY = {"L": LETTER, "M": LETTER, "N": DIGIT, "Z": SPACE, "P": PUNCTUATION, "S": SYMBOL}
_UNSPACED_SCRIPTS = (
    (0x0E00, 0x0EFF),  # Thai, Lao
    (0x1000, 0x109F),  # Myanmar
    (0x1780, 0x17FF),  # Khmer
    (0x3005, 0x3007),  # 々〆〇
    (0x3040, 0x31FF),  # kana, Bopomofo
    (0x3400, 0x9FFF),  # Han
    (0xF900, 0xFAFF),  # Han compatibility forms
    (0xFF66, 0xFF9F),  # half-width kana
    (0x17000, 0x1B2FF),  # Tangut, Khitan, old kana, Nüshu
)
TABLE_SIZE = 0x20000
"""The first two planes. Past them are only Han, marks that modify a character, and private use."""
_EMOJI = 0x1F000
# The gaps are Han, Hangul, cuneiform, hieroglyphs and Tangut: half of the table, all letters, none folded.
_MIXED_BLOCKS = ((0, 0x3400), (0x4DC0, 0x4E00), (0xA000, 0xAC00), (0xD7A4, 0x10000))
_MIXED_IN_SECOND_PLANE = ((0x10000, 0x12000), (0x16A00, 0x17000), (0x1BC00, 0x1BD00), (0x1CC00, _EMOJI))


class CharacterTables(NamedTuple):
    """Indexed by the code points below TABLE_SIZE."""

    classes: U8
    folded: U16
    """The lower case of the NFKC form, where that is one character. In the second plane, the low 16 bits."""


@cache
def character_tables() -> CharacterTables:
    classes = np.full(TABLE_SIZE, LETTER, np.uint8)
    folded = np.arange(TABLE_SIZE).astype(np.uint16)
    by_initial = np.full(128, OTHER, np.uint8)
    by_initial[list(map(ord, _CLASS_BY_CATEGORY))] = list(_CLASS_BY_CATEGORY.values())
    for start, end in (*_MIXED_BLOCKS, *_MIXED_IN_SECOND_PLANE):
        categories = "".join(map(unicodedata.category, map(chr, range(start, end))))
        classes[start:end] = by_initial[np.frombuffer(categories.encode(), np.uint8)[::2]]
    for start, end in _MIXED_BLOCKS:
        for character in map(chr, range(start, end)):
            key = unicodedata.normalize("NFKC", character).lower()
            if key != character and len(key) == 1 and ord(key) < 0x10000:
                folded[ord(character)] = ord(key)
    classes[_EMOJI:] = SYMBOL  # also those newer than this Python
    for first, last in _UNSPACED_SCRIPTS:
        script = classes[first : last + 1]
        script[script <= DIGIT] = IDEOGRAPH
    classes[[0x09, 0x0B, 0x0C, 0x0D]] = SPACE
    classes[0x0A] = NEWLINE
    classes[0xFE00:0xFE10] = OTHER  # variation selectors follow emoji, and are no letters
    return CharacterTables(classes, folded)


@inlined
def decode(data: U8, at: int) -> tuple[int, int]:
    """The code point that starts at `at`, and where the next one starts."""
    position = np.uint64(at)  # unsigned, so that numba emits no test for a negative index
    lead = np.int64(data[position])
    if lead < 0x80:
        return int(lead), at + 1
    second = np.int64(data[position + np.uint64(1)]) & 0x3F
    if lead < 0xE0:
        return int((lead & 0x1F) << 6 | second), at + 2
    third = np.int64(data[position + np.uint64(2)]) & 0x3F
    if lead < 0xF0:
        return int((lead & 0x0F) << 12 | second << 6 | third), at + 3
    fourth = np.int64(data[position + np.uint64(3)]) & 0x3F
    return int((lead & 0x07) << 18 | second << 12 | third << 6 | fourth), at + 4


@inlined
def class_of(point: int, classes: U8) -> int:
    if point < TABLE_SIZE:
        return int(np.int64(classes[np.uint64(point)]))
    return IDEOGRAPH if point < 0x40000 else OTHER if 0xE0000 <= point < 0xF0000 else SYMBOL
