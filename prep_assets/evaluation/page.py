"""The results as one HTML page that needs no other file. Names are the user's text, so all are escaped."""

from collections.abc import Iterable, Mapping
from html import escape
from pathlib import Path

import numpy as np

from prep_assets.evaluation.results import Results, Table, notes, tables
from prep_assets.store.files import write_bytes
from prep_assets.store.pages import generator_tag, refuse_to_overwrite

_OPENING = f'<!doctype html>\n<meta charset="utf-8">{generator_tag("evaluate")}\n'
_STYLE = """
:root { color-scheme: light dark; font: 15px/1.5 system-ui, sans-serif }
body { max-width: 70em; margin: 2em auto; padding: 0 1em }
table { border-collapse: collapse; font-variant-numeric: tabular-nums }
th, td { padding: .25em .7em; text-align: right; border-bottom: 1px solid #8884 }
td + td { white-space: nowrap }
th:first-child, td:first-child { text-align: left; overflow-wrap: break-word; max-width: 16em }
svg { width: 100%; max-width: 760px; font-size: 12px; fill: currentColor }
"""
_COLOURS = ("#5b7fd6", "#d6604d")
_LEFT, _RIGHT, _TOP, _BOTTOM = 45, 740, 10, 290
_MOST_POINTS = 60


def write_page(path: Path, results: Results) -> None:
    legend = " ".join(
        f'<b style="color: {colour}">&#9632;</b> {escape(name)}'
        for name, colour in zip(results.losses, _COLOURS, strict=False)
    )
    parts = [
        '<meta name="viewport" content="width=device-width">',
        f"<title>Evaluation</title><style>{_STYLE}</style><h1>Evaluation</h1>",
        *(f"<p>{escape(note)}</p>" for note in notes(results)),
        *(f"<p><b>Warning:</b> {escape(warning)}</p>" for warning in results.warnings),
        *map(_table, tables(results)),
        f"<h2>Training loss, in nats per token</h2><p>{legend}</p>{_plot(results.losses)}",
        "<p>A line for each seed. Each project's loss is on its own text, in its own tokens, so a lower line "
        "does not mean better data: repeated text is easy to predict.</p>",
    ]
    refuse_to_overwrite(path, "evaluate")
    write_bytes(path, (_OPENING + "\n".join(parts) + "\n").encode(errors="replace"))


def _table(table: Table) -> str:
    def row(tag: str, cells: Iterable[str | int]) -> str:
        texts = (f"{cell:,}" if isinstance(cell, int) else escape(cell) for cell in cells)
        return f"<tr>{''.join(f'<{tag}>{text}</{tag}>' for text in texts)}</tr>"

    body = "".join(row("td", cells) for cells in table.rows)
    return f"<h2>{escape(table.title)}</h2><table>{row('th', table.header)}{body}</table>"


def _plot(losses: Mapping[str, list[list[float]]]) -> str:
    """Each point is the mean of a few steps, since a single batch is mostly noise."""
    every = np.array(list(losses.values()))
    steps = every.shape[-1]
    spans = np.array_split(np.arange(steps), min(steps, _MOST_POINTS))
    means = np.stack([every[..., span].mean(axis=-1) for span in spans], axis=-1)
    low, high = np.floor(means.min()), np.floor(means.max()) + 1
    xs = np.interp([span[-1] + 1 for span in spans], (0, steps), (_LEFT, _RIGHT))
    body = []
    for value, y in zip(np.linspace(low, high, 5), np.linspace(_BOTTOM, _TOP, 5), strict=True):
        body.append(f'<path d="M{_LEFT} {y:.0f}H{_RIGHT}" stroke="#8884"/>')
        body.append(f'<text x="{_LEFT - 6}" y="{y + 4:.0f}" text-anchor="end">{value:.2f}</text>')
    for step in np.unique(np.linspace(0, steps, 7).round()):
        x = np.interp(step, (0, steps), (_LEFT, _RIGHT))
        body.append(f'<text x="{x:.0f}" y="{_BOTTOM + 18}" text-anchor="middle">{step:,.0f}</text>')
    body.append(f'<text x="{(_LEFT + _RIGHT) // 2}" y="{_BOTTOM + 36}" text-anchor="middle">step</text>')
    for colour, by_seed in zip(_COLOURS, np.interp(means, (low, high), (_BOTTOM, _TOP)), strict=False):
        for ys in by_seed:
            points = " ".join(f"{x:.1f},{y:.1f}" for x, y in zip(xs, ys, strict=True))
            body.append(f'<polyline points="{points}" fill="none" stroke="{colour}" stroke-width="1.5"/>')
    return f'<svg viewBox="0 0 760 335" role="img" aria-label="Training loss by step">{"".join(body)}</svg>'
