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
from prep_assets.text.compiled import I64

Step = Callable[[pa.Array], pa.Array]

# One step can uncover work for another (`&lt;br&gt;`), so changed texts go round until they settle.
# Real texts need three rounds at most. The limit keeps the time linear for `<<<b>b>b>` nested without end.
_MOST_ROUNDS = 12


def clean_texts(column: pa.Array, settings: Cleaning, is_code: bool) -> pa.Array:
    """The cleaned texts, with null for each that is unchanged."""
    steps = _steps(settings)

    def clean(texts: pa.Array) -> pa.Array:
        return _clean_code(texts) if is_code else pc.coalesce(_settle(texts, steps), texts)

    if settings.remove_patterns:
        return _changes(column, _clean_with_patterns(column, settings.remove_patterns, clean))
    return _changes(column, _clean_code(column)) if is_code else _settle(column, steps)


def _changes(before: pa.Array, after: pa.Array) -> pa.Array:
    return pc.if_else(pc.equal(before, after), pa.scalar(None, pa.large_string()), after)


def _clean_code(column: pa.Array) -> pa.Array:
    return pc.replace_substring_regex(pc.utf8_ltrim(column, "\ufeff"), r"\r+\n", "\n")


def _steps(settings: Cleaning) -> list[tuple[int, Step]]:
    steps = (
        # Before litter goes: mojibake is partly made of control characters and soft hyphens.
        (settings.repair_mojibake, screen.MOJIBAKE, _repair_lines),
        (settings.remove_invisible, screen.ESCAPES, invisible.remove_terminal_escapes),
        (True, screen.CONTROLS, partial(invisible.unify_line_ends, without_litter=settings.remove_invisible)),
        (settings.remove_invisible, screen.JOINERS, _each(invisible.remove_stray_joiners)),
        (settings.remove_markup, screen.TAGS, _each(markup.remove_tags)),
        (settings.decode_entities, screen.ENTITIES, _each(markup.decode_entities)),
        (settings.remove_base64, screen.BASE64, _each(markup.remove_base64)),
        (settings.unify_markdown, screen.STYLE, unify_markdown),
        (settings.tidy_spaces, screen.SPACING, tidy_spaces),
        (settings.tidy_spaces, screen.FINAL_NEWLINE, partial(pc.utf8_rtrim, characters="\n")),
    )
    return [(flag, step) for wanted, flag, step in steps if wanted]


def _each(function: Callable[[str], str]) -> Step:
    return lambda column: pa.array(map(function, column.to_pylist()), pa.large_string())


def _repair_lines(column: pa.Array) -> pa.Array:
    """Line by line, since a quotation or a footer is often the only garbled part."""
    split = pc.split_pattern(column, "\n")
    suspect = screen.screen(Texts.of(split.values)) & screen.MOJIBAKE != 0
    repaired = _each(repair_mojibake)(split.values.filter(suspect))
    lines = pa.ListArray.from_arrays(split.offsets, pc.replace_with_mask(split.values, suspect, repaired))
    return pc.binary_join(lines, pa.scalar("\n", pa.large_string()))


def _settle(column: pa.Array, steps: list[tuple[int, Step]]) -> pa.Array:
    """Null for each text that no step changes."""
    # A text stays in the array that last changed it, so a step copies only the texts that it works on.
    versions, places = [column], np.arange(len(column))
    unsettled, flags = places.copy(), screen.screen(Texts.of(column))
    for _ in range(_MOST_ROUNDS):
        first_new = sum(map(len, versions))
        for flag, step in steps:
            rows = unsettled[flags & flag != 0]
            if rows.size:
                before = _gather(versions, places[rows])
                after = step(before)
                changed = pc.not_equal(before, after).to_numpy(zero_copy_only=False)
                places[rows[changed]] = sum(map(len, versions)) + np.flatnonzero(changed)
                versions.append(after)
        unsettled = np.flatnonzero(places >= first_new)
        if not unsettled.size:
            break
        latest = _gather(versions, places[unsettled])
        flags = screen.screen(Texts.of(latest))
        # What no text refers to any more is let go.
        earlier = np.flatnonzero((places >= len(column)) & (places < first_new))
        versions = [column, _gather(versions, places[earlier]), latest]
        places[np.concatenate((earlier, unsettled))] = len(column) + np.arange(earlier.size + unsettled.size)
    places[places < len(column)] = sum(map(len, versions))
    return _gather([*versions, pa.nulls(1, column.type)], places)


def _gather(versions: list[pa.Array], places: I64) -> pa.Array:
    """`take` from several arrays as if they were one, which Arrow does by joining them all first."""
    firsts = np.cumsum([0, *map(len, versions)])
    homes = np.searchsorted(firsts, places, "right") - 1
    parts = [_take(versions[home], places[homes == home] - firsts[home]) for home in np.unique(homes)]
    if len(parts) < 2:
        return parts[0] if parts else versions[0][:0]
    return _take(pa.concat_arrays(parts), np.argsort(np.argsort(homes, kind="stable")))


def _take(column: pa.Array, rows: I64) -> pa.Array:
    return column if np.array_equal(rows, np.arange(len(column))) else column.take(rows)


def _clean_with_patterns(column: pa.Array, patterns: tuple[str, ...], clean: Step) -> pa.Array:
    """Patterns are tried before and after cleaning, so they may be written for either form of the text."""
    compiled = [re.compile(pattern, re.MULTILINE) for pattern in patterns]
    texts = _clean_code(column).to_pylist()
    repeatable = []
    for row in range(len(texts)):
        again = []
        for pattern in compiled:
            texts[row], cuts = pattern.subn("", texts[row])
            # One that still matches, as "the first word of a line" always will, would eat more at a second
            # try. So would one that has cut an end of the text, once cleaning has made a new end.
            is_anchored = r"\A" in pattern.pattern or r"\Z" in pattern.pattern
            if not cuts or (not is_anchored and pattern.sub("", texts[row]) == texts[row]):
                again.append(pattern)
        repeatable.append(again)
    texts = clean(pa.array(texts, pa.large_string())).to_pylist()
    for row, again in enumerate(repeatable):
        for pattern in again:
            texts[row] = pattern.sub("", texts[row])
    return clean(pa.array(texts, pa.large_string()))
