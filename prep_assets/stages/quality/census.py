"""How many characters of each sort a text's prose has, and how many telling pairs of neighbours.

The symbol, garbling, letter order and script scores are all ratios of these counts.
"""

import unicodedata
from functools import cache

import numpy as np

from prep_assets.stages.quality.prose import BLANKED
from prep_assets.text import characters
from prep_assets.text.buffers import Texts
from prep_assets.text.characters import TABLE_SIZE, character_tables, class_of, decode
from prep_assets.text.compiled import I32, I64, U8, Bools, kernel

# Sorts of character. The letters come first. VOWEL, CONSONANT and CAPITAL are ASCII.
VOWEL, CONSONANT, CAPITAL, ACCENTED, ACCENTED_CAPITAL, OTHER_LETTER, OTHER_CAPITAL, UNSPACED = range(8)
HANGUL, KANA, NARROW_KANA, SIMPLIFIED, TRADITIONAL, COMMON_HAN, RARE_HAN = range(8, 15)
DIGIT, BROKEN, PUNCTUATION, SYMBOL, LATIN1_SYMBOL, SPACE, BOX, SPARED = range(15, 23)
# Pairs of neighbours, then the letters that lengthen a run of one letter.
VOWEL_VOWEL, VOWEL_CONSONANT, CONSONANT_VOWEL, CONSONANT_CONSONANT = range(23, 27)
WORD_START, STRAY_PUNCTUATION, MOJIBAKE_PAIR, ODD_PAIR, PLAIN_PAIR, RUN_LETTER = range(27, 33)

LETTERS = slice(VOWEL, DIGIT)
ASCII_LETTERS = slice(VOWEL, ACCENTED)
HAN = slice(SIMPLIFIED, DIGIT)
VISIBLE, BLANK = slice(VOWEL, SPACE), slice(SPACE, SPARED + 1)

_LONGEST_NATURAL_RUN = 4  # "哈哈哈哈", "soooo"


def take_census(texts: Texts) -> I32:
    """A row for each text, indexed by the constants above. A run of one symbol counts once."""
    return _count(texts.data, texts.offsets, sort_table(), pair_table(), character_tables().classes)


def _han_of(encoding: str, leads: range) -> Bools:
    """The characters in some rows of a national standard."""
    trails = (*range(0x40, 0x7F), *range(0xA1, 0xFF))
    pairs = b"".join(bytes((lead, trail, 0x0A)) for lead in leads for trail in trails)
    found = np.zeros(TABLE_SIZE, np.bool_)
    found[np.frombuffer(pairs.decode(encoding, "ignore").encode("utf-16-le"), np.uint16)] = True
    found[:0x4E00] = found[0xA000:] = False
    return found


@cache
def sort_table() -> U8:
    classes = character_tables().classes
    by_class = [OTHER_LETTER, DIGIT, UNSPACED, SPACE, SPACE, PUNCTUATION, SYMBOL, SPACE]
    sorts = np.array(by_class, np.uint8)[classes]
    for point in (*range(0x80, 0x590), *range(0x1E00, 0x1F00)):
        if sorts[point] == OTHER_LETTER:
            latin = unicodedata.name(chr(point), "").startswith("LATIN")
            sorts[point] = (ACCENTED if latin else OTHER_LETTER) + chr(point).isupper()
    sorts[0x3041:0x30FB] = sorts[0x30FC:0x3100] = KANA
    sorts[0xFF66:0xFFA0] = NARROW_KANA
    sorts[0x2500:0x2580] = BOX  # the frame of a table, which is as harmless as white space
    sorts[0xAC00:0xD7A4] = sorts[0x3131:0x318F] = HANGUL
    # The first level of each standard holds the everyday characters of its script.
    simplified, traditional = _han_of("gb2312", range(0xB0, 0xD8)), _han_of("big5", range(0xA4, 0xC7))
    sorts[0x3400:0x4DC0] = sorts[0x4E00:0xA000] = sorts[0xF900:0xFB00] = RARE_HAN
    sorts[simplified | traditional | _han_of("euc_jp", range(0xB0, 0xD0))] = COMMON_HAN
    sorts[simplified & ~traditional] = SIMPLIFIED
    sorts[traditional & ~_han_of("gb2312", range(0xB0, 0xF8))] = TRADITIONAL
    sorts[:0x09] = sorts[0x0E:0x20] = sorts[0x7F:0xA0] = BROKEN
    sorts[0xE000:0xF900] = sorts[0xFFFD:0x10000] = BROKEN
    for sort, members in (
        (CONSONANT, "bcdfghjklmnpqrstvwxz"),
        (VOWEL, "aeiouy"),
        (CAPITAL, "ABCDEFGHIJKLMNOPQRSTUVWXYZ"),
        (SYMBOL, "#%&*/@[\\]_{}•＃＊／＿※"),
        (
            LATIN1_SYMBOL,
            "¡¢£¤¥¦§¨©ª¬¯°±²³´µ¶¸¹º¼½¾¿€‚ƒ†‡ˆ‰‹˜™",
        ),  # UTF-8's trailing bytes, read as Windows-1252
        (SPARED, chr(BLANKED)),
    ):
        sorts[[ord(member) for member in members]] = sort
    return sorts


@cache
def pair_table() -> U8:
    pairs = np.full((SPARED + 1, 32), PLAIN_PAIR, np.uint8)
    pairs[UNSPACED:DIGIT, :UNSPACED] = pairs[BLANK, :UNSPACED] = WORD_START  # so `os.path.join` is one word
    pairs[:2, :2] = [[VOWEL_VOWEL, VOWEL_CONSONANT], [CONSONANT_VOWEL, CONSONANT_CONSONANT]]
    pairs[PUNCTUATION:BOX, PUNCTUATION] = STRAY_PUNCTUATION
    # What wrong decodings make, and writers seldom do: "Ã©", "µ╡ï", "ЦрОд", "蟄先ｽｦ蝮", "림減".
    pairs[np.ix_([ACCENTED, ACCENTED_CAPITAL], [LATIN1_SYMBOL, BOX])] = MOJIBAKE_PAIR
    pairs[np.ix_([ACCENTED, OTHER_LETTER], [ACCENTED_CAPITAL, OTHER_CAPITAL])] = ODD_PAIR
    pairs[RARE_HAN, NARROW_KANA] = pairs[NARROW_KANA, RARE_HAN] = pairs[HANGUL, HAN] = ODD_PAIR
    return pairs


@kernel
def _count(data: U8, offsets: I64, sorts: U8, pairs: U8, classes: U8) -> I32:
    census = np.zeros((offsets.size - 1, RUN_LETTER + 1), np.int32)
    for text in range(offsets.size - 1):
        counts, at, end = census[text], offsets[text], offsets[text + 1]
        before, last_visible, run = SPACE, -1, 0
        while at < end:
            point, at = decode(data, at)
            if point < TABLE_SIZE:
                sort = int(np.int64(sorts[np.uint64(point)]))
            else:
                kind = class_of(point, classes)
                sort = (
                    RARE_HAN
                    if kind == characters.IDEOGRAPH
                    else SYMBOL
                    if kind == characters.SYMBOL
                    else SPACE
                )
            if point == last_visible and sort >= PUNCTUATION:
                continue
            run = run + 1 if point == last_visible else (run if sort >= SPACE else 1)
            if run > _LONGEST_NATURAL_RUN and sort < DIGIT:
                counts[RUN_LETTER] += 1
            last_visible = last_visible if sort >= SPACE else point
            counts[np.uint64(sort)] += 1
            counts[np.uint64(pairs[np.uint64(before), np.uint64(sort)])] += 1
            before = sort
    return census
