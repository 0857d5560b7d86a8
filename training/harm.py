"""Train the shipped abuse model, and write the table of Traditional forms: `python -m training.harm SHARED`.

Only sets whose licences allow it are read. A fifth of each is never trained on; `benchmarks.screening`
measures there.
"""

import gzip
import json
import random
import sys
import zlib
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from prep_assets.stages.screening.harm import MODEL_FILE
from prep_assets.stages.screening.lexicon import CATEGORIES, shipped_lexicon
from prep_assets.stages.screening.linear import fit
from prep_assets.text.buffers import Texts
from prep_assets.text.units import split_units

CLEAN_SOURCES = ("books_zh", "books_en", "dialogue_zh", "forum_en")
CLEAN_PAGE_SETS = ("mixed", "news", "article", "forum", "article_zh", "forum_zh")
BIAS = -1.5
"""Dropping a document takes better odds than even, since nearly all documents are clean."""


def read(path: Path) -> list[dict[str, Any]]:
    with gzip.open(path) as lines:
        return [json.loads(line) for line in lines]


def is_held_out(text: str) -> bool:
    return zlib.crc32(text.encode()) % 5 == 0


def comments(shared: Path, language: str, label: int, *, held_out: bool) -> list[str]:
    """The Chinese set comes with a split of its own."""
    return [
        row["text"]
        for row in read(shared / "gold" / f"toxic_{language}.jsonl.gz")
        if row["label"] == label
        and (row["split"] == "dev" if "split" in row else is_held_out(row["text"])) == held_out
    ]


def threads(texts: list[str], sizes: tuple[int, ...], rng: random.Random) -> Iterator[str]:
    """Every comment once for each size of thread."""
    for size in sizes:
        shuffled = rng.sample(texts, len(texts))
        for first in range(0, len(texts) - size + 1, size):
            yield "\n".join(shuffled[first : first + size])


def clean_texts(shared: Path) -> list[str]:
    paths = sorted(path for name in CLEAN_SOURCES for path in (shared / "corpus" / name).glob("*/*.jsonl.gz"))
    rows = [row for path in paths for row in read(path)]
    rows += [row for row in read(shared / "gold/extraction.jsonl.gz") if row["set"] in CLEAN_PAGE_SETS]
    rows += [row for row in read(shared / "gold/web_quality.jsonl.gz") if not row["porn"]]
    rows += read(shared / "gold/language.jsonl.gz")
    return [row["text"] for row in rows if row["text"] and not is_held_out(row["text"])]


def passages(text: str, rng: random.Random) -> Iterator[str]:
    """Pieces as long as threads are, so that length tells the model nothing."""
    bytes_per_character = len(text.encode()) / len(text)
    at = 0
    while at < len(text):
        size = int(rng.choice((200, 400, 800, 1200)) / bytes_per_character)
        yield text[at : at + size]
        at += size


def with_one_oath(texts: list[str], rng: random.Random) -> Iterator[str]:
    """Clean passages with one abusive term put in, which the model has to learn to keep."""
    lexicon = shipped_lexicon()
    weights = lexicon.weights[:, CATEGORIES.index("abuse")]
    terms = [
        term for term, weight in zip(lexicon.terms, weights, strict=True) if weight > 0 and " " not in term
    ]
    by_script = {
        is_ascii: [term for term in terms if term.isascii() == is_ascii] for is_ascii in (True, False)
    }
    for text in texts:
        is_ascii = len(text.encode()) < 1.5 * len(text)
        text = text[: rng.choice((60, 120, 240))]
        at = rng.randrange(len(text))
        yield f"{text[:at]} {rng.choice(by_script[is_ascii])} {text[at:]}"


def write_traditional_forms() -> None:
    import opencc

    simplify = opencc.OpenCC("t2s").convert
    forms: dict[str, str] = defaultdict(str)
    for character in map(chr, range(0x4E00, 0xA000)):
        if b"\xa4\x40" <= character.encode("big5", "ignore") <= b"\xc6\x7e" or character in "裏爲着麪衆綫啓":
            forms[simplify(character)] += character
    entries = [simple + usual for simple, usual in sorted(forms.items()) if simple != usual]
    header = (
        "# Each Simplified character, followed by its common Traditional forms.\n"
        "# Written by training/harm.py from the tables of OpenCC (Apache-2.0).\n"
    )
    lines = (" ".join(entries[first : first + 20]) + "\n" for first in range(0, len(entries), 20))
    (MODEL_FILE.parent / "terms/traditional.txt").write_text(header + "".join(lines), "utf-8")


def main(shared: Path) -> None:
    import opencc

    write_traditional_forms()
    rng, to_traditional = random.Random(1), opencc.OpenCC("s2tw").convert
    clean = [passage for text in clean_texts(shared) for passage in passages(text, rng)]
    # The texts, whether they are abusive, and their share of their class.
    groups = [(clean, False, 0.4), (list(with_one_oath(rng.sample(clean, 30_000), rng)), False, 0.1)]
    for language, label, share in (("zh", 1, 0.7), ("zh", 0, 0.4), ("en", 1, 0.3), ("en", 0, 0.1)):
        texts = comments(shared, language, label, held_out=False)
        groups.append((list(threads(texts, (1, 2, 3, 5), rng)), bool(label), share))
    texts = [to_traditional(text) if rng.random() < 0.2 else text for group, _, _ in groups for text in group]
    sizes = [len(group) for group, _, _ in groups]
    labels = np.repeat([label for _, label, _ in groups], sizes)
    importance = np.repeat([share / len(group) for group, _, share in groups], sizes)
    model = fit(split_units(Texts.of(texts)), labels, importance=importance)
    np.savez_compressed(MODEL_FILE, weights=model["weights"].astype(np.float16), bias=np.float32(BIAS))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
