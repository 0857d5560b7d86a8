"""Cleans a column of texts. Each step sees only the texts that the screen flags for it."""

import re
from collections.abc import Callable
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from prep_assets.config.cleaning import Cleaning
from prep_assets.stages.clean import invisible, markup, screen
from prep_assets.stages.clean.mojibake import repair_mojibake
from prep_assets.stages.clean.spacing import tidy_spaces
from prep_assets.stages.clean.style import unify_markdown
from prep_assets.text.buffers import Texts

Step = Callable[[pa.Array], pa.Array]

# One step can uncover work for another (`&lt;br&gt;`), so changed texts go round until they settle.
# Real texts need three rounds at most. The limit keeps the time linear for `<<<b>b>b>` nested without end.
_MOST_ROUNDS = 12


def clean_texts(column: pa.Array, settings: Cleaning, is_code: bool) -> pa.Array:
    """The cleaned texts, with null for each that is unchanged."""
    clean = _clean_code if is_code else partial(_settle, steps=_steps(settings))
    if settings.remove_patterns:
        cleaned = _clean_with_patterns(column, settings.remove_patterns, clean)
    else:
        cleaned = clean(column)
    return pc.if_else(pc.equal(cleaned, column), pa.scalar(None, pa.large_string()), cleaned)


def _clean_code(column: pa.Array) -> pa.Array:
    return pc.replace_substring_regex(pc.utf8_ltrim(column, "\ufeff"), r"\r+\n", "\n")


def _steps(settings: Cleaning) -> list[tuple[int, Step]]:
    steps = (
        (True, screen.LINE_ENDS, invisible.unify_line_ends),
        # Before litter goes: mojibake is partly made of control characters and soft hyphens.
        (settings.repair_mojibake, screen.MOJIBAKE, _each(repair_mojibake)),
        (settings.remove_invisible, screen.INVISIBLE, invisible.remove_litter),
        (settings.remove_invisible, screen.JOINERS, _each(invisible.remove_stray_joiners)),
        (settings.remove_markup, screen.MARKUP, _each(markup.remove_tags)),
        (settings.decode_entities, screen.MARKUP, _each(markup.decode_entities)),
        (settings.remove_base64, screen.MARKUP, _each(markup.remove_base64)),
        (settings.unify_markdown, screen.STYLE, unify_markdown),
        (settings.tidy_spaces, screen.SPACING, tidy_spaces),
    )
    return [(flag, step) for wanted, flag, step in steps if wanted]


def _each(function: Callable[[str], str]) -> Step:
    return lambda column: pa.array(map(function, column.to_pylist()), pa.large_string())


def _settle(column: pa.Array, steps: list[tuple[int, Step]], rounds: int = _MOST_ROUNDS) -> pa.Array:
    flags = screen.screen(Texts.of(column))
    # A text stays in the array that last changed it, so a step copies only the texts that it works on.
    versions, places = [column], np.arange(len(column))
    for flag, step in steps:
        rows = np.flatnonzero(flags & flag)
        if rows.size:
            before = _gather(versions, places[rows])
            after = step(before)
            changed = pc.not_equal(before, after).to_numpy(zero_copy_only=False)
            places[rows[changed]] = sum(map(len, versions)) + np.flatnonzero(changed)
            versions.append(after)
    rows = np.flatnonzero(places >= len(column))
    if not rows.size:
        return column
    if rounds > 1:
        settled = _settle(_gather(versions, places[rows]), steps, rounds - 1)
        places[rows] = sum(map(len, versions)) + np.arange(rows.size)
        versions.append(settled)
    return _gather(versions, places)


def _gather(versions: list[pa.Array], places: np.typing.NDArray[np.int64]) -> pa.Array:
    """`take` from several arrays as if they were one, which Arrow does by joining them all first."""
    firsts = np.cumsum([0, *map(len, versions)])
    homes = np.searchsorted(firsts, places, "right") - 1
    parts = [versions[home].take(places[homes == home] - firsts[home]) for home in np.unique(homes)]
    if len(parts) == 1:
        return parts[0]
    return pa.concat_arrays(parts).take(np.argsort(np.argsort(homes, kind="stable")))


def _clean_with_patterns(column: pa.Array, patterns: tuple[str, ...], clean: Step) -> pa.Array:
    """Patterns are tried before and after cleaning, so they may be written for either form of the text."""
    compiled = [re.compile(pattern, re.MULTILINE) for pattern in patterns]
    texts = _clean_code(column).to_pylist()
    repeatable = []
    for row in range(len(texts)):
        again = []
        for pattern in compiled:
            texts[row], cuts = pattern.subn("", texts[row])
            # One that still matches, as "the first line" always will, would eat more at a second try.
            if not cuts or pattern.sub("", texts[row]) == texts[row]:
                again.append(pattern)
        repeatable.append(again)
    texts = clean(pa.array(texts, pa.large_string())).to_pylist()
    for row, again in enumerate(repeatable):
        for pattern in again:
            texts[row] = pattern.sub("", texts[row])
    return clean(pa.array(texts, pa.large_string()))
