"""Text is stored again only where a stage changes it. This module writes it so, and puts it together."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import xxhash

from prep_assets.store.tables import column, numbers, read_table

TEXT_ASSETS = ("raw_snapshot", "extracted_text", "cleaned_text", "deduped_set", "filtered_set")


def read_texts(paths: Mapping[str, Path], asset: str, ids: pa.Array) -> pa.Array:
    """The texts of some rows of one shard as `asset` has them. `paths` holds that shard of each asset."""
    found: list[pa.Array] = []
    places = np.full(len(ids), -1)
    for earlier in TEXT_ASSETS[TEXT_ASSETS.index(asset) :: -1]:
        wanted = np.flatnonzero(places < 0)
        if not wanted.size:
            break
        name = "content" if earlier == "raw_snapshot" else "text"
        table = read_table(paths[earlier], ["id", name])
        texts = column(table, name).view(pa.large_string())  # only valid UTF-8 is ever left to the snapshot
        if not found and not texts.null_count and column(table, "id").equals(ids):
            return texts
        if texts.null_count < len(texts):
            rows = pc.index_in(ids.take(wanted), column(table, "id")).to_numpy()
            present = texts.is_valid().to_numpy(zero_copy_only=False)[rows]
            places[wanted[present]] = rows[present] + sum(map(len, found))
            found.append(texts)
    if not found:
        return pa.array([], pa.large_string())
    return (found[0] if len(found) == 1 else pa.concat_arrays(found)).take(places)


def with_changes(texts: pa.Array, changes: pa.Array) -> pa.Array:
    return texts if changes.null_count == len(changes) else pc.coalesce(changes, texts)


def text_columns(texts: pa.Array, changes: pa.Array, before: pa.Table | None = None) -> dict[str, pa.Array]:
    """The stored columns for `texts`, which differ from the rows of `before` where `changes` is not null."""
    changed = changes.is_valid().to_numpy(zero_copy_only=False)
    sizes = pc.binary_length(texts).to_numpy()
    if before is None:
        rows = np.arange(len(texts))
        hashes, chars = np.empty(len(texts), np.uint64), pc.utf8_length(texts).to_numpy()
    else:
        rows = np.flatnonzero(changed)
        hashes, chars = numbers(before, "text_hash").copy(), numbers(before, "chars").copy()
        chars[rows] = pc.utf8_length(changes.drop_null()).to_numpy()
    if rows.size:
        data = memoryview(texts.buffers()[2] or b"")
        offsets = np.frombuffer(texts.buffers()[1], np.int64, len(texts) + 1, texts.offset * 8)
        spans = zip(offsets[rows].tolist(), offsets[rows + 1].tolist(), strict=True)
        hashes[rows] = np.fromiter(
            (xxhash.xxh3_64_intdigest(data[a:b]) for a, b in spans), np.uint64, rows.size
        )
    # Where most of a shard changed, storing the rest too spares every later reader the earlier files.
    stored = texts if 2 * sizes[changed].sum() > sizes.sum() else changes
    return {"text": stored, "text_hash": pa.array(hashes), "chars": pa.array(chars), "bytes": pa.array(sizes)}


def keep_text_of_emptied(texts: pa.Array, changes: pa.Array) -> tuple[pa.Array, pa.Array]:
    """The changes less those that leave nothing, and which rows end up empty: a dropped row keeps its text."""
    emptied = pc.equal(pc.coalesce(pc.binary_length(changes), pc.binary_length(texts)), 0)
    return pc.if_else(emptied, None, changes) if emptied.true_count else changes, emptied
