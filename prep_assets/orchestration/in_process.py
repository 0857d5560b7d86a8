"""`prep run`: the `update` job, in this process and in the project's instance."""

import dagster as dg

from prep_assets.orchestration.instance import close_dead_runs, open_instance, this_process
from prep_assets.orchestration.names import Names
from prep_assets.orchestration.sqlite import quick_event_log
from prep_assets.orchestration.update import STEP, define_update_job
from prep_assets.pipeline.runner import Runner


def run_update(runner: Runner, until: str, *, new_crawls: bool) -> None:
    """The outcomes are left in the runner, failed partitions too. Any other fault is raised."""
    names = Names(runner.corpus.project.path)
    with quick_event_log(), open_instance(runner.corpus) as instance:
        close_dead_runs(instance)
        try:
            define_update_job(names).execute_in_process(
                run_config={
                    "ops": {STEP: {"config": {"until": until, "new_crawls": new_crawls}}},
                    "loggers": {"console": {"config": {"log_level": "CRITICAL"}}},
                },
                instance=instance,
                resources={names.runner: dg.ResourceDefinition.hardcoded_resource(runner)},
                tags=this_process(),
            )
        except dg.Failure:
            return
        except BaseException as error:
            if (
                "Interrupted" in type(error).__name__
            ):  # Dagster's own stand-in for Ctrl-C, which is not public
                raise KeyboardInterrupt from None
            raise
