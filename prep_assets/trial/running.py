"""A trial is a project of its own, under the store's folder, so every command can look at it with `-p`."""

import shutil
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from prep_assets.config.extensions import Function
from prep_assets.engines.engine import Engine
from prep_assets.errors import PrepError
from prep_assets.pipeline.corpus import Corpus
from prep_assets.pipeline.graph import with_ancestors
from prep_assets.pipeline.progress import Progress
from prep_assets.pipeline.runner import Runner
from prep_assets.sources.discovery import InputFile
from prep_assets.stages.mix.quotas import Cell, Supply, domain_quotas, fill
from prep_assets.store.files import write_bytes
from prep_assets.trial import drawing

_BYTES_LOOKED_AT, _LEAST_PER_BATCH = 200_000_000, 200_000
_LEAST_PER_SOURCE = 5
_READER = Function(file=Path(drawing.__file__), function="read_drawn")
_AFTER_THE_MIX = ("packed_tokens", "training_set")


@dataclass
class Estimate:
    """For the full run. Duplicates are rarer in a sample, so tokens and disk lean high."""

    documents: int
    input_bytes: int
    available_tokens: dict[str, int] = field(default_factory=dict)
    tokens: int = 0
    cpu_seconds: float = 0
    disk_bytes: int = 0
    shortfall: str | None = None


def run_trial(
    corpus: Corpus, size: int, until: str, engine: Engine, progress: Progress
) -> tuple[Runner, Estimate]:
    folder = corpus.local / "trials" / corpus.name
    shutil.rmtree(folder, ignore_errors=True)
    estimate, scales = _draw(corpus, size, folder, engine)
    settings = _settings(corpus, scales)
    runner = Runner(_project(folder, settings), engine, progress)
    list(
        runner.update(
            with_ancestors(
                "token_counts" if until in ("mix_plan", "mixed_sample", *_AFTER_THE_MIX) else until
            )
        )
    )
    trial = runner.corpus
    if runner.failures or not all(trial.fresh("token_counts", own) for own in trial.partitions):
        return runner, estimate

    sampled: Counter[str] = Counter()
    for own in trial.partitions:
        tokens, domain = trial.need("token_counts", own).tally.counts["tokens"], own.source.mix_domain
        sampled[domain] += tokens
        estimate.available_tokens[domain] = estimate.available_tokens.get(domain, 0) + round(
            tokens * scales[own.name]
        )
    mix, available = corpus.settings.mix, sum(estimate.available_tokens.values())
    try:
        estimate.tokens = _total(estimate.available_tokens, mix)
    except PrepError as error:
        estimate.tokens, estimate.shortfall = available, str(error)
    tokenizer = _tokenizer_of(trial)
    _estimate_costs(
        estimate,
        folder,
        settings | tokenizer | {"mix": {}, "pack": settings["pack"] | {"seq_len": 64}},
        engine,
    )

    fitting = mix.model_copy(update={"total_tokens": None, "max_site_share": None})
    try:
        most = _total(sampled, fitting)
    except PrepError:  # the sample has nothing of some domain
        most, settings["mix"]["shares"] = sampled.total(), None
    total = max(1, min(most - 1, round(estimate.tokens * sampled.total() / max(available, 1))))
    settings["mix"] |= {"total_tokens": total if mix.total_tokens else None, "max_site_share": None}
    settings["pack"]["seq_len"] = max(8, min(corpus.settings.pack.seq_len, total // 2))
    runner.corpus = _project(folder, settings)
    list(runner.update(with_ancestors(until)))
    return runner, estimate


def _total(tokens: dict[str, int], mix: Any) -> int:
    return sum(domain_quotas({Cell(domain): Supply(own, 0) for domain, own in tokens.items()}, mix).values())


def _batches(corpus: Corpus) -> list[drawing.Batch]:
    found = []
    for own in corpus.partitions:
        source, files = own.source, own.files
        if files is None:  # the snapshot is all there is
            manifest = corpus.need("raw_snapshot", own)
            folder, source = corpus.store.folder_of(manifest), source.model_copy(update={"reader": _READER})
            files = [
                InputFile(name, str(folder / name), size, "", 0) for name, size in manifest.files.items()
            ]
        if files:
            found.append(drawing.Batch(own.key, source, files, sum(file.size for file in files)))
    if not found:
        raise PrepError(
            "There is nothing to sample yet. `prep run --until raw_snapshot` makes the first crawl."
        )
    total = sum(own.budget for own in found) or 1
    return [
        own._replace(budget=max(_LEAST_PER_BATCH, _BYTES_LOOKED_AT * own.budget // total)) for own in found
    ]


def _draw(corpus: Corpus, size: int, folder: Path, engine: Engine) -> tuple[Estimate, dict[str, float]]:
    """Write the sample, and return how many times larger each source is than its part of it."""

    def run(function: Callable[..., Any], arguments: Iterable[Sequence[Any]]) -> list[Any]:
        return [future.result() for future in [engine.submit(function, *own) for own in arguments]]

    batches = _batches(corpus)
    seen: list[drawing.Seen] = run(drawing.survey, ((own,) for own in batches))
    sources = np.array([own.key.partition("/")[0] for own in batches])
    room = np.array([own.documents for own in seen], float)
    documents, sizes = (np.array([own[at] / own.share for own in seen]) for at in (0, 1))
    # Every source gives a few, however small it is beside the others.
    least = np.zeros(len(batches))
    for name in set(sources):
        largest = np.argmax(documents * (sources == name))
        least[largest] = min(_LEAST_PER_SOURCE, size // len(set(sources)), room[largest])
    wanted = np.diff(np.floor(np.cumsum(fill(size, documents, least, room)) + 0.5), prepend=0).astype(int)
    drawn = np.zeros(len(batches))
    drawn[wanted > 0] = run(
        drawing.draw,
        (
            (
                batch,
                own.documents,
                count,
                *(folder / part / batch.key / "drawn.parquet" for part in ("inputs", "least")),
            )
            for batch, own, count in zip(batches, seen, wanted.tolist(), strict=True)
            if count
        ),
    )
    scales = {
        str(name): sizes[sources == name].sum() / max(drawn[sources == name].sum(), 1)
        for name in sources[wanted > 0]
    }
    return Estimate(round(documents.sum()), round(sizes.sum())), scales


def _tokenizer_of(corpus: Corpus) -> dict[str, Any]:
    manifest = corpus.need("tokenizer")
    return {"tokenizer": {"path": str(corpus.store.folder_of(manifest)), "eos": manifest.notes["eos"]}}


def _settings(corpus: Corpus, sources: Iterable[str]) -> dict[str, Any]:
    own = {"output", "store", "schedule", "engine"}
    settings: dict[str, Any] = {"mix": {}, "pack": {}} | corpus.settings.model_dump(
        mode="json", exclude_unset=True, exclude=own
    )
    reading: dict[str, Any] = {"exclude": [], "reader": _READER.model_dump(mode="json")}
    settings["sources"] = {name: settings["sources"][name] | reading for name in sources}
    for source in settings["sources"].values():
        source.pop("crawl", None)
    domains = {corpus.settings.sources[name].mix_domain for name in sources}
    if set(settings["mix"].get("shares") or ()) - domains:
        settings["mix"]["shares"] = None
    # The real tokenizer, where there is one, counts as the full run will.
    is_at_hand = corpus.fresh("tokenizer") and corpus.local == corpus.store.root
    return settings | _tokenizer_of(corpus) if is_at_hand else settings


def _project(folder: Path, settings: dict[str, Any], inputs: str = "inputs") -> Corpus:
    sources = {name: own | {"path": f"{inputs}/{name}"} for name, own in settings["sources"].items()}
    write_bytes(
        folder / "prep.yaml", yaml.safe_dump(settings | {"sources": sources}, allow_unicode=True).encode()
    )
    return Corpus.open(folder)


def _estimate_costs(estimate: Estimate, folder: Path, settings: dict[str, Any], engine: Engine) -> None:
    """Run the sample again, now that the workers are warm, and then one document of each batch.

    What the two have in common is the cost of there being a run at all, which does not grow with the data.
    """
    costs = []
    for inputs in ("inputs", "least"):
        runner = Runner(_project(folder / "timing", settings, f"../{inputs}"), engine, Progress())
        own = {}
        for outcomes in runner.update(with_ancestors("training_set")):
            manifests = [each.manifest for each in outcomes if each.manifest]
            size = sum(each.tally.counts.get("bytes", 0) for each in manifests)
            stored = (
                size
                if outcomes[0].asset == "training_set"
                else sum(sum(each.files.values()) for each in manifests)
            )
            own[outcomes[0].asset] = np.array([sum(each.cpu_seconds for each in manifests), stored, size])
        costs.append(own)
        shutil.rmtree(folder / "timing")
    shutil.rmtree(folder / "least")
    extra = {asset: own - costs[1].get(asset, 0) for asset, own in costs[0].items() if asset != "tokenizer"}
    taken = estimate.tokens / max(sum(estimate.available_tokens.values()), 1)
    total = sum(own * (taken if asset in _AFTER_THE_MIX else 1) for asset, own in extra.items())
    seconds, stored, _ = np.maximum(total, 0) * estimate.input_bytes / max(extra["raw_snapshot"][2], 1)
    estimate.cpu_seconds, estimate.disk_bytes = round(float(seconds), 1), round(stored)
