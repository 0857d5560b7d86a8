"""Perplexity under a trigram model for each language: the user's own, or else the shipped one.

A language has two models, each trained on one half of the reference texts. Texts of the first half are
scored by the second model and all others by the first, so none is scored by a model that saw it.
A model is one hash table of 32-bit entries: 16 bits to check the n-gram, 8 for its cost, 8 for its back-off.
"""

import logging
from collections.abc import Mapping, Sequence
from functools import cache
from importlib.resources import files
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from prep_assets.stages.quality.prose import find_prose
from prep_assets.stages.quality.tokens import BREAK, Tokens, fold_keys, sample_tokens
from prep_assets.text.buffers import Texts
from prep_assets.text.compiled import F64, I64, U32, U64, Bools, inlined, kernel
from prep_assets.text.markdown import split_lines
from prep_assets.text.units import split_units

Models = Mapping[str, NDArray[Any]]

ORDER = 3
STEPS_PER_NAT = 14  # costs are stored in these steps
UNKNOWN_COST = 14 * STEPS_PER_NAT  # about one in a million
MULTIPLIER = 0x9E3779B97F4A7C15
_DISCOUNT = 0.8
_FEWEST_TOKENS = 2000  # in each half; fewer would make a model that knows next to nothing

log = logging.getLogger(__name__)


class _Ngrams(NamedTuple):
    keys: U64
    counts: I64
    contexts: U64
    """The key of each n-gram less its last token."""
    suffixes: U64
    """The key of each n-gram less its first token."""


@cache
def shipped_models() -> Models:
    with (files(__package__) / "models.npz").open("rb") as file:
        return dict(np.load(file))


def train_models(
    column: pa.Array, languages: Sequence[str], most_ngrams: int = 2_000_000
) -> dict[str, NDArray[Any]]:
    """Arrays for `measure(models=...)`, whatever the order of the texts."""
    texts = Texts.of(column)
    units = split_units(texts)
    prose, keys, codes = find_prose(texts, split_lines(texts), units), fold_keys(units), np.array(languages)
    models: dict[str, NDArray[Any]] = {}
    for language in sorted(set(languages) - {"code", "unknown"}):
        rows = np.flatnonzero(codes == language)
        first = _split_evenly(keys[rows], np.diff(prose.units.bounds)[rows])
        halves = [sample_tokens(prose, rows[half], prose.units.hashes.size).ids for half in (first, ~first)]
        if min(half.size for half in halves) < _FEWEST_TOKENS:
            log.warning(
                "No perplexity model for %r: it takes two reference texts or more, of some pages", language
            )
            continue
        for number, half in enumerate(halves):
            models[f"{language}.keys{number}"] = np.unique(keys[rows[~first if number else first]])
            models[f"{language}.ngrams{number}"] = estimate(half, most_ngrams)
    return models


def _split_evenly(keys: U32, sizes: I64) -> Bools:
    """Which texts go to the first of two like halves. Near copies share a key, and stay together."""
    _, groups = np.unique(keys, return_inverse=True)
    totals = np.bincount(groups, sizes)
    first, lead = np.zeros(totals.size, np.bool_), 0.0
    for group in np.argsort(-totals, kind="stable"):
        first[group] = lead <= 0
        lead += totals[group] if first[group] else -totals[group]
    return first[groups]


def estimate(ids: U32, most_ngrams: int) -> U32:
    """Interpolated absolute discounting. The mass of n-grams too rare to keep goes to the order below."""
    orders = _count_ngrams(ids)
    ranked = np.sort(np.concatenate([order.counts for order in orders]))
    too_rare = ranked[-most_ngrams - 1] if ranked.size > most_ngrams else 1
    orders = [_Ngrams(*(values[order.counts > too_rare] for values in order)) for order in orders]

    chances, left_overs = [orders[0].counts / np.count_nonzero(ids)], []
    for shorter, longer in pairwise(orders):
        context, suffix = np.searchsorted(shorter.keys, (longer.contexts, longer.suffixes))
        own = (longer.counts - _DISCOUNT) / shorter.counts[context]
        left_overs.append(1 - np.bincount(context, own, shorter.keys.size))
        chances.append(own + left_overs[-1][context] * chances[-1][suffix])
    left_overs.append(np.ones(chances[-1].size))
    cost, backoff = (
        np.clip(np.rint(-np.log(np.concatenate(shares)) * STEPS_PER_NAT), 0, 255).astype(np.uint32)
        for shares in (chances, left_overs)
    )
    return _fill_table(np.concatenate([order.keys for order in orders]), cost << 8 | backoff)


def _count_ngrams(ids: U32) -> list[_Ngrams]:
    """For each length, the n-grams that occur more than once."""
    orders = []
    keys, valid = np.zeros(ids.size, np.uint64), np.ones(ids.size, np.bool_)
    for _ in range(ORDER):  # at each position, the key of the n-gram that ends there
        shorter, keys = keys, (np.roll(keys, 1) + ids) * np.uint64(MULTIPLIER)
        valid = np.roll(valid, 1) & (ids != BREAK)
        distinct, counts = np.unique(keys[valid], return_counts=True)
        distinct, counts = distinct[counts > 1], counts[counts > 1]
        places = pc.index_in(pa.array(keys, mask=~valid), pa.array(distinct))
        ends = np.zeros(distinct.size, np.int64)
        ends[np.asarray(places.drop_null())] = np.flatnonzero(places.is_valid())
        orders.append(_Ngrams(distinct, counts, shorter[ends - 1], shorter[ends]))
    return orders


@inlined
def _find(table: U32, key: np.uint64) -> np.uint64:
    """The slot that holds this key, or the empty one where it would go."""
    slot = (key >> np.uint64(32)) * np.uint64(table.size) >> np.uint64(32)
    while table[slot] and table[slot] >> 16 != _check(key):
        slot = slot + np.uint64(1) if slot + np.uint64(1) < table.size else np.uint64(0)
    return slot


@inlined
def _check(key: np.uint64) -> int:
    return int(np.int64(key >> np.uint64(16) & np.uint64(0xFFFF)) | 1)


@kernel
def _fill_table(keys: U64, values: U32) -> U32:
    table = np.zeros(3 * keys.size + 1, np.uint32)
    for index in range(keys.size):
        slot = _find(table, keys[index])
        if not table[slot]:
            table[slot] = _check(keys[index]) << 16 | values[index]
    return table


def is_in_half(half: int, keys: U32, language: str, models: Models) -> Bools:
    """Which texts the language's model 0, or its model 1, was trained on."""
    trained = models[f"{language}.keys{half}"]
    return np.asarray(trained.take(np.searchsorted(trained, keys), mode="clip") == keys)


def perplexities(tokens: Tokens, keys: U32, language: str, models: Models) -> F64:
    seen = is_in_half(0, keys, language, models)
    return np.exp(_mean_costs(*tokens, seen, models[f"{language}.ngrams0"], models[f"{language}.ngrams1"]))


@kernel
def _mean_costs(ids: U32, bounds: I64, seen: Bools, first: U32, second: U32) -> F64:
    means = np.empty(bounds.size - 1, np.float64)
    keys, backoffs = np.zeros(ORDER, np.uint64), np.zeros(ORDER, np.int64)
    for text in range(bounds.size - 1):
        table = second if seen[text] else first
        total = count = known = 0  # `known` n-grams, one of each length, end at the token before
        for at in range(bounds[text], bounds[text + 1]):
            if ids[at] == BREAK:
                known = 0
                continue
            cost, found, context, context_backoff = UNKNOWN_COST, 0, np.uint64(0), 0
            for order in range(min(known + 1, ORDER)):
                key = (context + np.uint64(ids[at])) * np.uint64(MULTIPLIER)
                entry = np.int64(table[_find(table, key)]) if found == order else 0
                cost = entry >> 8 & 0xFF if entry else cost + context_backoff
                found += entry != 0
                context, context_backoff = keys[order], backoffs[order]
                keys[order], backoffs[order] = key, entry & 0xFF
            total, count, known = total + cost, count + 1, found
        means[text] = total / (count * STEPS_PER_NAT)
    return means
