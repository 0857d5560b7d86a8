"""`raw_snapshot`: a batch's records, in shards of about 16 MB of text, under ids that derive from them."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from operator import attrgetter
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import xxhash

from prep_assets.config.project import Source
from prep_assets.engines.exchange import grouped
from prep_assets.errors import PrepError
from prep_assets.pipeline.inventory import SPAN_BYTES, has_changed
from prep_assets.pipeline.job import Job, product_of
from prep_assets.pipeline.shards import ShardFiles
from prep_assets.pipeline.user_readers import read_source
from prep_assets.sources.discovery import InputFile
from prep_assets.sources.reading import Span, plan_spans
from prep_assets.sources.records import Record
from prep_assets.store.files import read_json, write_json
from prep_assets.store.manifests import Product, ShardReport
from prep_assets.store.schemas import RAW_SNAPSHOT
from prep_assets.store.tables import column, conform, read_report, read_table
from prep_assets.text.hashing import hash_strings
from prep_assets.text.ragged import bounds_of, to_binary

_FILES_PER_TASK = 4000
# A shard is full at this much text. It is above SPAN_BYTES, so that a span of plain text is one shard.
_SHARD_BYTES, _SHARD_ROWS = 20_000_000, 100_000
_TEXT_PER_BYTE = {"html": 0.4, "pdf": 0.4}
_ID_DIGITS = 20
_COLUMNS = [name for name in RAW_SNAPSHOT.names if name in Record.__slots__]

Piece = tuple[InputFile, Span | None]


def build(job: Job) -> Product:
    partition = job.partition
    source, files = partition.source, partition.files or ()
    large = [file for file in files if file.size > SPAN_BYTES and not source.reader]
    spans = dict(zip(large, job.map(plan_spans, ((file, source, SPAN_BYTES) for file in large)), strict=True))
    for file in large:
        if (scanned := job.corpus.digests.scan(file, source)) and scanned[1]:
            spans[file] = [Span(*cut) for cut in scanned[1]]
    pieces: list[Piece] = [(file, span) for file in files for span in spans.get(file, [None])]

    def size(piece: Piece) -> float:
        return SPAN_BYTES if piece[0] in spans else max(piece[0].size, SPAN_BYTES / _FILES_PER_TASK)

    tasks = (
        (job.folder, number, partition.key, source, own)
        for number, own in enumerate(grouped(pieces, size, SPAN_BYTES))
    )
    reports = [report for own in job.map(_snapshot, tasks) for report in own]
    if len(reports) > 1:
        reports = job.call(_number_across_shards, job.folder, reports)
    product = product_of(reports)
    if not product.tally.rows_out:
        cause = f"All were dropped, as {', '.join(dropped)}." if (dropped := product.tally.dropped) else ""
        product.warnings.append(
            f"The batch has no documents. {cause or 'Are its files empty, or cut short?'}"
        )
    return product


def _snapshot(
    folder: Path, task: int, key: str, source: Source, pieces: Sequence[Piece]
) -> list[ShardReport]:
    receipt = folder / f"_task-{task:05}.json"
    if (names := read_json(receipt)) is not None:
        done = [report for name in names if (report := read_report(folder / name))]
        if len(done) == len(names):
            return done
    records = (record for file, span in pieces for record in read_source(source, file, span))
    reports = []
    for number, shard in enumerate(_shards(records, source.kind == "code")):
        name = f"{task:05}-{number:05}.parquet"
        columns = dict(
            zip(_COLUMNS, zip(*map(attrgetter(*_COLUMNS), shard.records), strict=True), strict=True)
        )
        # Joined in one step, where Arrow's builder would copy it again each time it grows.
        content = to_binary(
            np.frombuffer(b"".join(columns["content"]), np.uint8), bounds_of([*map(len, columns["content"])])
        )
        table = conform(
            RAW_SNAPSHOT, columns | {"id": _numbered(_ids(key, shard.records)), "content": content}
        )
        reports.append(
            _write(
                ShardFiles(name, shard.is_code, task == number == 0, {"raw_snapshot": folder / name}), table
            )
        )
    for file in dict.fromkeys(file for file, _ in pieces):
        if has_changed(file):
            raise PrepError(
                f"{file.location} changed while it was being read. Run again once it is complete."
            )
    write_json(receipt, [report.shard.name for report in reports])
    return reports


@dataclass
class _Filling:
    is_code: bool
    records: list[Record] = field(default_factory=list)
    size: float = 0


def _shards(records: Iterable[Record], source_is_code: bool) -> Iterator[_Filling]:
    """Code and prose never share a shard, so that each later stage treats a shard in one way."""
    filling = [_Filling(False), _Filling(True)]
    for record in records:
        shard = filling[source_is_code or record.format == "code"]
        shard.records.append(record)
        shard.size += len(record.content) * _TEXT_PER_BYTE.get(record.format, 1) + len(record.fields or "")
        if shard.size >= _SHARD_BYTES or len(shard.records) >= _SHARD_ROWS:
            filling[shard.is_code] = _Filling(shard.is_code)
            yield shard
    yield from (shard for shard in filling if shard.records)


def _ids(key: str, records: Sequence[Record]) -> pa.Array:
    """Not from the file's name or the line, so that saving the records another way keeps their ids."""
    ids = []
    for own in records:
        about = f"{key}\0{own.format}\0{own.url}\0{own.timestamp}\0{own.title}\0{own.path}\0{own.declared_encoding}"
        seed = xxhash.xxh3_64_intdigest(f"{about}\0{own.fields}".encode())
        ids.append(xxhash.xxh3_128_hexdigest(own.content, seed)[:_ID_DIGITS])
    return pa.array(ids, pa.string())


def _occurrences(hashes: np.typing.NDArray[np.uint64]) -> np.typing.NDArray[np.int64]:
    """For each value, how many equal ones there are up to and including it."""
    order = np.argsort(hashes, kind="stable")
    ordered, counts = hashes[order], np.empty(hashes.size, np.int64)
    counts[order] = np.arange(1, hashes.size + 1) - np.searchsorted(ordered, ordered)
    return counts


def _numbered(stems: pa.Array, occurrences: np.typing.NDArray[np.int64] | None = None) -> pa.Array:
    """Identical records get `-2`, `-3` and so on."""
    counts = _occurrences(hash_strings(stems)) if occurrences is None else occurrences
    suffixes = pa.array(counts, mask=counts == 1).cast(pa.string())
    return pc.binary_join_element_wise(stems, suffixes, "-", null_handling="skip")


def _write(shard: ShardFiles, table: pa.Table) -> ShardReport:
    content = column(table, "content")
    formats = {
        f"format.{entry['values']}": entry["counts"] for entry in pc.value_counts(table["format"]).to_pylist()
    }
    counts = formats | {"bytes": pc.sum(pc.binary_length(content)).as_py()}
    return shard.write("raw_snapshot", table, read_later=["encoding"], texts=content, counts=counts)


def _number_across_shards(folder: Path, reports: list[ShardReport]) -> list[ShardReport]:
    """Count identical records through the whole batch, and write again the rare shard where that differs."""

    def stored(report: ShardReport) -> tuple[pa.Array, pa.Array]:
        ids = column(read_table(folder / report.shard.name, ["id"]), "id")
        return ids, pc.utf8_slice_codeunits(ids, 0, _ID_DIGITS)

    occurrences = _occurrences(np.concatenate([hash_strings(stored(report)[1]) for report in reports]))
    by_shard = np.split(occurrences, np.cumsum([report.tally.rows_in for report in reports])[:-1])
    for number, (report, own) in enumerate(zip(reports, by_shard, strict=True)):
        if own.max() == 1:
            continue
        (ids, stems), path = stored(report), folder / report.shard.name
        if not (numbered := _numbered(stems, own)).equals(ids):
            shard = ShardFiles(report.shard.name, report.shard.is_code, number == 0, {"raw_snapshot": path})
            reports[number] = _write(shard, read_table(path).set_column(0, "id", numbered))
    return reports
