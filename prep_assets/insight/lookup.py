"""Finding documents by id, URL or file among many files, without opening them all each time."""

import io
import os
import posixpath
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import reduce
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from prep_assets.insight.runs import Run
from prep_assets.pipeline.inventory import Partition
from prep_assets.pipeline.shards import ShardFiles
from prep_assets.store.files import is_local, writing
from prep_assets.store.tables import column, read_table
from prep_assets.text.hashing import hash_strings

_FEW_FILES = 8
_STEM_CHARS = 8
_FILE_BITS = np.uint64(2**24 - 1)


class Found(NamedTuple):
    id: str
    partition: Partition
    shard: ShardFiles


def files_holding(
    folder: Path, names: Sequence[str], field: str, values: Sequence[str], keep_in: Path
) -> Sequence[int]:
    """Which of these files may have one of the values in a column of URLs, files or ids. An id's start will do.

    For more than a few files, the first call leaves a sorted table of 8 bytes a row in `keep_in`. That is the
    folder of the version which the files belong to, so the table never goes out of date, and goes with it.
    """
    if len(names) <= _FEW_FILES or (field not in ("url", "file") and min(map(len, values)) < _STEM_CHARS):
        return range(len(names))
    path = keep_in / f".lookup-{field}.npy"
    try:
        table = np.load(path, "r") if is_local(path) else np.load(io.BytesIO(path.read_bytes()))
    except (FileNotFoundError, ValueError, EOFError):
        columns = (column(read_table(folder / name, [field]), field).drop_null() for name in names)
        table = np.concatenate([_keys(own, field) | np.uint64(number) for number, own in enumerate(columns)])
        table.sort()
        with suppress(OSError), writing(path) as file:  # a store that cannot be written can still be read
            np.save(file, table)
    keys = _keys(pa.array(values, pa.string()), field)
    spans = zip(np.searchsorted(table, keys), np.searchsorted(table, keys | _FILE_BITS, "right"), strict=True)
    return sorted({number for start, end in spans for number in (table[start:end] & _FILE_BITS).tolist()})


def _keys(values: pa.Array, field: str) -> NDArray[np.uint64]:
    if field == "file":  # by its last name, and an archive's members by the archive's
        values = pc.replace_substring_regex(values, "^[^!]*/|!.*", "")
    elif field != "url":
        values = pc.utf8_slice_codeunits(values, 0, _STEM_CHARS)
    return hash_strings(values) & ~_FILE_BITS


def search(
    run: Run,
    field: str,
    values: Sequence[str],
    *,
    as_start: bool = False,
    partitions: Sequence[Partition] | None = None,
) -> Iterator[Found]:
    """The documents whose `id` or `url` is one of the values, or starts with the only one."""

    def matches(own: pa.Array, _: Partition) -> pa.Array:
        return pc.starts_with(own, values[0]) if as_start else pc.is_in(own, pa.array(values))

    return _matching(run, run.partitions if partitions is None else partitions, field, values, matches)


def from_file(run: Run, path: str) -> Iterator[Found]:
    """The documents of each input file that is at this path, or whose path ends so."""
    spelt = (os.path.abspath(path), os.path.normpath(path))  # noqa: PTH100 (links stay links)
    pattern = f"/({'|'.join(re.escape(Path(own).as_posix().lstrip('/')) for own in spelt)})($|!)"

    def matches(names: pa.Array, partition: Partition) -> pa.Array:
        # A source is one file, or has loose files, or has a folder for each batch.
        origin = partition.source.path or ""
        folders = (posixpath.dirname(origin), origin, f"{origin}/{partition.batch}")
        paths = (pc.binary_join_element_wise(f"/{own}", names, "/") for own in folders)
        return reduce(pc.or_, (pc.match_substring_regex(own, pattern) for own in paths))

    return _matching(run, run.partitions, "file", [path], matches)


def _matching(
    run: Run,
    partitions: Sequence[Partition],
    field: str,
    values: Sequence[str],
    matches: Callable[[pa.Array, Partition], pa.Array],
) -> Iterator[Found]:
    for partition in partitions:
        if (snapshot := run.fresh("raw_snapshot", partition)) is None:
            continue
        folder, names = run.store.folder_of(snapshot), [shard.name for shard in snapshot.shards]
        for number in files_holding(folder, names, field, values, folder):
            rows = read_table(folder / names[number], list({"id", field}))
            if (found := matches(column(rows, field), partition)).true_count:
                shard = run.shards(partition, [number])[0]
                yield from (Found(id, partition, shard) for id in rows["id"].filter(found).to_pylist())


def spellings(url: str) -> list[str]:
    """The URL as a crawl may have recorded it: in either scheme, with or without `www.` and a last slash."""
    rest = url.partition("#")[0].split("://", 1)[-1].removeprefix("www.").removesuffix("/")
    starts = ("https://", "http://", "https://www.", "http://www.", "", "www.")
    return [url, *(f"{start}{rest}{end}" for start in starts for end in ("", "/"))]
