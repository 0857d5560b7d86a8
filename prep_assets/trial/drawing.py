"""Drawing documents at random while reading only a bounded part of the inputs."""

import io
import random
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import BinaryIO, NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from prep_assets.config.project import Source
from prep_assets.pipeline.user_readers import read_source
from prep_assets.sources.discovery import InputFile, open_input
from prep_assets.sources.reading import Span
from prep_assets.sources.records import Record
from prep_assets.sources.streams import Tapped
from prep_assets.store.schemas import RAW_SNAPSHOT
from prep_assets.store.tables import write_table

_WINDOWS = 16
_SCHEMA = pa.schema(field for field in RAW_SNAPSHOT if field.name in Record.__slots__)


class Batch(NamedTuple):
    key: str
    source: Source
    files: Sequence[InputFile]
    budget: int
    """Bytes of documents to look at."""


class Seen(NamedTuple):
    documents: int
    bytes: int
    share: float
    """Of the batch's files."""


def _windows(file: InputFile, size: int, rng: random.Random) -> list[Span]:
    """Runs of whole lines from all over a plain JSONL file."""
    spans, stride = [], file.size // _WINDOWS
    with open_input(file.location) as stream:
        for number in range(_WINDOWS):
            edges, start = [], number * stride + rng.randrange(stride - size // _WINDOWS)
            for edge in (start, start + size // _WINDOWS):
                stream.seek(edge)
                stream.readline()
                edges.append(stream.tell())
            if edges[0] < edges[1]:
                spans.append(Span(edges[0], edges[1]))
    return spans


def _look(batch: Batch, read: list[int]) -> Iterator[Record]:
    """The same records on every call. `read` is given the file bytes that they came from."""
    rng, left = random.Random(batch.key), batch.budget
    blocks: list[int] = []  # they tell how much of a compressed file was read, which its records do not
    each = batch.budget // min(len(batch.files), _WINDOWS)
    for file in rng.sample(batch.files, len(batch.files)):
        if left <= 0:
            return
        is_lines = file.name.lower().endswith((".jsonl", ".ndjson")) and not batch.source.reader
        spans = _windows(file, each, rng) if is_lines and file.size > 2 * each else []
        room = each
        for span in spans or [Span()]:
            blocks.clear()
            with open_input(file.location) as stream:
                tapped = io.BufferedReader(Tapped(stream, lambda block: blocks.append(len(block))), 1 << 14)
                covered = span.stop - span.start if span.stop else file.size
                for record in read_source(batch.source, file, span, tapped):
                    yield record
                    room, left = room - len(record.content), left - len(record.content) - 100
                    if not spans and room < 0:
                        covered = min(sum(blocks), file.size)
                        break
            read.append(covered)


def survey(batch: Batch) -> Seen:
    read: list[int] = []
    sizes = [len(record.content) for record in _look(batch, read)]
    return Seen(len(sizes), sum(sizes), max(sum(read), 1) / max(sum(file.size for file in batch.files), 1))


def draw(batch: Batch, seen: int, wanted: int, path: Path, least_path: Path) -> int:
    """Write `wanted` of the records that were seen, and the smallest of those alone. Returns their bytes."""
    chosen = set(random.Random(batch.key).sample(range(seen), wanted))
    records = [record for number, record in enumerate(_look(batch, [])) if number in chosen]
    for target, own in (
        (path, records),
        (least_path, [min(records, key=lambda record: len(record.content))]),
    ):
        write_table(
            target,
            pa.table({name: [getattr(record, name) for record in own] for name in _SCHEMA.names}, _SCHEMA),
        )
    return sum(len(record.content) for record in records)


def read_drawn(stream: BinaryIO, name: str) -> Iterator[Record]:
    """The reader that a trial's project file names. It also reads a snapshot's shards."""
    for rows in pq.ParquetFile(stream).iter_batches(64, columns=_SCHEMA.names):
        yield from (Record(**row) for row in rows.to_pylist())
