import math
from collections import Counter
from random import Random

import numpy as np
import pyarrow as pa
import pytest

from prep_assets.stages.quality import perplexity
from prep_assets.stages.quality.perplexity import NEITHER, estimate, seen_by, train_models
from prep_assets.stages.quality.tokens import BREAK, sketch
from prep_assets.text.buffers import Texts
from prep_assets.text.units import split_units
from prep_assets_tests.test_quality_texts import CHINESE, ENGLISH, scores_of


def article(seed):
    """Sentences of one style, with a phrase of its own that comes back often enough to be learnt."""
    rng = Random(seed)
    own = " ".join("".join(rng.choices("bdgklmaeiou", k=7)) for _ in range(6))
    parts = (
        "pump valve seal rotor shaft gasket",
        "cools drives feeds holds",
        "tank pipe motor filter boiler",
    )
    lines = ("The {} {} the {} and the".format(*(rng.choice(p.split()) for p in parts)) for _ in range(30))
    return "\n".join(f"{line} {own}." for line in lines)


REFERENCE = [article(seed) for seed in range(20)]


@pytest.fixture(scope="module")
def models():
    return train_models(pa.array(REFERENCE), ["en"] * len(REFERENCE))


def perplexities(texts, models=None):
    return scores_of(texts, models=models)["perplexity"].to_pylist()


def test_the_shipped_models_prefer_real_text():
    real, backwards = (
        perplexities([ENGLISH, CHINESE]),
        perplexities([" ".join(ENGLISH.split()[::-1]), CHINESE[::-1]]),
    )
    assert all(2 * good < bad for good, bad in zip(real, backwards, strict=True))


def test_a_users_model_prefers_text_like_the_reference(models):
    alike, unlike = perplexities([article(99), ENGLISH], models)
    assert alike * 10 < unlike
    assert perplexities([CHINESE], models) == perplexities([CHINESE])


def test_no_text_is_scored_by_a_model_that_saw_it(models):
    new = perplexities([article(seed) for seed in range(100, 120)], models)
    trimmed = ["\n".join(text.split("\n")[6:]) for text in REFERENCE]  # as when template lines go
    assert min(perplexities(REFERENCE + trimmed, models)) > 0.7 * min(new)
    swapped = models | {"en.seen0": models["en.seen1"], "en.seen1": models["en.seen0"]}
    assert max(perplexities(REFERENCE, swapped)) < 0.1 * min(new)


def test_each_reference_text_is_in_one_half(models):
    halves = seen_by(sketch(split_units(Texts.of([*REFERENCE, ENGLISH, ""]))), "en", models)
    assert Counter(halves.tolist()) == {0: 10, 1: 10, NEITHER: 2}


def test_a_users_model_leaves_the_word_salad_rule_alone(models):
    texts = [ENGLISH, CHINESE, " ".join(sorted(ENGLISH.split()))]
    assert scores_of(texts, models=models)["word_order"] == scores_of(texts)["word_order"]


def test_training_ignores_order_and_survives_a_file(models, tmp_path):
    np.savez(tmp_path / "models.npz", **train_models(pa.array(REFERENCE[::-1]), ["en"] * len(REFERENCE)))
    np.testing.assert_equal(dict(np.load(tmp_path / "models.npz")), models)


def test_too_little_reference_text_makes_no_model(caplog):
    assert train_models(pa.array([], pa.large_string()), []) == {}
    assert train_models(pa.array(["\n".join(REFERENCE), "x = 1"]), ["en", "code"]) == {}
    assert "No perplexity model for 'en'" in caplog.text


def plain_mean_cost(training, text):
    def ngrams(ids):
        return [tuple(ids[at : at + n]) for n in (1, 2, 3) for at in range(len(ids) - n + 1)]

    counts = {gram: n for gram, n in Counter(ngrams(training)).items() if n > 1 and BREAK not in gram}

    def chance(gram):
        if len(gram) == 1:
            return counts[gram] / np.count_nonzero(training) if gram in counts else math.exp(-14)
        own = {g: (n - 0.8) / counts[g[:-1]] for g, n in counts.items() if g[:-1] == gram[:-1]}
        return own.get(gram, 0) + (1 - sum(own.values())) * chance(gram[1:])

    padded = [BREAK, BREAK, *text]
    return np.mean([-math.log(chance(tuple(padded[at : at + 3]))) for at, token in enumerate(text) if token])


@pytest.mark.parametrize("seed", range(5))
def test_the_compiled_model_agrees_with_its_plain_statement(seed):
    rng = Random(seed)
    tokens = [BREAK, *(rng.getrandbits(32) for _ in range(30))]
    training, text = ([*rng.choices(tokens, [0.8**n for n in range(31)], k=k), BREAK] for k in (1500, 80))
    table = estimate(np.array(training, np.uint32), 10_000)
    cost = perplexity._mean_costs(
        np.array(text, np.uint32), np.array([0, len(text)]), np.zeros(1, bool), table, table
    )
    assert cost[0] == pytest.approx(plain_mean_cost(training, text), abs=0.03)
