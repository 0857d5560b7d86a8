"""The training set that is being written, as the writers of its formats see it."""

from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from prep_assets.config.training import Pack
from prep_assets.engines.exchange import read_range
from prep_assets.stages.tokenize.encoding import TokenizerRef
from prep_assets.store.tables import read_table

Ids = NDArray[np.unsignedinteger]
SPLITS = ("train", "validation")


class Bucket(NamedTuple):
    """One stretch of a split's shuffled documents, small enough to hold in memory."""

    split: str
    number: int
    of: int
    """How many buckets the split has."""

    @property
    def stem(self) -> str:
        return f"{self.split}-{self.number:05}"


@dataclass(frozen=True)
class Target:
    folder: Path
    scratch: Path
    data_version: str
    tokenizer: TokenizerRef
    pack: Pack
    hub_name: str | None
    positions: int | None
    """The longest row that the Hub model takes. One with learnt positions crashes on a longer one."""

    def ids_path(self, bucket: Bucket) -> Path:
        return self.scratch / f"{bucket.stem}.ids"

    def documents_path(self, bucket: Bucket) -> Path:
        return self.scratch / f"{bucket.stem}.parquet"


@dataclass(frozen=True)
class Stream:
    """A split's token ids end to end, in their final order, with one EOS after each document."""

    target: Target
    split: str
    bounds: NDArray[np.int64]
    """Where each bucket starts, and the last one ends."""

    @property
    def tokens(self) -> int:
        return int(self.bounds[-1])

    @property
    def buckets(self) -> list[Bucket]:
        return [Bucket(self.split, number, self.bounds.size - 1) for number in range(self.bounds.size - 1)]

    def span(self, bucket: Bucket) -> tuple[int, int]:
        return int(self.bounds[bucket.number]), int(self.bounds[bucket.number + 1])

    def _overlapping(self, start: int, stop: int) -> Iterator[Bucket]:
        for number in range(bisect_right(self.bounds, start) - 1, self.bounds.size - 1):
            if self.bounds[number] >= stop:
                return
            yield Bucket(self.split, number, self.bounds.size - 1)

    def read(self, start: int, stop: int) -> Iterator[Ids]:
        """The ids between two positions, at most a bucket at a time."""
        dtype = self.target.tokenizer.dtype
        for bucket in self._overlapping(start, stop):
            first, last = self.span(bucket)
            skip, count = max(start - first, 0), min(stop, last) - max(start, first)
            found = read_range(self.target.ids_path(bucket), skip * dtype.itemsize, count * dtype.itemsize)
            yield np.frombuffer(found, dtype)

    def documents(self, bucket: Bucket) -> pa.Table:
        """A bucket's documents without their text, and the position of each."""
        table = read_table(self.target.documents_path(bucket))
        tokens = table["tokens"].to_numpy()
        return table.add_column(0, "position", pa.array(self.span(bucket)[0] + np.cumsum(tokens) - tokens))

    def documents_between(self, start: int, stop: int) -> pa.Table:
        return pa.concat_tables(self.documents(bucket) for bucket in self._overlapping(start, stop))


class WrittenTokens(NamedTuple):
    """Ids as read back from a file, and the positions in the stream that they should fill."""

    file: str
    start: int
    stop: int
    ids: NDArray[np.integer]


class WrittenTexts(NamedTuple):
    """Rows as read back from a file. Neighbours with one id are the pieces of one document."""

    file: str
    ids: list[str]
    texts: list[str]
    faults: list[str] | None = None
    """The lines that are not valid JSON rows; None for a format that is not JSON."""
    fit_seq_len: bool = False
