"""Turns raw web pages, documents and code into pre-training data."""

from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import dagster as dg
    import pyarrow as pa

__version__ = "0.1.0"
__all__ = ["build_definitions", "load_table"]


def load_table(
    asset: str, project: str | Path = ".", *, source: str | None = None, dropped: bool = False
) -> "pa.Table":
    """An asset's kept or dropped rows, with their text. `.to_pandas()` makes a DataFrame of it.

    `source` narrows it to one source, or to one partition as `source/batch`.
    """
    import pyarrow as pa

    from prep_assets.insight.rows import stored_shards, tables
    from prep_assets.pipeline.corpus import Corpus

    found = list(tables(stored_shards(Corpus.open(project), asset, source), asset, dropped=dropped))
    empty = pa.schema(
        (name, pa.string()) for name in ("id", "source", "batch", "url", "text", "reason")
    ).empty_table()
    return pa.concat_tables(found, promote_options="permissive") if found else empty


def build_definitions(project: str | Path, prefix: str | None = None) -> "dg.Definitions":
    """A project's assets, checks, job, sensor and schedule, for `dagster.Definitions.merge`.

    `prefix` goes before each asset key and each name, for a deployment with several projects.
    """
    from prep_assets.orchestration.definitions import project_definitions

    return project_definitions(project, prefix)
