"""From shared bands to verdicts. Documents are known by rank: their place in the order in which they win."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from prep_assets.stages.dedup.signatures import SKETCH_SIZE
from prep_assets.store.tables import column, numbers
from prep_assets.text.compiled import F64, I64, U32, U64, Bools, inlined, kernel
from prep_assets.text.ragged import from_binary

# A band that this many kept documents share is made of boilerplate. True copies share other bands too, so
# looking no further loses nothing and keeps the time linear.
_MOST_PER_BAND = 16


@kernel
def first_sharers(keys: U64) -> I64:
    """For each key, the index of the first that equals it."""
    size = 2
    while size < 2 * keys.size:
        size *= 2
    table = np.full(size, -1, np.int64)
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
def _root(parents: I64, rank: int) -> int:
    while parents[rank] > 0 and parents[rank] - 1 != rank:
        parents[rank] = parents[parents[rank] - 1]
        rank = parents[rank] - 1
    return rank


@kernel
def connect(parents: I64, left: I64, right: I64) -> None:
    """Union-find. `parents` holds rank + 1, and 0 for a document with no link: untouched memory is free."""
    for link in range(left.size):
        one, other = _root(parents, left[link]), _root(parents, right[link])
        parents[one] = parents[other] = min(one, other) + 1


@kernel
def flatten(parents: I64) -> None:
    """Point each linked document straight at the first of its connected group."""
    for rank in range(parents.size):
        if parents[rank]:
            parents[rank] = parents[parents[rank] - 1]


@kernel
def similarity(one: U32, other: U32) -> float:
    """The Jaccard similarity of two texts, over the range of hashes that both sketches cover."""
    i = j = shared = 0
    while i < one.size and j < other.size:
        a, b = one[i], other[j]
        shared += int(a == b)
        i += int(a <= b)
        j += int(b <= a)
    if i == one.size < SKETCH_SIZE:  # a whole set has run out, so the rest of the other is unshared
        j = other.size
    elif j == other.size < SKETCH_SIZE:
        i = one.size
    return shared / max(1, i + j - shared)


class Resolution(NamedTuple):
    winners: I64
    """The row of the kept document that each row is a copy of, or -1 where it is kept itself."""
    similarities: F64
    has_near_copy: Bools
    """For a kept row: another kept one is so like it that the two must not straddle train and validation."""


def resolve(candidates: pa.Table, near: float) -> Resolution:
    """Go through rows in rank order, and drop one only for a kept one in its scope and within its threshold."""
    keys, key_bounds = from_binary(column(candidates, "bands"), np.uint64)
    sketch, sketch_bounds = from_binary(column(candidates, "sketch"), np.uint32)
    hashes, scopes, thresholds = (
        numbers(candidates, name).copy() for name in ("text_hash", "scope", "threshold")
    )
    bands = first_sharers(keys)
    return Resolution(*_resolve(bands, key_bounds, sketch, sketch_bounds, hashes, scopes, thresholds, near))


@kernel
def _resolve(
    bands: I64,
    band_bounds: I64,
    sketch: U32,
    sketch_bounds: I64,
    text_hashes: U64,
    scopes: I64,
    thresholds: F64,
    near: float,
) -> tuple[I64, F64, Bools]:
    rows = scopes.size
    winners, similarities = np.full(rows, -1, np.int64), np.zeros(rows, np.float64)
    has_near_copy, compared_with = np.zeros(rows, np.bool_), np.full(rows, -1, np.int64)
    # For each band, a chain through the kept rows that have it, newest first.
    newest, older = np.full(bands.size, -1, np.int64), np.empty(bands.size, np.int64)
    owner, neighbours = np.empty(bands.size, np.int64), np.empty(rows, np.int64)
    for row in range(rows):
        own = sketch[sketch_bounds[row] : sketch_bounds[row + 1]]
        best, found = 0.0, 0
        for entry in range(band_bounds[row], band_bounds[row + 1]):
            link = newest[bands[entry]]
            for _ in range(_MOST_PER_BAND):
                if link < 0:
                    break
                other, link = owner[link], older[link]
                if compared_with[other] == row:
                    continue
                compared_with[other] = row
                score = 2.0  # an equal text outranks one whose sketch is merely equal
                if text_hashes[other] != text_hashes[row]:
                    score = similarity(own, sketch[sketch_bounds[other] : sketch_bounds[other + 1]])
                if score >= near:
                    neighbours[found] = other
                    found += 1
                better = score > best or (score == best and other < winners[row])
                if better and score >= thresholds[row] and scopes[other] == scopes[row]:
                    best, winners[row] = score, other
        similarities[row] = min(best, 1.0)
        if winners[row] >= 0:
            continue
        for index in range(found):
            has_near_copy[row] = has_near_copy[neighbours[index]] = True
        for entry in range(band_bounds[row], band_bounds[row + 1]):
            owner[entry], older[entry], newest[bands[entry]] = row, newest[bands[entry]], entry
    return winners, similarities, has_near_copy


def verdicts(candidates: pa.Table, near: float) -> pa.Table:
    """A row for each candidate that is dropped, or has or had a copy."""
    winners, similarities, has_near_copy = resolve(candidates, near)
    dropped = winners >= 0
    sizes = 1 + np.bincount(winners[dropped], minlength=winners.size)
    hashes = numbers(candidates, "text_hash")
    reasons = np.where(hashes == hashes[winners], "exact_duplicate", "near_duplicate")
    return pa.table(
        {
            "rank": candidates["rank"],
            "id": candidates["id"],
            "duplicate_of": column(candidates, "id").take(pa.array(winners, mask=~dropped)),
            "similarity": pa.array(similarities.round(4), mask=~dropped),
            "cluster_size": pa.array(sizes, mask=dropped),
            "has_near_copy": has_near_copy,
            "reason": pa.array(reasons, pa.string(), mask=~dropped),
            "value": pa.array(similarities.round(4), mask=~dropped),
            "limit": pa.array(numbers(candidates, "threshold"), mask=~dropped),
        }
    ).filter(dropped | (sizes > 1) | has_near_copy)
