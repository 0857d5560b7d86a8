"""Duplicates under other thresholds than the run's, from its stored signatures."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from prep_assets.insight.runs import Run
from prep_assets.pipeline.inventory import Partition
from prep_assets.pipeline.shards import ShardFiles
from prep_assets.stages.dedup.resolving import CANDIDATE_COLUMNS, as_candidates, verdicts
from prep_assets.store.schemas import DUPLICATE_INDEX

MOST_DOCUMENTS = 200_000
"""To compare in memory: their signatures take about 250 MB."""


class Signed(NamedTuple):
    partition: Partition
    shard: ShardFiles
    rows: int = MOST_DOCUMENTS
    """How many to take, from the first."""


def copies_among(run: Run, shards: Sequence[Signed], threshold: float | None = None) -> pa.Table:
    """Each document that would be dropped, by the project's settings or at one threshold across everything.

    The shards come in the order in which they win. `shard` is the number of the one that a row is from.
    """
    project, tables, rank = run.settings, [], 0
    sources = {name: number for number, name in enumerate(project.sources)}
    batches = {partition: number for number, partition in enumerate(run.partitions)}
    for number, (partition, shard, rows) in enumerate(shards):
        table, scope, least = shard.read("signatures", CANDIDATE_COLUMNS)[:rows], 0, threshold
        if least is None:
            scope = {"source": sources[partition.name], "batch": batches[partition]}.get(
                project.dedup.scope, 0
            )
            least = math.inf if project.dedup.scope == "none" else project.threshold_for(partition.source)
        ranks, rank = rank + np.arange(len(table)), rank + len(table)
        table = as_candidates(table, ranks, np.zeros(len(table), np.uint64), scope, least)
        tables.append(table.append_column("shard", pa.repeat(number, len(table))))
    if not rank:
        return DUPLICATE_INDEX.empty_table().append_column("shard", pa.array([], pa.int64()))
    signed = pa.concat_tables(tables).combine_chunks()
    found = verdicts(signed, math.inf)
    found = found.filter(found["reason"].is_valid())
    return found.append_column("shard", signed["shard"].take(found["rank"]))
