"""`prep ui`: `dagster dev` for this project, in the instance that `prep run` uses."""

import os
import signal
import socket
import subprocess
import sys
import time
import webbrowser
from argparse import Namespace

from prep_assets.cli.terminal import say
from prep_assets.errors import PrepError
from prep_assets.orchestration.instance import close_dead_runs, open_instance, register_partitions
from prep_assets.orchestration.names import PIPELINE_JOB, Names
from prep_assets.pipeline.corpus import Corpus

_MODULE = "prep_assets.definitions"
_HOST, _USUAL_PORT = "127.0.0.1", 3000


def execute(options: Namespace) -> None:
    corpus = Corpus.open(options.project)
    with open_instance(corpus) as instance:
        close_dead_runs(instance)
        register_partitions(instance, Names(corpus.project.path), corpus)
    port = _free_port(options.port)
    command = [
        sys.executable,
        "-m",
        "dagster",
        "dev",
        "-m",
        _MODULE,
        "--log-level",
        "warning",
    ]
    environment = os.environ | {
        "DAGSTER_HOME": str(corpus.dagster_home),
        "PREP_PROJECT": str(corpus.project.path),
    }
    environment.setdefault("PYTHONWARNINGS", "ignore")
    # A handler, unlike the "ignore" that a shell gives background jobs, is not inherited: Dagster gets Ctrl-C.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.default_int_handler)
    server = subprocess.Popen(
        [*command, "--host", _HOST, "--port", str(port)],
        env=environment,
        cwd=corpus.dagster_home,
        stdout=sys.stderr,
    )
    try:
        while server.poll() is None and not _answers(port):
            time.sleep(0.2)
        if server.poll() is None:
            url = f"http://{_HOST}:{port}/locations/{_MODULE}/jobs/{PIPELINE_JOB}"
            say(f"Dagster is at {url}  (Ctrl-C stops it)", "bold")
            if not options.no_browser and (
                sys.platform != "linux" or {"DISPLAY", "WAYLAND_DISPLAY"} & set(os.environ)
            ):
                webbrowser.open(url)
        if server.wait():
            raise PrepError(f"Dagster ended with code {server.returncode}.")
    except KeyboardInterrupt:
        server.send_signal(signal.SIGINT)
        server.wait()


def _answers(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((_HOST, port)) == 0


def _free_port(wanted: int | None) -> int:
    for port in [wanted] if wanted else [_USUAL_PORT, 0]:
        try:
            with socket.create_server((_HOST, port)) as trial:
                return int(trial.getsockname()[1])
        except (OSError, OverflowError):
            continue
    raise PrepError(f"Port {wanted} cannot be used. Choose another with --port.")
