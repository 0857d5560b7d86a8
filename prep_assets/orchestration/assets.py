"""The assets, as the UI materializes them: any selection, over any range of partitions, in one run."""

from collections.abc import Iterator
from typing import Any, cast

import dagster as dg

from prep_assets.orchestration.checks import check_results, check_specs
from prep_assets.orchestration.events import failure_of, mark_reported, outcome_events
from prep_assets.orchestration.metadata import metadata_of
from prep_assets.orchestration.names import Names
from prep_assets.pipeline.graph import Asset
from prep_assets.pipeline.inventory import Partition
from prep_assets.pipeline.runner import Runner
from prep_assets.store.manifests import fingerprint

Event = dg.Output[None] | dg.AssetCheckResult | dg.AssetMaterialization | dg.AssetObservation


def define_asset(names: Names, asset: Asset) -> dg.AssetsDefinition:
    key = names.key(asset.name)

    @dg.asset(
        key=key,
        description=asset.description,
        group_name=names.prefix or "prep",
        deps=[names.key(name) for name in asset.upstream],
        partitions_def=dg.DynamicPartitionsDefinition(name=names.partitions) if asset.partitioned else None,
        backfill_policy=dg.BackfillPolicy.single_run(),
        code_version=asset.code_version,
        check_specs=check_specs(asset.name, key),
        required_resource_keys={names.runner},
        dagster_type=cast(
            dg.DagsterType, dg.Nothing
        ),  # the data is in prep's store, so no I/O manager has anything to keep
    )
    def materialize(context: dg.AssetExecutionContext) -> Any:
        yield from _materialize(context, names, asset)

    return materialize


def _materialize(context: dg.AssetExecutionContext, names: Names, asset: Asset) -> Iterator[Event]:
    runner: Runner = getattr(context.resources, names.runner)
    corpus = runner.corpus
    partitions: list[Partition | None] = [None]
    if asset.partitioned:
        known = {own.key: own for own in corpus.partitions}
        if gone := [key for key in context.partition_keys if key not in known]:
            raise dg.Failure(f"No longer in the project: {', '.join(gone)}.", allow_retries=False)
        partitions = [known[key] for key in context.partition_keys]
    outcomes = runner.materialize(asset.name, partitions)
    if failed := [own for own in outcomes if own.error]:
        yield from outcome_events(names, context.instance, corpus, asset.name, outcomes)
    else:
        manifests = [corpus.need(asset.name, own.partition) for own in outcomes]
        for own, manifest in zip(outcomes, manifests, strict=True):
            metadata = metadata_of(corpus, manifest, own.partition, computed=own.computed)
            context.add_asset_metadata(metadata, partition_key=own.partition.key if own.partition else None)
        digests = [manifest.digest for manifest in manifests]
        yield dg.Output(
            None, data_version=dg.DataVersion(digests[0] if len(digests) == 1 else fingerprint(digests))
        )
    mark_reported(context.instance, corpus, asset.name, outcomes)
    yield from check_results(corpus, asset.name, outcomes)
    if failed:
        raise failure_of(failed)
