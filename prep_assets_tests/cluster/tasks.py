"""Functions for the nodes to run."""

import os
import signal
import time
from pathlib import Path

from prep_assets.stages.extract.watchdog import watched


def fail(error):
    raise error


def note_and_sleep(path, seconds):
    with Path(path).open("a") as file:
        print(os.getpid(), file=file)
    started = time.time()
    time.sleep(seconds)
    return started, time.time()


def die(path):
    note_and_sleep(path, 0)
    os.kill(os.getpid(), signal.SIGKILL)


def sleep_the_first_time(path):
    note_and_sleep(path, 0 if Path(path).exists() else 600)
    return os.getpid()


def parse(function, content=b""):
    return watched(function, content)


def crash(content):
    os.abort()


def surroundings(array):
    return os.environ["OMP_NUM_THREADS"], array.flags.writeable
