import random

import numpy as np
import pytest
from datasketch import MinHash

from prep_assets.stages.dedup.banding import band_rows
from prep_assets.stages.dedup.linking import connect, first_sharers, flatten, link, most_differing_bits
from prep_assets.stages.dedup.resolving import similarity
from prep_assets.stages.dedup.signatures import (
    SKETCH_SIZE,
    datasketch_permutations,
    minhashes,
    shingles,
    sign,
    sketches,
)
from prep_assets.text.buffers import Texts
from prep_assets.text.ragged import bounds_of, read_only
from prep_assets.text.units import split_units


def sketch_of(hashes):
    return read_only(sketches(np.array(hashes, np.uint32), bounds_of([len(hashes)]))[0])


def test_the_kernel_equals_datasketch_bit_for_bit():
    rng = random.Random(1)
    texts = [
        " ".join(rng.choices(["a", "be", "中", "文", "x1", "字"], k=size))
        for size in (0, 4, 5, 6, 7, 8, 9, 700)
    ]
    hashes, bounds = shingles(split_units(Texts.of(texts)))
    ours = minhashes(hashes, bounds, datasketch_permutations())
    assert np.diff(bounds).tolist() == [0, 0, 1, 2, 3, 4, 5, 696]
    for row, own in zip(ours, np.split(hashes, bounds[1:-1]), strict=True):
        theirs = MinHash(128, seed=1, hashfunc=int)
        for value in own:
            theirs.update(value)
        assert row.tobytes() == theirs.hashvalues.tobytes()


def test_shingles_are_equal_where_five_units_are():
    hashes, _ = shingles(split_units(Texts.of(["a b c d e f", "A, B c d e", "b a c d e"])))
    assert hashes[0] == hashes[2] and len(set(hashes.tolist())) == 3


@pytest.mark.parametrize("size", [0, 1, 30, 255, 256, 257, 400, 20_000])
@pytest.mark.parametrize("spread", ["uniform", "repeats", "all high", "all low"])
def test_a_sketch_is_the_smallest_distinct_hashes(size, spread):
    rng = np.random.default_rng(size)
    low, high = {"all high": (2**32 - 1000, 2**32), "all low": (0, 1000)}.get(spread, (0, 2**32))
    hashes = rng.integers(low, high, size)
    hashes = rng.choice(hashes[: size // 8 + 1], size) if spread == "repeats" and size else hashes
    assert sketch_of(hashes).tolist() == sorted(set(hashes.tolist()))[:SKETCH_SIZE]


def test_similarity_is_exact_for_short_texts_and_close_for_long_ones():
    rng = np.random.default_rng(3)
    for size, tolerance in ((20, 1e-12), (250, 1e-12), (300, 0.06), (20_000, 0.1)):
        for _ in range(20):
            pool, skip = rng.integers(0, 2**32, 2 * size), int(rng.integers(size // 3))
            one, other = set(pool[:size].tolist()), set(pool[skip : size + skip // 2].tolist())
            found = similarity(sketch_of(list(one)), sketch_of(list(other)))
            assert found == pytest.approx(len(one & other) / len(one | other), abs=tolerance)


def test_first_sharers():
    keys = np.random.default_rng(4).choice(
        np.random.default_rng(5).integers(0, 2**63, 40).astype(np.uint64), 300
    )
    assert first_sharers(read_only(keys)).tolist() == [keys.tolist().index(key) for key in keys.tolist()]


def test_an_entry_is_linked_to_the_like_ones_among_the_latest_leaders_of_its_band():
    rng = np.random.default_rng(7)
    bands, (low, high) = (
        rng.integers(0, 9, 400),
        rng.integers(0, 64, (2, 400)).astype(np.uint64) << np.uint64(58),
    )
    leaders, expected = {}, []
    for entry, band in enumerate(bands.tolist()):
        own = leaders.setdefault(band, [])
        differing = {
            other: np.bitwise_count([low[entry] ^ low[other], high[entry] ^ high[other]]).sum()
            for other in own[:-4:-1]
        }
        expected += (like := [(other, entry) for other, count in differing.items() if count <= 4])
        own += [] if like else [entry]
    *ends, in_reach = link(bands, read_only(low), read_only(high), 4, 3)
    assert list(zip(*ends, strict=True)) == expected != []
    assert np.flatnonzero(in_reach).tolist() == sorted(
        entry for own in leaders.values() for entry in own[-3:]
    )


@pytest.mark.parametrize("size", [24, 400])
def test_bits_pass_pairs_at_the_threshold_and_stop_those_that_share_a_third(size):
    rng = random.Random(size)

    def passing(shared):
        words = [[str(rng.random())[2:] for _ in range(2 * size)] for _ in range(300)]
        texts = [" ".join(own[start : start + size]) for own in words for start in (0, size - 4 - shared)]
        signed = sign(split_units(Texts.of(texts)), np.zeros(600, np.uint64), datasketch_permutations(), 6)
        bits = np.array([signed["low_bits"], signed["high_bits"]])
        return (np.bitwise_count(bits[:, ::2] ^ bits[:, 1::2]).sum(0) <= most_differing_bits(0.8)).mean()

    assert passing(round((size - 4) * 8 / 9)) == 1 and passing((size - 4) // 2) < 0.01


def test_linked_documents_end_up_pointing_at_the_first_of_their_group():
    left, right = np.random.default_rng(6).integers(0, 200, (2, 120))
    groups = {rank: {rank} for rank in {*left.tolist(), *right.tolist()}}
    for one, other in zip(left.tolist(), right.tolist(), strict=True):
        joined = groups[one] | groups[other]
        groups |= dict.fromkeys(joined, joined)
    parents = np.zeros(200, np.int64)
    connect(parents, left.copy(), right.copy())
    flatten(parents)
    assert parents.tolist() == [min(groups[rank]) + 1 if rank in groups else 0 for rank in range(200)]


def test_usual_thresholds_share_their_bands():
    assert [band_rows(threshold) for threshold in (0.5, 0.7, 0.8, 0.9, 1.0)] == [3, 4, 6, 6, 6]
