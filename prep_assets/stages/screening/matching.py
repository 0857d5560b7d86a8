"""Find any of many terms in units, so that a term never matches part of a word."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from prep_assets.text.buffers import Texts
from prep_assets.text.compiled import I64, U8, U32, U64, inlined, kernel
from prep_assets.text.units import AFTER_PUNCTUATION, IS_IDEOGRAPH, Units, split_units

_STEP = 0x9E3779B97F4A7C15
_LONGEST_UNBROKEN = 3
"""Spam breaks its terms up with punctuation. But a shorter term than this, so broken, is two clauses."""


class TermIndex(NamedTuple):
    """A trie, as an open hash table of every prefix of every term."""

    prefixes: U64
    terms: I64
    """The term that ends with each prefix, or -1."""
    openings: U8
    """Marks the hashes of terms of one unit, and of the first two units of the others."""
    may_break: U8
    """Whether each term may have punctuation between its units."""


def index_terms(terms: Sequence[str]) -> TermIndex:
    """Of terms with the same units the first is reported. One with no units is never found."""
    units = split_units(Texts.of(terms))
    hashes, bounds = units.hashes.tolist(), units.bounds.tolist()
    size = 1 << (4 * len(hashes) + 256).bit_length()
    index = TermIndex(
        np.zeros(size, np.uint64),
        np.full(size, -1),
        np.zeros(size * 4, np.uint8),
        np.ones(len(terms), np.uint8),
    )
    for term in reversed(range(len(terms))):
        first, last = bounds[term], bounds[term + 1]
        state = 0
        for at in range(first, last):
            state = (state ^ hashes[at] + 1) * _STEP % 2**64
            slot = (state >> 36) % size
            while index.prefixes[slot] not in (0, state):
                slot = (slot + 1) % size
            index.prefixes[slot] = state
            if at == min(first + 1, last - 1):
                index.openings[(state >> 36) % (size * 4)] = 1
            if at == last - 1:
                index.terms[slot] = term
        flags = units.flags[first:last]
        if len(flags) <= _LONGEST_UNBROKEN and (flags & IS_IDEOGRAPH).any():
            index.may_break[term] = (flags[1:] & AFTER_PUNCTUATION).any()
    return index


def match_terms(units: Units, index: TermIndex) -> tuple[I64, I64]:
    """The first unit and the term of each match. The leftmost wins, then the longest; none overlap."""
    starts, terms = np.empty((2, len(units.hashes)), np.int64)
    count = _match(units.hashes, units.flags, units.bounds, *index, AFTER_PUNCTUATION, starts, terms)
    return starts[:count], terms[:count]


@inlined
def _extend(state: np.uint64, unit: np.uint32) -> np.uint64:
    return (state ^ np.uint64(unit) + np.uint64(1)) * np.uint64(_STEP)


@kernel
def _match(
    hashes: U32,
    flags: U8,
    bounds: I64,
    prefixes: U64,
    terms: I64,
    openings: U8,
    may_break: U8,
    break_flag: int,
    starts: I64,
    found: I64,
) -> int:
    count, shift = 0, np.uint64(36)
    slots, marks = np.uint64(prefixes.size - 1), np.uint64(openings.size - 1)
    for text in range(bounds.size - 1):
        at, end = bounds[text], bounds[text + 1]
        while at < end:
            one = _extend(np.uint64(0), hashes[np.uint64(at)])
            two = _extend(one, hashes[np.uint64(min(at + 1, end - 1))])
            term, following = -1, at + 1
            if openings[one >> shift & marks] | openings[two >> shift & marks]:
                state, is_broken = np.uint64(0), False
                for last in range(at, end):
                    state = _extend(state, hashes[last])
                    slot = state >> shift & slots
                    while prefixes[slot] != 0 and prefixes[slot] != state:
                        slot = (slot + np.uint64(1)) & slots
                    if prefixes[slot] == 0:
                        break
                    is_broken |= last > at and (flags[last] & break_flag) != 0
                    if terms[slot] >= 0 and (may_break[terms[slot]] or not is_broken):
                        term, following = terms[slot], last + 1
            if term >= 0:
                starts[count], found[count] = at, term
                count += 1
            at = following
    return count
