"""Finding the priority at which a cell's quota is met, without holding its documents."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from prep_assets.stages.mix.selection import PRIORITY_BITS, Cut, Ints

BINS = 4096


def bins_of(priorities: Ints) -> Ints:
    # By the square root, since weighting crowds the priorities towards zero.
    return np.asarray(np.minimum(np.sqrt(priorities * 2.0**-PRIORITY_BITS) * BINS, BINS - 1), np.int64)


def histogram(priorities: Ints, tokens: Sequence[Ints]) -> Ints:
    return np.array([np.bincount(bins_of(priorities), own, BINS) for own in tokens], np.int64)


class Margin(NamedTuple):
    """Where a quota runs out: after some whole epochs, in one bin."""

    epochs: int
    bin: int
    taken: int
    """The tokens before that bin."""
    wanted: int
    """The tokens to take from it."""


class Result(NamedTuple):
    cut: Cut
    tokens: int
    step: int
    """The size of the part that the quota ended in, which is as far as the result can be from it."""


def margin_of(tokens: Ints, quota: int) -> Margin:
    """`tokens` has a histogram for the first epoch, and one for later epochs, which leave validation out."""
    first, later = tokens.sum(axis=1).tolist()
    if quota < first:
        epochs, taken = 0, 0
    elif not later:
        return Margin(1, 0, first, 0)
    else:
        epochs = 1 + (quota - first) // later
        taken = first + (epochs - 1) * later
    if quota == taken:
        return Margin(epochs, 0, taken, 0)
    reached = taken + np.cumsum(tokens[min(epochs, 1)])
    marginal = int(np.searchsorted(reached, quota))
    taken = int(reached[marginal - 1]) if marginal else taken
    return Margin(epochs, marginal, taken, quota - taken)


def cut_within(margin: Margin, parts: Sequence[tuple[int, int]], *, never_over: bool) -> Result:
    """`parts` are the priorities and sizes in the marginal bin. The last is taken if that ends nearer the quota."""
    taken = 0
    for priority, size in sorted(parts):
        if taken + size >= margin.wanted:
            takes = taken + size == margin.wanted or (not never_over and 2 * (margin.wanted - taken) >= size)
            return Result(Cut(margin.epochs, priority + takes), margin.taken + taken + size * takes, size)
        taken += size
    return Result(Cut(margin.epochs, 0), margin.taken, 0)
