"""Trains the shipped perplexity and word order models: `python -m training.perplexity SHARED`.

Only sets whose licences let weights ship are read. Each language's texts are split into two halves with a
model each, so that a text that was trained on is later scored by the other half's model.
"""

import argparse
import re
from itertools import pairwise
from pathlib import Path
from random import Random
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from benchmarks import junk
from benchmarks.corpus_texts import cleaned, read_rows, source_texts
from prep_assets.stages import quality
from prep_assets.stages.quality.census import take_census
from prep_assets.stages.quality.language import detect_languages
from prep_assets.stages.quality.perplexity import seen_by, train_models
from prep_assets.stages.quality.prose import find_prose
from prep_assets.stages.quality.tokens import sample_tokens, sketch
from prep_assets.stages.quality.word_order import (
    FOREIGN_KINDS,
    RANK_SLOTS,
    SLOT_BITS,
    STEPS_PER_NAT,
    is_judged,
    slots_at,
)
from prep_assets.text.buffers import Texts
from prep_assets.text.compiled import F32, I64, U8, U32, Bools, kernel
from prep_assets.text.markdown import split_lines
from prep_assets.text.units import split_units

SOURCES = ("books_zh/*", "dialogue_zh/*", "books_en/*", "forum_en/*")
PAGE_SETS = ("mixed", "news", "article", "article_zh", "forum", "forum_zh")
MOST_NGRAMS = 70_000
MOST_CHARS = 200_000  # of one text, so that no book sets the style
SHORT_TEXT = 400
EPOCHS, SPAN, RATE = 6, 16, 0.08


def read_texts(shared: Path) -> pa.Array:
    comments = [row["text"] for row in read_rows(shared, "gold/toxic_zh.jsonl.gz")]
    threads = ["\n".join(comments[at : at + 10]) for at in range(0, len(comments), 10)]
    pages = [row["text"] for row in read_rows(shared, "gold/extraction.jsonl.gz") if row["set"] in PAGE_SETS]
    return pa.concat_arrays([cleaned(threads + pages), *(source_texts(shared, source) for source in SOURCES)])


def token_ids(texts: list[str]) -> U32:
    column = Texts.of(texts)
    prose = find_prose(column, split_lines(column), split_units(column))
    return sample_tokens(prose, np.arange(len(texts)), MOST_CHARS).ids


@kernel
def descend(
    weights: F32, squares: F32, ids: U32, foreign: int, ranks: U8, starts: I64, is_real: Bools
) -> None:
    """One pass of logistic regression by AdaGrad. An example is SPAN tokens."""
    for index, start in enumerate(starts):
        pairs = [at for at in range(start, start + SPAN) if is_judged(ids, at, foreign)]
        slots = [slot for at in pairs for slot in slots_at(ids, at, ranks)]
        odds = 0.0
        for slot in slots:
            odds += weights[slot]
        error = is_real[index] - 1 / (1 + np.exp(-odds))
        for slot in slots:
            squares[slot] += error * error
            weights[slot] += RATE * error / np.sqrt(squares[slot])


def rank_tokens(texts: list[str]) -> U8:
    distinct, counts = np.unique(token_ids(texts), return_counts=True)
    ranks = np.zeros(RANK_SLOTS, np.uint8)
    ranks[distinct[np.argsort(-counts, kind="stable")[:255]] % RANK_SLOTS] = np.arange(1, 256)
    return ranks


def train_order(texts: list[str], language: str, ranks: U8) -> NDArray[np.int8]:
    # Transcripts, chat and old editions have no punctuation, and are no less real for it.
    texts = texts + [
        re.sub(r"[^\w\s']", "", text) for text in texts if len(text) < SHORT_TEXT or len(text) % 4 == 0
    ]
    real, rng = token_ids(texts), Random(0)
    weights, squares = np.zeros(1 << SLOT_BITS, np.float32), np.ones(1 << SLOT_BITS, np.float32)
    # Lines keep their lengths, or the model would learn that a line break is a sign of real text.
    words = [[junk.words_of(line, language == "zh") for line in text.split("\n")] for text in texts]
    for epoch in range(EPOCHS):
        fake = token_ids([_shuffled(lines, language, rng) for lines in words])
        ids = np.concatenate([real, fake])
        starts = np.random.default_rng(epoch).permutation(np.arange(2 + epoch, ids.size - SPAN, SPAN))
        descend(weights, squares, ids, FOREIGN_KINDS[language], ranks, starts, starts < real.size)
    return np.clip(np.rint(weights * STEPS_PER_NAT), -127, 127).astype(np.int8)


def _shuffled(lines: list[list[str]], language: str, rng: Random) -> str:
    pool = [word for line in lines for word in line]
    if language == "zh" and rng.random() < 0.2:  # pieces that ignore where words end
        text, size = "".join(pool), rng.randint(1, 2)
        pool = [text[at : at + size] for at in range(0, len(text), size)]
    rng.shuffle(pool)
    ends = np.cumsum([0, *map(len, lines)]) * len(pool) // max(sum(map(len, lines)), 1)
    joiner = "" if language == "zh" else " "
    return "\n".join(joiner.join(pool[start:end]) for start, end in pairwise(ends))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shared", type=Path)
    models: dict[str, NDArray[Any]] = {}
    everything = read_texts(parser.parse_args().shared)
    buffers = Texts.of(everything)
    languages = np.array(detect_languages(buffers, take_census(buffers), "auto"))
    for language in FOREIGN_KINDS:
        column = everything.filter(languages == language)
        models |= train_models(column, [language] * len(column), MOST_NGRAMS)
        seen = seen_by(sketch(split_units(Texts.of(column))), language, models)
        halves = [[text[:MOST_CHARS] for text in column.filter(seen == half).to_pylist()] for half in (0, 1)]
        ranks = rank_tokens(halves[0] + halves[1])
        weights = np.stack([train_order(half, language, ranks) for half in halves], axis=1)
        models |= {f"{language}.ranks": ranks, f"{language}.order": weights}
    np.savez_compressed(Path(quality.__file__).with_name("models.npz"), allow_pickle=False, **models)


if __name__ == "__main__":
    main()
