"""Whether prose is made of sentences, or of the short items of a menu or a keyword list."""

from functools import cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from prep_assets.stages.quality.prose import Prose
from prep_assets.text.buffers import Texts
from prep_assets.text.characters import decode
from prep_assets.text.compiled import I64, U8, U32, kernel
from prep_assets.text.units import (
    AFTER_PUNCTUATION,
    AFTER_SPACE,
    AFTER_SYMBOL,
    IS_IDEOGRAPH,
    STARTS_LINE,
    Units,
    split_units,
)

FUNCTION, LONG_FUNCTION, TELLTALE, SPOKEN = 1, 2, 4, 8
# About a sixth of any English prose, and hardly any of another language.
_TELLTALE_WORDS = "the of and to is was for it you"
# Keyword lists are made by leaving the short words out, so only those show that a text has sentences.
_FUNCTION_WORDS = (
    _TELLTALE_WORDS + " a an in on at by as or but if are be has had not do can i my he she his her we"
)
_LONG_FUNCTION_WORDS = "from with that this were been have will would they their there which what when than"
# A short line with one of these is chat or verse. Menus do not talk like this.
_SPOKEN_WORDS = """
    i you me ok okay yes yeah lol hi hey oh thanks 我 你 您 吗 嗎 呢 吧 啊 呀 哦 嗯 哈 啦 嘛 么 麼 兮
"""

STOP, COMMA, SEPARATOR, TAG = 1, 2, 4, 8
_MARKS = {
    STOP: ".!?。！？…．｡؟۔।॥։።။។",
    COMMA: ",，;；،",
    TAG: "<",
    SEPARATOR: "|｜/／\\>»›→·•●■◆★☆、丨│┃\t#[]【】",
}
LONGEST_ITEM = 10  # in ideographs; a word counts as two
MOST_CLAUSES = 10  # more short items than this are a list, whatever commas and full stop they have

_WORD_SLOTS = 1 << 16

# Two couplets or more, of five or seven characters a line, with room for a title and the poet's name.
_COUPLETS = "|".join(
    rf"(?:[㐀-鿿]{{{size}}}[，,？?！!；;。]\s*[㐀-鿿]{{{size}}}[。.？?！!；;，,]\s*){{2,}}" for size in (5, 7)
)
_VERSE = rf"(?s)^(?:.{{0,24}}[^㐀-鿿])?(?:{_COUPLETS}).{{0,12}}$"


def is_verse(column: pa.Array) -> pa.Array:
    """Whether each text is a classical Chinese poem in regular lines, and little else."""
    return pc.match_substring_regex(column, _VERSE)


@cache
def _word_table() -> tuple[U32, U8]:
    keys, roles = np.zeros(_WORD_SLOTS, np.uint32), np.zeros(_WORD_SLOTS, np.uint8)
    for role, words in (
        (FUNCTION, _FUNCTION_WORDS),
        (LONG_FUNCTION, _LONG_FUNCTION_WORDS),
        (TELLTALE, _TELLTALE_WORDS),
        (SPOKEN, _SPOKEN_WORDS),
    ):
        hashes = split_units(Texts.of([words])).hashes
        keys[hashes % _WORD_SLOTS] = hashes
        roles[hashes % _WORD_SLOTS] |= role
    return keys, roles


@cache
def mark_table() -> U8:
    marks = np.zeros(0x10000, np.uint8)
    for mark, members in _MARKS.items():
        marks[[ord(member) for member in members]] = mark
    return marks


def word_roles(units: Units) -> U8:
    """The roles of each unit: 0 for any but the commonest function words."""
    return _look_up(units.hashes, *_word_table())


@kernel
def _look_up(hashes: U32, keys: U32, roles: U8) -> U8:
    found = np.empty(hashes.size, np.uint8)
    for unit, hashed in enumerate(hashes):
        found[unit] = roles[hashed % _WORD_SLOTS] * (keys[hashed % _WORD_SLOTS] == hashed)
    return found


def count_sentence_units(prose: Prose, roles: U8) -> I64:
    """Three rows: each text's units in list items, its FUNCTION words, and its TELLTALE words."""
    _, starts, flags, bounds = prose.units
    return _count(*prose.texts, starts, flags, bounds, roles, mark_table())


@kernel
def _count(data: U8, offsets: I64, starts: U32, flags: U8, bounds: I64, roles: U8, marks: U8) -> I64:
    totals = np.zeros((3, bounds.size - 1), np.int64)
    for text in range(bounds.size - 1):
        last = bounds[text + 1] - 1
        units = size = size_before = spoken = titles = 0  # of the item
        short_items = short_units = marks_seen = 0  # of the sentence
        listed = functions = telltales = 0  # of the text
        for unit in range(bounds[text], last + 1):
            own, role = flags[np.uint64(unit)], roles[np.uint64(unit)]
            following = flags[np.uint64(unit + 1)] if unit < last else STARTS_LINE
            units += 1
            size += 1 if own & IS_IDEOGRAPH else 2
            spoken |= role & SPOKEN
            functions += role & FUNCTION
            telltales += role & TELLTALE != 0
            titles += 0x41 <= data[starts[np.uint64(unit)]] <= 0x5A
            parted = (own & following & IS_IDEOGRAPH != 0) & (following & AFTER_SPACE != 0)
            if not (parted | (following & (STARTS_LINE | AFTER_PUNCTUATION | AFTER_SYMBOL) != 0)):
                continue
            at = int(np.int64(starts[unit]))
            end = np.int64(starts[unit + 1]) if unit < last else offsets[text + 1]
            gap = 0
            while at < end and data[at] != 0x0A:
                point, at = decode(data, at)
                gap |= marks[min(point, 0xFFFF)]
            if not following & (STARTS_LINE | AFTER_SPACE | IS_IDEOGRAPH) and not own & IS_IDEOGRAPH:
                gap &= ~STOP  # "3.5", "example.org"
            spaced_symbol = following & AFTER_SPACE and following & AFTER_SYMBOL
            if not (gap or parted or spaced_symbol or following & STARTS_LINE):
                continue
            is_verse = size == size_before == units and (size == 5 or size == 7)
            # "Home About Us Privacy Policy", but not a line in capitals.
            is_titles = (
                titles * 5 >= units * 4 and not gap & STOP and data[min(starts[unit] + 1, end - 1)] > 0x5A
            )
            if (size <= LONGEST_ITEM and not spoken and not is_verse) or (is_titles and size > LONGEST_ITEM):
                short_items += 1
                short_units += units
            marks_seen |= gap
            size_before = size
            units = size = spoken = titles = 0
            if gap & STOP or unit == last or (following & STARTS_LINE and not gap & COMMA):
                quotes_tags = marks_seen & TAG and gap & STOP  # "Use <b> or <em>, never <blink>."
                if not marks_seen & (STOP | COMMA) or (short_items > MOST_CLAUSES and not quotes_tags):
                    listed += short_units
                short_items = short_units = marks_seen = 0
        totals[0, text], totals[1, text], totals[2, text] = listed, functions, telltales
    return totals
