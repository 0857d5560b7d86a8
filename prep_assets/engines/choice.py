"""The engine that a project asks for."""

from prep_assets.config.project import Project
from prep_assets.engines.capacity import default_workers
from prep_assets.engines.engine import Engine
from prep_assets.engines.local import LocalEngine


def start_engine(project: Project, workers: int | None) -> Engine:
    return LocalEngine(workers or project.workers or default_workers())
