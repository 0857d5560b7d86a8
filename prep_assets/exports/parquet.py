"""`parquet`: a folder that Hugging Face `datasets` loads by its path, with a row for each document."""

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from prep_assets.exports.target import Bucket, Stream, Target, WrittenTexts, WrittenTokens
from prep_assets.store.files import writing
from prep_assets.store.tables import column, read_table
from prep_assets.text.ragged import from_binary

_ROWS_PER_GROUP = 2000


def _name(bucket: Bucket) -> str:
    return f"parquet/data/{bucket.stem}.parquet"


def write_documents(target: Target, bucket: Bucket, documents: pa.Table) -> dict[str, int]:
    ids, bounds = from_binary(column(documents, "token_ids"), target.tokenizer.dtype)
    table = documents.select(["id", "source", "domain", "text"])
    table = table.cast(pa.schema((name, pa.string()) for name in table.column_names))
    table = table.append_column(
        "input_ids", pa.ListArray.from_arrays(bounds.astype(np.int32), ids.astype(np.int32))
    )
    with writing(target.folder / _name(bucket)) as file:
        pq.write_table(table, file, _ROWS_PER_GROUP, compression="zstd", use_dictionary=["source", "domain"])
    return {}


def read_texts(target: Target, bucket: Bucket) -> WrittenTexts:
    table = read_table(target.folder / _name(bucket), ["id", "text"])
    return WrittenTexts(_name(bucket), table["id"].to_pylist(), table["text"].to_pylist())


def read_tokens(stream: Stream, bucket: Bucket) -> WrittenTokens:
    table = read_table(stream.target.folder / _name(bucket), ["input_ids"])
    return WrittenTokens(_name(bucket), *stream.span(bucket), column(table, "input_ids").flatten().to_numpy())
