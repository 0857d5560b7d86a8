"""A stage's rows with their text put back together: what `prep show` prints and `load_table` returns."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from prep_assets.config.project import suggestion
from prep_assets.errors import PrepError
from prep_assets.pipeline.corpus import Corpus
from prep_assets.pipeline.graph import ASSETS, asset_named, with_ancestors
from prep_assets.pipeline.inventory import Partition
from prep_assets.pipeline.job import shard_files
from prep_assets.pipeline.shards import ShardFiles
from prep_assets.stages.privacy.masking import mask_text
from prep_assets.store.manifests import Manifest
from prep_assets.store.tables import column
from prep_assets.store.texts import TEXT_ASSETS
from prep_assets.text.decoding import decode_bytes

_INTERNAL = ("text", "content", "text_hash", "low_bits", "high_bits", "bands", "sketch", "parts", "token_ids")
_ORIGIN = ("url", "timestamp", "title", "path", "file", "position", "fields")
_MASKED_FROM = list(ASSETS).index("filtered_set")


class StoredShard(NamedTuple):
    partition: Partition
    files: ShardFiles
    kept: int
    dropped: int


def stored_manifests(corpus: Corpus, asset: str, partition: Partition) -> dict[str, Manifest] | None:
    """An asset and those before it: the fresh versions, or else the last one and what it was built from."""
    if corpus.fresh(asset, partition):
        found = {
            own.name: corpus.fresh(own.name, partition if own.partitioned else None)
            for own in with_ancestors(asset)
        }
        return {name: manifest for name, manifest in found.items() if manifest}
    last = corpus.latest(asset, partition)
    return with_lineage(corpus, last) if last else None


def with_lineage(corpus: Corpus, manifest: Manifest) -> dict[str, Manifest] | None:
    """None where some of it is no longer stored."""
    found = {manifest.recipe.asset: manifest}
    for name, version in manifest.lineage.items():
        earlier = corpus.store.manifest(
            name, manifest.recipe.partition if ASSETS[name].partitioned else None, version
        )
        if earlier:
            found[name] = earlier
        elif ASSETS[name].partitioned:
            return None
    return found


def stored_shards(corpus: Corpus, asset: str, source: str | None = None) -> list[StoredShard]:
    """`source` is a source's name or a partition's key."""
    if not asset_named(asset).partitioned:
        raise PrepError(f"{asset} is not a table of documents.")
    partitions = [own for own in corpus.partitions if source in (None, own.name, own.key)]
    if source is not None and not partitions:
        known = {own.key if "/" in source else own.name for own in corpus.partitions}
        raise PrepError(f"There is no source or partition `{source}`. {suggestion(source, known)}")
    stored = [(own, manifests) for own in partitions if (manifests := stored_manifests(corpus, asset, own))]
    if not stored:
        raise PrepError(f"{asset} has not been materialized. `prep run --until {asset}` does that.")
    shards = []
    for partition, manifests in stored:
        if asset == "raw_snapshot":  # whose rows are shown with their extracted text, once there is some
            manifests = (
                corpus.fresh("extracted_text", partition)
                and stored_manifests(corpus, "extracted_text", partition)
            ) or manifests
        if "duplicate_index" in manifests:  # the newest, since a new batch changes the sizes of clusters
            manifests = manifests | {
                "duplicate_index": corpus.fresh("duplicate_index") or manifests["duplicate_index"]
            }
        for files, shard in zip(
            shard_files(corpus.store, partition.key, manifests.values()), manifests[asset].shards, strict=True
        ):
            shards.append(StoredShard(partition, files, shard.rows_out, shard.rows_in - shard.rows_out))
    return shards


def tables(
    shards: list[StoredShard], asset: str, *, dropped: bool, limit: int | None = None, seed: int | None = None
) -> Iterator[pa.Table]:
    """A table for each shard: all its kept or dropped rows, or its part of a uniform random sample."""
    bounds = np.cumsum([0, *(shard.dropped if dropped else shard.kept for shard in shards)])
    chosen = (
        None
        if limit is None
        else np.sort(np.random.default_rng(seed).choice(bounds[-1], min(limit, bounds[-1]), replace=False))
    )
    for shard, first, last in zip(shards, bounds, bounds[1:], strict=False):
        own = None if chosen is None else chosen[(chosen >= first) & (chosen < last)] - first
        if last > first and (own is None or own.size):
            rows = shard.files.read(asset)
            if "reason" in rows.column_names:
                rows = rows.filter(pc.equal(pc.is_valid(rows["reason"]), dropped))
            yield with_text(shard, asset, rows if own is None else rows.take(own))


def with_text(shard: StoredShard, asset: str, rows: pa.Table) -> pa.Table:
    files, place = shard.files, list(ASSETS).index(asset)
    origin = files.lookup("raw_snapshot", rows, *_ORIGIN)
    about = {name: origin[name] for name in _ORIGIN}
    if place >= _MASKED_FROM:
        about = {name: _masked(column(origin, name)) for name in ("url", "file")} | {
            "position": origin["position"]
        }
    if asset == "raw_snapshot":
        texts = _raw(files, rows) | {
            "licence": pa.repeat(pa.scalar(shard.partition.source.licence, pa.string()), len(rows))
        }
    else:
        holder = [name for name in TEXT_ASSETS if list(ASSETS).index(name) <= place][-1]
        texts = {"text": _pieces(rows, files.texts(holder, rows))}
    if asset == "extracted_text" and column(rows, "reason").null_count < len(rows):
        raw = _raw(
            files, files.lookup("raw_snapshot", rows, "content", "format", "encoding", "declared_encoding")
        )
        texts["text"] = pc.if_else(
            pc.is_valid(rows["reason"]), pc.coalesce(raw["raw_html"], texts["text"]), texts["text"]
        )
    if asset == "deduped_set":
        sizes = files.lookup("duplicate_index", rows, "cluster_size")["cluster_size"]
        texts["cluster_size"] = pc.if_else(pc.is_null(rows["reason"]), sizes.fill_null(1), None)
    labels = {
        "source": pa.repeat(shard.partition.name, len(rows)),
        "batch": pa.repeat(shard.partition.batch, len(rows)),
    }
    own = {name: rows[name] for name in rows.column_names if name not in _INTERNAL}
    return pa.table({"id": rows["id"], **labels, "url": about["url"], **texts, **own, **about})


def _masked(labels: pa.Array) -> pa.Array:
    distinct = labels.dictionary_encode()  # a file may have a great many rows
    return pa.array(map(mask_text, distinct.dictionary.to_pylist()), pa.string()).take(distinct.indices)


def _raw(files: ShardFiles, rows: pa.Table) -> dict[str, pa.Array]:
    """Pages as `raw_html`. `text` is the extracted text where there is some, and else what was read."""
    pages, texts = [], []
    for own in rows.select(["content", "format", "encoding", "declared_encoding"]).to_pylist():
        is_binary = own["format"] in ("pdf", "docx", "epub")
        text = "" if is_binary else decode_bytes(own["content"], own["encoding"] or own["declared_encoding"])
        pages.append(text if own["format"] == "html" else None)
        texts.append("" if own["format"] == "html" else text)
    found = {"raw_html": pa.array(pages, pa.large_string()), "text": pa.array(texts, pa.large_string())}
    if (
        "extracted_text" in files.paths
        and "reason" in rows.column_names
        and column(rows, "reason").null_count == len(rows)
    ):
        found["text"] = pc.if_else(
            pc.equal(found["text"], ""), files.texts("extracted_text", rows), found["text"]
        )
    return found


def _pieces(rows: pa.Table, texts: pa.Array) -> pa.Array:
    """Of a document that the mix took in parts, only those parts."""
    if "pieces" in rows.column_names:
        spans = [[own for own in pieces if not own["epoch"]] for pieces in rows["pieces"].to_pylist()]
    elif "is_whole" in rows.column_names:
        spans = [[own] for own in rows.select(["start", "end"]).to_pylist()]
    else:
        return texts
    parts = (
        "".join(text[span["start"] : span["end"]] for span in own) if own else text
        for text, own in zip(texts.to_pylist(), spans, strict=True)
    )
    return pa.array(parts, pa.large_string(), size=len(rows))
