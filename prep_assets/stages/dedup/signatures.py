"""What stands for a document when it is compared with others, so that its text is read only once.

MinHash bands find candidates, and one bit of each MinHash value rules out the plainly unlike ones. A sketch,
the 256 smallest shingle hashes, then measures their similarity: exactly for short documents, and to a standard
error of 0.025 at 0.8 for long ones. Together they take up to 1.2 KB.
"""

import numpy as np
import pyarrow as pa

from prep_assets.stages.dedup.banding import PERMUTATIONS
from prep_assets.text.compiled import I64, U32, U64, inlined, kernel, mix64
from prep_assets.text.ragged import to_binary
from prep_assets.text.units import Units, ngram_hash

SHINGLE_UNITS = 5
SKETCH_SIZE = 256


def datasketch_permutations() -> U32:
    from datasketch import MinHash  # it brings SciPy along, which takes a second

    return np.array(MinHash(PERMUTATIONS, seed=1, scheme="affine32").permutations, np.uint32)


def shingles(units: Units) -> tuple[U32, I64]:
    """The hash of each run of five units, and where each text's hashes start and end."""
    return _shingles(units.hashes, units.bounds)


@kernel
def _shingles(hashes: U32, bounds: I64) -> tuple[U32, I64]:
    found = np.empty(hashes.size, np.uint32)
    ends = np.zeros(bounds.size, np.int64)
    for text in range(bounds.size - 1):
        count = max(0, bounds[text + 1] - bounds[text] - SHINGLE_UNITS + 1)
        own, into = hashes[bounds[text] : bounds[text + 1]], found[ends[text] : ends[text] + count]
        for first in range(count):
            into[first] = ngram_hash(own, first, SHINGLE_UNITS) >> np.uint64(32)
        ends[text + 1] = ends[text] + count
    return found[: ends[-1]], ends


@inlined
def _murmur_finalizer(value: np.uint32) -> np.uint32:
    value = np.uint32(np.uint32(value ^ (value >> np.uint32(16))) * np.uint32(0x85EBCA6B))
    value = np.uint32(np.uint32(value ^ (value >> np.uint32(13))) * np.uint32(0xC2B2AE35))
    return np.uint32(value ^ (value >> np.uint32(16)))


@kernel
def minhashes(hashes: U32, bounds: I64, permutations: U32) -> U32:
    """A row for each text, equal to datasketch's `affine32` MinHash of its shingle hashes."""
    signatures = np.empty((bounds.size - 1, PERMUTATIONS), np.uint32)
    scale, shift = permutations[0], permutations[1]
    for text in range(bounds.size - 1):
        least, last = signatures[text], bounds[text + 1] - 1
        least[:] = 0xFFFFFFFF
        # Four shingles a pass: the inner loop then spends its time on vector arithmetic, not on memory.
        for at in range(bounds[text], last + 1, 4):
            a, b = _murmur_finalizer(hashes[at]), _murmur_finalizer(hashes[min(at + 1, last)])
            c, d = _murmur_finalizer(hashes[min(at + 2, last)]), _murmur_finalizer(hashes[min(at + 3, last)])
            for k in range(PERMUTATIONS):
                low = min(np.uint32(scale[k] * a + shift[k]), np.uint32(scale[k] * b + shift[k]))
                high = min(np.uint32(scale[k] * c + shift[k]), np.uint32(scale[k] * d + shift[k]))
                least[k] = min(least[k], min(low, high))
    return signatures


@kernel
def _bands(signatures: U32, bounds: I64, text_hashes: U64, rows: int) -> tuple[U64, I64]:
    count = PERMUTATIONS // rows
    keys = np.empty(text_hashes.size * (count + 1), np.uint64)
    ends = np.zeros(bounds.size, np.int64)
    for text in range(text_hashes.size):
        # The text's own hash is a band too: an equal text is then found however crowded the others are, and
        # it is all that a text shorter than a shingle has.
        at, own = ends[text], count * (bounds[text] < bounds[text + 1])
        for band in range(own):
            keys[at + band] = mix64(ngram_hash(signatures[text], band * rows, rows) + np.uint64(band))
        keys[at + own], ends[text + 1] = text_hashes[text], at + own + 1
    return keys[: ends[-1]], ends


@kernel
def sketches(hashes: U32, bounds: I64) -> tuple[U32, I64]:
    """The smallest distinct hashes of each text, ascending."""
    found = np.empty(min(hashes.size, (bounds.size - 1) * SKETCH_SIZE), np.uint32)
    ends = np.zeros(bounds.size, np.int64)
    # Hashes are uniform, so each is put where its value says and shifted a step or two: a sort in linear
    # time. The table spans the values that should hold enough of them, and is widened if they did not.
    empty = 1 << 32
    table = np.empty(8 * SKETCH_SIZE, np.int64)
    for text in range(bounds.size - 1):
        own = hashes[bounds[text] : bounds[text + 1]]
        slots = min(4 * own.size, 5 * SKETCH_SIZE)
        ceiling = min(empty, empty * (SKETCH_SIZE + 64) // max(own.size, 1) + 1)
        while True:
            room = slots + min(own.size, SKETCH_SIZE)
            table[:room] = empty
            stride = (slots << 32) // ceiling
            for index in range(own.size):
                value = int(np.int64(own[index]))
                if value >= ceiling:
                    continue
                slot = (value * stride) >> 32
                while slot < room and table[slot] != value and value != empty:
                    if table[slot] > value:
                        table[slot], value = value, table[slot]
                    slot += 1
            count = 0
            for slot in range(room):
                table[count] = table[slot]
                count += int(table[slot] != empty)
            if count >= SKETCH_SIZE or ceiling == empty:
                break
            ceiling = min(empty, ceiling * 2)
        count = min(count, SKETCH_SIZE)
        for slot in range(count):
            found[ends[text] + slot] = table[slot]
        ends[text + 1] = ends[text] + count
    return found[: ends[-1]], ends


def sign(units: Units, text_hashes: U64, permutations: U32, rows: int) -> dict[str, pa.Array]:
    hashes, bounds = shingles(units)
    signatures = minhashes(hashes, bounds, permutations)
    # A minimum's high bits are zero and its low ones poorly mixed, so the bit is taken from a product.
    bits = np.packbits(signatures * np.uint32(0x9E3779B1) >= 1 << 31, axis=1).view("<u8")
    return {
        "low_bits": pa.array(bits[:, 0]),
        "high_bits": pa.array(bits[:, 1]),
        "bands": to_binary(*_bands(signatures, bounds, text_hashes.copy(), rows)),
        "sketch": to_binary(*sketches(hashes, bounds)),
    }
