"""`megatron`: the `.bin` and `.idx` pair of megatron-core's IndexedDataset, a sequence for each document."""

import struct
from collections.abc import Callable, Iterable
from typing import BinaryIO

import numpy as np
from numpy.typing import NDArray

from prep_assets.exports.flat import read_flat, write_flat
from prep_assets.exports.target import Bucket, Stream, WrittenTokens
from prep_assets.store.files import writing

_DTYPE_CODES = {"<u2": 8, "<i4": 4}


def _dtype(stream: Stream) -> str:
    # Megatron draws its own line a little below what uint16 holds.
    return "<u2" if stream.target.tokenizer.largest_id + 1 < 65_500 else "<i4"


def write_split(stream: Stream) -> None:
    write_flat(stream, f"megatron/{stream.split}.bin", _dtype(stream))
    with writing(stream.target.folder / f"megatron/{stream.split}.idx") as file:
        write_index(
            file,
            lambda: (stream.documents(own)["tokens"].to_numpy() for own in stream.buckets),
            _dtype(stream),
        )


def write_index(file: BinaryIO, lengths: Callable[[], Iterable[NDArray[np.int64]]], dtype: str) -> None:
    """`lengths` yields the documents' lengths a part at a time, anew for each section of the file."""
    counts = [part.size for part in lengths()]
    file.write(b"MMIDIDX\0\0" + struct.pack("<QBQQ", 1, _DTYPE_CODES[dtype], sum(counts), sum(counts) + 1))
    for part in lengths():
        file.write(part.astype("<i4").data)
    position = 0
    for part in lengths():
        starts = position + np.cumsum(part, dtype="<i8") - part
        file.write((starts * np.dtype(dtype).itemsize).data)
        position += int(part.sum(dtype="<i8"))
    first = 0
    for count in (*counts, 1):
        file.write(np.arange(first, first + count, dtype="<i8").data)
        first += count


def read_tokens(stream: Stream, bucket: Bucket) -> WrittenTokens:
    return read_flat(stream, bucket, f"megatron/{stream.split}.bin", _dtype(stream))
