"""`deduped_set`: copies are dropped first, so that the lines of a much reprinted article are no template."""

import math
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from prep_assets.engines.exchange import Run, exchange, gather
from prep_assets.pipeline.job import Job
from prep_assets.pipeline.recipes import wants_templates_removed
from prep_assets.pipeline.shards import ShardFiles
from prep_assets.stages.dedup import templates
from prep_assets.store.manifests import Product, ShardReport
from prep_assets.store.schemas import DEDUPED_SET
from prep_assets.store.tables import column, conform, rows_for
from prep_assets.store.texts import keep_text_of_emptied, text_columns, with_changes
from prep_assets.text.compiled import U64
from prep_assets.text.hashing import hash_strings
from prep_assets.text.sites import sites_of

_TEXT_BYTES_PER_BUCKET = 256_000_000


def build(job: Job) -> Product:
    keys = np.empty(0, np.uint64)
    cleaned = job.corpus.need("cleaned_text", job.partition).tally
    prose = [shard for shard in job.own_shards() if not shard.is_code]
    if (
        prose
        and cleaned.rows_out >= templates.LEAST_DOCUMENTS
        and wants_templates_removed(job.project, job.partition)
    ):
        buckets = math.ceil(cleaned.counts["bytes"] / _TEXT_BYTES_PER_BUCKET)
        by_key = exchange(job.map, job.scratch, _count, ((shard, buckets) for shard in prose), buckets)
        if totals := job.map(_recurring, ((runs,) for runs in by_key if runs)):
            keys = templates.template_keys(pa.concat_tables(totals))
    return job.map_shards(_deduplicate, keys, job.partition.source.kind == "dialogue")


def _sites(shard: ShardFiles, rows: pa.Table) -> U64:
    return hash_strings(sites_of(column(shard.lookup("raw_snapshot", rows, "url"), "url")))


def _count(shard: ShardFiles, buckets: int) -> pa.Table:
    rows = shard.kept("cleaned_text")
    rows = rows.filter(pc.is_null(shard.lookup("duplicate_index", rows, "reason")["reason"]))
    counts = templates.count_sentences(shard.texts("cleaned_text", rows), _sites(shard, rows))
    return counts.append_column(
        "bucket", pa.array((counts["key"].to_numpy() % np.uint64(buckets)).astype(np.int32))
    )


def _recurring(runs: Sequence[Run]) -> pa.Table:
    return templates.recurring(gather(runs))


def _deduplicate(shard: ShardFiles, keys: U64, is_dialogue: bool) -> ShardReport:
    rows = shard.kept("cleaned_text", "text_hash", "chars", "bytes")
    copies = rows_for(shard.read("duplicate_index"), column(rows, "id"))
    columns = {name: own[name] for own in (copies, rows) for name in own.column_names} | {
        "reason": column(copies, "reason")
    }
    removes = bool(keys.size) and not shard.is_code
    texts, changed = shard.texts("cleaned_text", rows) if removes or shard.is_first else None, 0
    if removes:
        changes = templates.remove_templates(texts, _sites(shard, rows), keys, is_dialogue=is_dialogue)
        changes, emptied = keep_text_of_emptied(
            texts, pc.if_else(pc.is_null(columns["reason"]), changes, None)
        )
        texts, changed = with_changes(texts, changes), len(changes) - changes.null_count
        columns |= text_columns(texts, changes, rows)
        columns["reason"] = pc.if_else(emptied, "only_template", columns["reason"])
    return shard.write(
        "deduped_set", conform(DEDUPED_SET, columns), texts=texts, counts={"templates_removed_from": changed}
    )
