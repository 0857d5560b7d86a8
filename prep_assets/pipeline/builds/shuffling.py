"""The global shuffle: each piece goes to the bucket that its seeded hash falls in, and each bucket is sorted.

The order is that of the hashes, whatever the number of buckets, shards or workers.
"""

import math
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from prep_assets.engines.exchange import Run, exchange, gather
from prep_assets.exports.formats import FORMATS
from prep_assets.exports.target import SPLITS, Bucket, Stream, Target
from prep_assets.pipeline.job import Job
from prep_assets.pipeline.shards import ShardFiles
from prep_assets.store.files import writing
from prep_assets.store.tables import column, numbers, write_table
from prep_assets.store.tallies import add_up
from prep_assets.text.hashing import hash_strings, rehash, uniform
from prep_assets.text.ragged import bounds_of, from_binary

BUCKET_BYTES = 96_000_000
_BYTES_PER_CHAR, _BYTES_PER_PIECE = 2, 200


class _Sorted(NamedTuple):
    tokens: int
    counts: dict[str, int]


def shuffle(job: Job, target: Target) -> tuple[list[Stream], Counter[str]]:
    """Leave each split's ids and documents in scratch, in order, and write the formats that hold text."""
    corpus = job.corpus
    packed = add_up([corpus.need("packed_tokens", own).tally for own in corpus.partitions]).counts
    size = (
        packed["tokens"] * target.tokenizer.dtype.itemsize
        + packed["chars"] * _BYTES_PER_CHAR
        + packed["pieces"] * _BYTES_PER_PIECE
    )
    sizes = [
        math.ceil(size * packed.get(f"tokens.{split}", 0) / packed["tokens"] / BUCKET_BYTES)
        for split in SPLITS
    ]
    with_text = any(FORMATS[name].write_documents for name in target.pack.formats)
    tasks = (
        (
            shard,
            {"source": own.name, "batch": own.batch, "domain": own.source.mix_domain},
            job.project.mix.seed,
            sizes,
            with_text,
        )
        for own in corpus.partitions
        for shard, stored in zip(
            job.shards(own, "packed_tokens"), corpus.need("packed_tokens", own).shards, strict=True
        )
        if stored.rows_out
    )
    scattered = exchange(job.map, job.scratch, _pieces, tasks, sum(sizes))
    by_split = {"train": scattered[: sizes[0]], "validation": scattered[sizes[0] :]}
    # A few huge documents can leave a bucket empty, and no trainer wants an empty file.
    filled = {split: [runs for runs in own if runs] for split, own in by_split.items()}
    buckets = {
        Bucket(split, number, len(own)): runs
        for split, own in filled.items()
        for number, runs in enumerate(own)
    }
    results = dict(zip(buckets, job.map(_sort, ((target, *entry) for entry in buckets.items())), strict=True))
    streams = [
        Stream(
            target, split, bounds_of([own.tokens for bucket, own in results.items() if bucket.split == split])
        )
        for split in SPLITS
        if filled[split]
    ]
    counts: Counter[str] = Counter()
    for own in results.values():
        counts.update(own.counts)
    return streams, counts


def _pieces(
    shard: ShardFiles, labels: dict[str, str], seed: int, sizes: Sequence[int], with_text: bool
) -> pa.Table:
    table = shard.read("packed_tokens")
    # Salted, so that the order owes nothing to the hashes that chose the documents.
    keys = rehash(
        rehash(hash_strings(column(table, "id"), seed + 1), numbers(table, "epoch")), numbers(table, "start")
    )
    held_out = np.asarray(pc.equal(table["split"], "validation"))
    buckets = held_out * sizes[0] + (uniform(keys) * np.where(held_out, sizes[1], sizes[0])).astype(np.int32)
    added = {name: pa.repeat(value, len(table)) for name, value in labels.items()} | {
        "is_code": pa.repeat(shard.is_code, len(table)),
        "path": shard.lookup("raw_snapshot", table, "path")["path"]
        if shard.is_code
        else pa.nulls(len(table), pa.string()),
        "key": keys,
        "bucket": buckets,
    }
    if with_text:
        added["text"] = piece_texts(shard, table)
    return pa.table({name: table[name] for name in table.column_names} | added).drop_columns("split")


def piece_texts(shard: ShardFiles, pieces: pa.Table) -> pa.Array:
    texts, is_part = shard.texts("filtered_set", pieces), pc.invert(column(pieces, "is_whole"))
    if not is_part.true_count:
        return texts
    spans = pieces.select(["start", "end"]).filter(is_part).to_pylist()
    parts = [
        text.as_py()[span["start"] : span["end"]]
        for text, span in zip(texts.filter(is_part), spans, strict=True)
    ]
    return pc.replace_with_mask(texts, is_part, pa.array(parts, pa.large_string()))


def _sort(target: Target, bucket: Bucket, runs: Sequence[Run]) -> _Sorted:
    table = gather(runs).sort_by([(name, "ascending") for name in ("key", "id", "epoch", "start")])
    ids, _ = from_binary(column(table, "token_ids"), target.tokenizer.dtype)
    with writing(target.ids_path(bucket)) as file:
        file.write(ids.data)
    heavy = [name for name in ("token_ids", "text", "key", "bucket") if name in table.column_names]
    write_table(target.documents_path(bucket), table.drop_columns(heavy))
    counts: dict[str, int] = {}
    for name in dict.fromkeys(target.pack.formats):
        if write := FORMATS[name].write_documents:
            counts |= {f"{name}.{key}": count for key, count in write(target, bucket, table).items()}
    return _Sorted(ids.size, counts)
