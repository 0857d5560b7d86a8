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
from prep_assets.stages.quality.tokens import BREAK, NO_HASH, Tokens, sample_tokens, sketch
from prep_assets.text.buffers import Texts
from prep_assets.text.compiled import F64, I64, U32, U64, Bools, inlined, kernel
from prep_assets.text.markdown import split_lines
from prep_assets.text.units import split_units

Models = Mapping[str, NDArray[Any]]

STEPS_PER_NAT = 14  # costs are stored in these steps
UNKNOWN_COST = 14 * STEPS_PER_NAT  # about one in a million
MULTIPLIER = 0x9E3779B97F4A7C15
NEITHER = -1
_DISCOUNT = 0.8
_MOST_EVICTIONS = 200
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
    prose, sketches, codes = find_prose(texts, split_lines(texts), units), sketch(units), np.array(languages)
    models: dict[str, NDArray[Any]] = {}
    for language in sorted(set(languages) - {"code", "unknown"}):
        rows = np.flatnonzero(codes == language)
        first = _split_evenly(sketches[rows, 0], np.diff(prose.units.bounds)[rows])
        halves = [sample_tokens(prose, rows[half], prose.units.hashes.size).ids for half in (first, ~first)]
        if min(half.size for half in halves) < _FEWEST_TOKENS:
            log.warning(
                "No perplexity model for %r: it takes two reference texts or more, of some pages", language
            )
            continue
        for number, half in enumerate(halves):
            models[f"{language}.seen{number}"] = np.unique(sketches[rows[~first if number else first]])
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
    orders = [_Ngrams._make(values[order.counts > too_rare] for values in order) for order in orders]

    chances = [orders[0].counts / np.count_nonzero(ids)]
    left_overs: list[F64] = []
    for shorter, longer in pairwise(orders):
        context, suffix = np.searchsorted(shorter.keys, (longer.contexts, longer.suffixes))
        own = (longer.counts - _DISCOUNT) / shorter.counts[context]
        left_overs.append(np.ones(shorter.keys.size) - np.bincount(context, own, shorter.keys.size))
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
    for _ in range(3):  # at each position, the key of the n-gram that ends there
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
def _home(key: np.uint64, size: int, choice: int) -> np.uint64:
    """One of the two slots that may hold a key."""
    spread = key * np.uint64(MULTIPLIER) if choice else key
    return (spread >> np.uint64(32)) * np.uint64(size) >> np.uint64(32)


@inlined
def _check(key: np.uint64) -> int:
    return int(np.int64(key >> np.uint64(16) & np.uint64(0xFFFF)) | 1)


@inlined
def _look_up(table: U32, key: np.uint64) -> int:
    """The key's entry, or 0."""
    one, other = np.int64(table[_home(key, table.size, 0)]), np.int64(table[_home(key, table.size, 1)])
    return int(max(one * (one >> 16 == _check(key)), other * (other >> 16 == _check(key))))


@kernel
def _fill_table(keys: U64, values: U32) -> U32:
    """Cuckoo hashing, since a look-up then has no branch. At this load a key is all but never left out."""
    table, tenants = np.zeros(3 * keys.size + 64, np.uint32), np.zeros(3 * keys.size + 64, np.int64)
    for newcomer in range(keys.size):
        index, slot = newcomer, _home(keys[newcomer], table.size, 0)
        for _ in range(_MOST_EVICTIONS):
            was_empty, evicted = table[slot] == 0, tenants[slot]
            table[slot], tenants[slot] = _check(keys[index]) << 16 | values[index], index
            if was_empty:
                break
            index = evicted
            slot ^= _home(keys[index], table.size, 0) ^ _home(keys[index], table.size, 1)
    return table


def seen_by(sketches: U32, language: str, models: Models) -> I64:
    """Which of the language's two models each text was in the training of: 0, 1 or NEITHER."""
    hits = []
    for half in (0, 1):
        seen = models[f"{language}.seen{half}"]
        is_hit = seen.take(np.searchsorted(seen, sketches), mode="clip") == sketches
        # The least hash breaks a tie, since it is what chose the half.
        hits.append(2 * (is_hit & (sketches != NO_HASH)).sum(1) + is_hit[:, 0])
    return np.select([hits[0] > hits[1], hits[1] > hits[0]], [0, 1], NEITHER)


def perplexities(tokens: Tokens, sketches: U32, language: str, models: Models) -> F64:
    seen = seen_by(sketches, language, models) == 0
    first, second = models[f"{language}.ngrams0"], models[f"{language}.ngrams1"]
    return np.asarray(np.exp(_mean_costs(*tokens, seen, first, second)), np.float64)


@kernel
def _mean_costs(ids: U32, bounds: I64, seen: Bools, first: U32, second: U32) -> F64:
    means = np.empty(bounds.size - 1, np.float64)
    for text in range(bounds.size - 1):
        table = second if seen[text] else first
        total = count = unigram = bigram = 0  # the entries that end at the token before
        unigram_key = bigram_key = np.uint64(0)
        for at in range(bounds[text], bounds[text + 1]):
            token = np.uint64(ids[np.uint64(at)])
            trigram = _look_up(table, (bigram_key + token) * np.uint64(MULTIPLIER)) * (bigram != 0)
            bigram_key, unigram_key = (
                (unigram_key + token) * np.uint64(MULTIPLIER),
                token * np.uint64(MULTIPLIER),
            )
            short_backoff, long_backoff = unigram & 0xFF, bigram & 0xFF
            bigram = _look_up(table, bigram_key) * (unigram != 0)
            unigram = _look_up(table, unigram_key) * (token != BREAK)
            cost = (unigram >> 8 & 0xFF) + UNKNOWN_COST * (unigram == 0)
            cost = (bigram >> 8 & 0xFF) + (cost + short_backoff) * (bigram == 0)
            cost = (trigram >> 8 & 0xFF) + (cost + long_backoff) * (trigram == 0)
            total += cost * (token != BREAK)
            count += token != BREAK
        means[text] = total / (count * STEPS_PER_NAT)
    return means
