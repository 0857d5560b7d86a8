"""Small charts as SVG. Labels may be the user's text, so all are escaped."""

from collections.abc import Mapping
from html import escape

import numpy as np

from prep_assets.store.manifests import Spread

_INK, _BAR, _LIMIT = "#7a8194", "#5b7fd6", "#d6604d"  # these read on light and on dark pages
_WIDTH, _ROW, _LABELS, _BINS = 420, 20, 140, 32


def _svg(height: int, body: str) -> str:
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{_WIDTH}" height="{height}" viewBox="0 0 {_WIDTH} {height}" '
        f'font-family="sans-serif" font-size="12" fill="{_INK}">{body}</svg>'
    )


def _text(x: float, y: float, label: str, anchor: str = "start", colour: str = _INK) -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}" fill="{colour}">{escape(label)}</text>'


def figure(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 or value == int(value) else f"{value:.3g}"


def bars(values: Mapping[str, float]) -> str:
    scale = (_WIDTH - _LABELS - 90) / (max(values.values(), default=0) or 1)
    rows = (
        _text(_LABELS - 6, _ROW * row + 14, label[:22], "end")
        + f'<rect x="{_LABELS}" y="{_ROW * row + 3}" width="{max(value * scale, 1):.0f}" height="14" fill="{_BAR}"/>'
        + _text(_LABELS + value * scale + 6, _ROW * row + 14, figure(value))
        for row, (label, value) in enumerate(values.items())
    )
    return _svg(_ROW * len(values), "".join(rows))


def histogram(spread: Spread, limits: Mapping[str, float] | None = None) -> str:
    """The distribution, on a log scale where it spans two orders of magnitude, with a line at each limit."""
    points, limits = np.array(spread.percentiles), limits or {}
    low, high = min([points[0], *limits.values()]), max([points[-1], *limits.values()])
    is_log = low >= 0 and high > 100 * max(low, 1)

    def place(values: object) -> np.typing.NDArray[np.float64]:
        start, end, own = (
            np.log1p(v) if is_log else np.asarray(v) for v in (low, high, np.asarray(values, float))
        )
        return np.asarray((own - start) / (end - start or 1))

    counts = np.histogram(np.interp(np.linspace(0, 100, 1001), np.arange(101), place(points)), _BINS, (0, 1))[
        0
    ]
    step = _WIDTH / _BINS
    body = [
        f'<rect x="{number * step:.0f}" y="{80 - height:.0f}" width="{step - 1:.0f}" height="{height:.0f}" fill="{_BAR}"/>'
        for number, height in enumerate(np.ceil(counts * 62 / counts.max()))
    ]
    for label, limit in limits.items():
        x = 1 + float(place(limit)) * (_WIDTH - 2)
        body.append(f'<path d="M{x:.0f} 0V80" stroke="{_LIMIT}" stroke-width="2"/>')
        body.append(
            _text(
                x + (4 if x < _WIDTH / 2 else -4),
                11,
                f"{label} {figure(limit)}",
                "start" if x < _WIDTH / 2 else "end",
                _LIMIT,
            )
        )
    middle = f"median {figure(points[50])}" + (", log scale" if is_log else "")
    body += (
        _text(0, 95, figure(low)),
        _text(_WIDTH / 2, 95, middle, "middle"),
        _text(_WIDTH, 95, figure(high), "end"),
    )
    return _svg(100, "".join(body))
