"""`packed`: NumPy arrays of shape (rows, seq_len), with no padding."""

import numpy as np

from prep_assets.exports.target import Bucket, Stream, WrittenTokens
from prep_assets.store.files import writing


def _span(stream: Stream, bucket: Bucket) -> tuple[int, int]:
    """A file holds the full rows that start in its bucket."""
    length = stream.target.pack.seq_len
    start, stop = (
        min(-(-position // length), stream.tokens // length) * length for position in stream.span(bucket)
    )
    return start, stop


def write_tokens(stream: Stream, bucket: Bucket) -> None:
    target = stream.target
    start, stop = _span(stream, bucket)
    if start == stop:
        return
    shape = ((stop - start) // target.pack.seq_len, target.pack.seq_len)
    with writing(target.folder / "packed" / f"{bucket.stem}.npy") as file:
        header = {"descr": target.tokenizer.dtype.str, "fortran_order": False, "shape": shape}
        np.lib.format.write_array_header_1_0(file, header)
        for ids in stream.read(start, stop):
            file.write(ids.data)


def read_tokens(stream: Stream, bucket: Bucket) -> WrittenTokens | None:
    start, stop = _span(stream, bucket)
    if start == stop:
        return None
    name = f"packed/{bucket.stem}.npy"
    with (stream.target.folder / name).open("rb") as file:
        return WrittenTokens(name, start, stop, np.load(file, allow_pickle=False).ravel())
