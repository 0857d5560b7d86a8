"""Tasks on a Ray cluster that is already running. The nodes share the store, so only small values travel."""

import logging
import os
import pickle
import socket
import sys
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, redirect_stdout
from pathlib import Path
from typing import Any, cast
from urllib.parse import urlsplit

import ray
from ray._private.services import canonicalize_bootstrap_address
from ray.exceptions import AuthenticationError, RayError, RayTaskError
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from prep_assets.engines.engine import WORKER_ENVIRONMENT, R
from prep_assets.engines.nodes import Expected, check_node, marking
from prep_assets.errors import PrepError

_ATTEMPTS = 3
_CONNECT_SECONDS = 3
_CHECK_SECONDS = 120
_STOPPED = "The run was stopped."
_HOW_TO_CONNECT = "Start one with `ray start --head`, set `ray_address`, or use `engine: local`."


def _run_task(expected: Expected, task: bytes) -> bytes:
    """Pickled as for a local worker. Ray's own way makes arrays read-only, and each kernel compile again."""
    check_node(expected)  # this node may have joined since the start
    function, arguments = pickle.loads(task)
    return pickle.dumps(function(*arguments))


class RayEngine:
    def __init__(self, address: str | None, workers: int | None, shared: Sequence[Path]) -> None:
        """`shared` are the folders in which tasks write, which must be the same ones on every node."""
        self._lock = threading.Lock()
        self._closed = False
        self._in_flight: set[Any] = set()
        with ExitStack() as stack:
            if not ray.is_initialized():  # a program that has connected by itself keeps its connection
                stack.enter_context(
                    redirect_stdout(sys.stderr)
                )  # Ray tells of dead workers among the results
                _connect(address or os.environ.get("RAY_ADDRESS") or "auto")
                stack.callback(ray.shutdown)
            known = ray.nodes()  # type: ignore[no-untyped-call, unused-ignore]
            nodes = [node for node in known if node["Alive"] and node["Resources"].get("CPU")]
            self.workers = workers or int(sum(node["Resources"]["CPU"] for node in nodes))
            if not self.workers:
                raise PrepError("The Ray cluster has no cores. If it adds nodes on demand, set `workers`.")
            self._expected = stack.enter_context(marking(shared))
            self._task = ray.remote(
                num_cpus=1, max_retries=_ATTEMPTS - 1, runtime_env={"env_vars": WORKER_ENVIRONMENT}
            )(_run_task)
            self._check(nodes)
            # Each thread waits for one task, and so their number bounds the tasks in flight.
            self._threads = stack.enter_context(ThreadPoolExecutor(self.workers))
            self._disconnect = stack.pop_all()

    def _check(self, nodes: Sequence[dict[str, Any]]) -> None:
        nothing = pickle.dumps((int, ()))
        checks = [
            self._task.options(
                num_cpus=0, scheduling_strategy=NodeAffinitySchedulingStrategy(node["NodeID"], soft=True)
            ).remote(self._expected, nothing)
            for node in nodes
        ]
        for node, check in zip(nodes, checks, strict=True):
            try:
                ray.get(check, timeout=_CHECK_SECONDS)
            except RayError as error:
                cause = error.cause if isinstance(error, RayTaskError) else error
                why = cause if isinstance(cause, PrepError) else f"prep does not run there: {_gist(cause)}"
                raise PrepError(f"Ray node {node['NodeName']}: {why}") from None

    def submit(self, function: Callable[..., R], *arguments: Any) -> Future[R]:
        with self._lock:
            if self._closed:
                raise PrepError(_STOPPED)
            return self._threads.submit(self._run, function, arguments)

    def _run(self, function: Callable[..., R], arguments: Sequence[Any]) -> R:
        with self._lock:
            if self._closed:
                raise PrepError(_STOPPED)
            task = self._task.remote(self._expected, pickle.dumps((function, arguments)))
            self._in_flight.add(task)
        try:
            return cast(R, pickle.loads(ray.get(task)))
        except RayError as error:
            if self._closed:
                raise PrepError(_STOPPED) from None
            if isinstance(error, RayTaskError):
                raise error.cause from RayError(str(error))  # which has the traceback
            raise PrepError(
                f"Ray could not finish a task in {_ATTEMPTS} tries ({type(error).__name__}). "
                "If memory ran out, try fewer `--workers`."
            ) from None
        finally:
            with self._lock:
                self._in_flight.discard(task)

    def close(self) -> None:
        with self._lock:
            self._closed = True
            for task in self._in_flight:
                ray.cancel(task, force=True)
        self._disconnect.close()


def _connect(address: str) -> None:
    """Only to an address that answers: Ray would wait minutes for one that does not, or start a cluster."""
    if "://" in address or (address != "auto" and not address.rpartition(":")[2].isdecimal()):
        raise PrepError("ray_address: expected the head node's host and port, such as `10.0.0.5:6379`.")
    try:
        if address == "auto":
            address = str(canonicalize_bootstrap_address(address))
    except ConnectionError:
        raise PrepError(f"This machine is not part of a Ray cluster. {_HOW_TO_CONNECT}") from None
    try:
        head = urlsplit(f"//{address}")
        socket.create_connection((head.hostname, head.port or 0), _CONNECT_SECONDS).close()
    except (OSError, ValueError) as error:
        raise PrepError(f"There is no Ray cluster at {address} ({error}). {_HOW_TO_CONNECT}") from None
    try:
        ray.init(address, logging_level=logging.CRITICAL, log_to_driver=False)
    except AuthenticationError:
        raise PrepError(
            f"The Ray cluster at {address} wants its token, in ~/.ray/auth_token or $RAY_AUTH_TOKEN."
        ) from None
    except (OSError, RuntimeError, RayError) as error:
        raise PrepError(
            f"Cannot join the Ray cluster at {address}: {_gist(error.__cause__ or error)}\n"
            "prep must run on one of its nodes, with the same versions of Python and Ray."
        ) from None


def _gist(error: BaseException) -> str:
    return (str(error).strip().splitlines() or [type(error).__name__])[-1].strip()
