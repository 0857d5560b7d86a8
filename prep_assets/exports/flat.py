"""A whole split as one headerless file of ids, which is how both Megatron and nanoGPT keep tokens."""

import numpy as np
from numpy.typing import DTypeLike

from prep_assets.engines.exchange import read_range
from prep_assets.exports.target import Bucket, Stream, WrittenTokens
from prep_assets.store.files import writing


def write_flat(stream: Stream, name: str, dtype: DTypeLike) -> None:
    with writing(stream.target.folder / name) as file:
        for ids in stream.read(0, stream.tokens):
            file.write(ids.astype(dtype, copy=False).data)


def read_flat(stream: Stream, bucket: Bucket, name: str, dtype: DTypeLike) -> WrittenTokens:
    (start, stop), width = stream.span(bucket), np.dtype(dtype).itemsize
    extra = int(stop == stream.tokens)  # to notice a file that goes on past its end
    found = read_range(stream.target.folder / name, start * width, (stop - start + extra) * width)
    return WrittenTokens(name, start, stop, np.frombuffer(found, dtype, found.size // width))
