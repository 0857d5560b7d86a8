"""Worker processes on this machine, kept warm from the first stage to the last."""

import atexit
import multiprocessing
import os
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from importlib import import_module
from typing import Any

from prep_assets.engines.children import collect_garbage_rarely, follow_parent, start_arrow_without_pandas
from prep_assets.engines.engine import WORKER_ENVIRONMENT, R
from prep_assets.errors import PrepError

_ATTEMPTS = 3


def _start_worker() -> None:
    os.dup2(2, 1)  # standard output is for results, whatever a library prints
    follow_parent()
    collect_garbage_rarely()
    start_arrow_without_pandas()
    atexit.register(os._exit, 0)  # by then its children are reaped; taking numba apart would take a second


@contextmanager
def _worker_environment() -> Iterator[None]:
    """For as long as it takes to start a worker, since the allocator reads these before Python runs."""
    before = {name: os.environ.get(name) for name in WORKER_ENVIRONMENT}
    os.environ.update(WORKER_ENVIRONMENT)
    try:
        yield
    finally:
        for name, value in before.items():
            os.environ.pop(name) if value is None else os.environ.update({name: value})


def _import(module: str) -> None:
    import_module(module)


class LocalEngine:
    def __init__(self, workers: int) -> None:
        self.workers = workers
        # Spawned, since forking a process that has Dagster's and Arrow's threads can deadlock.
        self._context = multiprocessing.get_context("spawn")
        self._lock = threading.Lock()
        self._pool: ProcessPoolExecutor | None = None
        self._closed = False
        self._unfinished: set[Future[Any]] = set()

    def warm_up(self, module: str) -> None:
        """Have the workers start and import, while this process does the same."""
        for _ in range(self.workers):
            self.submit(_import, module)

    def submit(self, function: Callable[..., R], *arguments: Any) -> Future[R]:
        result: Future[R] = Future()
        self._unfinished.add(result)
        result.add_done_callback(self._unfinished.discard)
        self._attempt(result, _ATTEMPTS, function, arguments)
        return result

    def _attempt(self, result: Future[R], left: int, function: Callable[..., R], arguments: Any) -> None:
        def settle(attempt: Future[R]) -> None:
            error = None if attempt.cancelled() else attempt.exception()
            if self._closed:
                result.set_exception(PrepError("The run was stopped."))
            elif not isinstance(error, BrokenProcessPool):
                result.set_exception(error) if error else result.set_result(attempt.result())
            elif left > 1:
                # In a thread of its own: the broken pool holds its lock while it calls back.
                threading.Thread(target=self._attempt, args=(result, left - 1, function, arguments)).start()
            else:
                message = f"A worker died {_ATTEMPTS} times. If memory ran out, try fewer `--workers`."
                result.set_exception(PrepError(message))

        with self._lock:
            if self._closed:
                result.set_exception(PrepError("The run was stopped."))
                return
            try:
                attempt = (self._pool or self._start()).submit(function, *arguments)
            except BrokenProcessPool:
                attempt = self._start().submit(function, *arguments)
        attempt.add_done_callback(settle)

    def _start(self) -> ProcessPoolExecutor:
        self._pool = ProcessPoolExecutor(self.workers, self._context, _start_worker)
        with _worker_environment():
            for _ in range(self.workers):  # each task that finds no idle worker starts one
                self._pool.submit(os.getpid)
        return self._pool

    def close(self) -> None:
        with self._lock:
            self._closed = True
        if self._pool is not None:
            # Idle workers leave by themselves. For busy ones there is no public way before Python 3.14.
            for worker in list((self._pool._processes or {}).values()) if self._unfinished else ():
                worker.kill()
            self._pool.shutdown(cancel_futures=True)
