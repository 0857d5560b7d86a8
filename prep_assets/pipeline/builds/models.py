"""The models that scores need and that are made from the user's own data. Each is empty until it is asked for."""

import math
from collections.abc import Collection, Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa

from prep_assets.config.screening import Classifier, Decontamination
from prep_assets.errors import PrepError
from prep_assets.pipeline.job import Job
from prep_assets.pipeline.shards import ShardFiles
from prep_assets.stages.quality.perplexity import train_models
from prep_assets.stages.quality.scores import measure
from prep_assets.stages.screening.classifier import read_labelled, train_classifier
from prep_assets.stages.screening.decontamination import index_benchmarks
from prep_assets.store.manifests import Product, Row
from prep_assets.store.tables import column, numbers, write_arrays
from prep_assets.text.buffers import Texts
from prep_assets.text.hashing import hash_strings, uniform
from prep_assets.text.units import split_units

_MOST_SHARDS = 64
_REFERENCE_BYTES, _EXAMPLE_BYTES = 48_000_000, 24_000_000


def build_perplexity(job: Job) -> Product:
    references = [name for name, source in job.project.sources.items() if source.reference]
    rows = (
        job.call(_train_perplexity, _sample(job, references, _REFERENCE_BYTES), job.folder / "models.npz")
        if references
        else []
    )
    return _product(job, "reference text", rows)


def build_classifiers(job: Job) -> Product:
    tasks = [
        (
            name,
            own,
            *(_sample(job, side, _EXAMPLE_BYTES) for side in (own.positive, own.negative)),
            job.folder,
        )
        for name, own in job.project.classifiers.items()
    ]
    return _product(job, "on held-out examples", job.map(_train_classifier, tasks))


def build_benchmarks(job: Job) -> Product:
    settings = job.project.decontamination
    if settings.files:
        job.call(_index, settings, job.folder / "index.npz")
    return _product(job, "benchmarks", [{"file": path.name} for path in settings.files])


def _product(job: Job, title: str, rows: list[Row]) -> Product:
    return Product(digest=job.recipe.version, tables={title: rows}) if rows else Product(digest="unused")


def _sample(job: Job, sources: Collection[str], size: int) -> pa.Array:
    """About `size` bytes of these sources' cleaned text, from at most 64 shards."""
    partitions = [own for own in job.corpus.partitions if own.name in sources]
    shards = [shard for own in partitions for shard in job.shards(own, "cleaned_text") if not shard.is_code]
    total = sum(job.corpus.need("cleaned_text", own).tally.counts.get("bytes", 0) for own in partitions)
    step = math.ceil(len(shards) / _MOST_SHARDS) or 1
    drawn = job.map(_draw, ((shard, size * step / max(total, 1)) for shard in shards[::step]))
    return pa.concat_arrays([pa.array([], pa.large_string()), *drawn])


def _draw(shard: ShardFiles, share: float) -> pa.Array:
    rows = shard.kept("cleaned_text", "text_hash")
    is_first = np.zeros(len(rows), bool)
    is_first[np.unique(numbers(rows, "text_hash"), return_index=True)[1]] = True
    return shard.texts(
        "cleaned_text", rows.filter(is_first & (uniform(hash_strings(column(rows, "id"))) < share))
    )


def _train_perplexity(texts: pa.Array, path: Path) -> list[Row]:
    languages: Sequence[str] = measure(texts, split_units(Texts.of(texts)), is_code=False)[
        "language"
    ].to_pylist()
    models = train_models(texts, languages)
    if not models:
        raise PrepError(
            "The sources marked `reference` hold too little prose to train a perplexity model on."
        )
    write_arrays(path, models)
    trained = sorted({name.partition(".")[0] for name in models})
    return [{"language": language, "documents": languages.count(language)} for language in trained]


def _train_classifier(
    name: str, settings: Classifier, positives: pa.Array, negatives: pa.Array, folder: Path
) -> Row:
    try:
        model, measures = train_classifier(
            *(read_labelled(settings) if settings.file else (positives, negatives))
        )
    except PrepError as error:
        raise PrepError(f"classifiers.{name}: {error}") from None
    write_arrays(folder / f"{name}.npz", model)
    return {"classifier": name, **{key: round(value, 4) for key, value in measures.items()}}


def _index(settings: Decontamination, path: Path) -> None:
    write_arrays(path, index_benchmarks(settings))
