"""What a process of prep does first."""

import gc
import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple


def follow_parent() -> None:
    """Make this child process leave Ctrl-C to its parent, and end when the parent does, however it does."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    parent = multiprocessing.parent_process()

    def wait_and_exit() -> None:
        if parent is not None:
            parent.join()
            os._exit(1)

    threading.Thread(target=wait_and_exit, daemon=True).start()


def collect_garbage_rarely() -> None:
    """Imports and rows make many objects and few cycles, and at Python's own pace looking for those is a tenth
    of the start-up."""
    gc.set_threshold(100_000, 20, 20)


class _Hiding(NamedTuple):
    module: str

    def find_spec(self, name: str, *_: object) -> None:
        if name == self.module:
            raise ModuleNotFoundError(name)


@contextmanager
def _hidden(module: str) -> Iterator[None]:
    finder: Any = _Hiding(module)
    sys.meta_path.insert(0, finder)
    try:
        yield
    finally:
        sys.meta_path.remove(finder)


def start_arrow_without_pandas() -> None:
    """Arrow imports pandas to ask if a list is a Series. Told once that there is none, it asks no more."""
    import pyarrow

    with _hidden("pandas"):
        pyarrow.array([0])


def start_numba_without_scipy() -> None:
    """numba imports scipy.linalg to ask if there is a BLAS, which no kernel needs. That is a third of its start."""
    with _hidden("scipy.linalg"):
        import numba.np.arraymath  # noqa: F401
