"""A project's assets, job, sensor and schedule, put together."""

from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

import dagster as dg

from prep_assets.errors import PrepError
from prep_assets.orchestration.assets import define_asset
from prep_assets.orchestration.automation import define_schedules, define_sensor
from prep_assets.orchestration.instance import this_process
from prep_assets.orchestration.names import PIPELINE_JOB, Names
from prep_assets.orchestration.sqlite import quick_event_log
from prep_assets.orchestration.update import define_update_job
from prep_assets.pipeline.corpus import Corpus
from prep_assets.pipeline.graph import ASSETS
from prep_assets.pipeline.progress import Progress
from prep_assets.pipeline.runner import Runner, open_runner


class _LoggedProgress(Progress):
    def __init__(self, context: dg.InitResourceContext) -> None:
        self._log = context.log

    def say(self, message: str) -> None:
        if self._log:
            self._log.info(message)


def project_definitions(project: str | Path, prefix: str | None = None) -> dg.Definitions:
    names = Names(Path(project).absolute(), prefix)

    @dg.resource(description="The project, read anew for each run, with the store's lock and the workers.")
    def runner(context: dg.InitResourceContext) -> Iterator[Runner]:
        if context.instance and context.run:
            context.instance.add_run_tags(context.run.run_id, this_process())
        with quick_event_log(), ExitStack() as stack:
            try:
                opened = stack.enter_context(
                    open_runner(Corpus.open(names.project), _LoggedProgress(context))
                )
                for warning in opened.corpus.warnings:
                    opened.progress.say(warning)
            except PrepError as error:
                raise dg.Failure(str(error), allow_retries=False) from None
            yield opened

    job = define_update_job(names)
    assets = [define_asset(names, asset) for asset in ASSETS.values()]
    # From the global lineage page, Dagster starts a new run, up to 30 seconds later, wherever partitioned and
    # unpartitioned assets meet. From a job's page, any selection is one run.
    pipeline = dg.define_asset_job(
        names.of(PIPELINE_JOB),
        assets,
        description="Every asset, over the partitions that you choose, in one run.",
    )
    return dg.Definitions(
        assets=assets,
        jobs=[pipeline, job],
        sensors=[define_sensor(names, job)],
        schedules=define_schedules(names, job),
        resources={names.runner: runner},
    )


def standalone_definitions(project: str | Path) -> dg.Definitions:
    """For a code location of prep's own. Steps share one process, and so one warm pool of workers."""
    quiet = dg.colored_console_logger.configured({"log_level": "WARNING"})  # the UI has every event
    own = dg.Definitions(executor=dg.in_process_executor, loggers={"console": quiet})
    return dg.Definitions.merge(project_definitions(project), own)
