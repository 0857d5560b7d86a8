"""`cleaned_text`."""

from collections.abc import Sequence

import pyarrow as pa
import pyarrow.compute as pc

from prep_assets.config.cleaning import Cleaning
from prep_assets.config.extensions import Cleaner
from prep_assets.pipeline.job import Job
from prep_assets.pipeline.shards import ShardFiles
from prep_assets.pipeline.user_code import apply, as_text
from prep_assets.stages.clean.cleaning import clean_texts
from prep_assets.store.manifests import Product, ShardReport
from prep_assets.store.schemas import CLEANED_TEXT
from prep_assets.store.tables import conform
from prep_assets.store.texts import keep_text_of_emptied, text_columns, with_changes


def build(job: Job) -> Product:
    partition = job.partition
    return job.map_shards(
        _clean,
        job.project.cleaning_for(partition.source),
        job.project.cleaners_for(partition.name),
        partition.name,
    )


def _clean(shard: ShardFiles, settings: Cleaning, cleaners: Sequence[Cleaner], source: str) -> ShardReport:
    rows, texts = shard.documents("extracted_text")
    changes = clean_texts(texts, settings, shard.is_code)
    for cleaner in (own for own in cleaners if own.applies_to(source, is_code=shard.is_code)):
        results = apply(cleaner, rows["id"].to_pylist(), with_changes(texts, changes).to_pylist(), as_text)
        cleaned = pa.array(results, pa.large_string())
        changes = pc.if_else(pc.equal(cleaned, texts), None, cleaned)
    changes, emptied = keep_text_of_emptied(texts, changes)
    texts = with_changes(texts, changes)
    reasons = pc.if_else(emptied, "empty", pa.scalar(None, pa.string()))
    table = conform(CLEANED_TEXT, {"id": rows["id"], **text_columns(texts, changes, rows), "reason": reasons})
    return shard.write(
        "cleaned_text", table, texts=texts, counts={"changed": len(changes) - changes.null_count}
    )
