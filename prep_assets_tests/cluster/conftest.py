"""Servers for a module's tests, and the local run whose bytes all others must give."""

import os
import shutil
import tempfile
from pathlib import Path
from uuid import uuid4

import pytest

from prep_assets.errors import PrepError
from prep_assets.store.files import location, s3
from prep_assets_tests.cluster.buckets import Bucket
from prep_assets_tests.cluster.servers import (
    Cluster,
    Relay,
    kill,
    safe_environment,
    start_seaweedfs,
    wait_for,
)
from prep_assets_tests.projects import SAMPLE, Project


@pytest.fixture(scope="session")
def relay():
    server = Relay()
    yield server
    server.shutdown()


@pytest.fixture(scope="session", autouse=True)
def home(relay):
    """Every process of these tests inherits the environment that is set here."""
    # Not pytest's folder, whose name is too long for a socket's.
    with tempfile.TemporaryDirectory(prefix="prep") as folder, pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith(("AWS_", "RAY_", "FSSPEC_", "BOTO_"))]:
            patch.delenv(name)
        for name, value in safe_environment(Path(folder), relay.endpoint).items():
            patch.setenv(name, value)
        yield Path(folder)


@pytest.fixture(scope="module")
def cluster(home):
    """Two nodes of one core each."""
    own = Cluster()
    try:
        own.add_node()
        own.add_node()
        yield own
    finally:
        own.stop()


@pytest.fixture(scope="session")
def seaweedfs(home, relay):
    weed = Path(os.environ.get("PREP_CLUSTER_TOOLS", ".venv-cluster"), "bin", "weed")
    if not weed.is_file():
        pytest.fail(f"There is no SeaweedFS at {weed}. Run `make test-cluster`.")

    def takes_files():
        try:
            s3().filesystem().call_s3("list_buckets")
            s3().filesystem().makedirs("tests", exist_ok=True)
            s3().filesystem().pipe_file("tests/ready", b"yes" * 1000)
        except PrepError:
            return False
        return True

    folder = Path(tempfile.mkdtemp(dir=home))
    server, relay.target = start_seaweedfs(weed, folder)
    try:
        wait_for(lambda: server.poll() is not None or takes_files())
        assert server.poll() is None, (folder / "weed.log").read_text()
        yield server
    finally:
        kill([server])


@pytest.fixture
def bucket(seaweedfs, relay):
    yield Bucket(location(f"s3://tests/{uuid4().hex[:8]}"))
    relay.fault = lambda method, path: None


@pytest.fixture(scope="session")
def copy_of_sample(tmp_path_factory, engine):
    def copy():
        folder = tmp_path_factory.mktemp("sample") / "data"
        shutil.copytree(SAMPLE, folder, ignore=shutil.ignore_patterns(".prep", "out*"))
        formats = ["packed", "parquet", "megatron", "nanogpt", "llamafactory"]
        project = Project(folder, engine).set("pack.formats", formats)
        # Rows, pages and code are enough, and each further batch costs some hundred requests.
        for name in ("essays", "chats", "pages/workshop", "code/web"):
            shutil.rmtree(folder / "inputs" / name)
        kept = {own.name: {"path": f"inputs/{own.name}"} for own in (folder / "inputs").iterdir()}
        return project.set("sources", kept).set("sources.code.kind", "code")

    return copy


@pytest.fixture(scope="session")
def reference(copy_of_sample):
    """The sample in every format, from the local engine and a local disk."""
    project = copy_of_sample()
    project.run()
    return project
