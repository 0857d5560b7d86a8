"""How the lines of texts are laid out, measured once so that rules on spacing and wrapping are array sums."""

from dataclasses import dataclass
from functools import cache, cached_property
from typing import Self, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from prep_assets.text import markdown
from prep_assets.text.buffers import Texts
from prep_assets.text.characters import decode
from prep_assets.text.compiled import I64, U8, Bools, inlined, kernel

SPACES = " \t\xa0\u1680\u202f\u205f\u3000" + "".join(map(chr, range(0x2000, 0x200B)))
SENTENCE_ENDS = ".!?\"'。．！？…”’」』"
JUDGED_WIDTH = 200
"""A line is judged by this many columns: no code, table row or wrapped line is longer."""
ONE_SPACE = -1
"""As glue for `assemble`, where any other number is a count of newlines."""

_SPACE, _WIDE, _SIGN, _DRAWING, _PAUSE, _BACKTICK, _CLAUSE = (1 << bit for bit in range(7))
_Value = TypeVar("_Value", bound=np.generic)
_NAME = r"[A-Za-z_$一-鿿][\w一-鿿$.\[\]>-]*"
_CODE = "|".join(
    (
        r"[{}];?$|^[\])]+[;,]?$",
        r"\w\(.*\)[:;]$|^[\w.]+\(.*[(),]$|\w\(\)|=.*;$",
        rf"^(\w+ ){{0,2}}{_NAME} *[-+*/:|]?= *[^ =]",
        r"^(def|class|if|elif|else|for|while|try|except|finally|with|case)\b[^,]*:$",
        r"^(if|for|while|switch) ?\(.*\)$|^(import|package|using|return|break|continue)\b( [\w.*]+){0,2};$",
        r"^(import [\w.]+( as \w+)?|from [\w.]+ import .*)$",
        r"^(//|/\*|\*/|#include|#define|#!|\$ |>>> |@@ |@[\w.]+$|\"\"\")",
        r"^[a-z_][\w.-]*:$|^\"[\w-]+\": |^</?\w.*>$",
    )
)


class Groups:
    """Runs of lines. `count` gives a value for each run, and `spread` gives it back to each line of the run."""

    def __init__(self, opens: Bools) -> None:
        self.firsts = np.flatnonzero(opens)
        self.sizes = np.diff(self.firsts, append=opens.size)

    def count(self, values: Bools) -> I64:
        return np.add.reduceat(values, self.firsts, dtype=np.int64)

    def spread(self, values: NDArray[_Value]) -> NDArray[_Value]:
        return np.repeat(values, self.sizes)

    def any(self, values: Bools) -> Bools:
        return self.spread(self.count(values) > 0)


@dataclass(frozen=True)
class Layout:
    """One entry for each line that is not blank. Every line of a fence counts."""

    texts: Texts
    owner: I64
    """The text that the line belongs to."""
    kind: U8
    blanks: I64
    """Blank lines before this one."""
    start: I64
    end: I64
    body_start: I64
    body_end: I64
    """The body is the line without the spaces around it."""
    indent: I64
    width: I64
    """In columns, indent included."""
    wide: I64
    """Characters that take two columns."""
    gaps: I64
    """Tabs and runs of spaces that follow no punctuation, as between the columns of a table."""
    traits: I64
    first: I64
    last: I64
    """The body's first and last code points."""

    @classmethod
    def of(cls, texts: Texts) -> Self:
        lines = markdown.split_lines(texts)
        rows = np.flatnonzero(lines.kinds != markdown.BLANK)
        measures = _measure(texts.data, lines.starts[rows], lines.ends[rows], _traits())
        filled = (measures[0] < measures[1]) | (lines.kinds[rows] == markdown.CODE)
        if not filled.all():
            rows, measures = rows[filled], measures.compress(filled, axis=1)
        owner = np.repeat(np.arange(lines.bounds.size - 1), np.diff(lines.bounds))[rows]
        blanks = np.diff(rows, prepend=-1) - 1
        return cls(texts, owner, lines.kinds[rows], blanks, lines.starts[rows], lines.ends[rows], *measures)

    @cached_property
    def opens_text(self) -> Bools:
        return np.diff(self.owner, prepend=-1) != 0

    @cached_property
    def opens_block(self) -> Bools:
        return self.opens_text | (self.blanks > 0) | self.verbatim | previous(self.verbatim)

    @cached_property
    def by_text(self) -> Groups:
        return Groups(self.opens_text)

    @cached_property
    def by_block(self) -> Groups:
        return Groups(self.opens_block)

    @cached_property
    def verbatim(self) -> Bools:
        return np.asarray((self.kind == markdown.CODE) | (self.kind == markdown.FORMULA))

    @cached_property
    def drawn(self) -> Bools:
        """Holds box-drawing characters."""
        return np.asarray((self.traits & _DRAWING != 0) & ~among(self.last, SENTENCE_ENDS))

    @cached_property
    def has_chinese_clause(self) -> Bools:
        return np.asarray(self.traits & _CLAUSE != 0)

    @cached_property
    def mostly_wide(self) -> Bools:
        return self.wide * 4 > self.width - self.indent

    @cached_property
    def indented(self) -> Bools:
        """As code and lists are. Ideographic spaces open a Chinese paragraph instead."""
        return np.asarray((self.indent > 0) & (self.texts.data.take(self.start, mode="clip") != 0xE3))

    @cached_property
    def by_outline(self) -> Groups:
        """An outline is a line at the margin with all the indented lines under it."""
        return Groups(self.opens_text | ~self.indented)

    @cached_property
    def looks_like_code(self) -> Bools:
        signed = (self.traits & _SIGN != 0) | among(self.first, "if")  # or `import` and `from`
        possible = signed & (self.width < JUDGED_WIDTH) & ~self.verbatim
        return self.matches(_CODE, possible & (self.wide < 16))

    @cached_property
    def in_code(self) -> Bools:
        """Code that no fence marks, with the comments and plain words among it."""
        code = self.looks_like_code
        blocks, outlines = self.by_block, self.by_outline
        in_block = blocks.spread(blocks.count(code) > 0.2 * blocks.sizes)
        return code | in_block | outlines.spread(outlines.count(code) > 0.1 * outlines.sizes)

    @cached_property
    def in_columns(self) -> Bools:
        """Rows of a table that is aligned with spaces or tabs."""
        ends_sentence = among(self.last, SENTENCE_ENDS)
        row = (self.gaps > 0) & (self.width < JUDGED_WIDTH)
        pair = row & previous(row) & ~self.opens_block & ~(ends_sentence & previous(ends_sentence))
        return pair | following(pair)

    def matches(self, pattern: str, where: Bools) -> Bools:
        """Which of the chosen lines have a body that matches an RE2 pattern."""
        found = np.zeros(where.size, np.bool_)
        if where.any():
            edges = np.column_stack((self.body_start[where], self.body_end[where])).ravel()
            bodies = Texts(self.texts.data, edges).to_arrow().take(pa.array(np.arange(0, edges.size, 2)))
            found[where] = pc.match_substring_regex(bodies, pattern).to_numpy(zero_copy_only=False)
        return found


def previous(values: Bools) -> Bools:
    return np.concatenate(([False], values))[:-1]


def following(values: Bools) -> Bools:
    return np.concatenate((values, [False]))[1:]


def among(points: I64, characters: str) -> Bools:
    table = np.zeros(0x10001, np.bool_)
    table[[ord(character) for character in characters]] = True
    return table.take(points, mode="clip")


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
    traits[0x2502:0x2580] = _DRAWING  # the two before these also serve as dashes
    traits[[ord(mark) for mark in "，。、；"]] |= _CLAUSE
    classes = (SPACES, _SPACE), ("={}()];:#/<$@*", _SIGN), (".!?\"'", _PAUSE), ("`", _BACKTICK)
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
