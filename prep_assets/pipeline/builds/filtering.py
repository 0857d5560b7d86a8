"""`filtered_set`: verdicts from the stored scores, and personal data masked."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from prep_assets.config.privacy import Privacy
from prep_assets.pipeline.builds.scoring import count_languages, spreads_of
from prep_assets.pipeline.job import Job
from prep_assets.pipeline.judging import Judge, judges
from prep_assets.pipeline.shards import ShardFiles
from prep_assets.stages.privacy.masking import Masked, mask_texts
from prep_assets.store.manifests import Product, ShardReport
from prep_assets.store.schemas import FILTERED_SET
from prep_assets.store.tables import column, conform, rows_for
from prep_assets.store.texts import text_columns, with_changes


def build(job: Job) -> Product:
    return job.map_shards(_filter, judges(job.corpus, job.partition, job.own_shards()), job.project.privacy)


def _filter(shard: ShardFiles, judge: dict[bool, Judge], privacy: Privacy) -> ShardReport:
    rows, texts = shard.documents("deduped_set")
    scores = rows_for(shard.read("quality_scores"), column(rows, "id"))
    verdicts = judge[shard.is_code].verdicts(scores)
    columns = {name: column(verdicts, name) for name in verdicts.column_names}
    changes, found = Masked(pa.nulls(len(rows), pa.large_string()), {})
    if privacy.action != "keep":
        # Dropped rows are masked too: from here on, every row may be shown.
        paths = column(shard.lookup("raw_snapshot", rows, "path"), "path") if shard.is_code else None
        changes, found = mask_texts(texts, privacy, is_code=shard.is_code, paths=paths)
        texts = with_changes(texts, changes)
    passed = columns["reason"].is_null().to_numpy(zero_copy_only=False)
    counts = {f"masked.{name}": int(own[passed].sum()) for name, own in found.items()}
    if privacy.action == "drop" and found:
        matches = np.sum(list(found.values()), axis=0, dtype=np.float64)
        personal = passed & (matches > 0)
        for name, value in (("reason", "personal_data"), ("value", matches), ("limit", 0.0)):
            columns[name] = pc.if_else(personal, value, columns[name])
        passed &= ~personal
    columns |= {"id": rows["id"], "language": scores["language"], **text_columns(texts, changes, rows)}
    survivors = scores.filter(passed)
    return shard.write(
        "filtered_set",
        conform(FILTERED_SET, columns),
        read_later=["text_hash", "language"],
        texts=texts,
        counts=counts | count_languages(survivors),
        spreads=spreads_of(survivors),
    )
