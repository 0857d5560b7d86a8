"""Dagster opens its SQLite files anew for each event, and closing one folds its log in and syncs the disk."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager

from sqlalchemy import event
from sqlalchemy.pool import Pool


@contextmanager
def quick_event_log() -> Iterator[None]:
    """Keep each file open meanwhile, and sync at checkpoints only. A power cut may then lose the last events,
    but cannot harm a file."""
    held: dict[str, sqlite3.Connection] = {}

    def on_connect(connection: object, _: object) -> None:
        if isinstance(connection, sqlite3.Connection) and connection.execute(
            "PRAGMA journal_mode"
        ).fetchone() == ("wal",):
            connection.execute("PRAGMA synchronous = NORMAL")
            if (path := connection.execute("PRAGMA database_list").fetchone()[2]) not in held:
                held[path] = sqlite3.connect(path, timeout=30, check_same_thread=False)
                held[path].execute("PRAGMA schema_version").fetchall()

    event.listen(Pool, "connect", on_connect)
    try:
        yield
    finally:
        event.remove(Pool, "connect", on_connect)
        for connection in held.values():
            connection.close()
