"""Planted near duplicates through the real pipeline, and the speed of signatures.

python -m benchmarks.duplicates SHARED
"""

import json
import random
import re
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pyarrow as pa

import prep_assets
from benchmarks.corpus_texts import source_texts
from benchmarks.runs import prep, print_table
from prep_assets.stages.dedup.signatures import datasketch_permutations, sign
from prep_assets.text.buffers import Texts
from prep_assets.text.units import split_units

SOURCES = {"Chinese": "wiki_zh/*", "English": "news_en/*", "code": "code/*"}
# Written apart from the product's own splitter, so that the truth does not come from what is measured.
UNIT = re.compile(r"[\u3400-\u9fff]|[^\W_\u3400-\u9fff]+")
LONGEST = 30_000


def shingles(text: str) -> set[tuple[str, ...]]:
    units = UNIT.findall(text.lower())
    return set(zip(*(units[start:] for start in range(5)), strict=False))


def jaccard(one: str, other: str) -> float:
    ours, theirs = shingles(one), shingles(other)
    return len(ours & theirs) / max(len(ours | theirs), 1)


def edited(text: str, target: float, rng: random.Random) -> str:
    """Replace scattered units, as many as should bring the similarity to about `target`."""
    count = len(UNIT.findall(text))
    places = set(rng.sample(range(count), max(1, round(count * (1 - (2 * target / (1 + target)) ** 0.2)))))
    numbers = iter(range(count))
    return UNIT.sub(lambda unit: f" q{rng.randrange(10**6)} " if next(numbers) in places else unit[0], text)


def planted(shared: Path) -> list[tuple[str, str, str]]:
    rng, found = random.Random(1), []
    with tempfile.TemporaryDirectory() as name:
        folder, similarities = Path(name), {}
        for language, source in SOURCES.items():
            texts = [
                text[:LONGEST]
                for text in source_texts(shared, source).to_pylist()
                if len(shingles(text)) > 60
            ]
            # Near both bars, where a miss is likeliest.
            for batch, target in {"high": 0.915, "low": 0.635}.items():
                rows = []
                for number, text in enumerate(texts):
                    url, copy = f"{language}/{batch}/{number}", edited(text, target, rng)
                    similarities[url] = jaccard(text, copy)
                    rows += {"text": text}, {"text": copy, "url": url}
                (folder / language / batch).mkdir(parents=True)
                (folder / language / batch / "a.jsonl").write_text(
                    "".join(json.dumps(row) + "\n" for row in rows[::2] + rows[1::2])
                )
        sources = {own: {"path": own, "kind": "code" if own == "code" else "web"} for own in SOURCES}
        (folder / "prep.yaml").write_text(
            json.dumps({"sources": sources, "dedup": {"scope": "batch", "templates": False}})
        )
        prep(folder, "run", "--until", "deduped_set")
        dropped = set(prep_assets.load_table("deduped_set", folder, dropped=True)["url"].to_pylist())
    for language in SOURCES:
        own = {url: value for url, value in similarities.items() if url.startswith(language)}
        for label, bar, urls in (
            ("0.9 or more", "at least 99%", [url for url in own if own[url] >= 0.9]),
            ("0.65 or less", "at most 0.1%", [url for url in own if own[url] <= 0.65]),
        ):
            hits = len(dropped.intersection(urls))
            found.append(
                (
                    f"{language} pairs at {label}, found",
                    bar,
                    f"{hits / len(urls):.2%} ({hits} of {len(urls)})",
                )
            )
    return found


def signature_speed(shared: Path) -> list[tuple[str, str, str]]:
    found, permutations = [], datasketch_permutations()
    for language, source in (SOURCES | {"Chinese": "news_zh/*"}).items():
        texts, seconds = Texts.of(pa.concat_arrays([source_texts(shared, source)])), []
        for _ in range(5):
            started = time.process_time()
            sign(split_units(texts), np.zeros(texts.offsets.size - 1, np.uint64), permutations, 6)
            seconds.append(time.process_time() - started)
        found.append(
            (
                f"Signatures of {language}, units included",
                "100 MB/s",
                f"{texts.data.size / 1e6 / np.median(seconds):.0f} MB/s",
            )
        )
    return found


def rows(shared: Path) -> list[tuple[str, str, str]]:
    return planted(shared) + signature_speed(shared)


if __name__ == "__main__":
    print_table(["Measure", "Bar", "Measured"], rows(Path(sys.argv[1])))
