"""Parquet shards and NumPy archives, with checksums that are tested on every read."""

import io
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from numpy.typing import NDArray
from pydantic import ValidationError

from prep_assets.errors import Damaged
from prep_assets.store.files import open_unbuffered, writing
from prep_assets.store.manifests import ShardReport

Arrays = dict[str, NDArray[Any]]
_REPORT_KEY = b"prep"


def write_table(path: Path, table: pa.Table, report: ShardReport | None = None) -> None:
    with (
        writing(path) as file,
        pq.ParquetWriter(
            file,
            table.schema,
            compression="zstd",
            compression_level=1,
            use_dictionary=False,
            write_statistics=False,
            write_page_checksum=True,
        ) as writer,
    ):
        writer.write_table(table)
        if report is not None:
            writer.add_key_value_metadata({_REPORT_KEY: report.model_dump_json()})


@contextmanager
def _opened(path: Path) -> Iterator[pq.ParquetFile]:
    try:
        with open_unbuffered(path) as file:
            yield pq.ParquetFile(file, page_checksum_verification=True)
    except (FileNotFoundError, pa.ArrowInvalid, UnicodeDecodeError) as error:
        raise Damaged(path) from error
    except OSError as error:
        # Arrow reports bad bytes as a bare OSError. A refusal or a lost connection is no damage.
        if type(error) is OSError and error.errno is None:
            raise Damaged(path) from error
        raise


def read_table(path: Path, columns: Sequence[str] | None = None) -> pa.Table:
    with _opened(path) as file:
        return file.read(columns, use_threads=False)


def read_report(path: Path) -> ShardReport | None:
    """The report of a finished shard, or None where it has yet to be written."""
    try:
        with _opened(path) as file:
            return ShardReport.model_validate_json(file.metadata.metadata[_REPORT_KEY])
    except (Damaged, ValidationError, KeyError):
        return None


def write_arrays(path: Path, arrays: Mapping[str, Any]) -> None:
    with writing(path) as file:
        np.savez(file, allow_pickle=False, **arrays)


def read_arrays(path: Path) -> Arrays:
    try:
        with np.load(io.BytesIO(path.read_bytes()), allow_pickle=False) as archive:
            return dict(archive)
    except (FileNotFoundError, zipfile.BadZipFile, ValueError, EOFError) as error:
        raise Damaged(path) from error


def column(table: pa.Table, name: str) -> pa.Array:
    """A column as one array, which is copied only if it was in pieces."""
    chunks = table[name]
    return chunks.chunk(0) if chunks.num_chunks == 1 else chunks.combine_chunks()


def numbers(table: pa.Table, name: str) -> NDArray[Any]:
    values: NDArray[Any] = column(table, name).to_numpy(zero_copy_only=False)
    return values


def kept(table: pa.Table) -> pa.Table:
    reasons = table["reason"]
    return table if reasons.null_count == len(reasons) else table.filter(pc.is_null(reasons))


def rows_for(table: pa.Table, ids: pa.Array) -> pa.Table:
    """The table's row for each id, in the ids' order; nulls for an id that it lacks."""
    own = column(table, "id")
    return table if own.equals(ids) else table.take(pc.index_in(ids, own))


def conform(schema: pa.Schema, columns: Mapping[str, Any]) -> pa.Table:
    """A table of the declared schema, in which a column that is not given is null."""
    rows = len(columns["id"])
    return pa.table({name: columns.get(name, pa.nulls(rows)) for name in schema.names}, schema)
