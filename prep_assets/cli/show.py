"""`prep show`."""

import sys
from argparse import Namespace
from typing import Any

from prep_assets.cli.terminal import print_json, print_table, say
from prep_assets.errors import PrepError
from prep_assets.insight.rows import stored_shards, tables
from prep_assets.pipeline.corpus import Corpus
from prep_assets.pipeline.graph import asset_named
from prep_assets.sources.names import place_in

_ALWAYS = ("id", "source", "batch", "url", "text")
_EXCERPT_CHARS = 700
# These hold no documents of their own, so the nearest asset that does stands in.
_STAND_INS = {"duplicate_index": "deduped_set", "training_set": "packed_tokens"}


def execute(options: Namespace) -> None:
    asset = asset_named(_STAND_INS.get(options.asset, options.asset))
    corpus = Corpus.open(options.project)
    if not asset.partitioned:
        _show_tables(corpus, asset.name)
        return
    shards = stored_shards(corpus, asset.name, options.source)
    if stale := {shard.partition.key for shard in shards if not corpus.fresh(asset.name, shard.partition)}:
        say(
            f"{len(stale)} of these partitions are out of date; this is their last version.",
            "yellow",
            stderr=True,
        )
    show = _print_row if sys.stdout.isatty() else print_json
    for table in tables(
        shards,
        asset.name,
        dropped=options.dropped,
        limit=None if options.all else options.limit,
        seed=options.seed,
    ):
        for batch in table.to_batches(1000):
            for row in batch.to_pylist():
                show({name: value for name, value in row.items() if value is not None or name in _ALWAYS})


def _print_row(row: Any) -> None:
    place = f" {place_in(row['file'], row['position'])}" if row.get("position") else ""
    origin = row["url"] or (row.get("file") or "") + place
    say(f"{row['id']}  {row['source']}/{row['batch']}  {origin}", "bold")
    if "reason" in row:
        measured = (
            f" ({row['value']:.4g} against {row['limit']:.4g})" if "value" in row and "limit" in row else ""
        )
        more = (
            f" of {row['duplicate_of']}"
            if "duplicate_of" in row
            else f": {row['detail']}"
            if "detail" in row
            else ""
        )
        say(f"dropped as {row['reason']}{more}{measured}", "yellow")
    text = row["text"] or row.get("raw_html", "")
    say(text[:_EXCERPT_CHARS] + (f"… ({len(text):,} characters)\n" if len(text) > _EXCERPT_CHARS else "\n"))


def _show_tables(corpus: Corpus, asset: str) -> None:
    manifest = corpus.fresh(asset) or corpus.latest(asset)
    if manifest is None:
        raise PrepError(f"{asset} has not been materialized. `prep run --until {asset}` does that.")
    notes = {name: value for name, value in manifest.notes.items() if isinstance(value, str | int)}
    if not sys.stdout.isatty():
        print_json(notes | manifest.tables | {"path": corpus.path_of(manifest)})
        return
    say(", ".join(f"{name} {value}" for name, value in notes.items()) or corpus.path_of(manifest))
    for title, rows in manifest.tables.items():
        say(f"\n{title}", "bold")
        print_table(list(rows[0]), (list(row.values()) for row in rows))
