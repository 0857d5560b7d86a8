"""Dagster opens its SQLite files anew for each event, with a new SQLAlchemy engine. Closing one folds its log in
and syncs the disk, and a new engine compiles every statement again."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from sqlalchemy import URL, Compiled, Connection, Dialect, Engine, event
from sqlalchemy.pool import Pool


@contextmanager
def quick_event_log() -> Iterator[None]:
    """Keep each file open meanwhile, and sync at checkpoints only. A power cut may then lose the last events,
    but cannot harm a file."""
    held: dict[str, sqlite3.Connection] = {}
    dialects: dict[URL, Dialect] = {}
    compiled: dict[Any, Compiled] = {}

    def on_connect(connection: object, _: object) -> None:
        if isinstance(connection, sqlite3.Connection) and connection.execute(
            "PRAGMA journal_mode"
        ).fetchone() == ("wal",):
            connection.execute("PRAGMA synchronous = NORMAL")
            if (path := connection.execute("PRAGMA database_list").fetchone()[2]) not in held:
                held[path] = sqlite3.connect(path, timeout=30, check_same_thread=False)
                held[path].execute("PRAGMA schema_version").fetchall()

    def on_engine_connect(connection: Connection) -> None:
        if connection.engine.url.database in held:
            # A compiled statement is found again only under the dialect object that it was compiled for.
            connection.dialect = dialects.setdefault(connection.engine.url, connection.dialect)
            connection.execution_options(compiled_cache=compiled)

    event.listen(Pool, "connect", on_connect)
    event.listen(Engine, "engine_connect", on_engine_connect)
    try:
        yield
    finally:
        event.remove(Pool, "connect", on_connect)
        event.remove(Engine, "engine_connect", on_engine_connect)
        for connection in held.values():
            connection.close()
