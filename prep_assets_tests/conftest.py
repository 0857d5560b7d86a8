"""Projects in temporary folders, run through the real pipeline."""

import shutil

import pytest

from prep_assets.engines.local import LocalEngine
from prep_assets_tests.projects import SAMPLE, Project


@pytest.fixture(scope="session")
def engine():
    """One pool of real workers for all tests, since starting them takes longer than most tests do."""
    pool = LocalEngine(2)
    yield pool
    pool.close()


@pytest.fixture
def project(tmp_path, engine):
    """An empty project, to which a test adds sources and settings."""
    return Project(tmp_path / "project", engine)


@pytest.fixture(scope="session")
def built_sample(tmp_path_factory, engine):
    """The sample project after one run. For reading only: `sample` is a copy that a test may change."""
    folder = tmp_path_factory.mktemp("sample") / "data"
    shutil.copytree(SAMPLE, folder, ignore=shutil.ignore_patterns(".prep", "out*"))
    built = Project(folder, engine)
    built.run()
    return built


@pytest.fixture
def sample(built_sample, tmp_path, engine):
    return Project(shutil.copytree(built_sample.folder, tmp_path / "data"), engine)
