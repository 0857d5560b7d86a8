"""What a materialization shows. Numbers plot across partitions and runs, and corpus text stays in tables,
since Dagster's Markdown would fetch any image that a document names."""

import base64
from collections.abc import Mapping, Sequence
from typing import Any

import dagster as dg

from prep_assets.insight.charts import bars, histogram
from prep_assets.insight.health import duplicate_rate
from prep_assets.pipeline.corpus import Corpus
from prep_assets.pipeline.funnel import FUNNEL, funnel
from prep_assets.pipeline.graph import ASSETS
from prep_assets.pipeline.inventory import Partition
from prep_assets.store.manifests import Manifest, Row

Metadata = dict[str, Any]


def _image(svg: str) -> dg.MarkdownMetadataValue:
    return dg.MetadataValue.md(
        f"![chart](data:image/svg+xml;base64,{base64.b64encode(svg.encode()).decode()})"
    )


def _table(rows: Sequence[Row]) -> dg.TableMetadataValue:
    names = [
        name
        for name in dict.fromkeys(name for row in rows for name in row)
        if any(row.get(name) is not None for row in rows)
    ]
    records = [
        dg.TableRecord({name: "" if row.get(name) is None else row[name] for name in names}) for row in rows
    ]
    return dg.MetadataValue.table(records, dg.TableSchema([dg.TableColumn(name) for name in names]))


def _with_cause(row: Row) -> Row:
    """The verdict in one column, which leaves the text room to be read."""
    measured = row.get("limit") is not None and f"{row['value']:.3g} against {row['limit']:.3g}"
    parts = (
        row["reason"],
        row.get("detail"),
        row.get("duplicate_of"),
        measured,
        row.get("file"),
        row.get("position"),
    )
    return {"id": row["id"], "why": ", ".join(str(part) for part in parts if part), "text": row.get("text")}


def _group(counts: Mapping[str, int], prefix: str) -> dict[str, int]:
    own = {name.removeprefix(prefix): count for name, count in counts.items() if name.startswith(prefix)}
    return dict(sorted(own.items(), key=lambda item: -item[1])[:12])


def metadata_of(
    corpus: Corpus, manifest: Manifest, partition: Partition | None, *, computed: bool
) -> Metadata:
    asset, tally = manifest.recipe.asset, manifest.tally
    shown: Metadata = {}
    if ASSETS[asset].partitioned or tally.rows_in:
        shown |= {
            "rows_in": tally.rows_in,
            "rows_kept": tally.rows_out,
            "rows_dropped": tally.rows_in - tally.rows_out,
        }
        shown["dagster/partition_row_count" if partition else "dagster/row_count"] = tally.rows_out
    shown |= {f"dropped.{reason}": count for reason, count in tally.dropped.items()}
    if asset in ("duplicate_index", "deduped_set"):
        shown["duplicate_rate"] = round(duplicate_rate(tally), 4)
    if kept := [row for row in tally.samples if not row.get("reason")]:
        shown["sample"] = _table(kept)
    if dropped := [row for row in tally.samples if row.get("reason")]:
        shown["dropped_sample"] = _table([_with_cause(row) for row in dropped])
    shown |= {title: _table(rows) for title, rows in manifest.tables.items() if rows}
    shown |= {title: _image(svg) for title, svg in _charts(corpus, manifest, partition).items()}
    shown |= {name: count for name, count in tally.counts.items() if count or "." not in name}
    for name, spread in tally.spreads.items():
        shown |= {f"{name}.mean": round(spread.mean, 4)} | {
            f"{name}.p{at}": spread.percentiles[at] for at in (50, 90, 99)
        }
    shown |= {name: value for name, value in manifest.notes.items() if isinstance(value, str | int)}
    if partition and asset == "raw_snapshot":
        shown |= {
            f"source.{name}": value
            for name in ("licence", "version", "collected")
            if (value := getattr(partition.source, name))
        }
    if manifest.warnings:
        shown["warnings"] = dg.MetadataValue.text("\n".join(manifest.warnings))
    stored = sum(manifest.files.values())
    return (
        {"bytes": stored}
        | shown
        | {
            "stored_bytes": stored,
            "seconds": manifest.seconds if computed else 0.0,
            "cpu_seconds": manifest.cpu_seconds if computed else 0.0,
            "reused": not computed,
            "version": manifest.version,
            "path": dg.MetadataValue.path(corpus.path_of(manifest)),
        }
    )


def _charts(corpus: Corpus, manifest: Manifest, partition: Partition | None) -> dict[str, str]:
    asset, tally = manifest.recipe.asset, manifest.tally
    by_title: dict[str, Mapping[str, int]] = {
        "drop_reasons": tally.dropped,
        "languages": _group(tally.counts, "language."),
    }
    if asset in FUNNEL or asset == "training_set":
        stages = funnel(corpus, [partition], asset) if partition else funnel(corpus, corpus.partitions)
        by_title["funnel"] = {"input": stages["raw_snapshot"].rows_in} | {
            name: own.rows_out for name, own in stages.items()
        }
    if asset == "training_set":
        by_title |= {
            "tokens_by_domain": manifest.notes["tokens_by_domain"],
            "tokens_by_source": _group(tally.counts, "tokens."),
        }
    charts = {title: bars(values) for title, values in by_title.items() if values}
    return charts | {f"{name}_distribution": histogram(spread) for name, spread in tally.spreads.items()}
