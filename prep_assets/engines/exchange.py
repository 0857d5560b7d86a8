"""Regrouping rows across tasks through scratch files: the step behind every global stage.

A task scatters its rows into at most 128 runs of one file, and a later task gathers one run from each
file. More buckets than that take further rounds, so the runs stay large and their number linear.
"""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple, TypeVar
from uuid import uuid4

import numpy as np
import pyarrow as pa

from prep_assets.store.files import open_unbuffered, writing

T = TypeVar("T")
Map = Callable[[Callable[..., Any], Iterable[Sequence[Any]]], list[Any]]
Produce = Callable[..., pa.Table | Iterator[pa.Table]]

FAN_OUT = 128
_BYTES_PER_TASK = 128_000_000


class Run(NamedTuple):
    path: Path
    offset: int
    size: int


def exchange(
    run_tasks: Map,
    scratch: Path,
    produce: Produce,
    arguments: Iterable[Sequence[Any]],
    buckets: int,
) -> list[list[Run]]:
    """Call `produce` once for each set of arguments, and return the runs of each value of its `bucket` column.

    It returns a table, or yields several. A bucket's rows keep the order of the calls, and their order within each.
    """
    width = FAN_OUT ** max(0, math.ceil(math.log(buckets, FAN_OUT) - 1e-9) - 1)
    tasks = [(scratch, width, produce, own) for own in arguments]
    while True:
        groups: list[list[Run]] = [[] for _ in range(math.ceil(buckets / width))]
        for runs in run_tasks(_scatter, tasks):
            for group, run in runs:
                groups[group].append(run)
        if width == 1:
            return groups
        width //= FAN_OUT
        chunks = (chunk for runs in groups for chunk in grouped(runs, lambda run: run.size, _BYTES_PER_TASK))
        tasks = [(scratch, width, gather, (chunk,)) for chunk in chunks]


def grouped(items: Iterable[T], size: Callable[[T], float], most: float) -> Iterator[list[T]]:
    """Neighbours in lists whose sizes add up to at most `most`; a larger item goes alone."""
    group: list[T] = []
    total = 0.0
    for item in items:
        if group and total + size(item) > most:
            yield group
            group, total = [], 0
        group.append(item)
        total += size(item)
    if group:
        yield group


def _scatter(scratch: Path, width: int, produce: Produce, arguments: Sequence[Any]) -> list[tuple[int, Run]]:
    produced = produce(*arguments)
    tables = [produced] if isinstance(produced, pa.Table) else produced
    return [entry for table in tables for entry in _write_runs(scratch, width, table).items()]


def _write_runs(scratch: Path, width: int, table: pa.Table) -> dict[int, Run]:
    table = table.combine_chunks()
    groups = table["bucket"].to_numpy() // width
    if not groups.size:
        return {}
    lowest = int(groups.min())
    offsets = (groups - lowest).astype(np.uint8)  # so small a type sorts by counting
    counts = np.bincount(offsets)
    rows = np.split(np.argsort(offsets, kind="stable"), np.cumsum(counts)[:-1])
    path, runs = scratch / uuid4().hex, {}
    with writing(path) as file:
        for offset in np.flatnonzero(counts).tolist():
            start = file.tell()
            with pa.ipc.new_stream(file, table.schema) as writer:
                writer.write_table(table if counts.size == 1 else table.take(rows[offset]))
            runs[lowest + offset] = Run(path, start, file.tell() - start)
    return runs


def gather(runs: Sequence[Run]) -> pa.Table:
    """The rows of one or more runs."""
    return pa.concat_tables([pa.ipc.open_stream(read_range(*run)).read_all() for run in runs])


def sift(
    runs: Sequence[Run], most_bytes: int, step: Callable[[pa.Table, bool], tuple[T, pa.Table]]
) -> Iterator[T]:
    """Go through a bucket that may not fit in memory, a portion at a time.

    `step` is told whether its portion is the last. It returns a result, and the rows that it needs to see again
    before the next portion's.
    """
    carried: list[pa.Table] = []
    start = size = 0
    for end, run in enumerate(runs, 1):
        size += run.size
        # Never less than is carried, so that seeing rows again at most doubles the work.
        if end == len(runs) or size + runs[end].size > max([most_bytes, *(own.nbytes for own in carried)]):
            result, *carried = step(pa.concat_tables([*carried, gather(runs[start:end])]), end == len(runs))
            start, size = end, 0
            yield result


def read_range(path: Path, offset: int, size: int) -> pa.Buffer:
    with open_unbuffered(path) as file:
        file.seek(offset)
        return file.read_buffer(size) if isinstance(file, pa.NativeFile) else pa.py_buffer(file.read(size))
