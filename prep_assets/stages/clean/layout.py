"""How lines are laid out, measured once so that the rules on spacing and wrapping are array sums."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from prep_assets.stages.clean.line_kernels import CLAUSE, DRAWING, JUDGED_WIDTH, SIGN, measure
from prep_assets.text import markdown
from prep_assets.text.buffers import Texts
from prep_assets.text.compiled import I64, U8, Bools

SENTENCE_ENDS = ".!?\"'。．！？…”’」』"
_Value = TypeVar("_Value", bound=np.generic)
_NAME = r"[A-Za-z_$一-鿿][\w一-鿿$.\[\]>-]*"
_CODE = "|".join(
    (
        r"[{}];?$|^[\])]+[;,]?$",
        r"\w\(.*\)[:;]$|^[\w.]+\(.*[(),]$|\w\(\)|=.*;$",
        rf"^(\w+ ){{0,2}}{_NAME} *[-+*/:|]?= *[^ =]",
        r"^(def|class|if|elif|else|for|while|try|except|finally|with|case)\b[^,]*:( +#.*)?$",
        r"^(async def|def|class) \w+[(:]",
        r"^(if|for|while|switch) ?\(.*\)$",
        r"^(import|package|using|return|break|continue)\b( [\w.*]+){0,2};$",
        r"^(import [\w.]+( as \w+)?|from [\w.]+ import .*)$",
        r"^(//|/\*|\*/|#include|#define|#!|\$ |>>> |@@ |@[\w.]+$|\"\"\")",
        r"^[a-z_][\w.-]*:$|^\"[\w-]+\": |^</?\w.*>$",
    )
)


class Groups:
    """Runs of lines. `count` gives a value for each run, and `spread` gives it back to its lines."""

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
        measures = measure(texts, lines.starts[rows], lines.ends[rows])
        filled = (measures[0] < measures[1]) | (lines.kinds[rows] == markdown.CODE)
        if not filled.all():
            rows, measures = rows[filled], measures.compress(filled, axis=1)
        owner = np.repeat(np.arange(lines.bounds.size - 1), np.diff(lines.bounds))[rows]
        blanks = np.diff(rows, prepend=-1) - 1
        return cls(texts, owner, lines.kinds[rows], blanks, lines.starts[rows], lines.ends[rows], *measures)

    @cached_property
    def opens_text(self) -> Bools:
        return np.asarray(np.diff(self.owner, prepend=-1) != 0)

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
        return np.asarray((self.traits & DRAWING != 0) & ~among(self.last, SENTENCE_ENDS))

    @cached_property
    def has_sign(self) -> Bools:
        """Holds a bracket, a colon or another mark that code is full of."""
        return np.asarray(self.traits & SIGN != 0)

    @cached_property
    def has_chinese_clause(self) -> Bools:
        return np.asarray(self.traits & CLAUSE != 0)

    @cached_property
    def mostly_wide(self) -> Bools:
        return self.wide * 4 > self.width - self.indent

    @cached_property
    def indented(self) -> Bools:
        """As code and lists are. Ideographic spaces open a Chinese paragraph instead."""
        return np.asarray((self.indent > 0) & (self.texts.data.take(self.start, mode="clip") != 0xE3))

    @cached_property
    def by_outline(self) -> Groups:
        """An outline is a line at the margin with all the indented lines and fences under it."""
        return Groups(self.opens_text | ~(self.indented | self.verbatim))

    @cached_property
    def looks_like_code(self) -> Bools:
        signed = self.has_sign | (among(self.first, "if") & (self.width < 50))  # `import`, `from`
        possible = signed & (self.width < JUDGED_WIDTH) & ~self.verbatim
        return self.matches(_CODE, possible & (self.wide < 16))

    @cached_property
    def in_code(self) -> Bools:
        """Code that no fence marks, with the comments and plain words among it."""
        code = self.looks_like_code
        blocks, outlines = self.by_block, self.by_outline
        in_block = blocks.spread(blocks.count(code) > 0.2 * blocks.sizes)
        opens_body = code & among(self.last, ":{")
        in_outline = outlines.spread(
            (outlines.count(code) > 0.1 * outlines.sizes) | opens_body[outlines.firsts]
        )
        in_program = self.by_text.spread(self.by_text.count(code) > 0.25 * self.by_text.sizes) & self.indented
        return code | in_block | in_outline | in_program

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
