"""Seeded hashes of ids and names, which stand in for randomness wherever a result must be repeatable."""

import numpy as np
import pyarrow as pa
import xxhash
from numpy.typing import NDArray


def hash_strings(strings: pa.Array, seed: int = 0) -> NDArray[np.uint64]:
    """A null hashes like the empty string."""
    values = strings.fill_null("").cast(pa.binary()).to_pylist()
    return np.fromiter((xxhash.xxh3_64_intdigest(value, seed) for value in values), np.uint64, len(values))


def rehash(hashes: NDArray[np.uint64], salt: NDArray[np.int64] | int) -> NDArray[np.uint64]:
    """Hashes that are independent of those given, and of those for another salt."""
    mixed = hashes ^ np.asarray(salt, np.uint64).reshape(-1) * np.uint64(0x9E3779B97F4A7C15)
    for multiplier in (0xFF51AFD7ED558CCD, 0xC4CEB9FE1A85EC53):
        mixed = (mixed ^ (mixed >> np.uint64(33))) * np.uint64(multiplier)
    return np.asarray(mixed ^ (mixed >> np.uint64(33)))


def uniform(hashes: NDArray[np.uint64]) -> NDArray[np.float64]:
    """Numbers from 0 up to but not including 1."""
    return (hashes >> np.uint64(11)) * 2.0**-53
