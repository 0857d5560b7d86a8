"""What every child process does first."""

import multiprocessing
import os
import signal
import threading


def follow_parent() -> None:
    """Make this child process leave Ctrl-C to its parent, and end when the parent does, however it does."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    parent = multiprocessing.parent_process()

    def wait_and_exit() -> None:
        if parent is not None:
            parent.join()
            os._exit(1)

    threading.Thread(target=wait_and_exit, daemon=True).start()
