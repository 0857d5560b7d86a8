"""A run as the UI starts it: through the web server, the daemon's queue and a process of its own."""

import re
import signal
import subprocess
import sys
import time
from pathlib import Path

import dagster as dg
from dagster_graphql import DagsterGraphQLClient

from prep_assets.orchestration.instance import UNFINISHED
from prep_assets.orchestration.names import PIPELINE_JOB
from prep_assets.pipeline.corpus import Corpus


def materialize_all(project: Path) -> tuple[float, float]:
    """Wall seconds until the UI answers, and from the launch to the run's end."""
    keys = sorted(own.key for own in Corpus.open(project).partitions)
    tags = {"dagster/asset_partition_range_start": keys[0], "dagster/asset_partition_range_end": keys[-1]}
    command, before = (
        [sys.executable, "-m", "prep_assets", "ui", "--no-browser", "-p", project],
        time.monotonic(),
    )
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
        try:
            port = next(
                int(found[1]) for line in server.stdout or () if (found := re.search(r":(\d+)/", line))
            )
            client, launched = DagsterGraphQLClient("127.0.0.1", port), time.monotonic()
            run = client.submit_job_execution(PIPELINE_JOB, tags=tags)
            while (status := client.get_run_status(run)) in UNFINISHED:
                time.sleep(0.5)
            if status != dg.DagsterRunStatus.SUCCESS:
                raise SystemExit(f"The run from the UI ended as {status}.")
            return launched - before, time.monotonic() - launched
        finally:
            server.send_signal(signal.SIGINT)
