"""A column of texts as the two flat arrays that kernels read, with no copy either way."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa

from prep_assets.text.compiled import I64, U8
from prep_assets.text.ragged import from_binary


class Texts(NamedTuple):
    """Text `i` is the valid UTF-8 in `data[offsets[i] : offsets[i + 1]]`, and `offsets[0]` is 0."""

    data: U8
    offsets: I64

    @classmethod
    def of(cls, column: pa.Array | pa.ChunkedArray | Sequence[str]) -> Self:
        if isinstance(column, pa.ChunkedArray):
            column = column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
        array = column if isinstance(column, pa.Array) else pa.array(column, pa.large_string())
        return cls(*from_binary(array.cast(pa.large_string()), np.uint8))

    def to_arrow(self) -> pa.Array:
        buffers = pa.py_buffer(self.offsets), pa.py_buffer(self.data)
        return pa.LargeStringArray.from_buffers(len(self.offsets) - 1, *buffers)
