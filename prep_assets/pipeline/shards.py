"""One shard as a worker sees it: the files of the earlier assets, and the one that it writes."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import xxhash

from prep_assets.pipeline.samples import sample_rows
from prep_assets.store.manifests import Shard, ShardReport, Tally
from prep_assets.store.schemas import DUPLICATE_INDEX
from prep_assets.store.tables import column, kept, read_report, read_table, rows_for, write_table
from prep_assets.store.tallies import spread_of
from prep_assets.store.texts import read_texts
from prep_assets.text.ragged import from_binary


@dataclass(frozen=True)
class ShardFiles:
    name: str
    is_code: bool
    is_first: bool
    """The first shard of a partition gives its sample rows."""
    paths: Mapping[str, Path]
    """By asset."""

    def read(self, asset: str, columns: Sequence[str] | None = None) -> pa.Table:
        if asset == "duplicate_index" and asset not in self.paths:  # none of its documents has a copy
            return DUPLICATE_INDEX.empty_table().select(columns or DUPLICATE_INDEX.names)
        return read_table(self.paths[asset], columns)

    def kept(self, asset: str, *columns: str) -> pa.Table:
        return kept(self.read(asset, ["id", "reason", *columns]))

    def lookup(self, asset: str, rows: pa.Table, *columns: str) -> pa.Table:
        """What another asset holds for each of these rows."""
        return rows_for(self.read(asset, ["id", *columns]), column(rows, "id"))

    def texts(self, asset: str, rows: pa.Table) -> pa.Array:
        return read_texts(self.paths, asset, column(rows, "id"))

    def documents(self, asset: str, *columns: str) -> tuple[pa.Table, pa.Array]:
        """The rows that a text asset kept, and their texts."""
        rows = self.kept(asset, "text_hash", "chars", "bytes", *columns)
        return rows, self.texts(asset, rows)

    def write(
        self,
        asset: str,
        table: pa.Table,
        *,
        read_later: Sequence[str] = ("text_hash",),
        texts: pa.Array | None = None,
        counts: Mapping[str, int] | None = None,
        spreads: Mapping[str, Any] | None = None,
        documents: int | None = None,
    ) -> ShardReport:
        """Write the shard with its accounts.

        `read_later` names the columns that, with the ids of the kept rows, decide all later stages. `texts` is
        for the samples. `documents` is their number where a document can take several rows.
        """
        light = table.drop_columns([name for name in ("text", "content") if name in table.column_names])
        survivors = kept(light) if "reason" in light.column_names else light
        reasons = (
            pc.value_counts(light["reason"].drop_null()).to_pylist() if len(survivors) < len(light) else []
        )
        counts, spreads = dict(counts or {}), dict(spreads or {})
        if "bytes" in survivors.column_names:
            counts |= {name: pc.sum(survivors[name], min_count=0).as_py() for name in ("chars", "bytes")}
            spreads["length"] = survivors["chars"]
        tally = Tally(
            rows_in=len(table) if documents is None else documents,
            rows_out=len(survivors) if documents is None else documents,
            dropped={entry["values"]: entry["counts"] for entry in reasons},
            counts=counts,
            spreads={name: spread for name, values in spreads.items() if (spread := spread_of(values))},
            samples=sample_rows(light, texts) if self.is_first else [],
        )
        digest = digest_of(survivors.select(["id", *read_later]))
        report = ShardReport(
            shard=Shard(
                name=self.name,
                is_code=self.is_code,
                digest=digest,
                rows_in=tally.rows_in,
                rows_out=tally.rows_out,
            ),
            tally=tally,
        )
        write_table(self.paths[asset], table, report)
        return report


def run_unless_done(
    asset: str, work: Callable[..., ShardReport], shard: ShardFiles, *arguments: Any
) -> ShardReport:
    return read_report(shard.paths[asset]) or work(shard, *arguments)


def digest_of(table: pa.Table) -> str:
    """Of the values alone, however the columns lie in memory."""
    digest = xxhash.xxh3_128()

    def add(values: pa.Array) -> None:
        digest.update(values.is_null().to_numpy(zero_copy_only=False).tobytes())
        values = values.drop_null()
        if pa.types.is_list(values.type):
            add(pc.list_value_length(values))
            add(values.flatten())
        elif pa.types.is_struct(values.type):
            for own in values.flatten():
                add(own)
        elif pa.types.is_primitive(values.type):
            digest.update(values.to_numpy(zero_copy_only=False).tobytes())
        else:
            for part in from_binary(values.cast(pa.large_binary()), np.uint8):
                digest.update(part.data)

    for name in table.column_names:
        add(column(table, name))
    return digest.hexdigest()[:24]
