"""An outline as arrays, which is all that the model sees of a page."""

import math
from collections.abc import Hashable, Sequence
from functools import cache
from itertools import count
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from prep_assets.stages.extract.html.outline import Outline
from prep_assets.text.compiled import F32, F64, I32, I64, U32, Bools, kernel

Array = NDArray[Any]

GRAM_BITS = 17
_GRAM_BYTES = 5
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
_WINDOW = np.uint64((1 << 64) - (1 << 64 - 8 * _GRAM_BYTES))
_TEMPLATES = 4093
_FOLD = bytes.maketrans(b"ABCDEFGHIJKLMNOPQRSTUVWXYZ123456789_-\0", b"abcdefghijklmnopqrstuvwxyz000000000   ")

TAG_MARKS = (
    *(
        "h1",
        "h2",
        "h3 h4 h5 h6",
        "p",
        "li",
        "td th",
        "dd dt summary details",
        "blockquote",
        "article",
        "main",
    ),
    *("aside", "header", "nav footer", "form fieldset", "figure figcaption", "button dialog", "noscript"),
)
NAME_MARKS = (
    "mment|disqu|pingl",
    "reply|repli|answe|messa|threa|topic|forum",
    "lated|recom|popul|simil|trend",
    "sideb|widge|aside",
    "foote|copyr",
    " menu| nav |navba|navig|bread",
    "share|shari|socia|newsl|subsc",
    "cooki|conse|modal|popup|dialo",
    "autho|bylin| meta| date|signa",
    "capti|credi|galle",
    "artic|entry|story| post",
    "produ|price",
    "quote|spoil",
    "excer|tease| card|promo",
)
"""Five bytes of words in class names, chosen to miss "commerce" and "relative". Other words are learned;
these are followed down the tree."""
MARKS = (*TAG_MARKS, *NAME_MARKS, "hidden")
_TAG_BITS = {tag: 1 << bit for bit, tags in enumerate(TAG_MARKS) for tag in tags.split()}
_HIDDEN = 1 << MARKS.index("hidden")
_WHOLE_PAGE = _HIDDEN | _TAG_BITS["noscript"]
"""The page's other marks say nothing of any part of it."""
_COUNTED = (b" \n", b".!?", b",;", b"0123456789", bytes(range(65, 91)), bytes(range(0xE3, 0xEE)), b"|:/")


class Grams(NamedTuple):
    """The hashed n-grams of string `i` are `hashes[starts[i] : starts[i + 1]]`; none is without some."""

    hashes: I32
    starts: I64

    def scores(self, weights: F32) -> F64:
        scores = np.empty(self.starts.size - 1)
        _weigh(self.hashes, self.starts, weights, scores)
        return scores


class Layout(NamedTuple):
    """A box is an element together with the wrappers that hold nothing else. Box 0 is the page."""

    # For each block:
    box: Array
    around: Array
    """The nearest box that holds more than this block."""
    marks: Array
    """A bit for each of `MARKS` that is on a box around the block."""
    kind: Array
    chars: Array
    link_share: Array
    units: Array
    """Words and Han characters."""
    counts: Array
    """Rows: stops, commas, digits, capitals, Han, separators."""
    last_byte: Array
    copies: Array
    is_first_copy: Array
    title_share: Array
    """How much of the page's title it is."""
    described: Array
    """Whether the page's description quotes it."""
    template: Array
    """The first of the blocks that stand in boxes of the same names."""
    genres: tuple[bool, ...]
    words: Grams
    inline_names: Grams
    # For each box:
    parent: Array
    start: Array
    end: Array
    depth: Array
    twins: Array
    """How many boxes have its parent and its names."""
    names: Grams


def marks_for(*beginnings: str) -> int:
    """The bits of the `MARKS` that begin so."""
    return sum(1 << bit for bit, mark in enumerate(MARKS) if mark.startswith(beginnings))


def lay_out(outline: Outline) -> Layout:
    texts, kinds, owners, linked, inline_names = zip(*outline.blocks, strict=True)
    elements = outline.elements
    parent = _numbers([element.parent for element in elements])
    start = _numbers([element.start for element in elements])
    end = _numbers([element.end for element in elements])
    sizes = end - start
    opens_box = (sizes > 0) & (sizes < sizes[parent])
    opens_box[0] = True
    box_of, firsts = opens_box.cumsum() - 1, opens_box.nonzero()[0]
    box, parent, start, end = box_of[_numbers(owners)], box_of[parent[firsts]], start[firsts], end[firsts]
    around = np.where(end[box] - start[box] == 1, parent[box], box)

    names = _grams([element.names for element in elements])
    names = Grams(names.hashes, np.concatenate((names.starts[firsts], names.starts[-1:])))
    tag_marks = _numbers([_TAG_BITS.get(e.tag, 0) | (_HIDDEN if e.hidden else 0) for e in elements])
    marks = np.bitwise_or.reduceat(tag_marks, firsts)
    depth, name_sums = np.zeros((2, parent.size), np.int64)
    _descend(parent, names.hashes, names.starts, _name_bits(), marks, depth, name_sums)
    template = (name_sums[box] * (box != around) + name_sums[around] * 31) % _TEMPLATES
    family = (parent * 7919 + name_sums) % _TEMPLATES

    original = _first_copies([text[:70] for text in texts])
    chars = _numbers(list(map(len, texts)))
    counts, last_byte = _count_bytes(texts)
    title, description, genres = outline.head
    opening = description[:24] if len(description) >= 24 else "\0"
    return Layout(
        box=box,
        around=around,
        marks=marks[box],
        kind=_numbers(kinds),
        chars=chars,
        link_share=np.minimum(_numbers(linked) / chars, 1),
        units=counts[0] + counts[5] + 1,
        counts=counts[1:7],
        last_byte=last_byte,
        copies=np.bincount(original)[original],
        is_first_copy=original == np.arange(len(texts)),
        title_share=chars * _flags([text in title for text in texts]) / (len(title) or 1),
        described=_flags([opening in text for text in texts]),
        template=_first_copies(template.tolist()),
        genres=genres,
        words=_grams([text[:60] for text in texts]),
        inline_names=_grams([names[:80] for names in inline_names]),
        parent=parent,
        start=start,
        end=end,
        depth=depth,
        twins=np.bincount(family)[family],
        names=names,
    )


def _numbers(values: Sequence[int]) -> I64:
    return np.fromiter(values, np.int64, len(values))


def _flags(values: Sequence[bool]) -> Bools:
    return np.fromiter(values, np.bool_, len(values))


def _first_copies(values: Sequence[Hashable]) -> I64:
    """For each value, where it first occurs."""
    first: dict[Hashable, int] = {}
    return np.fromiter(map(first.setdefault, values, count()), np.int64, len(values))


def _grams(strings: Sequence[str]) -> Grams:
    data = ("\0 " + "   \0 ".join(strings) + "   \0" + " " * (_GRAM_BYTES - 2)).encode()
    grams = Grams(np.empty(len(data) - _GRAM_BYTES + 1, np.int32), np.empty(len(strings) + 1, np.int64))
    _hash_grams(data, _FOLD, *grams)
    return grams


@kernel
def _hash_grams(data: bytes, fold: bytes, hashes: I32, starts: I64) -> None:
    """Of the n-gram at each byte. A NUL starts a string."""
    window, strings = np.uint64(0), 0
    for at in range(len(data)):
        if data[at] == 0 and strings < starts.size:
            starts[strings] = at
            strings += 1
        # The n-gram stands in the top bytes, so that the product's top bits depend on all of it.
        window = (window >> np.uint64(8) | np.uint64(fold[data[at]]) << np.uint64(56)) & _WINDOW
        hashes[max(at - _GRAM_BYTES + 1, 0)] = window * _MULTIPLIER >> np.uint64(64 - GRAM_BITS)


@kernel
def _weigh(hashes: I32, starts: I64, weights: F32, scores: F64) -> None:
    for i in range(scores.size):
        total = 0.0
        for at in range(starts[i], starts[i + 1]):
            total += weights[hashes[at]]
        scores[i] = total / math.sqrt(starts[i + 1] - starts[i])


@kernel
def _descend(
    parent: I64, hashes: I32, starts: I64, name_bits: U32, marks: I64, depth: I64, name_sums: I64
) -> None:
    """Give each box the marks of its names and of the boxes around it, its depth, and its hashes' sum."""
    for box in range(parent.size):
        for at in range(starts[box], starts[box + 1]):
            marks[box] |= name_bits[hashes[at]]
            name_sums[box] += hashes[at]
        if box:
            marks[box] |= marks[parent[box]]
            depth[box] = depth[parent[box]] + 1
        else:
            marks[box] &= _WHOLE_PAGE


@cache
def _name_bits() -> U32:
    bits = np.zeros(1 << GRAM_BITS, np.uint32)
    for bit, words in enumerate(NAME_MARKS, len(TAG_MARKS)):
        grams = _grams(words.split("|"))
        bits[grams.hashes[grams.starts[:-1] + 2]] |= 1 << bit
    return bits


@cache
def _byte_classes() -> bytes:
    return bytes(next((i for i, group in enumerate(_COUNTED) if byte in group), 7) for byte in range(256))


def _count_bytes(texts: Sequence[str]) -> tuple[I64, I64]:
    """How often each block has the bytes of each group in `_COUNTED`, and the group of its last byte."""
    text = (
        ("\0".join(texts) + "\0").replace("。", ".").replace("，", ",").replace("...", "/").replace("…", "/")
    )
    counts, last_byte = np.zeros((len(_COUNTED) + 1, len(texts)), np.int64), np.empty(len(texts), np.int64)
    _tally(text.encode(), _byte_classes(), counts, last_byte)
    return counts, last_byte


@kernel
def _tally(data: bytes, classes: bytes, counts: I64, last_byte: I64) -> None:
    block = 0
    for at in range(len(data)):
        if data[at]:
            counts[classes[data[at]], block] += 1
        else:
            last_byte[block] = classes[data[at - 1]]
            block = min(block + 1, last_byte.size - 1)
