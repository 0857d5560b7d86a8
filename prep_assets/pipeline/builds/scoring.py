"""`quality_scores`: every measurement of a document, from one split into units."""

from functools import lru_cache
from pathlib import Path
from typing import Literal, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from prep_assets.config.extensions import Rule
from prep_assets.config.screening import Harm
from prep_assets.pipeline.graph import MODELS
from prep_assets.pipeline.job import Job
from prep_assets.pipeline.shards import ShardFiles
from prep_assets.pipeline.user_code import apply
from prep_assets.sources.names import CODE_LANGUAGES, suffix_of
from prep_assets.stages.quality.scores import measure
from prep_assets.stages.screening import harm
from prep_assets.stages.screening.classifier import classify
from prep_assets.stages.screening.decontamination import benchmark_overlap
from prep_assets.stages.screening.domains import blocked_domains
from prep_assets.store.manifests import Product, ShardReport
from prep_assets.store.tables import column, read_arrays
from prep_assets.text.buffers import Texts
from prep_assets.text.clutter import clutter_shares
from prep_assets.text.units import split_units


class _Scoring(NamedTuple):
    detector: Literal["auto", "langdetect"]
    harm: Harm
    source: str
    own_rules: dict[str, Rule]
    perplexity: dict[str, Path]
    classifiers: dict[str, Path]
    benchmarks: dict[str, Path]


_model = lru_cache(maxsize=16)(read_arrays)  # a path in the store never changes its content


def build(job: Job) -> Product:
    def files(asset: str) -> dict[str, Path]:
        manifest = job.corpus.need(asset)
        return {
            name.removesuffix(".npz"): job.corpus.store.folder_of(manifest) / name for name in manifest.files
        }

    return job.map_shards(
        _score,
        _Scoring(
            job.project.language_detector,
            job.project.harm,
            job.partition.name,
            job.project.own_rules_for(job.partition.name),
            *map(files, MODELS),
        ),
    )


def _score(shard: ShardFiles, how: _Scoring) -> ShardReport:
    rows, texts = shard.documents("deduped_set")
    origin = shard.lookup("raw_snapshot", rows, "url", "path")
    buffers = Texts.of(texts)
    units = split_units(buffers)
    models = next(map(_model, how.perplexity.values()), None)
    tables = [
        measure(
            texts,
            units,
            is_code=shard.is_code,
            paths=column(origin, "path"),
            detector=how.detector,
            models=models,
        ),
        *(benchmark_overlap(units, _model(path)) for path in how.benchmarks.values()),
    ]
    nothing = pa.nulls(len(rows), pa.float32())
    columns = {name: table[name] for table in tables for name in table.column_names}
    named = (CODE_LANGUAGES.get(suffix_of(path or "")) for path in origin["path"].to_pylist())
    columns["code_language"] = (
        pa.array(list(named), pa.string()) if shard.is_code else pa.nulls(len(rows), pa.string())
    )
    if shard.is_code:
        columns |= {field.name: pa.nulls(len(rows), field.type) for field in harm.SCHEMA} | {
            "markup_share": nothing
        }
        domains = pa.array(blocked_domains(column(origin, "url"), how.harm), pa.string())
        columns |= {"blocked_domain": domains.is_valid().cast(pa.float32()), "harm_evidence": domains}
    else:
        harms = harm.harm_scores(texts, units, column(origin, "url"), how.harm)
        columns |= dict(zip(harms.column_names, harms.columns, strict=True)) | {
            "markup_share": clutter_shares(buffers)
        }
    for name, path in how.classifiers.items():
        columns[f"classifier.{name}"] = nothing if shard.is_code else classify(units, _model(path))
    for name, rule in how.own_rules.items():
        applies = rule.applies_to(how.source, is_code=shard.is_code)
        found = (
            apply(rule, rows["id"].to_pylist(), texts.to_pylist(), float) if applies else [None] * len(rows)
        )
        columns[f"rule.{name}"] = pa.array(found, pa.float64())
    scores = pa.table(columns)
    return shard.write(
        "quality_scores",
        scores.add_column(0, "id", rows["id"]),
        read_later=scores.column_names,
        texts=texts,
        counts=count_languages(scores),
        spreads=spreads_of(scores),
    )


def count_languages(scores: pa.Table) -> dict[str, int]:
    found = ((name, pc.value_counts(scores[name].drop_null())) for name in ("language", "code_language"))
    return {f"{name}.{entry['values']}": entry["counts"] for name, own in found for entry in own.to_pylist()}


def spreads_of(scores: pa.Table) -> dict[str, pa.ChunkedArray]:
    return {
        "length": scores["chars"],
        "symbol_share": scores["symbol_share"],
        "perplexity": scores["perplexity"],
    }
