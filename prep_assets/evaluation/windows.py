"""Cutting tokens into what the model takes at a time."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from prep_assets.exports.target import Ids

CONTEXT = 128
BATCH = 16


class Window(NamedTuple):
    owner: int
    """The number of the text that it is part of."""
    ids: Sequence[int]
    scored: int
    """How many of the last ids count. Those before them are only context."""


def training_batches(tokens: Ids, steps: int, seed: int) -> Iterator[Ids]:
    """Rows of a context and one more token, in a seeded order. None comes again until all have come."""
    rows = np.lib.stride_tricks.sliding_window_view(tokens, min(CONTEXT + 1, tokens.size))[::CONTEXT]
    rng, needed = np.random.default_rng(seed), steps * BATCH
    order = np.concatenate([rng.permutation(len(rows)) for _ in range(-(-needed // len(rows)))])
    return (rows[own] for own in order[:needed].reshape(steps, BATCH))


def scoring_windows(pairs: Sequence[tuple[list[int], list[int]]], eos_id: int) -> list[Window]:
    """Windows that score each token of each pair's second part once. Short ones first, to pad little."""
    windows = []
    for owner, (given, wanted) in enumerate(pairs):
        ids = [eos_id, *given, *wanted]
        for start in range(1 + len(given), len(ids), CONTEXT):
            stop = min(start + CONTEXT, len(ids))
            windows.append(Window(owner, ids[max(0, stop - CONTEXT - 1) : stop], stop - start))
    return sorted(windows, key=lambda own: len(own.ids))
