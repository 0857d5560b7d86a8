"""Functions for other processes to run. They import nothing, so that those start quickly."""

import os


def spin(content):
    while True:
        pass


def crash(content):
    os.abort()


def fail(content):
    raise ValueError("no")


def die_once(marker):
    if not marker.exists():
        marker.touch()
        os._exit(1)
    return "survived"
