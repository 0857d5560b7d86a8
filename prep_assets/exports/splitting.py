"""Cutting a long document into rows that fit a token limit. Joined again, the rows are the document."""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from prep_assets.text.buffers import Texts
from prep_assets.text.markdown import BLANK, CODE, FORMULA, split_lines

_SENTENCE_END = re.compile(r"[.!?;] +|[。！？；][”’」』）]*")
_WORD_END = re.compile(r" +|[，、]")
_MARGIN = 0.97  # aim a little short, so that the first try usually fits
_MOST_CHARS_PER_TOKEN = 32


def split_to_fit(text: str, tokens: int, limit: int, count_tokens: Callable[[str], int]) -> Iterator[str]:
    """Cut at paragraphs, else lines, else sentences; inside a fence only if it does not fit by itself."""
    by_line = _line_cuts(text)
    start, chars_per_token = 0, len(text) / max(tokens, 1)

    def last_fitting(cuts: Sequence[int]) -> int | None:
        nonlocal chars_per_token
        first, untried = bisect_right(cuts, start), len(cuts)
        while first < untried:
            reach = start + limit * chars_per_token * _MARGIN
            # The nearest cut is tried even where it looks too far: the rate is only an estimate.
            index = max(first, bisect_right(cuts, reach, hi=untried) - 1)
            size = cuts[index] - start
            if size > limit * _MOST_CHARS_PER_TOKEN:
                found = size
            else:
                found = count_tokens(text[start : cuts[index]])
                if found <= limit:
                    chars_per_token = size / found if 2 * found > limit else chars_per_token
                    return cuts[index]
                chars_per_token = size / found
            untried = index
        return None

    def cuts_by_preference() -> Iterator[Sequence[int]]:
        yield from by_line
        end = min(len(text), start + int(limit * chars_per_token) + 1)
        for pattern in (_SENTENCE_END, _WORD_END):
            yield [match.end() for match in pattern.finditer(text, start, end)]
        yield range(start + 1, len(text) + 1)

    while start < len(text):
        end = next(filter(None, map(last_fitting, cuts_by_preference())), start + 1)
        yield text[start:end]
        start = end


def _line_cuts(text: str) -> list[list[int]]:
    """Where paragraphs start, where lines outside blocks start, and where any line does; each with the end."""
    kinds = split_lines(Texts.of([text])).kinds
    starts = np.cumsum([len(line) + 1 for line in text.split("\n")[: kinds.size - 1]], dtype=np.int64)
    before, own = kinds[:-1], kinds[1:]
    outside = (own != BLANK) & ~((before == own) & ((own == CODE) | (own == FORMULA)))
    return [
        [*starts[chosen].tolist(), len(text)]
        for chosen in (outside & (before == BLANK), outside, own != BLANK)
    ]
