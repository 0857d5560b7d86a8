"""Rows of numbers of varying length, as little-endian bytes: Parquet copies those ten times faster than lists."""

from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import DTypeLike, NDArray


def to_binary(values: NDArray[Any], bounds: NDArray[np.int64]) -> pa.Array:
    buffers = [None, pa.py_buffer(bounds * values.itemsize), pa.py_buffer(values)]
    return pa.Array.from_buffers(pa.large_binary(), bounds.size - 1, buffers)


def from_binary(array: pa.Array, dtype: DTypeLike) -> tuple[NDArray[Any], NDArray[np.int64]]:
    """All rows' numbers end to end, read-only, and where each row starts and ends."""
    offsets = np.zeros(1, np.int64)
    if len(array):
        offsets = np.frombuffer(array.buffers()[1], np.int64, len(array) + 1, array.offset * 8)
    values = np.frombuffer(array.buffers()[2] or b"", np.uint8)[offsets[0] : offsets[-1]].view(dtype)
    return read_only(values), (offsets - offsets[0]) // values.itemsize


def read_only(values: NDArray[Any]) -> NDArray[Any]:
    """Arrow's arrays are so only sometimes, and numba would compile a kernel once for either kind."""
    values.flags.writeable = False
    return values


def bounds_of(lengths: Any) -> NDArray[np.int64]:
    return np.concatenate([np.zeros(1, np.int64), np.cumsum(lengths, dtype=np.int64)])
