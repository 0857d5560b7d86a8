"""How many workers this process can really run, inside a container too."""

import math
import os
from pathlib import Path

import psutil

_BYTES_PER_WORKER = 1_200_000_000
_CONTROL_GROUPS = Path("/sys/fs/cgroup")


def default_workers(
    control_groups: Path = _CONTROL_GROUPS, membership: Path = Path("/proc/self/cgroup")
) -> int:
    cores = float(len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1)
    memory = float(psutil.virtual_memory().total)
    own = Path(next((line[3:] for line in _words(membership) if line.startswith("0::")), "/"))
    for group in (control_groups / folder.relative_to("/") for folder in (own, *own.parents)):
        # Version 2 of control groups has the first name of each pair, and version 1 the second.
        quota = _words(group / "cpu.max") or _words(group / "cpu/cpu.cfs_quota_us") + _words(
            group / "cpu/cpu.cfs_period_us"
        )
        if len(quota) == 2 and quota[0].isdigit():
            cores = min(cores, int(quota[0]) / int(quota[1]))
        limit = _words(group / "memory.max") or _words(group / "memory/memory.limit_in_bytes")
        if limit and limit[0].isdigit():
            memory = min(memory, int(limit[0]))
    return max(1, min(math.ceil(cores), int(memory // _BYTES_PER_WORKER)))


def _words(path: Path) -> list[str]:
    return path.read_text().split() if path.is_file() else []
