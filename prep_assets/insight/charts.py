"""Small charts as SVG. Labels may be the user's text, so all are escaped."""

from collections.abc import Mapping
from html import escape
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from prep_assets.store.manifests import Spread

Floats = NDArray[np.float64]
_INK, _BAR, _LIMIT = "#7a8194", "#5b7fd6", "#d6604d"  # these read on light and on dark pages
_WIDTH, _ROW, _LABELS, _BINS = 420, 20, 140, 32
_BAR_HEIGHT, _LINE = 62, 14


def _svg(height: int, body: str) -> str:
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{_WIDTH}" height="{height}" '
        f'viewBox="0 0 {_WIDTH} {height}" font-family="sans-serif" font-size="12" fill="{_INK}">{body}</svg>'
    )


def _text(x: float, y: float, label: str, anchor: str = "start", colour: str = _INK) -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}" fill="{colour}">{escape(label)}</text>'


def figure(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 or value % 1 == 0 else f"{value:.3g}"


def beside_limit(value: float, limit: float) -> str:
    """A value's figure, with more digits where it would else read the same as the limit that it misses."""
    if value == limit or figure(value) != figure(limit):
        return figure(value)
    places = range(1 if abs(value) >= 100 else 4, 18)
    return next((f"{value:,.{own}f}" for own in places if round(value, own) != round(limit, own)), str(value))


def against(value: float, limit: float) -> str:
    return f"{beside_limit(value, limit)}, limit {figure(limit)}"


def bars(values: Mapping[str, float]) -> str:
    scale = (_WIDTH - _LABELS - 90) / (max(values.values(), default=0) or 1)
    rows = (
        _text(_LABELS - 6, _ROW * row + 14, label[:22], "end")
        + f'<rect x="{_LABELS}" y="{_ROW * row + 3}" width="{max(value * scale, 1):.0f}" height="14" '
        + f'fill="{_BAR}"/>'
        + _text(_LABELS + value * scale + 6, _ROW * row + 14, figure(value))
        for row, (label, value) in enumerate(values.items())
    )
    return _svg(_ROW * len(values), "".join(rows))


def histogram(spread: Spread, limits: Mapping[str, float] | None = None) -> str:
    """The distribution, on a log scale where it spans two orders of magnitude, with a line at each limit."""
    points = np.array(spread.percentiles)
    axis = _Axis.over(points, limits or {})
    counts = axis.binned(np.interp(np.linspace(0, 100, 1001), np.arange(101), axis.place(points)))
    return _histogram(axis, {_BAR: counts / counts.max()}, limits or {}, points[50])


def distribution(
    values: Floats, weights: Floats, beyond: NDArray[np.bool_], limits: Mapping[str, float]
) -> str:
    """A histogram with the values beyond their limit in another colour.

    Heights are logarithmic, since a threshold usually cuts a tail too thin to be seen otherwise.
    """
    axis = _Axis.over(values, limits)
    every, cut = (np.log1p(axis.binned(axis.place(values), own)) for own in (weights, weights * beyond))
    median = float(np.quantile(values, 0.5, weights=weights, method="inverted_cdf"))
    return _histogram(axis, {_BAR: every / every.max(), _LIMIT: cut / every.max()}, limits, median)


class _Axis(NamedTuple):
    low: float
    high: float

    @classmethod
    def over(cls, values: Floats, limits: Mapping[str, float]) -> Self:
        return cls(min([values.min(), *limits.values()]), max([values.max(), *limits.values()]))

    @property
    def is_log(self) -> bool:
        return self.low >= 0 and self.high > 100 * max(self.low, 1)

    def place(self, values: ArrayLike) -> Floats:
        """From 0 to 1."""
        start, end, own = (np.log1p(v) if self.is_log else v for v in (*self, np.asarray(values, float)))
        return np.asarray((own - start) / (end - start or 1))

    def binned(self, places: Floats, weights: Floats | None = None) -> Floats:
        return np.histogram(places.clip(0, 1), _BINS, (0, 1), weights=weights)[0].astype(float)


def _histogram(axis: _Axis, layers: Mapping[str, Floats], limits: Mapping[str, float], median: float) -> str:
    """`layers` has, for each colour, the bars' heights from 0 to 1."""
    step, floor = _WIDTH / _BINS, _BAR_HEIGHT + 4 + _LINE * max(len(limits), 1)
    body = [
        f'<rect x="{number * step:.1f}" y="{floor - height:.0f}" width="{step - 1:.1f}" '
        f'height="{height:.0f}" fill="{colour}"/>'
        for colour, heights in layers.items()
        for number, height in enumerate(np.ceil(heights * _BAR_HEIGHT))
        if height
    ]
    body.append(f'<path d="M0 {floor}.5H{_WIDTH}" stroke="{_INK}" stroke-opacity=".5"/>')
    # Each label stands on the roomier side of its line, the outermost first, so that no line crosses one.
    places = {label: 1 + float(axis.place(limit)) * (_WIDTH - 2) for label, limit in limits.items()}
    for row, (label, x) in enumerate(sorted(places.items(), key=lambda own: -abs(own[1] - _WIDTH / 2))):
        shift, anchor = (5, "start") if x < _WIDTH / 2 else (-5, "end")
        body.append(f'<path d="M{x:.0f} {_LINE * row}V{floor}" stroke="{_LIMIT}" stroke-width="2"/>')
        body.append(_text(x + shift, _LINE * row + 11, f"{label} {figure(limits[label])}", anchor, _LIMIT))
    middle = f"median {figure(median)}" + (", log scale" if axis.is_log else "")
    body += (
        _text(0, floor + 15, figure(axis.low)),
        _text(_WIDTH / 2, floor + 15, middle, "middle"),
        _text(_WIDTH, floor + 15, figure(axis.high), "end"),
    )
    return _svg(floor + 20, "".join(body))
