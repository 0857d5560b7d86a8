"""Progress on standard error: live bars on a terminal, and a line at a time in a log."""

import threading
import time
from collections import Counter
from types import TracebackType
from typing import Self

from rich import progress as rich

from prep_assets.cli.terminal import console, inert
from prep_assets.pipeline.progress import Progress

_SECONDS_BETWEEN_LINES = 30
_WIDTH = 24


class Bars(Progress):
    def __init__(self) -> None:
        self._console = console(stderr=True)
        columns = (
            rich.TextColumn("{task.description:<17}"),
            rich.BarColumn(),
            rich.MofNCompleteColumn(),
            rich.TimeElapsedColumn(),
        )
        self._live = rich.Progress(
            *columns, console=self._console, disable=not self._console.is_terminal, refresh_per_second=4
        )
        self._tasks: dict[str, rich.TaskID] = {}
        self._added: Counter[str] = Counter()
        self._done: Counter[str] = Counter()
        self._finished: Counter[str] = Counter()
        self._started: dict[str, float] = {}
        self._last_line = time.monotonic()
        self._lock = threading.Lock()

    def __enter__(self) -> Self:
        self._live.start()
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        self._live.stop()

    def add(self, asset: str, tasks: int) -> None:
        with self._lock:
            if tasks and asset not in self._tasks:
                self._tasks[asset], self._started[asset] = (
                    self._live.add_task(asset, total=None),
                    time.monotonic(),
                )
            if tasks:
                self._added[asset] += tasks
                self._live.update(self._tasks[asset], total=self._added[asset])

    def advance(self, asset: str) -> None:
        with self._lock:
            self._done[asset] += 1
            self._live.update(self._tasks[asset], completed=self._done[asset])
            if time.monotonic() - self._last_line > _SECONDS_BETWEEN_LINES:
                self._line(asset)

    def finish(self, asset: str) -> None:
        with self._lock:
            if self._added[asset] > self._finished[asset]:
                self._finished[asset] = self._added[asset]
                self._line(asset)

    def say(self, message: str) -> None:
        self._console.print(inert(message), soft_wrap=True)

    def _line(self, asset: str) -> None:
        self._last_line = time.monotonic()
        if not self._console.is_terminal:
            done, added, seconds = (
                self._done[asset],
                self._added[asset],
                self._last_line - self._started[asset],
            )
            self.say(
                f"{asset:<17} [{'#' * (_WIDTH * done // added):<{_WIDTH}}] {done}/{added} tasks, {seconds:.1f} s"
            )
