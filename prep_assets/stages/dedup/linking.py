"""From shared bands to connected groups. Documents are known by rank: their place in the order in which they win.

In a large corpus, common sentences give most documents a band in common with some other, and such links would
join them all into one group. So a link also needs the two documents' MinHash bits to agree.
"""

import math

import numpy as np

from prep_assets.stages.dedup.banding import PERMUTATIONS
from prep_assets.text.compiled import I64, U64, Bools, inlined, kernel

# A band that this many unlike documents share is made of boilerplate. True copies share other bands too, so
# looking no further loses nothing and keeps the time linear.
MOST_PER_BAND = 16


def most_differing_bits(similarity: float) -> int:
    """Where two MinHash values differ, their bits do so half the time. This allows four standard errors more."""
    share = (1 - similarity) / 2
    return math.ceil(PERMUTATIONS * share + 4 * math.sqrt(PERMUTATIONS * share * (1 - share)))


@kernel
def first_sharers(keys: U64) -> I64:
    """For each key, the index of the first that equals it."""
    size = 2
    while size < 2 * keys.size:
        size *= 2
    table = np.full(size, -1, np.int32)
    firsts = np.empty(keys.size, np.int64)
    for index in range(keys.size):
        slot = np.int64(keys[index] >> np.uint64(24)) & (size - 1)
        while table[slot] >= 0 and keys[table[slot]] != keys[index]:
            slot = (slot + 1) & (size - 1)
        if table[slot] < 0:
            table[slot] = index
        firsts[index] = table[slot]
    return firsts


@inlined
def _set_bits(word: np.uint64) -> int:
    count = 0
    while word:
        word &= word - np.uint64(1)
        count += 1
    return count


@kernel
def link(
    bands: I64, low_bits: U64, high_bits: U64, most_differing: int, reach: int
) -> tuple[I64, I64, Bools]:
    """Compare each entry with the last `reach` leaders of its band. One that is like none of them leads too.

    Returns the leader and the entry of each link, and which entries a later one could still be compared with.
    """
    newest, older = np.full(bands.size, -1, np.int32), np.empty(bands.size, np.int32)
    leaders, followers = [np.int64(own) for own in range(0)], [np.int64(own) for own in range(0)]
    for entry in range(bands.size):
        before, other = len(leaders), newest[bands[entry]]
        for _ in range(reach):
            if other < 0:
                break
            low, high = low_bits[entry] ^ low_bits[other], high_bits[entry] ^ high_bits[other]
            if _set_bits(low) + _set_bits(high) <= most_differing:
                leaders.append(np.int64(other))
                followers.append(np.int64(entry))
            other = older[other]
        if len(leaders) == before:
            older[entry], newest[bands[entry]] = newest[bands[entry]], entry
    in_reach = np.zeros(bands.size, np.bool_)
    for other in newest:
        for _ in range(reach):
            if other < 0:
                break
            in_reach[other], other = True, older[other]
    return np.array(leaders), np.array(followers), in_reach


@inlined
def _root(parents: I64, rank: int) -> int:
    while parents[rank] > 0 and parents[rank] - 1 != rank:
        parents[rank] = parents[parents[rank] - 1]
        rank = parents[rank] - 1
    return rank


@kernel
def connect(parents: I64, left: I64, right: I64) -> None:
    """Union-find. `parents` holds rank + 1, and 0 for a document with no link: untouched memory is free."""
    for index in range(left.size):
        one, other = _root(parents, left[index]), _root(parents, right[index])
        parents[one] = parents[other] = min(one, other) + 1


@kernel
def flatten(parents: I64) -> None:
    """Point each linked document straight at the first of its connected group."""
    for rank in range(parents.size):
        if parents[rank]:
            parents[rank] = parents[parents[rank] - 1]
