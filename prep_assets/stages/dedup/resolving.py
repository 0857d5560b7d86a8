"""From a connected group of candidates to verdicts."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from prep_assets.stages.dedup.linking import MOST_PER_BAND, first_sharers
from prep_assets.stages.dedup.signatures import SKETCH_SIZE
from prep_assets.store.tables import column, numbers
from prep_assets.text.compiled import F64, I64, U32, U64, Bools, kernel
from prep_assets.text.ragged import from_binary, read_only

CANDIDATE_COLUMNS = ["id", "text_hash", "bands", "sketch"]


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
    # Groups that merely share a task must not meet in a band, or verdicts would depend on how work is cut.
    bands = first_sharers(read_only(keys ^ np.repeat(numbers(candidates, "group"), np.diff(key_bounds))))
    return Resolution(
        *_resolve(bands, key_bounds, sketch, sketch_bounds, hashes, scopes, thresholds, near, MOST_PER_BAND)
    )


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
    reach: int,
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
            for _ in range(reach):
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


def as_candidates(signatures: pa.Table, ranks: I64, groups: U64, scope: int, threshold: float) -> pa.Table:
    """`groups` are hashes. `cluster_size` counts a document and the copies of it that are settled already."""
    added = {"rank": ranks, "group": groups} | {
        name: np.full(ranks.size, value)
        for name, value in (("scope", scope), ("threshold", float(threshold)), ("cluster_size", 1))
    }
    return pa.table({name: signatures[name] for name in CANDIDATE_COLUMNS} | added)


def settle(candidates: pa.Table, near: float) -> tuple[pa.Table, pa.Table]:
    """For the first part of a group: the verdicts on those dropped, and the rest, which later ones must meet."""
    found = verdicts(candidates, near)
    is_kept = pc.is_null(found["reason"])
    kept = candidates.drop_columns("cluster_size").append_column("cluster_size", found["cluster_size"])
    return found.filter(pc.invert(is_kept)), kept.select(candidates.column_names).filter(is_kept)


def verdicts(candidates: pa.Table, near: float) -> pa.Table:
    winners, similarities, has_near_copy = resolve(candidates, near)
    dropped = winners >= 0
    sizes = numbers(candidates, "cluster_size") + np.bincount(winners[dropped], minlength=winners.size)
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
    )
