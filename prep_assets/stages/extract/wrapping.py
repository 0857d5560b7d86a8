"""Joins the lines of paragraphs that were wrapped at a margin.

One break proves little, so a text or a block must first show that it is wrapped: most of its lines stop
in mid-sentence, at about the same column. Verse, dialogue, lists, tables and code do not.
"""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from prep_assets.stages.clean.layout import (
    JUDGED_WIDTH,
    ONE_SPACE,
    SENTENCE_ENDS,
    Layout,
    among,
    assemble,
    following,
    previous,
    total,
)
from prep_assets.text import markdown
from prep_assets.text.buffers import Texts
from prep_assets.text.compiled import I64, Bools

_NUMERAL = "[0-9０-９一二三四五六七八九十百零〇]{1,5}"
LIST_MARKER = (
    r"[-*+–] |[•·●○■□◆◇▪※①-⒛]|\d{1,3}(\.\d{1,3})*[.)] |\(?[a-z]\) |\(\d{1,2}\) |\[\d{1,3}\] "
    rf"|{_NUMERAL}[、．]|[（(]{_NUMERAL}[）)]|\d{{1,2}}\.[^\x00-\x7f]|第{_NUMERAL}[章节節条條回][ 　]"
)
_SPEAKER = r"[A-Z][\w.'-]*( [A-Z0-9][\w.'-]*){0,2}: |[\[<][\w :.-]{1,20}[\]>] |[问答問甲乙][：:]"
_STARTS_AFRESH = rf"^({LIST_MARKER}|{_SPEAKER}|[>|]|[-=_*~]{{3}}|\[[^\]]+\]: |!\[)"
_LABEL = r"^([a-z][\w.-]{0,15}: |\p{Han}{1,5}[：:])"

_NARROWEST_MARGIN = 40
_STOPS = SENTENCE_ENDS + ":：；）)"


def mend_wrapped_lines(column: pa.Array) -> pa.Array:
    """The mended texts, with null for each that is unchanged."""
    rows = _with_long_neighbours(Texts.of(column))
    lines = Layout.of(Texts.of(column.take(rows)))
    joined = np.flatnonzero(_soft_breaks(lines))
    changed = np.unique(lines.owner[joined])

    # Each changed text is copied in pieces, from one soft break to the next.
    owner = np.sort(np.concatenate((changed, lines.owner[joined])))
    starts = np.sort(np.concatenate((lines.texts.offsets[changed], lines.body_start[joined + 1])))
    ends = np.sort(np.concatenate((lines.texts.offsets[changed + 1], lines.body_end[joined])))
    glue = np.zeros(owner.size, np.int64)
    glue[np.diff(owner, prepend=-1) == 0] = np.where(_needs_space(lines, joined), ONE_SPACE, 0)
    mended = assemble(lines.texts, owner, starts, ends, glue, np.zeros(owner.size, np.bool_))

    places = np.full(len(column), -1)
    places[rows[changed]] = changed
    return pc.take(mended, pa.array(places, mask=places < 0))


def _with_long_neighbours(texts: Texts) -> I64:
    """Texts in which a line of a likely length runs straight into another. Most have none."""
    lines = markdown.split_lines(texts)
    size, prose = lines.ends - lines.starts, lines.kinds == markdown.PROSE
    likely = np.flatnonzero(
        prose & following(prose) & (size >= _NARROWEST_MARGIN) & (size < 1.5 * JUDGED_WIDTH)
    )
    owners = np.searchsorted(lines.bounds, likely, "right") - 1
    return np.unique(owners[likely + 1 < lines.bounds[owners + 1]])


def _soft_breaks(lines: Layout) -> Bools:
    """Whether each line runs on into the next."""
    prose = lines.kind == markdown.PROSE
    runs_on = prose & following(prose & ~lines.opens_block)
    chinese = lines.mostly_wide & ~((lines.first >= 0xAC00) & (lines.first <= 0xD7A3))
    stops = among(lines.last, _STOPS)
    # The sign of a wrap: the next line starts in lower case or, in Chinese, this one ends with no mark.
    next_lower = following(_is_lower(lines.first))
    ends_in_word = (lines.last >= 0x3041) & (lines.last <= 0xD7A3)
    broken = runs_on & np.where(lines.mostly_wide, ends_in_word, next_lower & ~among(lines.last, ".!?"))
    broken &= (lines.width >= _NARROWEST_MARGIN) & (lines.width < JUDGED_WIDTH)
    suspect = total(broken, lines.opens_text) > 0
    if not suspect.any():
        return suspect

    fresh = lines.matches(_STARTS_AFRESH, suspect & previous(runs_on))
    label = lines.matches(_LABEL, suspect & (runs_on | previous(runs_on)))
    fresh |= label & (total(label, lines.opens_block) * 2 > total(prose, lines.opens_block))
    shaped = lines.in_code | lines.in_columns | lines.drawn | among(lines.first, ">|")
    deeper = np.diff(lines.indent, append=0) > 0
    runs_on &= ~shaped & ~following(shaped | fresh) & ~(deeper & (chinese | ~next_lower))
    runs_on &= ~(chinese & following((lines.indent > 0) & ~lines.indented))
    runs_on &= ~(among(lines.last, "\"'”’」") & following(among(lines.first, "\"'“‘「")))  # the next speaker
    runs_on &= lines.last != ord("\\")
    broken &= runs_on

    soft = np.zeros_like(runs_on)
    for opens_group, least in ((lines.opens_text, 1), (lines.opens_block, 3)):
        soft |= _wrapped(lines, runs_on, broken, stops, chinese, opens_group, least)
    # Verse inside a wrapped book: line after line starts with a capital.
    breaks = total(runs_on, lines.opens_block)
    verse = (total(broken, lines.opens_block) == 0) & (breaks >= np.where(lines.indent > 1, 1, 3))
    return soft & ~(verse & ~chinese)


def _wrapped(
    lines: Layout, runs_on: Bools, broken: Bools, stops: Bools, chinese: Bools, opens_group: Bools, least: int
) -> Bools:
    """The breaks at the margin, in groups of lines that have one."""
    margin = _median(lines.width, broken, opens_group)
    # Chinese can break anywhere, so its lines are nearly equal. Words leave a ragged edge.
    slack = np.where(chinese, 0.12, 0.3) * margin
    full = runs_on & (np.abs(lines.width - margin) <= slack)
    signs, open_ends = total(broken & full, opens_group), total(runs_on & ~stops, opens_group)
    wrapped = (signs >= least) & (signs >= 0.5 * open_ends) & (signs >= 0.3 * total(full, opens_group))
    # Few breaks may line up by chance, and count only at a usual margin.
    wrapped &= (signs >= 3) | (~chinese & (margin >= 55) & (margin <= 100)) | (chinese & (signs == 2))
    # Paragraphs end in a stop. Headlines, log lines and chat in lower case do not.
    last_lines = previous(full) & ~full
    wrapped &= total(last_lines & stops, opens_group) * 2 >= total(last_lines, opens_group)
    # Where only a short line marks the end of a paragraph, a stop near the margin may be one too.
    marked = total(lines.opens_block | (lines.indent > 0), lines.opens_text) > 1
    full &= ~stops | marked | (lines.width > margin) & ~chinese
    return wrapped & (full | (broken & ~chinese & (lines.width <= margin + slack)))


def _median(values: I64, where: Bools, opens_group: Bools) -> I64:
    """For each line, the median of its group's chosen values, or 0."""
    group = np.cumsum(opens_group) - 1
    ordered = np.append(np.sort(group[where] << 16 | values[where]) & 0xFFFF, 0)
    counts = np.bincount(group[where], minlength=group[-1] + 1)
    return np.asarray(np.where(counts > 0, ordered[np.cumsum(counts) - (counts + 1) // 2], 0)[group])


def _is_lower(points: I64) -> Bools:
    """In Latin, Greek or Cyrillic."""
    return among(points, "".join(filter(str.islower, map(chr, range(0x500)))))


def _needs_space(lines: Layout, rows: I64) -> Bools:
    last, first = lines.last[rows], lines.first[rows + 1]
    unspaced = [(point >= 0x2E80) & ~((point >= 0xAC00) & (point <= 0xD7A3)) for point in (last, first)]
    dash = np.where(last == ord("-"), 1, np.where(last == ord("—"), 3, 0))
    attached = (dash > 0) & (lines.texts.data[lines.body_end[rows] - dash - 1] != ord(" "))
    curly = lines.mostly_wide[rows] & (among(last, "“”‘’…") | among(first, "“”‘’…"))
    return np.asarray(~(unspaced[0] | unspaced[1] | attached | curly))
