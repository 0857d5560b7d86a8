"""The engine that a project asks for."""

import os
from collections.abc import Sequence
from pathlib import Path

from prep_assets.config.project import Project
from prep_assets.engines.capacity import default_workers
from prep_assets.engines.engine import Engine
from prep_assets.engines.local import LocalEngine
from prep_assets.errors import PrepError

# Ray reads these when it is imported.
_RAY_ENVIRONMENT = {
    "RAY_USAGE_STATS_ENABLED": "0",
    # Under `uv run`, Ray would send the current folder to every node, data and all.
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",
    # It would try for many minutes to join something that is not a cluster.
    "RAY_NUM_REDIS_GET_RETRIES": "1",
    "RAY_py_gcs_connect_timeout_s": "5",
}


def start_engine(project: Project, workers: int | None, written_to: Sequence[Path] = ()) -> Engine:
    """`written_to` are the folders in which tasks will write."""
    workers = workers or project.workers
    if project.engine == "local":
        return LocalEngine(workers or default_workers())
    for name, value in _RAY_ENVIRONMENT.items():
        os.environ.setdefault(name, value)
    try:
        from prep_assets.engines.ray import RayEngine
    except ImportError as error:
        raise PrepError(f"`engine: ray` needs Ray ({error}). Install prep with its `ray` extra.") from None
    return RayEngine(project.ray_address, workers, written_to)
