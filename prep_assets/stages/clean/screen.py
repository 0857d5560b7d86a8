"""One pass over a column that says which cleaning steps each text may need.

A clue is a short sequence of character sets. All clues are matched at once, with one bit of state for
each set (the Shift-And algorithm), so the pass costs one table look-up a character. A clue may fire
in vain: the step that it calls decides.
"""

from functools import cache
from string import ascii_letters, digits

import numpy as np

from prep_assets.stages.clean import invisible, mojibake
from prep_assets.stages.clean.line_kernels import SPACES
from prep_assets.stages.clean.markup import BASE64_LINE
from prep_assets.stages.clean.style import BULLETS
from prep_assets.text.buffers import Texts
from prep_assets.text.characters import decode
from prep_assets.text.compiled import I64, U8, U16, U64, kernel

MOJIBAKE, ESCAPES, CONTROLS, JOINERS, TAGS, ENTITIES, BASE64, STYLE, SPACING = (1 << bit for bit in range(9))
FINAL_NEWLINE = 1 << 9
"""All that is wrong with many texts, and far cheaper to mend than SPACING."""

BASE64_ALPHABET = ascii_letters + digits + "+/"
_BASE64_BIT = 63
# Characters past the Basic Multilingual Plane share two rows of the table, which no valid text uses.
_ASTRAL, _EMOJI_TAG = 0xD800, 0xD801


def clues() -> list[tuple[int, tuple[str, ...]]]:
    """Texts are matched with two newlines before them and one after."""
    return [
        *((MOJIBAKE, clue) for clue in mojibake.clues()),
        (ESCAPES, ("\x1b",)),
        (CONTROLS, (invisible.LINE_ENDS + invisible.LITTER,)),
        (JOINERS, (invisible.JOINERS + chr(_EMOJI_TAG),)),
        (TAGS, ("<", ascii_letters + "/!")),
        (ENTITIES, ("&", ascii_letters + "#", ascii_letters + digits)),
        (BASE64, tuple("e64,")),
        (STYLE, ("\n \t", BULLETS, SPACES)),
        (STYLE, ("\n", "=-~", "=-~", "=-~")),
        (STYLE, ("#", "\n")),
        (SPACING, (SPACES.replace(" ", "").replace("\u3000", ""),)),
        (SPACING, (SPACES, SPACES + "\n")),
        (SPACING, ("\n", SPACES)),
        (SPACING, ("\n", "\n", "\n")),
    ]


def screen(texts: Texts) -> U16:
    """The flags of each text."""
    table, first_bits, last_bits = _automaton()
    reached = _scan(texts.data, texts.offsets, table, first_bits, BASE64_LINE)
    flags = np.zeros(reached.size, np.uint16)
    for flag, bits in last_bits.items():
        flags[reached & np.uint64(bits) != 0] |= flag
    filled = np.flatnonzero(np.diff(texts.offsets))
    flags[filled[texts.data[texts.offsets[filled + 1] - 1] == ord("\n")]] |= FINAL_NEWLINE
    return flags


@cache
def _automaton() -> tuple[U64, np.uint64, dict[int, int]]:
    table = np.zeros(0x10000, np.uint64)
    table[list(BASE64_ALPHABET.encode())] = 1 << _BASE64_BIT
    bit, first_bits, last_bits = 0, 0, {BASE64: 1 << _BASE64_BIT}
    for flag, clue in clues():
        first_bits |= 1 << bit
        for characters in clue:
            table[[ord(character) for character in characters]] |= np.uint64(1 << bit)
            bit += 1
        last_bits[flag] = last_bits.get(flag, 0) | 1 << (bit - 1)
    return table, np.uint64(first_bits), last_bits


@kernel
def _scan(data: U8, offsets: I64, table: U64, first_bits: np.uint64, long_run: int) -> U64:
    reached = np.empty(offsets.size - 1, np.uint64)
    one, newline = np.uint64(1), table[0x0A]
    for text in range(reached.size):
        state = (((first_bits & newline) << one) | first_bits) & newline
        seen, run, longest = state, 0, 0
        at, end = offsets[text], offsets[text + 1]
        while at < end:
            point, at = decode(data, at)
            if point > 0xFFFF:
                point = _EMOJI_TAG if 0xE0000 <= point <= 0xE007F else _ASTRAL
            row = table[np.uint64(point)]
            state = ((state << one) | first_bits) & row
            seen |= state
            run = (run + 1) & int(np.int64(row) >> _BASE64_BIT)
            longest = max(longest, run)
        seen |= ((state << one) | first_bits) & newline
        reached[text] = seen | (np.uint64(longest >= long_run) << np.uint64(_BASE64_BIT))
    return reached
