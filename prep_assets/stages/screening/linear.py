"""Logistic regression over the units, and pairs of units, that are present in a window of text."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from prep_assets.stages.screening.windows import Windows, split_windows
from prep_assets.text.compiled import F32, F64, I64, U16, U32, kernel
from prep_assets.text.units import Units

Model = Mapping[str, NDArray[Any]]

FEATURE_BITS = 18
"""The weights take 1 MB, and so stay in a core's own cache."""
WINDOW = 256
MIN_FEATURES = 64
"""Fewer features are scaled as if there were this many, so that a few words make no confident score."""
_EPOCHS, _RATE = 6, 1.0


def _read(units: Units, weights: F32, features: U32) -> tuple[Windows, F64, I64]:
    windows = split_windows(units.bounds, WINDOW)
    sums, counts = np.empty(len(windows.texts)), np.empty(len(windows.texts), np.int64)
    _sum_features(
        units.hashes, windows.edges, weights, np.zeros(len(weights), np.uint16), features, sums, counts
    )
    return windows, sums, counts


def _scales(counts: I64) -> F64:
    return np.asarray(np.maximum(counts, MIN_FEATURES) ** -0.5)


def log_odds(units: Units, model: Model) -> F64:
    """For each text."""
    windows, sums, counts = _read(units, np.array(model["weights"], np.float32), np.empty(0, np.uint32))
    return windows.average(sums * _scales(counts)) + float(model["bias"])


def probability(odds: F64) -> F64:
    """From log odds, with no overflow."""
    return np.asarray(0.5 + 0.5 * np.tanh(odds / 2))


def fit(
    units: Units, labels: NDArray[np.bool_], *, importance: F64 | None = None, margin: float = 0.0
) -> dict[str, NDArray[Any]]:
    """Weights under which the classes part at log odds of `margin`. The bias is left at 0.

    The two classes count equally, and the texts within one by `importance`.
    """
    weights, features = np.zeros(1 << FEATURE_BITS, np.float32), np.empty(2 * len(units.hashes), np.uint32)
    windows, _, counts = _read(units, weights, features)
    targets = labels[windows.texts].astype(np.float64)
    # A long text tells more than a short one, but not as much as that many different ones would.
    costs = ((1 if importance is None else importance) / np.sqrt(np.bincount(windows.texts)))[windows.texts]
    for side in (targets == 0, targets == 1):
        costs[side] *= len(costs) / 2 / costs[side].sum()
    # Multiples of the golden ratio shuffle evenly, and alike in every version of every library.
    order = np.argsort(np.arange(len(costs), dtype=np.uint64) * np.uint64(0x9E3779B97F4A7C15))
    bounds, squares = np.append(0, np.cumsum(counts)), np.full(len(weights), 1e-4, np.float32)
    for _ in range(_EPOCHS):
        _descend(features, bounds, _scales(counts), targets, costs, order, weights, squares, _RATE, margin)
    return {"weights": weights, "bias": np.zeros((), np.float32)}


@kernel
def _sum_features(
    hashes: U32, edges: I64, weights: F32, last_seen: U16, features: U32, sums: F64, counts: I64
) -> None:
    """Sum and count each window's distinct features. They are also listed, if `features` has room."""
    mask, listed = np.uint64(weights.size - 1), 0
    for window in range(edges.size - 1):
        stamp = np.uint16(window % 0xFFFF + 1)
        if stamp == 1:
            for slot in range(last_seen.size):
                last_seen[slot] = 0
        total, count, previous = 0.0, 0, np.uint64(0)
        for index in range(edges[window], edges[window + 1]):
            unit = np.uint64(hashes[np.uint64(index)])
            for key in (unit, (previous + np.uint64(1)) << np.uint64(32) | unit):
                mixed = (key ^ key >> np.uint64(29)) * np.uint64(0x9E3779B97F4A7C15)
                feature = mixed >> np.uint64(40) & mask
                is_new = last_seen[feature] != stamp
                last_seen[feature] = stamp
                total += weights[feature] * np.float32(is_new)
                if features.size:
                    features[listed + count] = feature
                count += is_new
            previous = unit
        sums[window], counts[window] = total, count
        listed += count


@kernel
def _descend(
    features: U32,
    bounds: I64,
    scales: F64,
    targets: F64,
    costs: F64,
    order: I64,
    weights: F32,
    squares: F32,
    rate: float,
    margin: float,
) -> None:
    """One pass of AdaGrad."""
    for window in order:
        total = 0.0
        for index in range(bounds[window], bounds[window + 1]):
            total += weights[features[index]]
        error = 1 / (1 + np.exp(margin - total * scales[window])) - targets[window]
        for index in range(bounds[window], bounds[window + 1]):
            feature = features[index]
            slope = error * scales[window] * costs[window]
            squares[feature] += slope * slope
            weights[feature] -= rate * slope / np.sqrt(squares[feature])
