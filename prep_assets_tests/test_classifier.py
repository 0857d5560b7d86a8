import gzip
import json
import math
import random

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pydantic import ValidationError

from prep_assets.config.screening import Classifier
from prep_assets.errors import PrepError
from prep_assets.stages.screening import linear
from prep_assets.stages.screening.classifier import classify, read_labelled, train_classifier
from prep_assets.text.buffers import Texts
from prep_assets.text.units import split_units

COOKING, SAILING, SHARED = "盐糖油锅炒煮", "船帆锚浪港舵", "的了在是我们今天很多"


def texts_about(topic, count, seed=0):
    rng = random.Random(seed)
    return ["".join(rng.choices(topic + SHARED * 3, k=rng.randint(30, 400))) for _ in range(count)]


def units_of(texts):
    return split_units(Texts.of(texts))


def train(positives, negatives):
    return train_classifier(pa.array(positives, pa.large_string()), pa.array(negatives, pa.large_string()))


def test_it_learns_from_unequal_classes_and_survives_saving(tmp_path):
    model, report = train(texts_about(COOKING, 40), texts_about(SAILING, 400))
    assert (report["precision"], report["recall"], report["held_out_positives"]) == (1, 1, 8)
    np.savez(tmp_path / "model.npz", **model)
    unseen = [*texts_about(COOKING, 2, seed=1), *texts_about(SAILING, 2, seed=1), "unlike either", ""]
    scores = classify(units_of(unseen), np.load(tmp_path / "model.npz"))
    assert scores.dtype == np.float32
    assert (scores > 0.5).tolist() == [True, True, False, False, False, False]
    assert len(classify(units_of([]), model)) == 0


def test_the_report_is_held_out_even_with_repeated_examples():
    _, report = train(texts_about(COOKING, 200, seed=1) * 3, texts_about(COOKING, 200, seed=2) * 3)
    assert report["positives"] == 200
    assert report["precision"] < 0.7


def test_the_order_of_examples_decides_nothing():
    positives, negatives = texts_about(COOKING, 20), texts_about(SAILING, 20)
    one, other = train(positives, negatives), train(positives[::-1], negatives[::-1])
    assert one[0]["weights"].tobytes() == other[0]["weights"].tobytes()


def test_too_few_examples():
    with pytest.raises(PrepError, match="1 positive and 20 negative"):
        train(["same"] * 50, texts_about(SAILING, 20))


def plain_features(hashes):
    keys = [*hashes, *((before + 1) << 32 | unit for before, unit in zip([0, *hashes], hashes, strict=False))]
    return {((key ^ key >> 29) * 0x9E3779B97F4A7C15 >> 40) % 2**linear.FEATURE_BITS for key in keys}


def test_the_kernel_sums_the_distinct_features_of_each_window():
    weights = np.random.default_rng(1).normal(size=2**linear.FEATURE_BITS).astype(np.float32)
    texts, expected = ["", *texts_about(COOKING, 30)], []
    for text in texts:
        hashes = units_of([text]).hashes.tolist()
        count = max(math.ceil(len(hashes) / linear.WINDOW), 1)
        parts = [hashes[len(hashes) * at // count : len(hashes) * (at + 1) // count] for at in range(count)]
        windows = [list(plain_features(part)) for part in parts]
        expected.append(
            np.mean([weights[w].sum() / max(len(w), linear.MIN_FEATURES) ** 0.5 for w in windows])
        )
    found = linear.log_odds(units_of(texts), {"weights": weights, "bias": np.array(0.0)})
    assert found == pytest.approx(expected, abs=1e-4)


def test_the_kernel_descends_as_adagrad_does():
    rng = np.random.default_rng(2)
    features = np.concatenate([rng.permutation(20)[:5] for _ in range(30)]).astype(np.uint32)
    scales, targets, costs, order = (
        rng.random(30),
        rng.random(30).round(),
        rng.random(30),
        rng.permutation(30),
    )
    expected, squares = np.zeros(20), np.ones(20)
    for window in order:
        own = features[5 * window : 5 * window + 5]
        error = 1 / (1 + np.exp(0.5 - expected[own].sum() * scales[window])) - targets[window]
        slope = error * scales[window] * costs[window]
        squares[own] += slope**2
        expected[own] -= 0.3 * slope / np.sqrt(squares[own])
    weights, bounds = np.zeros(20, np.float32), np.arange(31) * 5
    linear._descend(
        features, bounds, scales, targets, costs, order, weights, np.ones(20, np.float32), 0.3, 0.5
    )
    assert weights == pytest.approx(expected, abs=1e-5)


def test_labelled_files_in_each_format(tmp_path):
    rows = [{"text": "好", "label": True}, {"text": "坏", "label": False}, {"text": "无", "label": None}]
    (tmp_path / "a.jsonl.gz").write_bytes(gzip.compress("\n".join(map(json.dumps, rows)).encode()))
    (tmp_path / "a.csv").write_text("label,text\n1,好\n0,坏\n,无\n", "utf-8")
    pq.write_table(pa.Table.from_pylist(rows), tmp_path / "a.parquet")
    for path in tmp_path.iterdir():
        assert [side.to_pylist() for side in read_labelled(Classifier(file=path))] == [["好"], ["坏"]]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({}, "body, kind.*`text_field`"),
        ({"text_field": "body"}, "`label_field` to one of: kind"),
        ({"text_field": "body", "label_field": "kind"}, "`positive_labels` to some of: spam, ham"),
    ],
)
def test_a_wrong_field_is_answered_with_the_choices(tmp_path, settings, message):
    path = tmp_path / "a.jsonl"
    path.write_text('{"body": "a", "kind": "spam"}\n{"body": "b", "kind": "ham"}\n')
    with pytest.raises(PrepError, match=message):
        read_labelled(Classifier(file=path, **settings))


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"positive": "a"},
        {"positive": "a", "negative": "a"},
        {"positive": "a", "negative": "b", "file": "c"},
        {"file": "c", "min_score": 0.6, "max_score": 0.4},
    ],
)
def test_settings_that_cannot_work_are_refused(settings):
    with pytest.raises(ValidationError):
        Classifier(**settings)
