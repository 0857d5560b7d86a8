"""What a task cost, wherever it ran."""

import gc
import multiprocessing
import time
from collections.abc import Callable
from typing import Any

import psutil

from prep_assets.engines.engine import R


def _cpu_seconds() -> float:
    """Of this worker, and of the process beside it that runs its parsers."""
    beside = (psutil.Process(child.pid).cpu_times() for child in multiprocessing.active_children())
    return time.process_time() + sum(own.user + own.system for own in beside)


def timed(function: Callable[..., R], *arguments: Any) -> tuple[R, float]:
    before = _cpu_seconds()
    result = function(*arguments)
    gc.collect(1)  # workers collect rarely, and one small cycle can hold on to a whole shard
    return result, max(0, _cpu_seconds() - before)
