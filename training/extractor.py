"""Train the model that finds a page's main content, or measure it in cross-validation grouped by site.

python -m training.extractor SHARED                    # writes the package's model.npz
python -m training.extractor SHARED --cross-validate   # prints the scores and writes nothing
"""

import argparse
import json
import zlib
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import compress, groupby
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple
from urllib.parse import urlsplit

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import lsqr
from sklearn.neural_network import MLPClassifier

from benchmarks.extraction_gold import GoldPage, gold_pages, load_measure
from prep_assets.errors import Dropped
from prep_assets.stages.extract.html.blocks import read_outline
from prep_assets.stages.extract.html.features import LEVELS, describe, describe_context
from prep_assets.stages.extract.html.head import Head
from prep_assets.stages.extract.html.layout import GRAM_BITS, Array, Grams, Layout, lay_out
from prep_assets.stages.extract.html.model import MODEL_FILE, Model, Network, WordWeights
from prep_assets.stages.extract.html.outline import Outline
from prep_assets.stages.extract.html.page import content_by_model

SET_WEIGHTS = {"mixed": 1.0, "news": 3.0, "article": 2.0, "article_zh": 4.0, "forum": 3.0, "forum_zh": 4.0}
"""The sets whose licence lets weights ship. The small ones count more, or `mixed` would drown them."""
FOLDS = 5
HIDDEN = 40
DRAWS = 640_000
DROPOUT = 0.15
ALTERED_WEIGHT = 0.4


class Example(NamedTuple):
    site: str
    page: Layout
    wanted: Array
    """For each block, the share of it that is in the gold text."""
    importance: Array
    """For each block, about what a mistake on it costs the page's F1."""
    set_weight: float
    altered: bool


def site_of(url: str) -> str:
    """The registered domain, near enough: sub-domains share templates, so they must share a fold."""
    labels = (urlsplit(url).hostname or url).split(".")
    under_country = len(labels) > 2 and len(labels[-1]) == 2 and len(labels[-2]) <= 3
    return ".".join(labels[-3 if under_country else -2 :])


def fold_of(site: str, folds: int, salt: str = "") -> int:
    return zlib.crc32((site + salt).encode()) // 7 % folds


def label(texts: list[str], gold: str, measure: ModuleType) -> tuple[Array, Array]:
    """Each block's share of units in the gold text, and its units. Of two copies, the longer run wins."""
    units = [measure.UNIT.findall(text.lower()) for text in texts]
    stream = [unit for block in units for unit in block]
    shingles = list(zip(stream, stream[1:], stream[2:], stream[3:], strict=False))
    left = measure.shingles(gold)
    runs = [list(run) for found, run in groupby(range(len(shingles)), lambda i: shingles[i] in left) if found]
    covered = np.zeros(len(stream))
    for run in sorted(runs, key=len, reverse=True):
        for i in run:
            if left[shingles[i]] > 0:
                left[shingles[i]] -= 1
                covered[i : i + 4] = 1
    sizes = np.array([len(block) for block in units])
    wanted = np.bincount(np.repeat(np.arange(len(texts)), sizes), covered, len(texts)) / np.maximum(sizes, 1)
    # A block too short for a shingle of its own is matched with a whole line.
    lines = Counter(tuple(measure.UNIT.findall(line)) for line in gold.lower().splitlines())
    lines.subtract(tuple(units[i]) for i in np.flatnonzero(wanted > 0.5))
    for i in np.flatnonzero((sizes > 0) & (sizes < 4) & (wanted <= 0.5)).tolist():
        if lines[tuple(units[i])] > 0 and wanted[max(i - 3, 0) : i + 4].max() > 0.5:
            lines[tuple(units[i])] -= 1
            wanted[i] = 1
    return wanted, sizes


def make_examples(gold: GoldPage, measure: ModuleType) -> list[Example]:
    """The page, and for some pages altered copies that stand for cases the sets have too few of."""
    outline = read_outline(gold["html"], skip_furniture=True)
    if not outline.blocks:
        return []
    wanted, sizes = label([block.text for block in outline.blocks], gold["text"], measure)
    if wanted @ sizes < 0.3 * len(measure.UNIT.findall(gold["text"])):
        return []  # the gold text was taken from something other than this HTML

    def example(kept: Array, altered: bool) -> Example:
        importance = np.minimum((sizes[kept] + 2) / (wanted[kept] @ sizes[kept] + 100), 0.3)
        importance /= max(1, importance.sum() / 4)
        page, weight = lay_out(only_blocks(outline, kept)), SET_WEIGHTS.get(gold["set"], 0)
        return Example(site_of(gold["url"]), page, wanted[kept], importance, weight, altered)

    whole = example(np.ones(sizes.size, bool), altered=False)
    examples = [whole]
    lot = fold_of(gold["url"], 60)
    if lot % 5 == 0 or gold["set"].startswith("forum"):
        # As if in a language that the n-gram weights have never met, and silent about its genre.
        words = whole.page.words._replace(hashes=whole.page.words.hashes ^ 1)
        page = whole.page._replace(words=words, genres=Head().genres)
        examples.append(whole._replace(page=page, altered=True))
    content_before = (wanted * sizes).cumsum() - wanted * sizes
    is_article = whole.page.genres[1] and not whole.page.genres[0]
    if is_article and content_before[-1] > 400 and lot % 3:
        # A short post, outweighed by the comments, teasers and notices around it.
        examples.append(example((wanted < 0.5) | (content_before < 40 + 3 * lot), altered=True))
    return examples


def only_blocks(outline: Outline, kept: Array) -> Outline:
    before = [0, *kept.cumsum().tolist()]
    elements = [replace(each, start=before[each.start], end=before[each.end]) for each in outline.elements]
    return Outline(list(compress(outline.blocks, kept)), elements, outline.head)


def fit_grams(grams: list[Grams], targets: list[Array], weights: list[Array], damping: float) -> Array:
    """Ridge regression, with a row of weights for each row of targets."""
    lengths = np.concatenate([np.diff(each.starts) for each in grams])
    scale = np.sqrt(np.concatenate(weights))
    values = np.repeat((scale / np.sqrt(lengths)).astype(np.float32), lengths)
    columns = np.concatenate([each.hashes for each in grams])
    matrix = sparse.csr_array((values, columns, np.r_[0, lengths.cumsum()]), (lengths.size, 1 << GRAM_BITS))
    rows = (np.atleast_2d(np.concatenate(targets, axis=-1) - 0.4) * scale).astype(np.float32)
    fitted = np.array([lsqr(matrix, row, damping, iter_lim=15)[0] for row in rows])
    return fitted.squeeze().astype(np.float16).astype(np.float32)


def fit_weights(examples: Sequence[Example]) -> WordWeights:
    examples = [example for example in examples if not example.altered]
    box_targets, box_weights = [], []
    for example in examples:
        page = example.page
        running = np.pad(np.cumsum([page.units, page.units * example.wanted], axis=1), ((0, 0), (1, 0)))
        units, content = running[:, page.end] - running[:, page.start]
        box_targets.append(np.array([content / units, 2 * content / (units + content[0])]))
        weight = np.sqrt(np.minimum(units / (content[0] + 100), 1))
        box_weights.append(weight / max(1, weight.sum() / 25) * example.set_weight**0.5)
    wanted = [example.wanted for example in examples]
    weights = [np.sqrt(example.importance * example.set_weight) for example in examples]
    return WordWeights(
        fit_grams([example.page.names for example in examples], box_targets, box_weights, 1.5),
        fit_grams([example.page.words for example in examples], wanted, weights, 0.7),
        fit_grams([example.page.inline_names for example in examples], wanted, weights, 1.5),
    )


def fit_network(examples: Sequence[Example], features: Sequence[Array], members: int) -> Network:
    """Several networks, joined side by side into one that gives the mean of their log-odds."""
    rows = np.concatenate(features)
    wanted = np.concatenate([example.wanted for example in examples])
    weight = np.concatenate(
        [e.importance * e.set_weight * (ALTERED_WEIGHT if e.altered else 1) for e in examples]
    )
    random = np.random.default_rng(0)
    # Most blocks are menu items that matter little, so blocks are drawn by their importance.
    draws = random.choice(wanted.size, (members, DRAWS), p=weight / weight.sum())
    typical = rows[draws[0, :50_000]]
    mean, spread = typical.mean(0).astype(np.float32), typical.std(0).astype(np.float32) + 4
    fitted = []
    for seed, drawn in enumerate(draws):
        member = MLPClassifier(
            (HIDDEN,), alpha=0.03, batch_size=512, learning_rate_init=0.002, random_state=seed
        )
        for part in np.split(drawn, 8):
            inputs = (rows[part] - mean) / spread
            inputs *= (random.random(inputs.shape, np.float32) > DROPOUT) / np.float32(1 - DROPOUT)
            member.partial_fit(inputs, random.random(part.size) < wanted[part], classes=[False, True])
        fitted.append(member)

    hidden = np.hstack([member.coefs_[0] for member in fitted]) / spread[:, None]
    bias = np.hstack([member.intercepts_[0] for member in fitted]) - mean @ hidden
    output = np.vstack([member.coefs_[1] for member in fitted])[:, 0] / members
    # As large as the weights can be while every sum stays a whole number that float32 holds.
    scale = (2**24 / LEVELS / len(hidden)) / np.maximum(np.abs(hidden).max(0), 1e-3)
    return Network(
        np.trunc(hidden * scale).astype(np.float32),
        np.round(bias * scale).astype(np.float32),
        output.astype(np.float64) / scale,
        np.array(np.mean([member.intercepts_[1] for member in fitted], axis=0, dtype=np.float64)),
    )


def held_out(examples: Sequence[Example], fit: Callable[[list[int]], Any], folds: int) -> list[Any]:
    """For each example, what `fit` makes of the other sites. A later step must learn from honest inputs."""
    fold = [fold_of(example.site, folds, "inner") for example in examples]
    fitted = [fit([i for i, own in enumerate(fold) if own != left_out]) for left_out in range(folds)]
    return [fitted[own] for own in fold]


def fit_model(examples: Sequence[Example]) -> Model:
    weights = held_out(examples, lambda chosen: fit_weights([examples[i] for i in chosen]), 4)
    described = [describe(e.page, w.scores(e.page)) for e, w in zip(examples, weights, strict=True)]

    def fit_first(chosen: Sequence[int], members: int = 1) -> Network:
        return fit_network([examples[i] for i in chosen], [described[i] for i in chosen], members)

    context = [
        describe_context(example.page, features, first.chances(features))
        for example, features, first in zip(
            examples, described, held_out(examples, fit_first, 3), strict=True
        )
    ]
    first = fit_first(range(len(examples)), members=2)
    return Model(fit_weights(examples), first, fit_network(examples, context, members=4))


def cross_validate(pages: list[GoldPage], examples: list[Example], measure: ModuleType) -> dict[str, float]:
    """Each page is extracted, as in a run, by a model that has seen nothing of its site."""
    texts = {}
    for fold in range(FOLDS):
        model = fit_model([example for example in examples if fold_of(example.site, FOLDS) != fold])
        for page in pages:
            if fold_of(site_of(page["url"]), FOLDS) == fold:
                with suppress(Dropped):
                    texts[page["url"]] = content_by_model(page["html"].encode(), model)
    scores: dict[str, float] = measure.score(pages, texts)
    return scores


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shared", type=Path)
    parser.add_argument("--cross-validate", action="store_true")
    arguments = parser.parse_args()
    pages, measure = gold_pages(arguments.shared), load_measure(arguments.shared)
    examples = [each for page in pages if page["set"] in SET_WEIGHTS for each in make_examples(page, measure)]
    if arguments.cross_validate:
        print(json.dumps(cross_validate(pages, examples, measure), indent=2))
    else:
        fit_model(examples).save(MODEL_FILE)


if __name__ == "__main__":
    main()
