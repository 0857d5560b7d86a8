"""Adding up the accounts of shards and partitions."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from prep_assets.store.manifests import Spread, Tally

_PERCENTS = np.arange(101)
_MOST_SAMPLES = 8


def spread_of(values: ArrayLike) -> Spread | None:
    known = np.asarray(values, np.float64)
    known = np.sort(known[np.isfinite(known)])
    if not known.size:
        return None
    percentiles = known[np.maximum(np.ceil(_PERCENTS * known.size / 100).astype(int) - 1, 0)]
    return Spread(rows=known.size, mean=known.mean(), percentiles=percentiles.round(4).tolist())


def _join(spreads: Sequence[Spread]) -> Spread:
    """Exact for the count, the mean and the extremes, and right to about one percentile otherwise."""
    if len(spreads) == 1:
        return spreads[0]
    points = np.concatenate([spread.percentiles for spread in spreads])
    rows = np.array([spread.rows for spread in spreads])
    order = np.argsort(points, kind="stable")
    reached = np.cumsum(np.repeat(rows, _PERCENTS.size)[order])
    percentiles = points[order][np.searchsorted(reached, _PERCENTS * reached[-1] // 100)]
    mean = np.average([spread.mean for spread in spreads], weights=rows)
    return Spread(rows=rows.sum(), mean=mean, percentiles=percentiles.tolist())


def add_up(tallies: Sequence[Tally]) -> Tally:
    """Their counts alone."""
    dropped: Counter[str] = Counter()
    counts: Counter[str] = Counter()
    for tally in tallies:
        dropped.update(tally.dropped)
        counts.update(tally.counts)
    return Tally(
        rows_in=sum(tally.rows_in for tally in tallies),
        rows_out=sum(tally.rows_out for tally in tallies),
        dropped=dict(sorted(dropped.items(), key=lambda item: (-item[1], item[0]))),
        counts=dict(sorted(counts.items())),
    )


def merge_tallies(tallies: Sequence[Tally]) -> Tally:
    """With their spreads and samples too."""
    spreads: dict[str, list[Spread]] = {}
    for name, spread in (entry for tally in tallies for entry in tally.spreads.items()):
        spreads.setdefault(name, []).append(spread)
    total = add_up(tallies)
    total.spreads = {name: _join(parts) for name, parts in spreads.items()}
    total.samples = [sample for tally in tallies for sample in tally.samples][:_MOST_SAMPLES]
    return total
