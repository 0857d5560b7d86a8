"""The one way in which hot loops are compiled, and the array types that they take.

numba's disk cache notices edits to a kernel's own file only. So tables are passed as arguments, and
after editing an `inlined` function or a constant that other modules use, delete the `*.nbi` files,
as `make` does.
"""

from collections.abc import Callable
from typing import ParamSpec, TypeVar, cast

import numba
import numpy as np
from numpy.typing import NDArray

Bools = NDArray[np.bool_]
U8 = NDArray[np.uint8]
U16 = NDArray[np.uint16]
U32 = NDArray[np.uint32]
U64 = NDArray[np.uint64]
I32 = NDArray[np.int32]
I64 = NDArray[np.int64]
F32 = NDArray[np.float32]
F64 = NDArray[np.float64]

P = ParamSpec("P")
R = TypeVar("R")


def kernel(function: Callable[P, R]) -> Callable[P, R]:
    """Compile on first use and keep the machine code on disk."""
    return cast(Callable[P, R], numba.njit(cache=True, nogil=True, error_model="numpy")(function))


def inlined(function: Callable[P, R]) -> Callable[P, R]:
    """A small step of a kernel, which the compiler merges into its callers."""
    return cast(Callable[P, R], numba.njit(forceinline=True, error_model="numpy")(function))


@inlined
def mix64(value: np.uint64) -> np.uint64:
    """Spread every input bit over the whole word (the SplitMix64 finalizer, a bijection)."""
    value = (value ^ (value >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    value = (value ^ (value >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return value ^ (value >> np.uint64(31))
