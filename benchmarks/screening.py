"""Harm, adverts, the trained classifier and decontamination: `python -m benchmarks.screening SHARED`."""

import random
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa

from benchmarks.corpus_texts import read_rows
from prep_assets.config import screening
from prep_assets.stages.screening.classifier import classify, train_classifier
from prep_assets.stages.screening.decontamination import benchmark_overlap, index_benchmarks
from prep_assets.stages.screening.harm import harm_scores
from prep_assets.stages.screening.lexicon import CATEGORIES
from prep_assets.text.buffers import Texts
from prep_assets.text.compiled import Bools
from prep_assets.text.units import Units, split_units
from training.harm import CLEAN_SOURCES, comments, is_held_out, threads

Row = tuple[str, str, str]


def _units(texts: list[str]) -> Units:
    return split_units(Texts.of(texts))


def _share(chosen: Bools) -> str:
    return f"{chosen.mean():.1%} ({chosen.sum()} of {len(chosen)})"


def _harmful(texts: list[str]) -> tuple[Bools, float]:
    """Which texts are dropped, and the median CPU seconds of three scorings."""
    column, units = pa.array(texts, pa.large_string()), _units(texts)
    seconds = []
    for _ in range(3):
        began = time.process_time()
        scores = harm_scores(column, units, pa.nulls(len(texts), pa.string()), screening.Harm())
        seconds.append(time.process_time() - began)
    limits = [scores[name].to_numpy() > getattr(screening, f"MAX_{name.upper()}") for name in CATEGORIES]
    return np.logical_or.reduce(limits), sorted(seconds)[1]


def _clean_sources(shared: Path) -> dict[str, list[str]]:
    """Of a source that the abuse model was trained on, only the part that it never saw."""
    sources = {}
    for file in sorted(shared.glob("corpus/*/*/part.jsonl.gz")):
        source, batch = file.parts[-3:-1]
        # DuReader is unfiltered web text, with adverts of its own.
        if source != "code" and batch != "dureader":
            texts = [row["text"] for row in read_rows(file.parent, file.name)]
            sources[f"{source}/{batch}"] = [t for t in texts if source not in CLEAN_SOURCES or is_held_out(t)]
    pages = read_rows(shared, "gold/extraction.jsonl.gz")
    sources["technical blog"] = [row["text"] for row in pages if row["set"] == "techblog_zh"]
    paragraphs = read_rows(shared, "gold/language.jsonl.gz")
    sources["gold/language"] = [row["text"] for row in paragraphs if is_held_out(row["text"])]
    return {name: texts for name, texts in sources.items() if texts}


def _harm_rows(shared: Path, clean: dict[str, list[str]]) -> Iterator[Row]:
    for language in ("zh", "en"):
        for label, kind, bar in ((1, "toxic", "80%"), (0, "safe", "at most 5%")):
            texts = list(threads(comments(shared, language, label, held_out=True), (5,), random.Random(1)))
            yield f"Harm: {kind} five-comment documents dropped, {language}", bar, _share(_harmful(texts)[0])
    results = {name: _harmful(texts) for name, texts in clean.items()}
    worst = max(results, key=lambda name: (results[name][0].mean(), len(clean[name])))
    yield "Harm: dropped from the worst clean source", "at most 0.5%", f"{_share(results[worst][0])}, {worst}"
    megabytes = sum(len(text.encode()) for texts in clean.values() for text in texts) / 1e6
    milliseconds = 1000 * sum(seconds for _, seconds in results.values())
    yield "Harm: CPU for each MB, given its units", "10 ms", f"{milliseconds / megabytes:.1f} ms"


def _advert_rows(shared: Path, clean: dict[str, list[str]]) -> Iterator[Row]:
    """The term list was written from the even rows, and the classifier is trained on them."""
    adverts = [row["text"] for row in read_rows(shared, "gold/adverts_zh.jsonl.gz")]
    yield "gold/adverts_zh dropped, held-out half", "70%", _share(_harmful(adverts[1::2])[0])
    rng = random.Random(1)
    chinese = [texts for name, texts in clean.items() if "_zh/" in name]
    others = [text for texts in chinese for text in rng.sample(texts, min(len(texts), 200))]
    model, _ = train_classifier(pa.array(adverts[::2]), pa.array(others[::2]))
    for measure, bar, texts in (("gold/adverts_zh", "97%", adverts), ("clean Chinese", "", others)):
        dropped = classify(_units(texts[1::2]), model) > 0.5
        yield f"{measure} dropped by a trained classifier, held-out half", bar, _share(dropped)


def _reformatted(item: dict[str, str], rng: random.Random) -> str:
    text = item.get("question") or item.get("prompt") or item["Question"]
    if "A" in item:
        style, labels = (
            rng.choice(("\n{}. {}", " ({}) {}", "　{}、{}")),
            rng.choice(("ABCD", "ａｂｃｄ", "1234")),
        )
        text += "".join(style.format(label, item[key]) for label, key in zip(labels, "ABCD", strict=True))
    variants = (
        text.upper(),
        " ".join(text.split()),
        text.replace(", ", ",\n> ").replace("，", ", ").replace("’", "'"),
        text.replace(",", "").replace("?", ""),
    )
    return f"**Question {rng.randrange(99)}:** {rng.choice(variants)}"


def _decontamination_rows(shared: Path, clean: dict[str, list[str]]) -> Iterator[Row]:
    files = tuple(sorted(shared.glob("gold/benchmarks/*")))
    index, rng = index_benchmarks(screening.Decontamination(files=files)), random.Random(1)

    def found(texts: list[str]) -> Bools:
        overlap = benchmark_overlap(_units(texts), index)["benchmark_overlap"].to_numpy()
        return np.asarray(overlap > screening.MAX_BENCHMARK_OVERLAP)

    everything = [text for texts in clean.values() for text in texts]
    for file in files:
        planted = [
            f"{rng.choice(everything)[:1000]}\n{_reformatted(item, rng)}\n{rng.choice(everything)[:1000]}"
            for item in read_rows(file.parent, file.name)
        ]
        yield f"Planted benchmark items found: {file.name.partition('.')[0]}", "99%", _share(found(planted))
    yield "Clean documents taken for benchmark items", "", _share(found(everything))


def rows(shared: Path) -> list[Row]:
    clean = _clean_sources(shared)
    return [*_advert_rows(shared, clean), *_harm_rows(shared, clean), *_decontamination_rows(shared, clean)]


if __name__ == "__main__":
    for row in rows(Path(sys.argv[1])):
        print("\t".join(row))
