"""The sensor that keeps a project up to date while the UI is up, and the schedule."""

import time

import dagster as dg

from prep_assets.config.loading import load_project
from prep_assets.errors import PrepError
from prep_assets.orchestration.instance import UNFINISHED, close_dead_runs, register_partitions
from prep_assets.orchestration.names import PIPELINE_JOB, UPDATE_JOB, Names
from prep_assets.orchestration.update import STEP, UpdateConfig
from prep_assets.pipeline.corpus import Corpus, key_of
from prep_assets.pipeline.graph import ASSETS
from prep_assets.pipeline.status import standing_failure
from prep_assets.store.manifests import fingerprint

INTERVAL_SECONDS = 5
QUIET_SECONDS = 8
"""How long input files must have been left alone before they are taken for complete."""


def define_sensor(names: Names, job: dg.JobDefinition) -> dg.SensorDefinition:
    @dg.sensor(
        name=names.of("watch_project"),
        job=job,
        minimum_interval_seconds=INTERVAL_SECONDS,
        default_status=dg.DefaultSensorStatus.RUNNING,
        description="Registers partitions and, once a training set exists, runs whatever goes out of date.",
    )
    def watch_project(context: dg.SensorEvaluationContext) -> dg.RunRequest | dg.SkipReason:
        seen_files, _, requested = (context.cursor or "").partition(" ")
        files, work, note = _look(context.instance, names, seen_files)
        context.update_cursor(f"{files} {requested if work is None else work}")
        # The same work is asked for once: if that run failed or was cancelled, another would fare no better.
        if work and work != requested:
            return dg.RunRequest(tags={"prep/cause": note[:200]})
        return dg.SkipReason(f"Already tried: {note}" if work else note)

    return watch_project


def _look(instance: dg.DagsterInstance, names: Names, seen_files: str) -> tuple[str, str | None, str]:
    """A digest of the files' stamps, one of the work to do (None while that cannot be told), and a note."""
    close_dead_runs(instance)
    try:
        corpus = Corpus.open(names.project)
        register_partitions(instance, names, corpus)
    except PrepError as error:
        return seen_files, fingerprint(str(error)), str(error)  # one run fails with it, for all to see
    files = [file for partition in corpus.partitions for file in partition.files or ()]
    stamps = fingerprint([(file.location, file.stamp) for file in files])
    if not corpus.history.published:
        return (
            stamps,
            "",
            "Watching starts after the first training set. Materialize all, or run the `update` job.",
        )
    if _is_busy(instance, names):
        return stamps, None, "A run is in progress."
    if stamps != seen_files or any(0 <= time.time() - file.modified < QUIET_SECONDS for file in files):
        return stamps, None, "Waiting for the input files to stop changing."
    for asset in ASSETS:
        behind = [own for own in corpus.partitions_of(asset) if not corpus.is_current(asset, own)]
        failures = [standing_failure(corpus, asset, own) for own in behind]
        versions = {
            key_of(own): corpus.wanted_version(asset, own)
            for own, failed in zip(behind, failures, strict=True)
            if not failed
        }
        if ready := {key: version for key, version in versions.items() if version or asset == "raw_snapshot"}:
            return (
                stamps,
                fingerprint(ready),
                f"{asset} is out of date: {', '.join(filter(None, ready)) or 'all of it'}",
            )
    if not corpus.is_current("training_set", None):
        return (
            stamps,
            "",
            "Something failed, and is tried again when its files or settings change. See `prep status`.",
        )
    return stamps, "", "Everything is up to date."


def _is_busy(instance: dg.DagsterInstance, names: Names) -> bool:
    ours = {names.key(asset) for asset in ASSETS}
    runs = instance.get_runs(dg.RunsFilter(statuses=UNFINISHED))
    if any(
        run.job_name in map(names.of, (PIPELINE_JOB, UPDATE_JOB)) or ours & set(run.asset_selection or ())
        for run in runs
    ):
        return True
    # Between the runs of a backfill there is none in progress.
    return any(
        own.status.name == "REQUESTED" and ours & set(own.asset_selection or ())
        for own in instance.get_backfills(limit=10)
    )


def define_schedules(names: Names, job: dg.JobDefinition) -> list[dg.ScheduleDefinition]:
    try:
        settings = load_project(names.project).settings
    except PrepError:
        return []  # the definitions must load, for the sensor to show the fault
    if not settings.schedule:
        return []
    return [
        dg.ScheduleDefinition(
            name=names.of("scheduled_update"),
            job=job,
            cron_schedule=settings.schedule,
            execution_timezone=settings.timezone,
            run_config=dg.RunConfig(ops={names.of(STEP): UpdateConfig(new_crawls=True)}),
            default_status=dg.DefaultScheduleStatus.RUNNING,
        )
    ]
