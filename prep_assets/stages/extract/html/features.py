"""What the networks are told about each block. A feature is a row of whole numbers below `LEVELS`.

Every step works on whole arrays, and rows are stacked before they are scaled: with some 200 blocks in a
page, the number of numpy calls decides the time.
"""

from typing import NamedTuple

import numpy as np

from prep_assets.stages.extract.html.layout import MARKS, TAG_MARKS, Array, Layout, inherited

LEVELS = 64
_COMMENT = len(TAG_MARKS)
_PAGE_MARKS = [4, 8, *(len(TAG_MARKS) + bit for bit in (0, 1, 10, 11))]
"""Marks whose share of the page tells an article from a thread or a shop."""


class WordScores(NamedTuple):
    """What the learned n-gram weights make of a page."""

    names: Array
    """For each box, two rows: the share of it that is content, and how nearly it is exactly the content."""
    words: Array
    inline_names: Array


class Description(NamedTuple):
    features: Array
    enclosing: Array
    """For each block, the three nearest boxes that hold more than it."""
    template: Array
    """For each block, a number that it shares with blocks in boxes of the same names."""


def describe(page: Layout, scores: WordScores) -> Description:
    size = page.box.size
    position = np.arange(size)
    link_share = np.minimum(page.linked / page.chars, 1)
    plain = page.units * (1 - link_share)
    prose = plain * ((plain >= 12) & (page.counts[0] + page.counts[1] > 0) | (plain >= 30))

    blocks, units, plains, proses, worded, described = _box_sums(
        page, np.array([np.ones(size), page.units, plain, prose, scores.words * page.units, page.described])
    )
    near = page.around
    alone = near != page.box
    enclosing = np.array([near, page.parent[near], page.parent[page.parent[near]]])
    depth = inherited(page.parent, np.sign(np.arange(page.parent.size)), np.add)
    peaks = np.array([-scores.names[0], *scores.names])
    peaks[:, 0] = -1
    peaks = inherited(page.parent, peaks, np.maximum)
    bits = page.marks >> np.arange(len(MARKS))[:, None] & 1

    # The box whose own paragraphs hold the most prose is the classic guess at an article's body.
    direct: Array = np.bincount(near, prose, page.parent.size)
    direct += np.bincount(page.parent, direct, page.parent.size) / 2
    body = direct.argmax()
    box_names = np.add.reduceat(page.names.hashes, page.names.starts)
    template = (box_names[page.box] * alone + box_names[near] * 31) % 4093
    twins = page.parent * 7919 + box_names
    twins = np.bincount(twins % 4093)[twins % 4093]
    title = (page.title_share + bits[0] * 0.5).argmax()
    prose_before = prose.cumsum() - prose
    all_prose = proses[0] + 1

    in_reply = bits[_COMMENT] | bits[_COMMENT + 1]
    heading = np.maximum.accumulate(position * (bits[0] | bits[1] | bits[2]))
    # The lowest box that holds both the title and this block is a small one for the title's own article.
    holds_title = (page.start <= title) & (title < page.end)
    starts, ends = page.start[holds_title], page.end[holds_title]
    apart = np.maximum(
        starts.size - starts.searchsorted(position, "right"), ends[::-1].searchsorted(position, "right")
    )

    of_boxes = np.array([plains / units, proses / units, proses / all_prose, worded / units, *scores.names])
    neighbours = _shifted(np.array([link_share, scores.words, _log(page.units)]), 1)
    alike = np.bincount(template)[template]
    alike_units = np.bincount(template, page.units)[template]
    shares = [
        link_share,
        *page.counts[2:] / page.chars,
        page.title_share,
        page.is_first_copy,
        page.kind / 4,
        page.last_byte / 8,
        position / size,
        prose_before / all_prose,
        (prose_before - prose_before[title]) / all_prose / 2 + 0.5,
        np.sqrt(plain / (plains[0] + 1)),
        scores.words,
        scores.inline_names,
        np.where(alone, scores.names[0, page.box], 1),
        -peaks[0, page.box],
        *peaks[1:, page.box],
        *of_boxes[:, enclosing].reshape(-1, size),
        *neighbours,
        *described[enclosing[:2]],
        *np.array([scores.words, link_share])[:, heading],
        *link_share[page.start[enclosing[:2]]],
        apart / starts.size,
        proses[holds_title][::-1][np.maximum(apart - 1, 0)] / all_prose * (apart > 0),
        bits[_COMMENT] * (0.5 + page.genres[0] / 2),
        (position - page.start[near]) / blocks[near],
        direct[near] / (direct[body] + 1),
        _side(position, page.start[body], page.end[body]),
        _side(position, title, title + 1),
        np.bincount(template, prose)[template] / all_prose,
        np.bincount(template, plain)[template] / alike_units,
    ]
    counts = [
        page.units,
        *page.counts[:2],
        page.copies,
        position - heading,
        depth[page.box],
        alike,
        alike_units / alike,
        *blocks[enclosing[:2]],
        *twins[enclosing],
        units[near],
    ]
    of_page = [
        *(bits[_PAGE_MARKS] * plain).sum(1) / (plains[0] + 1),
        plains[0] / units[0],
        proses[0] / units[0],
        direct[body] / all_prose,
        scores.names[1].max(),
        *_log(np.array([size, all_prose, prose @ (1 - in_reply)])),
        *page.genres,
    ]
    rows = [np.array(shares), _log(np.array(counts)), bits, np.repeat(of_page, size).reshape(-1, size)]
    return Description(_levels(np.concatenate(rows)), enclosing, template)


def describe_context(page: Layout, description: Description, chance: Array) -> Array:
    """Features for the second look, from the first look's `chance` that each block is content."""
    position = np.arange(chance.size)
    enclosing, template = description.enclosing, description.template
    content = chance * page.units
    total = content.sum() + 1e-9
    blocks, chances, units, contents = _box_sums(
        page, np.array([np.ones(chance.size), chance, page.units, content])
    )
    fit = 2 * contents / (units + total)
    best = fit.argmax()
    sure = chance > 0.5
    last_sure = np.maximum.accumulate(np.where(sure, position, -4000))
    next_sure = np.minimum.accumulate(np.where(sure, position, chance.size + 4000)[::-1])[::-1]
    running = np.zeros((2, chance.size + 1))
    running[:, 1:] = np.array([content, page.units]).cumsum(1)
    behind = running[:, :-1] - running[:, np.maximum(position - 5, 0)]
    ahead = running[:, np.minimum(position + 6, chance.size)] - running[:, 1:]
    of_page = [fit[best], (content * chance).sum() / total, total / units[0], _log(total)]
    rows = [
        chance,
        *_shifted(chance[None], 1),
        *_shifted(chance[None], 2),
        behind[0] / (behind[1] + 1),
        ahead[0] / (ahead[1] + 1),
        running[0, :-1] / total,
        1 - running[0, 1:] / total,
        *np.array([chances / blocks, contents / units, contents / total])[:, enclosing].reshape(9, -1),
        np.bincount(template, content)[template] / np.bincount(template, page.units)[template],
        np.bincount(template, content)[template] / total,
        _side(position, page.start[best], page.end[best]),
        *_log(np.array([position - last_sure, next_sure - position])),
        *np.repeat(of_page, chance.size).reshape(len(of_page), -1),
    ]
    return np.concatenate([description.features, _levels(np.array(rows))])


def _box_sums(page: Layout, rows: Array) -> Array:
    running = np.zeros((len(rows), rows.shape[1] + 1))
    rows.cumsum(1, out=running[:, 1:])
    sums: Array = running.take(page.end, 1) - running.take(page.start, 1)
    return sums


def _shifted(rows: Array, by: int) -> Array:
    """The rows as they are `by` blocks earlier, then as they are `by` blocks later."""
    shifted = np.zeros((2 * len(rows), rows.shape[1]))
    shifted[: len(rows), by:] = rows[:, :-by]
    shifted[len(rows) :, :-by] = rows[:, by:]
    return shifted


def _side(position: Array, start: int | np.intp, end: int | np.intp) -> Array:
    """One half inside the range; less before it and more after it, by the distance."""
    outside = position - np.minimum(np.maximum(position, start), end - 1)
    side: Array = 0.5 + np.sign(outside) * _log(np.abs(outside)) * 0.7
    return side


def _log(counts: Array) -> Array:
    """Counts up to 4,000 on a scale of 0 to 1."""
    scaled: Array = np.log2(counts + 1) / 12
    return scaled


def _levels(shares: Array) -> Array:
    # The offset keeps common fractions off the edge between two levels, where rounding could tip them.
    levels: Array = (shares * (LEVELS - 1) + 0.5137).clip(0, LEVELS - 1).astype(np.uint8)
    return levels
