"""`prep run`: the `update` job, in this process and in the project's instance."""

import sqlite3
from collections.abc import Iterator

import dagster as dg

from prep_assets.errors import PrepError
from prep_assets.orchestration.instance import close_dead_runs, open_instance, this_process
from prep_assets.orchestration.names import Names
from prep_assets.orchestration.sqlite import quick_event_log
from prep_assets.orchestration.update import STEP, define_update_job
from prep_assets.pipeline.runner import Runner


def run_update(runner: Runner, until: str, *, new_crawls: bool) -> None:
    """The outcomes are left in the runner, failed partitions too. Any other fault is raised."""
    try:
        with quick_event_log(), open_instance(runner.corpus) as instance:
            close_dead_runs(instance)
            _execute(instance, runner, {"until": until, "new_crawls": new_crawls})
    except dg.Failure:
        return
    except BaseException as error:
        # Dagster wraps what it catches, and has a stand-in for Ctrl-C that is not public.
        for cause in _causes(error):
            if isinstance(cause, KeyboardInterrupt) or "Interrupted" in type(cause).__name__:
                raise KeyboardInterrupt from None
            if isinstance(cause, sqlite3.OperationalError):
                home = runner.corpus.dagster_home
                raise PrepError(
                    f"Dagster's database in {home} cannot be written ({cause}). Is there space?"
                ) from None
        raise


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    while error is not None:
        yield error
        error = error.__cause__ or error.__context__


def _execute(instance: dg.DagsterInstance, runner: Runner, config: dict[str, object]) -> None:
    names = Names(runner.corpus.project.path)
    define_update_job(names).execute_in_process(
        run_config={
            "ops": {STEP: {"config": config}},
            "loggers": {"console": {"config": {"log_level": "CRITICAL"}}},
        },
        instance=instance,
        resources={names.runner: dg.ResourceDefinition.hardcoded_resource(runner)},
        tags=this_process(),
    )
