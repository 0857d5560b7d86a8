"""Running a command and measuring all of its processes together."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import NamedTuple

import psutil

from prep_assets.pipeline.corpus import Corpus
from prep_assets.pipeline.graph import ASSETS
from prep_assets.store.tallies import add_up

GIVEN_TOKENIZER = {"tokenizer": {"name": "openai-community/gpt2"}}


class Cost(NamedTuple):
    cpu: float
    wall: float
    peak_bytes: int
    """The largest sum of the processes' resident memory, looked at five times a second."""
    stdout: str


def measure(command: Sequence[object]) -> Cost:
    """The kernel adds each child's CPU time to its parent's when that waits for it, and prep waits for all."""
    before, started, peak = os.times(), time.perf_counter(), 0
    with subprocess.Popen(
        list(map(str, command)), stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as process:
        root = psutil.Process(process.pid)
        family = [root]
        for look in count():
            try:
                stdout, stderr = process.communicate(timeout=0.2)
                break
            except subprocess.TimeoutExpired:
                with suppress(psutil.NoSuchProcess):
                    # Listing them reads every process of the machine, which would take time from the workers.
                    family = family if look % 10 else [root, *root.children(recursive=True)]
                    peak = max(peak, sum(own.memory_info().rss for own in family))
    if process.returncode:
        raise SystemExit(f"{command} failed:\n{stderr[-3000:]}")
    after = os.times()
    cpu = after.children_user + after.children_system - before.children_user - before.children_system
    return Cost(cpu, time.perf_counter() - started, peak, stdout)


def best_seconds(work: Callable[[], object]) -> float:
    """The least CPU time of three calls."""
    times = []
    for _ in range(3):
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return min(times)


def prep(project: Path, *arguments: object) -> Cost:
    return measure([sys.executable, "-m", "prep_assets", *arguments, "-p", project])


def make_load(shared: Path, folder: Path, megabytes: float, seed: int = 1) -> Path:
    measure([sys.executable, shared / "tools" / "make_load.py", folder, "--mb", megabytes, "--seed", seed])
    return folder


class Accounts(NamedTuple):
    megabytes: float
    """Of the documents as they were read."""
    filtered_megabytes: float
    documents: int
    kept: float
    cpu_by_asset: dict[str, float]
    stored_bytes: int


def accounts(project: Path) -> Accounts:
    corpus = Corpus.open(project)
    manifests = {asset: [corpus.need(asset, own) for own in corpus.partitions_of(asset)] for asset in ASSETS}
    raw, filtered = (
        add_up([own.tally for own in manifests[name]]) for name in ("raw_snapshot", "filtered_set")
    )
    return Accounts(
        raw.counts["bytes"] / 1e6,
        filtered.counts["bytes"] / 1e6,
        raw.rows_in,
        filtered.rows_out / raw.rows_in,
        {asset: sum(each.cpu_seconds for each in own) for asset, own in manifests.items()},
        sum(sum(each.files.values()) for own in manifests.values() for each in own),
    )


def print_table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    for row in (header, ["---"] * len(header), *rows):
        print("|", " | ".join(map(str, row)), "|")
    print(flush=True)
