"""The shards that a report reads. Its counts come from manifests, so its work stays bounded."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from prep_assets.insight.excerpts import texts_at
from prep_assets.insight.runs import Run
from prep_assets.pipeline.inventory import Partition
from prep_assets.pipeline.shards import ShardFiles
from prep_assets.store.texts import TEXT_ASSETS

MOST_SHARDS = 48


class Sampled(NamedTuple):
    partition: Partition
    shard: ShardFiles
    rows: int
    weight: float
    """How many documents each of its own stands for. 0 where it is read only for examples."""


def sample_shards(run: Run) -> list[Sampled]:
    """In the order in which documents win duplicates."""
    by_source: dict[str, dict[tuple[Partition, int], int]] = {}
    for partition in run.reached("raw_snapshot"):
        for number, shard in enumerate(run.need("raw_snapshot", partition).shards):
            by_source.setdefault(partition.name, {})[partition, number] = shard.rows_in
    rows = {place: count for own in by_source.values() for place, count in own.items()}
    weights: dict[tuple[Partition, int], float] = {}
    for own in sorted(by_source.values(), key=lambda own: -sum(own.values()))[:MOST_SHARDS]:
        wanted = min(len(own), max(1, MOST_SHARDS * len(own) // len(rows)))
        places = list(own)
        chosen = [places[at] for at in np.linspace(0, len(own) - 1, wanted).round().astype(int)]
        weights |= dict.fromkeys(chosen, sum(own.values()) / sum(own[place] for place in chosen))
    weights = dict.fromkeys(_likely_homes_of_reasons(run), 0.0) | weights
    return [
        Sampled(partition, run.shards(partition, [number])[0], count, weights[partition, number])
        for (partition, number), count in rows.items()
        if (partition, number) in weights
    ]


def _likely_homes_of_reasons(run: Run) -> Iterable[tuple[Partition, int]]:
    """For each reason, the shard that dropped most in the partition where that reason is commonest."""
    for asset in TEXT_ASSETS:
        manifests = {own: run.need(asset, own) for own in run.reached(asset)}
        for reason in {reason for own in manifests.values() for reason in own.tally.dropped}:
            home = max(manifests, key=lambda own: manifests[own].tally.dropped.get(reason, 0))
            yield home, int(np.argmax([own.rows_in - own.rows_out for own in manifests[home].shards]))


def by_shard(places: Iterable[tuple[int, str]]) -> dict[int, list[str]]:
    """Ids by the number of their sampled shard, so that each shard's text is read once."""
    found: dict[int, list[str]] = {}
    for number, id in sorted(set(places)):
        found.setdefault(number, []).append(id)
    return found


def texts_of(sampled: Sequence[Sampled], asset: str, places: Iterable[tuple[int, str]]) -> dict[str, str]:
    return {
        id: text
        for number, ids in by_shard(places).items()
        for id, text in zip(ids, texts_at(sampled[number].shard, asset, ids), strict=True)
    }
