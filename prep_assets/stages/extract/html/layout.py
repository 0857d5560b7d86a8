"""An outline as arrays, which is all that the model sees of a page."""

from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from prep_assets.stages.extract.html.outline import Outline

Array = NDArray[Any]

GRAM_BITS = 17
_GRAM_BYTES = 5
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15 << (64 - 8 * _GRAM_BYTES) & (1 << 64) - 1)
"""Its low zeros shift the bytes past the n-gram out of the product."""
_FOLD = bytes.maketrans(b"ABCDEFGHIJKLMNOPQRSTUVWXYZ123456789_-", b"abcdefghijklmnopqrstuvwxyz000000000  ")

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
_COUNTED = (b" \n", b".!?", b",;", b"0123456789", bytes(range(65, 91)), bytes(range(0xE3, 0xEE)), b"|:/")


class Grams(NamedTuple):
    """The hashed n-grams of string `i` are `hashes[starts[i] : starts[i + 1]]`; none is without some."""

    hashes: Array
    starts: Array

    def lengths(self) -> Array:
        lengths: Array = np.concatenate((self.starts[1:], (self.hashes.size,))) - self.starts
        return lengths

    def scores(self, weights: Array) -> Array:
        sums = np.add.reduceat(weights.take(self.hashes, axis=-1), self.starts, axis=-1)
        scaled: Array = sums / np.sqrt(self.lengths())
        return scaled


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
    linked: Array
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
    genres: tuple[bool, ...]
    words: Grams
    inline_names: Grams
    # For each box:
    parent: Array
    start: Array
    end: Array
    names: Grams


def marks_for(*beginnings: str) -> int:
    """The bits of the `MARKS` that begin so."""
    return sum(1 << bit for bit, mark in enumerate(MARKS) if mark.startswith(beginnings))


def lay_out(outline: Outline) -> Layout:
    texts, kinds, owners, linked, inline_names = zip(*outline.blocks, strict=True)
    elements = outline.elements
    parent = np.array([element.parent for element in elements])
    start = np.array([element.start for element in elements])
    end = np.array([element.end for element in elements])
    opens_box = (end > start) & (end - start < (end - start)[parent])
    opens_box[0] = True
    box_of = opens_box.cumsum() - 1
    firsts = opens_box.nonzero()[0]

    names = _grams(
        [
            f"{e.tag} {a.get('class', '')} {a.get('id', '')} {a.get('role', '')} {a.get('itemprop', '')}"[
                :120
            ]
            if (a := e.attributes)
            else e.tag
            for e in elements
        ]
    )
    names = Grams(names.hashes, names.starts[firsts])
    tag_marks = np.array([_TAG_BITS.get(e.tag, 0) | e.hidden << len(MARKS) - 1 for e in elements], np.uint32)
    marks = np.bitwise_or.reduceat(tag_marks, firsts)
    marks |= np.bitwise_or.reduceat(_name_bits().take(names.hashes), names.starts)

    marks[0] &= marks_for("hidden", "noscript")  # the page's other marks say nothing of any part of it
    box, parent, start, end = box_of[np.array(owners)], box_of[parent[firsts]], start[firsts], end[firsts]

    first_copy: dict[str, int] = {}
    original = np.array([first_copy.setdefault(text[:70], i) for i, text in enumerate(texts)])
    counts, last_byte = _count_bytes(texts)
    title, description, genres = outline.head
    opening = description[:24] if len(description) >= 24 else "\0"
    return Layout(
        box=box,
        around=np.where(end[box] - start[box] == 1, parent[box], box),
        marks=inherited(parent, marks, np.bitwise_or)[box],
        kind=np.array(kinds),
        chars=np.array(list(map(len, texts))),
        linked=np.array(linked),
        units=counts[0] + counts[5] + 1,
        counts=counts[1:],
        last_byte=last_byte,
        copies=np.bincount(original)[original],
        is_first_copy=original == np.arange(len(texts)),
        title_share=np.array([len(text) / len(title) if text in title else 0.0 for text in texts]),
        described=np.array([opening in text for text in texts]),
        genres=genres,
        words=_grams([text[:60] for text in texts]),
        inline_names=_grams([names[:80] for names in inline_names]),
        parent=parent,
        start=start,
        end=end,
        names=names,
    )


def inherited(parent: Array, values: Array, combine: np.ufunc) -> Array:
    """Each box's values, combined with those of all the boxes around it. Each round doubles the reach."""
    while parent.any():
        values = combine(values, values.take(parent, -1))
        parent = parent[parent]
    return values


def _hashes(data: bytes) -> Array:
    """Of the n-gram at each byte but the last eight."""
    windows: Array = np.ndarray((len(data) - 8,), "<u8", data, strides=(1,))
    hashes: Array = (windows * _MULTIPLIER >> np.uint64(64 - GRAM_BITS)).view(np.int64)
    return hashes


def _grams(strings: list[str]) -> Grams:
    # The padding keeps an n-gram from reaching into the next string.
    data = ("\0 " + "   \0 ".join(strings) + " " * 11).encode().translate(_FOLD)
    starts = (np.frombuffer(data, np.uint8) == 0).nonzero()[0]
    return Grams(_hashes(data.replace(b"\0", b" ")), starts)


@cache
def _name_bits() -> Array:
    bits = np.zeros(1 << GRAM_BITS, np.uint32)
    for bit, words in enumerate(NAME_MARKS, len(TAG_MARKS)):
        for word in words.split("|"):
            bits[_hashes(word.encode().ljust(9))] |= 1 << bit
    return bits


@cache
def _byte_classes() -> bytes:
    return bytes(next((i for i, group in enumerate(_COUNTED) if byte in group), 7) for byte in range(256))


def _count_bytes(texts: tuple[str, ...]) -> tuple[Array, Array]:
    """How often each block has the bytes of each group in `_COUNTED`, and the group of its last byte."""
    data = (
        ("\0".join(texts) + "\0")
        .replace("。", ".")
        .replace("，", ",")
        .replace("...", "…")
        .replace("…", "/")
        .encode()
    )
    ends = (np.frombuffer(data, np.uint8) == 0).nonzero()[0]
    classes = np.frombuffer(data.translate(_byte_classes()), np.uint8)
    slots = np.repeat(np.arange(0, 8 * len(texts), 8), np.diff(ends, prepend=-1)) + classes
    return np.bincount(slots, minlength=8 * len(texts)).reshape(-1, 8).T[:7], classes[ends - 1]
