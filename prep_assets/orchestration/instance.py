"""The project's own Dagster instance, which the command line and the UI share."""

import os
import socket

import dagster as dg
import psutil

from prep_assets.orchestration.names import Names
from prep_assets.pipeline.corpus import Corpus
from prep_assets.store.files import write_bytes

PROCESS_TAG = "prep/process"
UNFINISHED = [
    dg.DagsterRunStatus.QUEUED,
    dg.DagsterRunStatus.NOT_STARTED,
    dg.DagsterRunStatus.STARTING,
    dg.DagsterRunStatus.STARTED,
    dg.DagsterRunStatus.CANCELING,
]

_SETTINGS = b"""\
telemetry: {enabled: false}
nux: {enabled: false}
# Capturing a run's output would take the terminal from the progress bars.
compute_logs: {module: dagster._core.storage.noop_compute_log_manager, class: NoOpComputeLogManager}
# A run uses every core, and holds the store's lock.
concurrency: {runs: {max_concurrent_runs: 1}}
run_queue: {dequeue_interval_seconds: 1}
retention: {sensor: {purge_after_days: {skipped: 1}}}
"""


def open_instance(corpus: Corpus) -> dg.DagsterInstance:
    settings = corpus.dagster_home / "dagster.yaml"
    if not settings.exists():  # so that the user's changes to it stay
        write_bytes(settings, _SETTINGS)
    return dg.DagsterInstance.from_config(str(corpus.dagster_home))


def register_partitions(instance: dg.DagsterInstance, names: Names, corpus: Corpus) -> None:
    wanted, known = (
        {own.key for own in corpus.partitions},
        set(instance.get_dynamic_partitions(names.partitions)),
    )
    if wanted - known:
        instance.add_dynamic_partitions(names.partitions, sorted(wanted - known))
    for key in known - wanted:
        instance.delete_dynamic_partition(names.partitions, key)


def this_process() -> dict[str, str]:
    return {PROCESS_TAG: f"{socket.gethostname()} {os.getpid()}"}


def close_dead_runs(instance: dg.DagsterInstance) -> None:
    """A killed process cannot say that its run has ended, so whoever comes next does."""
    for record in instance.get_run_records(dg.RunsFilter(statuses=UNFINISHED)):
        host, _, pid = record.dagster_run.tags.get(PROCESS_TAG, "").rpartition(" ")
        if host != socket.gethostname():
            continue
        try:
            process = psutil.Process(int(pid))
            # A process younger than the run's last sign of life has only inherited the number.
            alive = (
                process.status() != psutil.STATUS_ZOMBIE
                and process.create_time() < record.update_timestamp.timestamp() + 2
            )
        except psutil.NoSuchProcess:
            alive = False
        if not alive:
            instance.report_run_failed(
                record.dagster_run, "The run's process was killed. Its finished shards are kept."
            )
