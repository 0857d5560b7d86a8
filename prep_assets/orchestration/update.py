"""The `update` job, which the command line, the sensor, the schedule and the UI's button all run.

An asset job fixes its partitions before it starts, but which ones a change reaches only shows on the way. It
would have to take them all, and each costs an event whether or not it ran. So this job is one step that goes
through the same assets and reports exactly the partitions that changed.
"""

from collections.abc import Iterator
from pathlib import Path

import dagster as dg

from prep_assets.orchestration.checks import check_results
from prep_assets.orchestration.events import failure_of, mark_reported, outcome_events
from prep_assets.orchestration.instance import register_partitions
from prep_assets.orchestration.names import UPDATE_JOB, Names
from prep_assets.pipeline.graph import with_ancestors
from prep_assets.pipeline.inventory import start_new_crawls
from prep_assets.pipeline.reported import read_reported
from prep_assets.pipeline.runner import Runner

STEP = "update_assets"


class UpdateConfig(dg.Config):
    until: str = "training_set"
    new_crawls: bool = False


def define_update_job(names: Names) -> dg.JobDefinition:
    @dg.op(name=names.of(STEP), required_resource_keys={names.runner}, out={})
    def update_assets(context: dg.OpExecutionContext, config: UpdateConfig):  # type: ignore[no-untyped-def]
        yield from _update(context, names, config)

    @dg.job(
        name=names.of(UPDATE_JOB),
        description="Brings everything up to date in one run, and computes only what is out of date.",
        executor_def=dg.in_process_executor,
    )
    def update() -> None:
        update_assets()

    return update


def _update(
    context: dg.OpExecutionContext, names: Names, config: UpdateConfig
) -> Iterator[dg.AssetMaterialization | dg.AssetObservation | dg.AssetCheckEvaluation]:
    runner: Runner = getattr(context.resources, names.runner)
    corpus, instance = runner.corpus, context.instance
    if config.new_crawls:
        start_new_crawls(corpus.project, corpus.crawls)
        corpus.reload()
    register_partitions(instance, names, corpus)
    reported = read_reported(corpus, Path(instance.root_directory))
    for outcomes in runner.update(with_ancestors(config.until), reported):
        asset = outcomes[0].asset
        yield from outcome_events(names, instance, corpus, asset, outcomes)
        mark_reported(instance, corpus, asset, outcomes)
        for result in check_results(corpus, asset, outcomes):
            yield dg.AssetCheckEvaluation(
                names.key(asset),
                str(result.check_name),
                result.passed,
                result.metadata,
                severity=result.severity,
            )
    if failed := runner.failures:
        raise failure_of(failed)
