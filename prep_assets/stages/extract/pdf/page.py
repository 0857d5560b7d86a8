"""What is on a page. Lengths are in points, and y grows down the page as it is read."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

UNSPACED = re.compile("[\u2e80-\ua4cf\uf900-\ufaff\uff00-\uffef]")
_INDEX = re.compile(r"[-−]?\d|[^\W\d]\b")
WRAP_MARKS = ("←-", "←↩", "↩")
"""What LaTeX's listings put after a line of code that they had to wrap."""
RIGHT_TO_LEFT = re.compile("[\u0590-\u08ff]")


class Word(NamedTuple):
    text: str
    left: float
    right: float
    baseline: float
    size: float
    bold: bool
    monospace: bool
    spaced: bool
    """Whether white space comes before it. A change of font or size also ends a word."""


class Span:
    """Words on one baseline with no wide gap between them: a line of a column, or of a cell."""

    def __init__(self, words: list[Word]) -> None:
        self.words = words
        self.left, self.right = min(word.left for word in words), max(word.right for word in words)
        self.size = commonest((round(word.size, 1), len(word.text)) for word in words)
        self.baseline = next(word.baseline for word in words if round(word.size, 1) == self.size)
        self.top, self.bottom = self.baseline - 0.75 * self.size, self.baseline + 0.2 * self.size
        self.bold = all(word.bold for word in words if word.text[0].isalpha()) and any(w.bold for w in words)
        self.monospace = all(word.monospace for word in words)
        self.gapped = any(after.left - before.right > 2 * self.size for before, after in pairwise(words[1:]))
        self.text = words[0].text + "".join(self._after(*pair) for pair in pairwise(words))

    def _after(self, before: Word, word: Word) -> str:
        gap = word.left - before.right
        rise = (before.baseline - word.baseline) / before.size
        small = word.size < 0.85 * before.size and gap < 0.2 * self.size and _INDEX.match(word.text)
        if small and (rise > 0.2 or rise < -0.1):
            return ("^" if rise > 0 else "_") + word.text  # or 10² would read 102
        if before is self.words[0] and before.size < 0.85 * word.size and before.text.isdecimal():
            return " " + word.text  # the number of a footnote
        if UNSPACED.match(before.text[-1]) and UNSPACED.match(word.text) and gap < 0.4 * self.size:
            return word.text  # justification, which the text layer takes for spaces
        return " " * (word.spaced or gap > 0.2 * self.size) + word.text


@dataclass
class Table:
    cells: list[list[list[Span]]]
    """Rows of cells, each with its lines."""
    left: float
    right: float
    top: float
    bottom: float


class Rule(NamedTuple):
    """A thin line, across or down."""

    left: float
    right: float
    top: float
    bottom: float


@dataclass
class Page:
    spans: list[Span]
    rules: list[Rule]
    top: float
    bottom: float
    is_scan: bool
    """A picture takes the place of its text."""


def commonest(weighted: Iterable[tuple[float, int]]) -> float:
    weights = Counter[float]()
    for value, weight in weighted:
        weights[value] += weight
    return max(weights, key=weights.__getitem__, default=0.0)


def rows_of(spans: Iterable[Span]) -> list[list[Span]]:
    """Spans that share a line, from the top down, each row in reading order."""
    rows: list[list[Span]] = []
    anchor = None
    for span in sorted(spans, key=lambda span: span.baseline):
        if anchor is None or span.baseline - anchor.baseline > 0.55 * max(
            min(span.size, anchor.size), 0.8 * span.size
        ):
            rows.append([])
            anchor = span
        elif len(span.text) > len(anchor.text):
            anchor = span
        rows[-1].append(span)
    for row in rows:
        row.sort(key=lambda span: span.left, reverse=all(RIGHT_TO_LEFT.search(span.text) for span in row))
    return rows


def merged(row: list[Span]) -> Span:
    return row[0] if len(row) == 1 else Span([word for span in row for word in span.words])
