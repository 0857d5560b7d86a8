"""Outcomes as Dagster events, where a step has no output to carry them."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import dagster as dg

from prep_assets.orchestration.metadata import metadata_of
from prep_assets.orchestration.names import Names
from prep_assets.pipeline.corpus import Corpus, key_of
from prep_assets.pipeline.graph import ASSETS
from prep_assets.pipeline.reported import note_reported
from prep_assets.pipeline.runner import Outcome

_MOST_FAILURES_SHOWN = 10


def outcome_events(
    names: Names, instance: dg.DagsterInstance, corpus: Corpus, asset: str, outcomes: Sequence[Outcome]
) -> Iterator[dg.AssetMaterialization | dg.AssetObservation]:
    # The tags that Dagster puts on an asset's own output, from which it tells what is in sync.
    tags = {
        "dagster/code_version": ASSETS[asset].code_version,
        "dagster/data_version_is_user_provided": "true",
    }
    for key in map(names.key, ASSETS[asset].upstream):
        for record in instance.fetch_materializations(key, limit=1).records:
            upstream = (record.asset_materialization and record.asset_materialization.tags) or {}
            tags[f"dagster/input_event_pointer/{key.to_user_string()}"] = str(record.storage_id)
            tags[f"dagster/input_data_version/{key.to_user_string()}"] = upstream.get(
                "dagster/data_version", "NULL"
            )
    for own in outcomes:
        if own.manifest:
            yield dg.AssetMaterialization(
                names.key(asset),
                partition=key_of(own.partition),
                metadata=metadata_of(corpus, own.manifest, own.partition, computed=own.computed),
                tags=tags | {"dagster/data_version": own.manifest.digest},
            )
        elif not own.is_waiting:
            failure = {"failure": dg.MetadataValue.text(own.message)}
            yield dg.AssetObservation(names.key(asset), partition=key_of(own.partition), metadata=failure)


def mark_reported(
    instance: dg.DagsterInstance, corpus: Corpus, asset: str, outcomes: Sequence[Outcome]
) -> None:
    versions = {key_of(own.partition) or "": own.manifest.version for own in outcomes if own.manifest}
    note_reported(corpus, Path(instance.root_directory), asset, versions)


def failure_of(failed: Sequence[Outcome]) -> dg.Failure:
    lines = [own.summary for own in failed[:_MOST_FAILURES_SHOWN]]
    if len(failed) > len(lines):
        lines.append(f"And {len(failed) - len(lines)} more; `prep status` lists them.")
    return dg.Failure("\n".join(lines), allow_retries=False)
