"""The list of formats. A format is a module with some of these steps, and a line below."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import pyarrow as pa

from prep_assets.config.training import ExportFormat
from prep_assets.exports import llamafactory, megatron, nanogpt, packed, parquet
from prep_assets.exports.target import Bucket, Stream, Target, WrittenTexts, WrittenTokens


class Format(NamedTuple):
    accept: Callable[[Target], None] | None = None
    """Refuses, before any work, what the format cannot hold."""
    write_documents: Callable[[Target, Bucket, pa.Table], dict[str, int]] | None = None
    """Gets a bucket's documents with their text, and returns counts for the manifest."""
    write_tokens: Callable[[Stream, Bucket], None] | None = None
    write_split: Callable[[Stream], None] | None = None
    write_extras: Callable[[Target, Sequence[Stream]], None] | None = None
    read_texts: Callable[[Target, Bucket], WrittenTexts] | None = None
    """This and the next read the written files back for the gate."""
    read_tokens: Callable[[Stream, Bucket], WrittenTokens | None] | None = None


FORMATS: dict[ExportFormat, Format] = {
    "packed": Format(write_tokens=packed.write_tokens, read_tokens=packed.read_tokens),
    "megatron": Format(write_split=megatron.write_split, read_tokens=megatron.read_tokens),
    "nanogpt": Format(
        accept=nanogpt.accept, write_split=nanogpt.write_split, read_tokens=nanogpt.read_tokens
    ),
    "llamafactory": Format(
        write_documents=llamafactory.write_documents,
        write_extras=llamafactory.write_extras,
        read_texts=llamafactory.read_texts,
    ),
    "parquet": Format(
        write_documents=parquet.write_documents,
        read_texts=parquet.read_texts,
        read_tokens=parquet.read_tokens,
    ),
}
