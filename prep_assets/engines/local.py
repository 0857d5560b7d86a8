"""Worker processes on this machine, kept warm from the first stage to the last."""

import atexit
import multiprocessing
import os
import threading
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from prep_assets.engines.children import (
    collect_garbage_rarely,
    follow_parent,
    start_arrow_without_pandas,
    start_numba_without_scipy,
)
from prep_assets.engines.engine import WORKER_ENVIRONMENT, R
from prep_assets.errors import PrepError

_ATTEMPTS = 3


def _start_worker() -> None:
    os.dup2(2, 1)  # standard output is for results, whatever a library prints
    follow_parent()
    collect_garbage_rarely()
    start_arrow_without_pandas()
    start_numba_without_scipy()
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


@dataclass(eq=False)
class _Task:
    function: Callable[..., Any]
    arguments: tuple[Any, ...]
    result: Future[Any] = field(default_factory=Future)
    deaths: int = 0


class LocalEngine:
    """A worker that dies takes the whole pool with it. So the pool holds only the tasks that are running, and
    each of those is then tried alone, which shows the one at fault."""

    def __init__(self, workers: int) -> None:
        self.workers = workers
        # Spawned, since forking a process that has Dagster's and Arrow's threads can deadlock.
        self._context = multiprocessing.get_context("spawn")
        self._lock = threading.Lock()
        self._pool: ProcessPoolExecutor | None = None
        self._closed = False
        self._waiting: deque[_Task] = deque()
        self._running: set[_Task] = set()

    def warm_up(self) -> None:
        """Have the workers start and import, while this process does the same."""
        self.submit(os.getpid)

    def submit(self, function: Callable[..., R], *arguments: Any) -> Future[R]:
        task = _Task(function, arguments)
        self._waiting.append(task)
        self._dispatch()
        return task.result

    def _dispatch(self) -> None:
        while True:
            with self._lock:
                if not self._waiting or not (self._closed or self._has_room_for(self._waiting[0])):
                    return
                task = self._waiting.popleft()
                attempt = None if self._closed else self._attempt(task)
            if attempt is None:
                task.result.set_exception(PrepError("The run was stopped."))
            else:
                attempt.add_done_callback(partial(self._settle, task))

    def _has_room_for(self, task: _Task) -> bool:
        alone = task.deaths or any(own.deaths for own in self._running)
        return len(self._running) < (1 if alone else self.workers)

    def _attempt(self, task: _Task) -> Future[Any]:
        self._running.add(task)
        try:
            return (self._pool or self._start()).submit(task.function, *task.arguments)
        except BrokenProcessPool:
            return self._start().submit(task.function, *task.arguments)

    def _settle(self, task: _Task, attempt: Future[Any]) -> None:
        error = PrepError("The run was stopped.") if self._closed else attempt.exception()
        if isinstance(error, BrokenProcessPool):
            # In a thread of its own: the broken pool may hold its lock while it calls back.
            threading.Thread(target=self._try_again, args=(task,)).start()
            return
        with self._lock:
            self._running.discard(task)
        self._dispatch()
        task.result.set_exception(error) if error else task.result.set_result(attempt.result())

    def _try_again(self, task: _Task) -> None:
        with self._lock:
            self._running.discard(task)
            task.deaths += 1
            if task.deaths < _ATTEMPTS:
                self._waiting.appendleft(task)
        if task.deaths == _ATTEMPTS:
            message = f"A worker died {_ATTEMPTS} times on one task, also alone. It may need more memory."
            task.result.set_exception(PrepError(message))
        self._dispatch()

    def _start(self) -> ProcessPoolExecutor:
        self._pool = ProcessPoolExecutor(self.workers, self._context, _start_worker)
        with _worker_environment():
            for _ in range(self.workers):  # each task that finds no idle worker starts one
                self._pool.submit(os.getpid)
        return self._pool

    def close(self) -> None:
        with self._lock:
            self._closed = True
        self._dispatch()
        if self._pool is not None:
            # Idle workers leave by themselves. For busy ones there is no public way before Python 3.14.
            for worker in list((self._pool._processes or {}).values()) if self._running else ():
                worker.kill()
            self._pool.shutdown(cancel_futures=True)
