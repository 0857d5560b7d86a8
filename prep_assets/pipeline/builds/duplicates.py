"""`duplicate_index`: from all signatures to each shard's list of copies, in tasks of bounded size.

Bands are regrouped by key to link the like documents that share one. Links make connected groups, and the
groups are regrouped to be resolved. One task holds 8 bytes for each linked document; the driver, none.
"""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from prep_assets.engines.exchange import Run, exchange, gather, grouped, sift
from prep_assets.pipeline.job import Job, index_file
from prep_assets.pipeline.samples import sample_rows
from prep_assets.pipeline.shards import digest_of
from prep_assets.stages.dedup.linking import (
    MOST_PER_BAND,
    connect,
    first_sharers,
    flatten,
    link,
    most_differing_bits,
)
from prep_assets.stages.dedup.resolving import CANDIDATE_COLUMNS, as_candidates, settle, verdicts
from prep_assets.store.manifests import Product, Tally, fingerprint
from prep_assets.store.schemas import DUPLICATE_INDEX
from prep_assets.store.tables import (
    Arrays,
    column,
    conform,
    numbers,
    read_arrays,
    read_table,
    write_arrays,
    write_table,
)
from prep_assets.store.tallies import merge_tallies, spread_of
from prep_assets.text.compiled import I64
from prep_assets.text.hashing import rehash
from prep_assets.text.ragged import bounds_of, from_binary, read_only

_DOCUMENTS_PER_TASK = 100_000
_CANDIDATES_PER_BUCKET = 50_000
# More than a bucket holds, unless one text has a great many copies.
_PORTION_BYTES = 100_000_000
_NEAR_COPY = 0.8


class _Signed(NamedTuple):
    """One shard of signatures."""

    partition: str
    name: str
    path: Path
    first_rank: int
    rows: int
    scope: int
    threshold: float


class _Listed(NamedTuple):
    """What one shard's list says."""

    partition: str
    drops: str
    near_copies: str
    tally: Tally


def near_copy_slice(partition_key: str) -> str:
    return f"near copies in {partition_key}"


def build(job: Job) -> Product:
    shards = _in_rank_order(job)
    groups = list(grouped(shards, lambda shard: shard.rows, _DOCUMENTS_PER_TASK))
    bounds = bounds_of([sum(shard.rows for shard in group) for group in groups])
    buckets = max(1, math.ceil(bounds[-1] / _DOCUMENTS_PER_TASK))

    by_key = exchange(job.map, job.scratch, _band_keys, ((group, buckets) for group in groups), buckets)
    near = min(_NEAR_COPY, job.project.dedup.threshold)
    to_link = (
        (runs, near, _PORTION_BYTES, job.scratch / f"links-{number}")
        for number, runs in enumerate(by_key)
        if runs
    )
    links = [path for own in job.map(_link, to_link) for path in own]
    candidates = job.call(_connect, links, bounds, job.scratch)
    buckets = max(1, math.ceil(sum(candidates) / _CANDIDATES_PER_BUCKET))
    linked = (
        (own, job.scratch / f"linked-{number}.npz", buckets)
        for number, own in enumerate(groups)
        if candidates[number]
    )
    by_group = exchange(job.map, job.scratch, _candidates, linked, buckets)
    to_resolve = ((runs, near, _PORTION_BYTES, bounds) for runs in by_group if runs)
    resolved = exchange(job.map, job.scratch, _resolve, to_resolve, len(groups) or 1)
    tasks = ((group, runs, job.folder) for group, runs in zip(groups, resolved, strict=False))
    lists = [listed for own in job.map(_write_lists, tasks) for listed in own]

    by_partition: dict[str, list[_Listed]] = {partition.key: [] for partition in job.corpus.partitions}
    for listed in lists:
        by_partition[listed.partition].append(listed)
    slices = {key: fingerprint([listed.drops for listed in own]) for key, own in by_partition.items()}
    slices |= {
        near_copy_slice(key): fingerprint([listed.near_copies for listed in own])
        for key, own in by_partition.items()
    }
    tally = merge_tallies([listed.tally for listed in lists])
    return Product(digest=fingerprint(slices, tally.counts), tally=tally, slices=slices)


def _in_rank_order(job: Job) -> list[_Signed]:
    shards, rank, dedup = [], 0, job.project.dedup
    sources = {name: number for number, name in enumerate(job.project.sources)}
    for number, partition in enumerate(job.corpus.partitions):
        manifest = job.corpus.need("signatures", partition)
        scope = {"source": sources[partition.name], "batch": number}.get(dedup.scope, 0)
        threshold = math.inf if dedup.scope == "none" else job.project.threshold_for(partition.source)
        for shard in manifest.shards:
            path = job.corpus.store.folder_of(manifest) / shard.name
            shards.append(_Signed(partition.key, shard.name, path, rank, shard.rows_out, scope, threshold))
            rank += shard.rows_out
    return shards


def _band_keys(group: Sequence[_Signed], buckets: int) -> pa.Table:
    signed = pa.concat_tables(read_table(shard.path, ["bands", "low_bits", "high_bits"]) for shard in group)
    keys, bounds = from_binary(column(signed, "bands"), np.uint64)
    by_document = {name: numbers(signed, name) for name in ("low_bits", "high_bits")}
    by_document["rank"] = group[0].first_rank + np.arange(len(signed))
    by_key = {name: np.repeat(values, np.diff(bounds)) for name, values in by_document.items()}
    return pa.table({"key": keys, **by_key, "bucket": (keys % np.uint64(buckets)).astype(np.int32)})


def _link(runs: Sequence[Run], near: float, portion_bytes: int, stem: Path) -> list[Path]:
    def step(table: pa.Table, is_last: bool) -> tuple[Arrays, pa.Table]:
        keys, low, high = (read_only(numbers(table, name)) for name in ("key", "low_bits", "high_bits"))
        *ends, in_reach = link(first_sharers(keys), low, high, most_differing_bits(near), MOST_PER_BAND)
        leaders, ranks = numbers(table, "rank")[np.array(ends)]
        # Copies share most of their bands.
        new = (np.diff(ranks, prepend=-1) != 0) | (np.diff(leaders, prepend=-1) != 0)
        return {"leaders": leaders[new], "ranks": ranks[new]}, table if is_last else table.filter(in_reach)

    paths = []
    for number, links in enumerate(sift(runs, portion_bytes, step)):
        paths.append(stem.with_name(f"{stem.name}-{number}.npz"))
        write_arrays(paths[-1], links)
    return paths


def _connect(links: Sequence[Path], bounds: I64, scratch: Path) -> list[int]:
    """Write, for each task's range of ranks, which are linked and to which group. Return how many."""
    parents = np.zeros(bounds[-1], np.int64)
    for own in map(read_arrays, links):
        connect(parents, own["leaders"], own["ranks"])
    flatten(parents)
    counts = []
    for number in range(bounds.size - 1):
        ranks = bounds[number] + np.flatnonzero(parents[bounds[number] : bounds[number + 1]])
        write_arrays(scratch / f"linked-{number}.npz", {"ranks": ranks, "groups": parents[ranks]})
        counts.append(ranks.size)
    return counts


def _candidates(group: Sequence[_Signed], path: Path, buckets: int) -> pa.Table:
    linked, tables = read_arrays(path), []
    for shard in group:
        own = slice(*np.searchsorted(linked["ranks"], [shard.first_rank, shard.first_rank + shard.rows]))
        if (ranks := linked["ranks"][own]).size:
            signed = read_table(shard.path, CANDIDATE_COLUMNS).take(ranks - shard.first_rank)
            groups = rehash(linked["groups"][own].astype(np.uint64), 0)
            table = as_candidates(signed, ranks, groups, shard.scope, shard.threshold)
            tables.append(table.append_column("bucket", [(groups % np.uint64(buckets)).astype(np.int32)]))
    return pa.concat_tables(tables)


def _resolve(runs: Sequence[Run], near: float, portion_bytes: int, bounds: I64) -> Iterator[pa.Table]:
    def step(table: pa.Table, is_last: bool) -> tuple[pa.Table, pa.Table]:
        return (verdicts(table, near), table) if is_last else settle(table, near)

    for found in sift(runs, portion_bytes, step):
        stands_alone = pc.equal(found["cluster_size"], 1).fill_null(False)
        listed = found.filter(pc.or_(pc.invert(stands_alone), found["has_near_copy"]))
        yield listed.append_column("bucket", [np.searchsorted(bounds, numbers(listed, "rank"), "right") - 1])


def _write_lists(group: Sequence[_Signed], runs: Sequence[Run], folder: Path) -> list[_Listed]:
    found = (
        gather(runs).sort_by("rank")
        if runs
        else pa.table({"rank": pa.array([], pa.int64()), "id": pa.array([], pa.string())})
    )
    lists = []
    for shard in group:
        first, last = np.searchsorted(
            numbers(found, "rank"), [shard.first_rank, shard.first_rank + shard.rows]
        )
        own = found.slice(first, last - first)
        table = conform(DUPLICATE_INDEX, {name: own[name] for name in own.column_names})
        if len(table):
            write_table(folder / index_file(shard.partition, shard.name), table)
        drops = table.filter(pc.is_valid(table["reason"])).drop_columns(["cluster_size", "has_near_copy"])
        near_copies = table.filter(table["has_near_copy"]).select(["id"])
        sizes = numbers(table, "cluster_size")
        similarity = spread_of(drops["similarity"])
        tally = Tally(
            rows_in=shard.rows,
            rows_out=shard.rows - len(drops),
            dropped=Counter(drops["reason"].to_pylist()),
            counts={"clusters": int((sizes > 1).sum()), "near_copies_kept": len(near_copies)},
            spreads={"similarity": similarity} if similarity else {},
            samples=sample_rows(drops, None),
        )
        lists.append(_Listed(shard.partition, digest_of(drops), digest_of(near_copies), tally))
    return lists
