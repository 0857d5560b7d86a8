"""The classifier that a user trains from examples, for quality, topic or harm."""

import hashlib
from collections import Counter
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from prep_assets.config.screening import Classifier
from prep_assets.errors import PrepError
from prep_assets.stages.screening.linear import Model, fit, log_odds, probability
from prep_assets.stages.screening.rows import read_rows
from prep_assets.text.buffers import Texts
from prep_assets.text.compiled import F32
from prep_assets.text.units import Units, split_units

MIN_EXAMPLES = 10
"""For each class. With fewer, the held-out fifth is one text."""
# Enough for a model of this size to stop improving, and they hold training to about 500 MB.
_MOST_CHARACTERS, _MOST_BYTES_IN_CLASS = 20_000, 32_000_000
_MARGIN, _BIAS = 1.0, -0.25
"""Positives are usually the fewer and narrower class, so they are learnt with room to spare; and a text that
is like none of the examples comes out as a doubtful negative."""


def classify(units: Units, model: Model) -> F32:
    """From 0, like the negatives, to 1, like the positives."""
    return probability(log_odds(units, model)).astype(np.float32)


def _distinct(examples: pa.Array) -> set[str]:
    texts = pc.utf8_slice_codeunits(examples, 0, _MOST_CHARACTERS).to_pylist()
    return {text.strip() for text in texts if text} - {""}


def _sample(texts: set[str]) -> list[str]:
    """Ordered by content, so that the order in which examples arrive decides nothing."""
    ordered = sorted(texts, key=lambda text: hashlib.sha256(text.encode()).digest())
    sizes = np.cumsum([len(text.encode()) for text in ordered])
    return ordered[: np.searchsorted(sizes, _MOST_BYTES_IN_CLASS)]


def _fit(positives: list[str], negatives: list[str]) -> dict[str, NDArray[Any]]:
    labels = np.repeat([True, False], [len(positives), len(negatives)])
    model = fit(split_units(Texts.of(positives + negatives)), labels, margin=_MARGIN)
    return model | {"bias": np.array(_BIAS, np.float32)}


def train_classifier(
    positives: pa.Array, negatives: pa.Array
) -> tuple[dict[str, NDArray[Any]], dict[str, float]]:
    """A model fitted to all examples, and how one fitted to four fifths did on the rest, at 0.5."""
    ones, zeros = _distinct(positives), _distinct(negatives)
    wanted, unwanted = _sample(ones - zeros), _sample(zeros - ones)
    if min(len(wanted), len(unwanted)) < MIN_EXAMPLES:
        raise PrepError(
            f"A classifier needs at least {MIN_EXAMPLES} different examples of each class, and does well "
            f"from a few hundred. There are {len(wanted)} positive and {len(unwanted)} negative, "
            f"besides {len(ones & zeros)} that are in both."
        )
    held_wanted, held_unwanted = len(wanted) // 5, len(unwanted) // 5
    trial = _fit(wanted[held_wanted:], unwanted[held_unwanted:])
    chosen = classify(split_units(Texts.of(wanted[:held_wanted] + unwanted[:held_unwanted])), trial) > 0.5
    right = int(chosen[:held_wanted].sum())
    return _fit(wanted, unwanted), {
        "precision": right / max(int(chosen.sum()), 1),
        "recall": right / held_wanted,
        "positives": len(wanted),
        "negatives": len(unwanted),
        "held_out_positives": held_wanted,
        "held_out_negatives": held_unwanted,
    }


def read_labelled(settings: Classifier) -> tuple[pa.Array, pa.Array]:
    """The positives and the negatives of `settings.file`. A row with no text or no label is passed over."""
    if settings.file is None:
        raise PrepError("This classifier has no `file` of labelled examples.")
    positive_labels = {label.lower() for label in settings.positive_labels}
    positives: list[str] = []
    negatives: list[str] = []
    labels: Counter[str] = Counter()
    fields: set[str] = set()
    for _, text, row in read_rows(settings.file, (settings.text_field,), "text_field"):
        fields.update(row)
        if (value := row.get(settings.label_field)) not in (None, ""):
            label = str(value).strip().lower().removesuffix(".0")
            labels[label] += 1
            (positives if label in positive_labels else negatives).append(text)
    if not labels:
        raise PrepError(
            f"No row of {settings.file.name} has a text and a `{settings.label_field}`. "
            f"Set `label_field` to one of: {', '.join(sorted(fields))}."
        )
    if not positives or not negatives:
        raise PrepError(
            f"The rows of {settings.file.name} are all of one class. Set `positive_labels` to some of: "
            f"{', '.join(label[:40] for label, _ in labels.most_common(10))}."
        )
    return pa.array(positives, pa.large_string()), pa.array(negatives, pa.large_string())
