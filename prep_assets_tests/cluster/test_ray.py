"""`engine: ray`, on a real cluster of two nodes."""

import errno
import json
import shutil
import signal
import socket
import subprocess
import sys
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np
import psutil
import pytest

import prep_assets
from prep_assets.config.project import Project as Settings
from prep_assets.engines.choice import start_engine
from prep_assets.engines.nodes import check_node, marking
from prep_assets.errors import Damaged, Dropped, PrepError, describe
from prep_assets_tests.cluster import tasks
from prep_assets_tests.cluster.buckets import files_in, with_keys
from prep_assets_tests.cluster.servers import LOOPBACK, family, free_ports, is_running, kill, wait_for
from prep_assets_tests.projects import prose

# A cleaner that changes nothing. While the file `hold` exists, it notes its worker there and waits.
HOLDING = """
import os, pathlib, time

def hold(text):
    flag = pathlib.Path(__file__).with_name("hold")
    if flag.exists():
        flag.with_name(f"held-{os.getpid()}").touch()
    while flag.exists():
        time.sleep(0.05)
    return text
"""


def on_ray(project, address):
    return project.set("engine", "ray").set("ray_address", address)


def connected(cluster, folder, workers=None):
    settings = Settings(sources={"any": {"path": "any"}}, engine="ray", ray_address=cluster.address)
    return closing(start_engine(settings, workers, [folder]))


def with_holding(project):
    (project.folder / "holding.py").write_text(HOLDING)
    return project.set("extensions.cleaners", [{"file": "holding.py", "function": "hold"}])


@contextmanager
def held_run(project, workers):
    """`prep run`, and its workers once that many are in the middle of a task."""
    (project.folder / "hold").touch()
    command = [sys.executable, "-m", "prep_assets", "run", "--json", "-p", project.file]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as run:
        try:
            wait_for(lambda: run.poll() is not None or len(list(project.folder.glob("held-*"))) >= workers)
            assert run.poll() is None, run.stderr.read()
            yield run, [psutil.Process(int(path.name[5:])) for path in project.folder.glob("held-*")]
        finally:
            run.kill()


def noted(path):
    return [psutil.Process(int(pid)) for pid in wait_for(lambda: path.exists() and path.read_text().split())]


def test_without_a_cluster_none_is_started(project):
    project.add("news/a", [prose(1)]).set("engine", "ray")
    with socket.create_server((LOOPBACK, 0)) as other_server:
        for address, message in {
            f"{LOOPBACK}:{free_ports(1)[0]}": "There is no Ray cluster at 127.0.0.1",
            f"{LOOPBACK}:{other_server.getsockname()[1]}": "Cannot join the Ray cluster at 127.0.0.1",
            "local": "expected the head node's host and port",
        }.items():
            result = project.set("ray_address", address).cli("run", check=False)
            assert result.returncode == 1
            assert message in result.stderr


def test_without_ray_the_extra_is_named(monkeypatch):
    monkeypatch.delitem(sys.modules, "prep_assets.engines.ray", raising=False)
    monkeypatch.setitem(sys.modules, "ray", None)
    with pytest.raises(PrepError, match="Install prep with its `ray` extra"):
        start_engine(Settings(sources={"any": {"path": "any"}}, engine="ray"), None)


def test_a_folder_of_the_same_name_is_not_taken_for_the_store(tmp_path):
    with marking([tmp_path]) as earlier:
        pass
    with marking([tmp_path]) as expected:
        check_node(expected)
        with pytest.raises(PrepError, match="cannot see"):
            check_node(earlier)
    assert not list(tmp_path.iterdir())


def test_a_wrong_token_is_named(cluster, project, monkeypatch):
    monkeypatch.setenv("RAY_AUTH_TOKEN", "wrong")
    on_ray(project.add("news/a", [prose(1)]), cluster.address)
    assert "wants its token" in project.cli("run", check=False).stderr


def test_a_run_that_loses_its_workers_gives_the_bytes_of_a_local_one(cluster, copy_of_sample):
    local, project = with_holding(copy_of_sample()), on_ray(with_holding(copy_of_sample()), cluster.address)
    local.run()
    with held_run(project, workers=2) as (run, workers):
        assert all(set(workers) & set(family(node)) for node in cluster.nodes)
        sidecars = [child for worker in workers for child in worker.children()]
        assert sidecars
        for worker in workers:
            worker.kill()
        (project.folder / "hold").unlink()
        printed, errors = run.communicate(timeout=200)
    assert run.returncode == 0, errors
    assert "training_set" in json.loads(printed)["computed"]
    assert project.output_digests() == local.output_digests()
    assert not any(map(is_running, sidecars))
    assert json.loads(project.cli("run", "--json").stdout) == {"computed": {}}


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_tasks_end_with_the_driver(cluster, project, how):
    on_ray(with_holding(project.add("news/a", [prose(1)])), cluster.address)
    with held_run(project, workers=1) as (run, workers):
        run.send_signal(how)
        _, errors = run.communicate(timeout=20)
    assert how == signal.SIGKILL or (run.returncode == 130 and "Stopped." in errors)
    wait_for(lambda: not is_running(workers[0]), 20)


def test_ray_with_everything_in_s3(cluster, bucket, copy_of_sample, reference, home, monkeypatch):
    monkeypatch.setenv("RAY_ADDRESS", cluster.address)
    project = bucket.take_in(copy_of_sample()).set("engine", "ray")
    result = project.cli("run")
    assert bucket.output_digests() == reference.output_digests()
    logs = {
        name: own for folder in home.glob("ray/session_2*/logs") for name, own in files_in(folder).items()
    }
    assert logs
    assert not with_keys(
        logs | files_in(project.folder) | {"terminal": (result.stdout + result.stderr).encode()}
    )


def test_tasks_behave_as_local_ones(cluster, tmp_path):
    with connected(cluster, tmp_path) as engine:
        assert engine.workers == 2
        assert engine.submit(tasks.surroundings, np.zeros(100_000)).result() == ("1", True)

        for error in (PrepError("Mend it."), Damaged(tmp_path), OSError(errno.ENOSPC, "No space", "shard")):
            found = engine.submit(tasks.fail, error).exception()
            assert (type(found), describe(found)) == (type(error), describe(error))
        assert "tasks.py" in describe(engine.submit(tasks.fail, KeyError("a bug")).exception())

        crashed = engine.submit(tasks.parse, tasks.crash).exception()
        assert isinstance(crashed, Dropped)
        assert (crashed.reason, crashed.detail) == ("parser_crash", "the parser ended with code -6")
        assert engine.submit(tasks.parse, bytes.decode, b"text").result() == "text"

        with pytest.raises(PrepError, match="in 3 tries"):
            engine.submit(tasks.die, tmp_path / "tries").result()
        assert len((tmp_path / "tries").read_text().split()) == 3


def test_workers_bound_the_tasks_in_flight_and_closing_cancels(cluster, tmp_path):
    with connected(cluster, tmp_path, workers=1) as engine:
        futures = [engine.submit(tasks.note_and_sleep, tmp_path / "short", 0.5) for _ in range(4)]
        times = [time for future in futures for time in future.result()]
        assert times == sorted(times)
        futures = [engine.submit(tasks.note_and_sleep, tmp_path / "long", 600) for _ in range(3)]
        [worker] = noted(tmp_path / "long")
    assert [str(future.exception(0)) for future in futures] == ["The run was stopped."] * 3
    wait_for(lambda: not is_running(worker), 20)


def test_a_node_with_other_keys_or_another_prep_is_named(
    cluster, project, bucket, tmp_path, monkeypatch, request
):
    on_ray(bucket.take_in(project.add("news/a", [prose(1)])), cluster.address)
    monkeypatch.chdir(project.folder)  # Ray has the nodes import from the driver's folder first
    other = shutil.copytree(Path(prep_assets.__file__).parent, tmp_path / "other" / "prep_assets")
    node = cluster.add_node(PYTHONPATH=str(other.parent), AWS_SECRET_ACCESS_KEY="wrong")
    request.addfinalizer(lambda: cluster.remove_node(node))
    errors = project.cli("run", check=False).stderr
    assert f"Ray node {LOOPBACK}: {bucket.root}/store/.prep-run: access is refused" in errors

    (other / "errors.py").write_text((other / "errors.py").read_text() + "# edited\n")
    assert f"Ray node {LOOPBACK}: The node has prep " in project.cli("run", check=False).stderr

    (other / "engines" / "ray.py").unlink()
    assert f"Ray node {LOOPBACK}: prep does not run there" in project.cli("run", check=False).stderr


def test_the_task_of_a_lost_node_runs_on_another(cluster, tmp_path):
    """Last, since it leaves the cluster one node short."""
    with connected(cluster, tmp_path) as engine:
        futures = [engine.submit(tasks.sleep_the_first_time, tmp_path / name) for name in "ab"]
        workers = [*noted(tmp_path / "a"), *noted(tmp_path / "b")]
        [lost] = set(workers) & set(family(cluster.nodes[1]))
        kill(cluster.nodes[1])
        [other] = set(workers) - {lost}
        other.kill()  # to free the core
        assert {future.result(timeout=90) for future in futures} <= {
            own.pid for own in family(cluster.nodes[0])
        }
