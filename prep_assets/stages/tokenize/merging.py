"""Learning BPE merges. Each merge touches only the places where its pair stands, all of them at once.

Time and memory are linear in the bytes of the distinct words. For Chinese, whose "words" are whole clauses,
those are most of the sample, and a trainer that rewrites each word at each merge takes several times as long.
"""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.int64]

_NO_PAIR = 0
_SHORTLIST = 2000
_PLACE_BITS = 32


def learn_merges(data: NDArray[np.uint8], sizes: Ints, counts: Ints, most: int) -> Iterator[tuple[int, int]]:
    """The most frequent pair of neighbours, again and again; of equally frequent ones, the lowest.

    `data` is the distinct words end to end. Tokens 0 to 255 are the bytes, and each merge makes the next.
    """
    words = _Words(data, sizes, counts, 256 + most)
    for token in range(256, 256 + most):
        if (pair := words.most_frequent()) == _NO_PAIR:
            return
        yield words.merge(pair, token)


class _Words:
    """The words in one array, a place for each byte, and a numbered list of the pairs that stand in them."""

    def __init__(self, data: NDArray[np.uint8], sizes: Ints, counts: Ints, gap: int) -> None:
        self.gap = gap  # a token that stands between words, and is in no pair
        spaced = np.insert(data.astype(np.uint16), np.append(0, np.cumsum(sizes)), 256)
        # Side by side, so that a place costs one cache miss. A token is written at its first and its last
        # place, where its neighbours look for it; a pair at its first.
        self.tokens, self.pair_at, self.weights = np.zeros((spaced.size, 3), np.uint32).T
        self.tokens[:] = np.where(spaced == 256, np.uint32(gap), spaced)
        self.weights[1:] = np.repeat(counts.astype(np.uint32), sizes + 1)
        self.lengths = np.ones(gap + 1, np.int64)
        # Merging two places makes at most two pairs. Room that is never written to costs no memory.
        room = 3 * self.tokens.size
        self.places = np.empty(room, np.uint32)
        self.place_bounds, self.counts, self.keys = (np.zeros(room, np.int64) for _ in range(3))
        self.pairs = _NO_PAIR + 1
        self.shortlist, self.bar = np.empty(0, np.int64), np.iinfo(np.int64).max
        by_byte = np.split(spaced.argsort(kind="stable"), np.bincount(spaced, minlength=256).cumsum())
        for byte, at in enumerate(by_byte[:256]):
            self._list_pairs(byte, at[:0], at)

    def most_frequent(self) -> int:
        """Counts only fall, so no pair outside the shortlist can reach its bar."""
        counts = self.counts[self.shortlist]
        if (best := counts.max(initial=0)) < self.bar:
            every = self.counts[_NO_PAIR + 1 : self.pairs]
            if not every.any():
                return _NO_PAIR
            rank = max(0, every.size - _SHORTLIST)
            self.bar = max(1, int(np.partition(every, rank)[rank]))
            self.shortlist = np.flatnonzero(every >= self.bar) + _NO_PAIR + 1
            return self.most_frequent()
        tied = self.shortlist[counts == best]
        return int(tied[self.keys[tied].argmin()])

    def merge(self, pair: int, token: int) -> tuple[int, int]:
        left, right = divmod(int(self.keys[pair]), self.gap)
        length = self.lengths[token] = self.lengths[left] + self.lengths[right]
        at = self.places[self.place_bounds[pair] : self.place_bounds[pair + 1]].astype(np.int64)
        at = at[self.pair_at[at] == pair]
        if left == right:  # in a run of one token the pairs overlap, and every other one is taken
            index, opens = np.arange(at.size), np.diff(at, prepend=-length) != self.lengths[left]
            at = at[(index - np.maximum.accumulate(index * opens)) % 2 == 0]
        second = at + self.lengths[left]
        self.tokens[at] = self.tokens[at + (length - 1)] = token
        neighbours = self.tokens[at - 1]
        before = (at - self.lengths[neighbours])[(neighbours != token) & (neighbours != self.gap)]
        ended = np.concatenate([before, at, second])
        np.subtract.at(self.counts, self.pair_at[ended], self.weights[ended].astype(np.int64))
        self.pair_at[ended] = _NO_PAIR
        self._list_pairs(token, before, at)
        return left, right

    def _list_pairs(self, token: int, before: Ints, at: Ints) -> None:
        """Number the pairs that end in a token, which start `before`, and those that start `at` it."""
        following = self.tokens[at + self.lengths[token]]
        at, following = at[following != self.gap], following[following != self.gap]
        others = np.concatenate([self.tokens[before], following + self.gap]).astype(np.int64)
        if not others.size:
            return
        entries = others << _PLACE_BITS | np.concatenate([before, at])
        entries.sort()
        others, places = entries >> _PLACE_BITS, entries & (1 << _PLACE_BITS) - 1
        opens = np.concatenate([[True], others[1:] != others[:-1]])
        firsts = opens.nonzero()[0]
        first, last, used = self.pairs, self.pairs + firsts.size, self.place_bounds[self.pairs]
        self.pair_at[places] = opens.cumsum() + (first - 1)
        self.places[used : used + places.size] = places
        self.place_bounds[first:last], self.place_bounds[last] = used + firsts, used + places.size
        counts = self.counts[first:last] = np.add.reduceat(self.weights[places], firsts, dtype=np.int64)
        others = others[firsts]
        self.keys[first:last] = np.where(
            others < self.gap, others * self.gap + token, others + (token - 1) * self.gap
        )
        self.shortlist = np.concatenate([self.shortlist, first + (counts >= self.bar).nonzero()[0]])
        self.pairs = last
