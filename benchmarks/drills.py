"""Faults that take too long, or too much privilege, for the tests. Exits with 1 at the first that goes wrong.

    python -m benchmarks.drills SHARED [--kills 50] [--mb 40]

The drills of a full disk and a read-only store mount a tmpfs, and so need root on Linux.
"""

import argparse
import hashlib
import json
import os
import random
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import dagster as dg
import psutil

from benchmarks.runs import make_load, prep
from prep_assets.pipeline.corpus import Corpus


def require(holds: object, otherwise: str) -> None:
    if not holds:
        raise SystemExit(f"FAILED: {otherwise}")


def output_of(project: Path) -> dict[str, str]:
    """The published files' digests, once they are seen to be those that the manifest lists."""
    listed = json.loads((project / "out" / "manifest.json").read_text())["files"]
    found = {name: hashlib.sha256((project / "out" / name).read_bytes()).hexdigest() for name in listed}
    require(
        found == {name: entry["sha256"] for name, entry in listed.items()},
        "the output does not match its manifest",
    )
    return found


def start(project: Path) -> psutil.Popen:
    command = [sys.executable, "-m", "prep_assets", "run", "-p", project]
    return psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)


def stop(run: psutil.Popen, number: int) -> float:
    """Signal the driver alone, and return how long it took for all its processes to be gone."""
    family, started = [run, *run.children(recursive=True)], time.perf_counter()
    run.send_signal(number)
    while time.perf_counter() - started < 10:
        run.poll()
        try:
            if not any(own.is_running() and own.status() != psutil.STATUS_ZOMBIE for own in family):
                return time.perf_counter() - started
        except psutil.NoSuchProcess:
            continue
        time.sleep(0.02)
    raise SystemExit("FAILED: a process outlived its run")


def empty(project: Path) -> None:
    for made in (".prep", "out"):
        shutil.rmtree(project / made, ignore_errors=True)


def shards(project: Path) -> dict[Path, int]:
    # The duplicate index is one piece of work, which an interrupted run does again.
    paths = project.glob(".prep/assets/*/*/*/*/0*.parquet")
    return {path: path.stat().st_mtime_ns for path in paths if "raw_snapshot" not in path.parts}


def kill_at_random(project: Path, kills: int, seconds: float, expected: dict[str, str]) -> None:
    """Each run goes on from what the last left. One that gets to its end is checked, and all starts anew."""
    rng, finished, stages, killed, ends = random.Random(1), {}, Counter[int](), 0, 0
    empty(project)
    while killed < kills or ends == 0 or finished:
        run, was_killed = start(project), False
        try:
            run.wait(rng.uniform(0.1, 0.8) * seconds if killed < kills else None)
        except psutil.TimeoutExpired:
            stop(run, signal.SIGKILL)
            killed, was_killed = killed + 1, True
            stages[len(list(project.glob(".prep/assets/*")))] += 1
        now = shards(project)
        require(finished.items() <= now.items(), "a finished shard was written again")
        finished = now
        if (project / "out" / "manifest.json").exists():
            require(output_of(project) == expected, "the bytes differ")
        if not was_killed:
            require(run.returncode == 0 and (project / "out" / "manifest.json").exists(), run.stderr.read())
            with dg.DagsterInstance.from_config(str(Corpus.open(project).dagster_home)) as instance:
                require(
                    all(own.is_finished for own in instance.get_runs()),
                    "a run is still in progress in Dagster",
                )
            ends, finished = ends + 1, {}
            empty(project)
    print(
        f"kill -9: {killed} kills over {ends} whole runs, all with the same bytes. "
        f"Kills by assets begun: {sorted(stages.items())}"
    )


def interrupt(project: Path, seconds: float) -> None:
    slowest = 0.0
    for moment in (0.1, 0.25, 0.4, 0.6, 0.75):
        empty(project)
        run = start(project)
        time.sleep(moment * seconds)
        slowest = max(slowest, stop(run, signal.SIGINT))
        message = run.stderr.read()
        require(run.returncode == 130 and "Traceback" not in message, message)
    print(f"Ctrl-C: all processes gone within {slowest:.1f} s")


def starve(project: Path, disk: Path) -> None:
    """A run on a disk that fills at ever later points, and on one that is read-only."""

    def mount(*options: object) -> None:
        subprocess.run(["mount", *map(str, options), disk], check=True)

    def fails_clearly(cause: str) -> bool:
        run = start(disk)
        message = run.communicate()[1]
        if run.returncode:
            require("Traceback" not in message and cause in message.lower(), message)
            require(output_of(disk) == before, "the last good output was harmed")
        return bool(run.returncode)

    disk.mkdir()
    mount("-t", "tmpfs", "-o", "size=4g", "tmpfs")
    try:
        (disk / "prep.yaml").write_text(f"extends: {project}\n")
        prep(disk, "run")
        before, used = output_of(disk), shutil.disk_usage(disk).used
        (disk / "prep.yaml").write_text(f"extends: {project}\nclean: {{remove_patterns: [the]}}\n")
        mount("-o", "remount,ro")
        require(fails_clearly("read-only"), "a read-only store was written")
        failures = 0
        for share in (0.0001, 0.02, 0.2, 0.4, 0.6, 0.8, 1, 9):
            mount("-o", f"remount,rw,size={max(int(used * (1 + share)), shutil.disk_usage(disk).used)}")
            if not fails_clearly("space"):
                break
            failures += 1
        require(failures and output_of(disk) != before, "the disk never filled, or the run never ended")
        print(
            f"A read-only store, and a disk that filled at {failures} points: clear messages, and the output intact"
        )
    finally:
        subprocess.run(["umount", disk], check=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("shared", type=Path)
    parser.add_argument("--kills", type=int, default=50)
    parser.add_argument("--mb", type=float, default=40)
    options = parser.parse_args()
    signal.signal(signal.SIGINT, signal.default_int_handler)  # or a background job's children would ignore it
    with tempfile.TemporaryDirectory() as temporary:
        project = make_load(options.shared, Path(temporary) / "project", options.mb)
        seconds, expected = prep(project, "run").wall, output_of(project)
        if os.geteuid() == 0:
            starve(project, Path(temporary) / "disk")
        interrupt(project, seconds)
        kill_at_random(project, options.kills, seconds, expected)


if __name__ == "__main__":
    main()
