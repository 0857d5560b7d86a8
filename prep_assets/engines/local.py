"""Worker processes on this machine, kept warm from the first stage to the last."""

import multiprocessing
import os
import threading
from collections.abc import Callable
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from typing import Any

from prep_assets.engines.children import follow_parent
from prep_assets.engines.engine import WORKER_ENVIRONMENT, R
from prep_assets.errors import PrepError

_ATTEMPTS = 3


def _start_worker() -> None:
    os.environ.update(WORKER_ENVIRONMENT)
    os.dup2(2, 1)  # standard output is for results, whatever a library prints
    follow_parent()


class LocalEngine:
    def __init__(self, workers: int) -> None:
        self.workers = workers
        # Spawned, since forking a process that has Dagster's and Arrow's threads can deadlock.
        self._context = multiprocessing.get_context("spawn")
        self._lock = threading.Lock()
        self._pool: ProcessPoolExecutor | None = None
        self._closed = False
        self._unfinished: set[Future[Any]] = set()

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
        return self._pool

    def close(self) -> None:
        with self._lock:
            self._closed = True
        if self._pool is not None:
            # Idle workers leave by themselves. For busy ones there is no public way before Python 3.14.
            for worker in list((self._pool._processes or {}).values()) if self._unfinished else ():
                worker.kill()
            self._pool.shutdown(cancel_futures=True)
