"""Joins the lines of paragraphs that were wrapped at a margin.

One break proves little, so a text or a block must first show that it is wrapped: most of its lines stop
in mid-sentence, at about the same column. Verse, dialogue, lists, tables and code do not.
"""

from string import ascii_letters

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from prep_assets.stages.clean.layout import SENTENCE_ENDS, Groups, Layout, among, following, previous
from prep_assets.stages.clean.line_kernels import JUDGED_WIDTH, ONE_SPACE, assemble
from prep_assets.text import markdown
from prep_assets.text.buffers import Texts
from prep_assets.text.compiled import I64, Bools

_NUMERAL = "[0-9０-９一二三四五六七八九十百零〇]{1,5}"
_LIST_MARKER = (
    r"[-*+–] |[•·●○■□◆◇▪※①-⒛]|\d{1,3}(\.\d{1,3})*[.)] |\(?[a-z]\) |\(\d{1,2}\) |\[\d{1,3}\] "
    rf"|{_NUMERAL}[、．]|[（(]{_NUMERAL}[）)]|\d{{1,2}}\.[^\x00-\x7f]|第{_NUMERAL}[章节節条條回][ 　]"
)
_SPEAKER = r"[A-Z][\w.'-]*( [A-Z0-9][\w.'-]*){0,2}: |[\[<][\w :.-]{1,20}[\]>] |[问答問甲乙][：:]"
_STARTS_AFRESH = rf"^({_LIST_MARKER}|{_SPEAKER}|[>|]|[-=_*~]{{3}}|\[[^\]]+\]: |!\[)"
_LABEL = r"^([a-z][\w.-]{0,15}: |\p{Han}{1,5}[：:])"

_NARROWEST_MARGIN = 40
_FEWEST_DOUBLE_SPACED = 5
_STOPS = SENTENCE_ENDS + ":：；）)"


def mend_wrapped_lines(column: pa.Array) -> pa.Array:
    """The mended texts, with null for each that is unchanged."""
    rows = _with_long_neighbours(Texts.of(column))
    if not rows.size:
        return pa.nulls(len(column), pa.large_string())
    lines = Layout.of(Texts.of(column.take(rows)))
    joined = np.flatnonzero(_soft_breaks(lines))
    changed = np.unique(lines.owner[joined])

    # Each changed text is copied in pieces, from one soft break to the next.
    owner = np.sort(np.concatenate((changed, lines.owner[joined])))
    starts = np.sort(np.concatenate((lines.texts.offsets[changed], lines.body_start[joined + 1])))
    ends = np.sort(np.concatenate((lines.texts.offsets[changed + 1], lines.body_end[joined])))
    glue = np.zeros(owner.size, np.int64)
    glue[np.diff(owner, prepend=-1) == 0] = np.where(_needs_space(lines, joined), ONE_SPACE, 0)
    mended = assemble(lines.texts, owner, starts, ends, glue, squeeze_from=ends)

    places = np.full(len(column), -1)
    places[rows[changed]] = changed
    return pc.take(mended, pa.array(places, mask=places < 0))


def _with_long_neighbours(texts: Texts) -> I64:
    """Texts in which a line of a likely length runs into another. Most have none."""
    lines = markdown.split_lines(texts)
    size, prose = lines.ends - lines.starts, lines.kinds == markdown.PROSE
    likely = np.flatnonzero(prose & (size >= _NARROWEST_MARGIN) & (size < 1.5 * JUDGED_WIDTH))
    owners = np.searchsorted(lines.bounds, likely, "right") - 1
    adjacent = following(prose)[likely] & (likely + 1 < lines.bounds[owners + 1])
    ends = lines.ends[likely] - (texts.data[lines.ends[likely] - 1] == ord("\r"))
    ends_in_han = np.isin(texts.data[ends - 3], range(0xE4, 0xEA))
    double_spaced = np.flatnonzero(np.bincount(owners[ends_in_han]) >= _FEWEST_DOUBLE_SPACED)
    return np.union1d(owners[adjacent], double_spaced)


def _soft_breaks(lines: Layout) -> Bools:
    """Whether each line runs on into the next."""
    prose, blocks = lines.kind == markdown.PROSE, lines.by_block
    chinese = lines.mostly_wide & ~((lines.first >= 0xAC00) & (lines.first <= 0xD7A3))
    adjacent = prose & following(prose & ~lines.opens_block)
    # Chinese copied from old web pages often has a blank line after every line.
    spaced = prose & chinese & following(prose & (lines.blanks == 1) & ~lines.opens_text)
    spaced &= ~among(lines.last, _STOPS)
    # The sign of a wrap: the next line starts in lower case or, in Chinese, this one ends with no mark.
    next_lower = following(_is_lower(lines.first))
    ends_in_word = (lines.last >= 0x3041) & (lines.last <= 0xD7A3) & (lines.has_chinese_clause | ~chinese)
    broken = (adjacent | spaced) & np.where(
        lines.mostly_wide, ends_in_word, next_lower & ~among(lines.last, ".!?")
    )
    broken &= (lines.width >= _NARROWEST_MARGIN) & (lines.width < JUDGED_WIDTH)
    suspect = lines.by_text.any(broken)
    if not suspect.any():
        return suspect

    plain_words = among(lines.first, ascii_letters) & ~lines.has_sign & (lines.wide == 0)
    fresh = lines.matches(_STARTS_AFRESH, suspect & previous(adjacent | spaced) & ~plain_words)
    label = lines.matches(_LABEL, suspect & (adjacent | previous(adjacent)) & ~plain_words)
    fresh |= label & blocks.spread(blocks.count(label) * 2 > blocks.sizes)
    shaped = lines.in_code | lines.in_columns | lines.drawn | among(lines.first, ">|")
    deeper = np.diff(lines.indent, append=0) > 0
    hard = shaped | following(shaped | fresh) | (deeper & (chinese | ~next_lower)) | (lines.last == ord("\\"))
    hard |= among(lines.last, "\"'”’」") & following(among(lines.first, "\"'“‘「"))  # the next speaker
    spaced &= ~hard
    adjacent &= ~hard & ~(chinese & following((lines.indent > 0) & ~lines.indented))

    soft = _at_margin(lines, adjacent, broken, chinese, lines.by_text, fewest=1)
    soft |= _at_margin(lines, adjacent, broken, chinese, blocks, fewest=3)
    soft |= _at_margin(lines, spaced, broken, chinese, lines.by_text, fewest=_FEWEST_DOUBLE_SPACED)
    # Verse inside a wrapped book: line after line starts with a capital.
    fewest_breaks = np.where(blocks.count(lines.indent > 1) == blocks.sizes, 1, 3)
    verse = blocks.spread((blocks.count(broken & adjacent) == 0) & (blocks.count(adjacent) >= fewest_breaks))
    return np.asarray(soft & ~(verse & ~chinese))


def _at_margin(
    lines: Layout, runs_on: Bools, broken: Bools, chinese: Bools, groups: Groups, fewest: int
) -> Bools:
    """The breaks at the margin, in the groups of lines that have one."""
    broken = broken & runs_on
    if np.count_nonzero(broken) < fewest:
        return np.zeros_like(broken)
    margins = _medians(lines.width, broken, groups)
    margin, stops = groups.spread(margins), among(lines.last, _STOPS)
    # Chinese can break anywhere, so its lines are nearly equal. Words leave a ragged edge.
    slack = np.where(chinese, margin // 8, margin * 3 // 10)
    full = runs_on & (np.abs(lines.width - margin) <= slack)
    signs, open_ends = (
        groups.count(broken & full),
        groups.count(runs_on & ~stops & ~among(lines.last, "，、")),
    )
    wrapped = (signs >= fewest) & (signs >= 0.5 * open_ends) & (signs >= 0.3 * groups.count(full))
    # Few breaks may line up by chance, and count only at a usual margin.
    usual = np.where(groups.count(chinese & broken), (signs == 2) & (open_ends == 2), margins >= 55)
    wrapped &= (signs >= 3) | (usual & (margins <= 100))
    # Nothing runs far past a real margin, bar the odd address.
    wrapped &= groups.count((lines.width > margin * 4 // 3) & (lines.kind == markdown.PROSE)) * 4 < signs
    # Paragraphs end in a stop. Headlines, log lines and chat in lower case do not.
    last_lines = previous(full) & ~full
    wrapped &= groups.count(last_lines & stops) * 2 >= groups.count(last_lines)
    # Where only a short line marks the end of a paragraph, a stop near the margin may be one too.
    marked = lines.by_text.count(lines.opens_block | (lines.indent > 0)) > 1
    full &= ~stops | lines.by_text.spread(marked) | ((lines.width >= margin - 4) & ~chinese)
    short = broken & ~chinese & (lines.width <= margin + slack)
    return np.asarray(groups.spread(wrapped) & (full | short))


def _medians(values: I64, where: Bools, groups: Groups) -> I64:
    """The median of each group's chosen values, or 0."""
    counts = groups.count(where)
    ordered = np.append(np.sort(np.repeat(np.arange(counts.size), counts) << 16 | values[where]) & 0xFFFF, 0)
    return np.where(counts > 0, ordered[np.cumsum(counts) - (counts + 1) // 2], 0)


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
