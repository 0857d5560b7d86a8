"""What a process of prep does first."""

import gc
import multiprocessing
import os
import signal
import sys
import threading
from typing import Any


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


class _NoPandas:
    def find_spec(self, name: str, *_: object) -> None:
        if name == "pandas":
            raise ModuleNotFoundError(name)


def start_arrow_without_pandas() -> None:
    """Arrow imports pandas to ask if a list is a Series. Told once that there is none, it asks no more."""
    import pyarrow

    finder: Any = _NoPandas()
    sys.meta_path.insert(0, finder)
    try:
        pyarrow.array([0])
    finally:
        sys.meta_path.remove(finder)
