"""Parquet, a few MB of rows at a time."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from prep_assets.errors import Dropped
from prep_assets.sources.records import Record
from prep_assets.sources.rows import RowReader, layout_of, no_text_field
from prep_assets.sources.streams import Item, Span, seekable

_BATCH_BYTES = 4 << 20


@contextmanager
def _damage_as_dropped(what: str) -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError, UnicodeDecodeError) as error:
        if isinstance(error, MemoryError) or getattr(error, "errno", None):
            raise
        raise Dropped("damaged_file", f"{what}: {error}") from error


def _open(stream: Any) -> pq.ParquetFile:
    with _damage_as_dropped("not a whole Parquet file"):
        return pq.ParquetFile(stream, buffer_size=1 << 20, pre_buffer=False)


def split(item: Item, target_bytes: int) -> list[Span]:
    metadata = _open(item.stream).metadata
    spans = []
    start, first_row, row, size = 0, 1, 1, 0
    for index in range(metadata.num_row_groups):
        group = metadata.row_group(index)
        row, size = row + group.num_rows, size + group.total_byte_size
        if size >= target_bytes or index + 1 == metadata.num_row_groups:
            spans.append(Span(start, index + 1, first_row))
            start, first_row, size = index + 1, row, 0
    return spans


def _holds_bytes(type: pa.DataType) -> bool:
    is_bytes = pa.types.is_binary(type) or pa.types.is_large_binary(type) or pa.types.is_binary_view(type)
    return is_bytes or any(_holds_bytes(type.field(index).type) for index in range(type.num_fields))


def read(item: Item) -> Iterator[Record]:
    with seekable(item.stream) as stream:
        file = _open(stream)
        schema = file.schema_arrow
        wanted = {key for body in layout_of(schema.names, item.source).bodies for key in body.keys}
        if not wanted:
            raise no_text_field(item, schema.names)
        # Images and audio cannot be carried along as JSON, and are most of such a file.
        columns = [field.name for field in schema if field.name in wanted or not _holds_bytes(field.type)]
        rows = RowReader(item)
        first_row = item.span.first_position
        for index in range(item.span.start, item.span.stop or file.num_row_groups):
            group = file.metadata.row_group(index)
            batch_rows = max(1, min(1024, _BATCH_BYTES * group.num_rows // max(group.total_byte_size, 1)))
            position = first_row
            first_row += group.num_rows
            try:
                with _damage_as_dropped(f"the rows up to {first_row - 1:,} are lost"):
                    for batch in file.iter_batches(batch_rows, [index], columns, use_threads=False):
                        keys = batch.schema.names
                        for values in zip(*map(_values, batch.columns), strict=True):
                            yield rows.record(dict(zip(keys, values, strict=True)), position)
                            position += 1
            except Dropped as fault:
                yield item.dropped(fault.reason, fault.detail, position)
        rows.finish()


def _values(column: pa.Array) -> list[Any]:
    try:
        return list(column.to_pylist())
    except (ValueError, OverflowError):  # invalid UTF-8, or a date that Python cannot hold
        return [_value(scalar) for scalar in column]


def _value(scalar: pa.Scalar) -> Any:
    try:
        return scalar.as_py()
    except (ValueError, OverflowError):
        return scalar.as_buffer().to_pybytes() if hasattr(scalar, "as_buffer") else None
