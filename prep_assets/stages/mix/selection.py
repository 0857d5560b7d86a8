"""Which documents a quota takes.

Every part of every document gets a priority from seeded hashes, and a cell takes its parts in that order
up to a cut. A larger quota moves the cut further, so it keeps what a smaller one chose.
"""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from prep_assets.config.training import Mix
from prep_assets.stages.mix.quotas import CODE, OTHER, Cell
from prep_assets.store.schemas import PIECE
from prep_assets.store.tables import column, numbers
from prep_assets.text.hashing import hash_strings, rehash, uniform
from prep_assets.text.ragged import bounds_of

Ints = NDArray[np.int64]

# The parts of a document share one priority up to this many (256 KB), and past it each such stretch is
# drawn by itself. So only a book is ever sampled in pieces, and the one document that a cut falls in.
_PARTS_PER_STRETCH = 32
_PART_BITS = 14  # the low bits of a priority keep a stretch's parts in order
PRIORITY_BITS = 62
_LEAST_WEIGHT = 0.01


class Cut(NamedTuple):
    """A cell's quota as a rule: all of it so many times, and once more the parts below a priority."""

    epochs: int
    below: int


class Parts(NamedTuple):
    """The parts of one shard's documents, in order."""

    cells: list[Cell]
    cell: Ints
    document: Ints
    chars: Ints
    ids: Ints
    """The number of token ids."""
    tokens: Ints
    """The same, with the document's EOS counted in its first part."""
    held_out: NDArray[np.bool_]
    priority: Ints


class Choosing(NamedTuple):
    mix: Mix
    validation: float
    large_sites: dict[str, list[str]]
    """By domain, the sites that could reach the cap."""


def list_parts(counts: pa.Table, weights: NDArray[np.float64] | None, domain: str, how: Choosing) -> Parts:
    nested = column(counts, "parts")
    lengths = pc.list_value_length(nested).to_numpy().astype(np.int64)
    document = np.repeat(np.arange(len(counts)), lengths)
    index = np.arange(document.size) - bounds_of(lengths)[document]
    chars, ids = (field.to_numpy() for field in nested.flatten().flatten())
    tokens = ids + (index == 0)

    hashes = hash_strings(column(counts, "id"), how.mix.seed)
    is_code = pc.equal(counts["language"], CODE).to_numpy(zero_copy_only=False)
    may_hold_out = (lengths <= _PARTS_PER_STRETCH) & ~numbers(counts, "has_near_copy")
    # By the text, since removing templates or masking can make two documents equal after deduplication.
    held_out = may_hold_out & (
        uniform(rehash(numbers(counts, "text_hash"), how.mix.seed + 1)) < how.validation
    )

    # Code is never drawn in stretches: the middle of a file may start inside a string.
    stretch = np.where(is_code[document], 0, index // _PARTS_PER_STRETCH)
    starts = np.flatnonzero((index == 0) | (np.diff(stretch, prepend=0) > 0))
    owners = document[starts]
    sizes = np.diff(bounds_of(tokens)[np.append(starts, tokens.size)])
    places = _places(rehash(hashes[owners], 1 + stretch[starts]), sizes, _strata(counts)[owners])
    if weights is not None:
        places *= _LEAST_WEIGHT / np.maximum(np.nan_to_num(weights[owners], nan=1), _LEAST_WEIGHT)
    shared = (places * 2.0 ** (PRIORITY_BITS - _PART_BITS)).astype(np.int64) << _PART_BITS
    priority = np.repeat(shared, np.diff(starts, append=tokens.size)) + np.minimum(index, 2**_PART_BITS - 1)

    cells, cell = _cells(counts, domain, how)
    return Parts(cells, cell[document], document, chars, ids, tokens, held_out[document], priority)


def _codes(labels: pa.Array) -> tuple[list[str], Ints]:
    encoded = labels.fill_null("").dictionary_encode()
    return encoded.dictionary.to_pylist(), encoded.indices.to_numpy().astype(np.int64)


def _strata(counts: pa.Table) -> Ints:
    labels = (column(counts, name).fill_null("") for name in ("site", "month", "language"))
    return _codes(pc.binary_join_element_wise(*labels, " "))[1]


def _places(hashes: NDArray[np.uint64], sizes: Ints, strata: Ints) -> NDArray[np.float64]:
    """Where each stretch lies, from 0 to 1, when its stratum's tokens are laid out in the order of the hashes.

    Any cut then takes the same share of each stratum, to within one document.
    """
    order = np.lexsort((hashes, strata))
    totals = np.bincount(strata, sizes).astype(np.int64)
    before = np.empty_like(sizes)
    before[order] = bounds_of(sizes[order])[:-1]
    within = before - bounds_of(totals)[strata] + sizes * uniform(rehash(hashes, 1))
    return np.minimum(within / totals[strata], 1 - 2.0**-40)


def _cells(counts: pa.Table, domain: str, how: Choosing) -> tuple[list[Cell], Ints]:
    def among(name: str, known: list[str]) -> Ints:
        found = pc.index_in(counts[name], pa.array(known, pa.string())).fill_null(len(known))
        return np.asarray(found.to_numpy(), np.int64)

    languages = [*how.mix.languages, CODE] if how.mix.languages else []
    sites = how.large_sites.get(domain, [])
    limits = list(how.mix.lengths)
    shape = (len(languages) + 1, len(limits) + 1, len(sites) + 1)
    length = np.searchsorted(limits, numbers(counts, "tokens"))
    found, cell = np.unique(
        np.ravel_multi_index((among("language", languages), length, among("site", sites)), shape),
        return_inverse=True,
    )
    cells = [
        Cell(domain, [*languages, OTHER][language], int(length), [*sites, ""][site])
        for language, length, site in zip(*np.unravel_index(found, shape), strict=True)
    ]
    return cells, cell


def choose(parts: Parts, cuts: dict[Cell, Cut], documents: int) -> dict[str, pa.Array]:
    """For each document, the pieces that are taken: runs of neighbouring parts, once for each epoch."""
    own = np.array([cuts[cell] for cell in parts.cells], np.int64).reshape(-1, 2)[parts.cell]
    repeats = own[:, 0] + (parts.priority < own[:, 1])
    repeats[parts.held_out] = np.minimum(repeats[parts.held_out], 1)
    is_first = np.diff(parts.document, prepend=-1) > 0
    firsts = np.flatnonzero(is_first)
    chars, ids = bounds_of(parts.chars), bounds_of(parts.ids)
    runs = [np.empty((3, 0), np.int64)]
    for epoch in range(int(repeats.max(initial=0))):
        taken = repeats > epoch
        starts = np.flatnonzero(taken & (is_first | ~np.roll(taken, 1)))
        ends = np.flatnonzero(taken & (np.roll(is_first, -1) | ~np.roll(taken, -1))) + 1
        runs.append(np.stack([np.full(starts.size, epoch), starts, ends]))
    joined = np.concatenate(runs, axis=1)
    epochs, starts, ends = joined[:, np.argsort(parts.document[joined[1]], kind="stable")]
    owners = parts.document[starts]
    base = firsts[owners]
    fields = [epochs, *(offsets[at] - offsets[base] for offsets in (chars, ids) for at in (starts, ends))]
    counts = np.bincount(owners, minlength=documents)
    pieces = pa.StructArray.from_arrays([pa.array(field) for field in fields], fields=list(PIECE))
    return {
        "split": pa.array(
            np.where(parts.held_out[firsts], "validation", "train"), pa.string(), mask=counts == 0
        ),
        "repeats": pa.array(np.maximum.reduceat(repeats, firsts) if documents else repeats),
        "tokens": pa.array(np.bincount(owners, ids[ends] - ids[starts] + 1, documents).astype(np.int64)),
        "pieces": pa.ListArray.from_arrays(bounds_of(counts).astype(np.int32), pieces),
        "reason": pa.array(np.full(documents, "not_sampled"), pa.string(), mask=counts > 0),
    }
