"""Scores for pornography, gambling, abuse and adverts in Chinese and English, and for the user's lists."""

from collections import defaultdict
from functools import cache
from pathlib import Path

import numpy as np
import pyarrow as pa

from prep_assets.config.screening import Harm
from prep_assets.stages.screening.domains import blocked_domains
from prep_assets.stages.screening.lexicon import CATEGORIES, WEIGHTS, shipped_lexicon, user_lexicon
from prep_assets.stages.screening.linear import Model, log_odds, probability
from prep_assets.stages.screening.windows import split_windows
from prep_assets.text.compiled import F64, I64
from prep_assets.text.units import Units

SCORES = (*CATEGORIES, "blocked_terms", "blocked_domain")
SCHEMA = pa.schema([*((name, pa.float32()) for name in SCORES), ("harm_evidence", pa.string())])
MODEL_FILE = Path(__file__).with_name("abuse.npz")

_WINDOW = 600
_HALFWAY = 7.25
"""The weight of terms in a window that scores 0.5. Two telling terms, said once each, weigh 6."""
_REPEATS = 0.25, 2
"""A term adds this share of its weight each time it is repeated, so many times at most."""
_UNSUPPORTED = 0.55
"""The share that is taken off lesser terms, as far as they outweigh the main ones."""
_EXCUSE = 0.4
"""Each excusing term divides the weight by this much more, since it marks news, law or medicine."""
_EXCUSE_IN_ODDS = 1.5
_BREVITY = 200
"""Divided by the length, it comes off the odds: in a sentence or two, one word would otherwise decide."""
_WORTH_EXPLAINING, _TERMS_SHOWN = 0.35, 8


@cache
def _abuse_model() -> Model:
    with np.load(MODEL_FILE) as file:
        return {name: file[name].astype(np.float32) for name in file}


def _tally(edges: I64, starts: I64, terms: I64) -> tuple[I64, I64, I64]:
    """Each distinct pair of a range of units and a term in it, with its count."""
    pairs, counts = np.unique((np.searchsorted(edges, starts, "right") - 1) << 32 | terms, return_counts=True)
    return pairs >> 32, pairs & 0xFFFFFFFF, counts


def _weigh(units: Units, starts: I64, terms: I64) -> dict[str, tuple[F64, F64]]:
    """For each category and text, the weight of blaming and of excusing terms in an average window."""
    windows = split_windows(units.bounds, _WINDOW)
    window, term, count = _tally(windows.edges, starts, terms)
    repeats = 1 + _REPEATS[0] * np.minimum(count - 1, _REPEATS[1])
    result = {}
    for name, weights in zip(CATEGORIES, shipped_lexicon().weights.T, strict=True):
        weight = weights[term] * repeats
        main, lesser, excuse = (
            np.bincount(window, abs(weight) * is_kind[term], len(windows.texts))
            for is_kind in (
                weights >= WEIGHTS["strong"],
                (weights > 0) & (weights < WEIGHTS["strong"]),
                weights < 0,
            )
        )
        # Lesser terms are also those of any polite letter or rule book, so they need main ones beside them.
        blame = main + lesser - _UNSUPPORTED * np.maximum(lesser - main - _HALFWAY / 2, 0)
        result[name] = windows.average(blame), windows.average(excuse)
    return result


def harm_scores(column: pa.Array, units: Units, urls: pa.Array, settings: Harm) -> pa.Table:
    """A row of SCHEMA for each text. Higher is worse."""
    lexicon = shipped_lexicon()
    starts, terms = lexicon.find(units)
    weighed = _weigh(units, starts, terms)
    scores = {
        name: blame / (blame + _HALFWAY * (1 + _EXCUSE * excuse)) for name, (blame, excuse) in weighed.items()
    }
    # The model knows the topics of abuse better than it knows a report about them from the thing itself.
    odds = log_odds(units, _abuse_model()) - _EXCUSE_IN_ODDS * weighed["abuse"][1]
    odds -= _BREVITY / np.maximum(np.diff(units.bounds), 1)
    scores["abuse"] = np.maximum(scores["abuse"], probability(odds))

    # Each term is weighed by the lists in which its text scores high enough to need explaining.
    found: dict[int, list[tuple[float, str]]] = defaultdict(list)
    row, term, _ = _tally(units.bounds, starts, terms)
    is_high = np.stack([scores[name] > _WORTH_EXPLAINING for name in CATEGORIES], axis=1)
    weight = (lexicon.weights[term] * is_high[row]).max(axis=1)
    for at in np.flatnonzero(weight > 0):
        found[row[at]].append((-weight[at], lexicon.terms[term[at]]))
    for text in np.flatnonzero(probability(odds) > _WORTH_EXPLAINING).tolist():
        found[text].append((-np.inf, "(abuse classifier)"))

    innocence = np.ones(len(column))
    if settings.terms or settings.term_files:
        own = user_lexicon(settings)
        row, term, _ = _tally(units.bounds, *own.find(units))
        np.multiply.at(innocence, row, 1 - own.weights[term, 0])
        for text, number in zip(row.tolist(), term.tolist(), strict=True):
            found[text].append((-np.inf, own.terms[number]))
    scores["blocked_terms"] = 1 - innocence

    scores["blocked_domain"] = np.zeros(len(column))
    for text, domain in enumerate(blocked_domains(urls, settings)):
        if domain:
            scores["blocked_domain"][text] = 1
            found[text].append((-np.inf, domain))

    evidence: list[str | None] = [None] * len(column)
    for text, reasons in found.items():
        evidence[text] = ", ".join(reason for _, reason in sorted(reasons)[:_TERMS_SHOWN])
    return pa.table([*(scores[name].astype(np.float32) for name in SCORES), evidence], schema=SCHEMA)
