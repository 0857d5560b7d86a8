"""What the networks are told about each block: a row of whole numbers below `LEVELS`."""

import math
from typing import NamedTuple

import numpy as np

from prep_assets.stages.extract.html.layout import MARKS, Array, Layout, marks_for
from prep_assets.text.compiled import F64, I64, U8, inlined, kernel

LEVELS = 64
_FIRST_LOOK, _SECOND_LOOK = 122, 27
"""How many features each look adds."""
_FAR = 4096
_MARK_COUNT = len(MARKS)
_TITLE, _HEADING = marks_for("h1"), marks_for("h1", "h2", "h3")
_COMMENT, _REPLY = marks_for("mment"), marks_for("mment", "reply")
_PAGE_MARKS = tuple(map(marks_for, ("li", "article", "mment", "reply", "artic|", "produ")))
"""Marks whose share of the page tells an article from a thread or a shop."""


class WordScores(NamedTuple):
    """What the learned n-gram weights make of a page."""

    names: F64
    """For each box, two rows: the share of it that is content, and how nearly it is exactly the content."""
    words: F64
    inline_names: F64


class _Sums(NamedTuple):
    """A row for each amount that blocks have."""

    before: F64
    in_box: F64
    in_template: F64


def describe(page: Layout, scores: WordScores) -> U8:
    plain = page.units * (1 - page.link_share)
    prose = plain * (plain >= np.where(page.counts[0] + page.counts[1], 12, 30))
    worded = scores.words * page.units
    amounts = np.array([np.ones(plain.size), page.units, plain, prose, worded, page.described])
    # The box whose own paragraphs hold the most prose is the classic guess at an article's body.
    direct: Array = np.bincount(page.around, prose, page.parent.size)
    direct += np.bincount(page.parent, direct, page.parent.size) / 2
    title = int((page.title_share + (page.marks & _TITLE) * 0.5).argmax())
    sums = _sums(page, amounts)
    _, units, plains, proses, worded, _ = sums.in_box
    of_boxes = np.array(
        [plains / units, proses / units, proses / (proses[0] + 1), worded / units, *scores.names]
    )
    features = np.empty((plain.size, _FIRST_LOOK), np.uint8)
    _first_look(page, scores, amounts, sums, of_boxes, direct, int(direct.argmax()), title, features)
    return features


def describe_context(page: Layout, features: U8, chance: F64) -> U8:
    """Features for the second look, from the first look's `chance` that each block is content."""
    content = chance * page.units
    sums = _sums(page, np.array([np.ones(chance.size), page.units, chance, content, content * chance]))
    blocks, units, chances, contents, _ = sums.in_box
    total = contents[0] + 1e-9
    of_boxes = np.array([chances / blocks, contents / units, contents / total])
    added = np.empty((chance.size, _SECOND_LOOK), np.uint8)
    _second_look(page, chance, sums, of_boxes, total, added)
    return np.concatenate((features, added), axis=1)


def _sums(page: Layout, amounts: F64) -> _Sums:
    lengths = (page.box.size + 1, page.parent.size, page.template.size)
    sums = _Sums(*(np.zeros((len(amounts), length)) for length in lengths))
    _add_up(amounts, page.start, page.end, page.template, sums)
    return sums


@kernel
def _add_up(amounts: F64, start: I64, end: I64, template: I64, sums: _Sums) -> None:
    before, in_box, in_template = sums
    for row in range(len(amounts)):
        for i in range(template.size):
            before[row, i + 1] = before[row, i] + amounts[row, i]
            in_template[row, template[i]] += amounts[row, i]
        for box in range(start.size):
            in_box[row, box] = before[row, end[box]] - before[row, start[box]]


@kernel
def _first_look(
    page: Layout,
    scores: WordScores,
    amounts: F64,
    sums: _Sums,
    of_boxes: F64,
    direct: F64,
    body: int,
    title: int,
    features: U8,
) -> None:
    blocks, units, plains, proses, _, described = sums.in_box
    alike, alike_units, alike_plain, alike_prose, _, _ = sums.in_template
    plain, prose, prose_before = amounts[2], amounts[3], sums.before[3]
    parent, start, end, depth, twins = page.parent, page.start, page.end, page.depth, page.twins
    link_share, counts, words, (share, exactness) = page.link_share, page.counts, scores.words, scores.names
    size, all_prose, all_plain = link_share.size, proses[0] + 1, plains[0] + 1

    # For each box, the extremes among it and the boxes around it, and how deep it still holds the title.
    doubt, promise, most_exact = np.zeros(parent.size), np.zeros(parent.size), np.zeros(parent.size)
    title_depth, prose_at_depth = np.zeros(parent.size), np.zeros(parent.size + 1)
    best_exactness = exactness[0]
    for box in range(1, parent.size):
        doubt[box] = max(doubt[parent[box]], 1 - share[box])
        promise[box] = max(promise[parent[box]], share[box])
        most_exact[box] = max(most_exact[parent[box]], exactness[box])
        best_exactness = max(best_exactness, exactness[box])
        title_depth[box] = title_depth[parent[box]]
        if start[box] <= title < end[box]:
            title_depth[box], prose_at_depth[depth[box]] = depth[box], proses[box]
    around_title = depth[page.box[title]] + 1

    marked, unreplied = np.zeros(len(_PAGE_MARKS)), 0.0
    for i in range(size):
        unreplied += prose[i] * (page.marks[i] & _REPLY == 0)
        for k in range(marked.size):
            marked[k] += plain[i] * (page.marks[i] & _PAGE_MARKS[k] != 0)

    heading = 0
    for i in range(size):
        box, near, marks, template = page.box[i], page.around[i], page.marks[i], page.template[i]
        outer, outermost = parent[near], parent[parent[near]]
        heading = i if marks & _HEADING else heading
        row = features[i]

        # Its own text, and its place in the page.
        at = _put(row, 0, link_share[i])
        for k in range(2, len(counts)):
            at = _put(row, at, counts[k, i] / page.chars[i])
        at = _put(row, at, page.title_share[i], 1.0 * page.is_first_copy[i])
        at = _put(row, at, page.kind[i] / 4, page.last_byte[i] / 8, i / size, prose_before[i] / all_prose)
        at = _put(row, at, (prose_before[i] - prose_before[title]) / all_prose / 2 + 0.5)
        at = _put(row, at, math.sqrt(plain[i] / all_plain), words[i], scores.inline_names[i])

        # The boxes around it.
        at = _put(row, at, share[box] if box != near else 1.0, 1 - doubt[box], promise[box], most_exact[box])
        for k in range(len(of_boxes)):
            at = _put(row, at, of_boxes[k, near], of_boxes[k, outer], of_boxes[k, outermost])

        # Its neighbours, its heading, and the openings of its boxes.
        for j in (i - 1, i + 1):
            beside = (link_share[j], words[j], _log(page.units[j])) if 0 <= j < size else (0.0, 0.0, 0.0)
            at = _put(row, at, *beside)
        at = _put(row, at, described[near], described[outer], words[heading], link_share[heading])
        at = _put(row, at, link_share[start[near]], link_share[start[outer]])

        # The lowest box that holds both the title and this block is a small one for the title's own article.
        parting = int(title_depth[box]) + 1
        at = _put(row, at, (around_title - parting) / around_title, prose_at_depth[parting] / all_prose)
        at = _put(row, at, (marks & _COMMENT != 0) * (0.5 + page.genres[0] / 2))
        at = _put(row, at, (i - start[near]) / blocks[near], direct[near] / (direct[body] + 1))
        at = _put(row, at, _side(i, start[body], end[body]), _side(i, title, title + 1))
        at = _put(row, at, alike_prose[template] / all_prose, alike_plain[template] / alike_units[template])

        for count in (page.units[i], counts[0, i], counts[1, i], page.copies[i], i - heading, depth[box]):
            at = _put(row, at, _log(count))
        for amount in (alike[template], alike_units[template] / alike[template], blocks[near], blocks[outer]):
            at = _put(row, at, _log(amount))
        for b in (near, outer, outermost):
            at = _put(row, at, _log(twins[b]))
        at = _put(row, at, _log(units[near]))
        for bit in range(_MARK_COUNT):
            at = _put(row, at, float(marks >> bit & 1))

        # The page as a whole.
        for amount in marked:
            at = _put(row, at, amount / all_plain)
        at = _put(row, at, plains[0] / units[0], proses[0] / units[0], direct[body] / all_prose)
        at = _put(row, at, best_exactness, _log(size), _log(all_prose), _log(unreplied))
        for genre in page.genres:
            at = _put(row, at, 1.0 * genre)


@kernel
def _second_look(page: Layout, chance: F64, sums: _Sums, of_boxes: F64, total: float, features: U8) -> None:
    _, units, _, contents, sure_contents = sums.in_box
    _, units_before, _, content_before, _ = sums.before
    _, alike_units, _, alike_content, _ = sums.in_template
    parent, size = page.parent, chance.size

    best, best_fit = 0, 0.0
    for box in range(parent.size):
        fit = 2 * contents[box] / (units[box] + total)
        if fit > best_fit:
            best, best_fit = box, fit

    last_sure, next_sure = -_FAR, -1
    for i in range(size):
        last_sure = i if chance[i] > 0.5 else last_sure
        while next_sure < size and (next_sure < i or chance[next_sure] <= 0.5):
            next_sure += 1
        near, template, row, at = page.around[i], page.template[i], features[i], 0
        for j in (i, i - 1, i + 1, i - 2, i + 2):
            at = _put(row, at, chance[j] if 0 <= j < size else 0.0)
        for first, last in ((max(i - 5, 0), i), (i + 1, min(i + 6, size))):
            content = content_before[last] - content_before[first]
            at = _put(row, at, content / (units_before[last] - units_before[first] + 1))
        at = _put(row, at, content_before[i] / total, 1 - content_before[i + 1] / total)
        for k in range(len(of_boxes)):
            at = _put(
                row, at, of_boxes[k, near], of_boxes[k, parent[near]], of_boxes[k, parent[parent[near]]]
            )
        at = _put(row, at, alike_content[template] / alike_units[template], alike_content[template] / total)
        at = _put(row, at, _side(i, page.start[best], page.end[best]))
        at = _put(row, at, _log(i - last_sure), _log(next_sure - i if next_sure < size else _FAR))
        _put(row, at, best_fit, sure_contents[0] / total, total / units[0], _log(total))


@inlined
def _put(row: U8, at: int, *shares: float) -> int:
    """Write shares from 0 to 1 as levels. Gives the place after them."""
    for share in shares:
        # The offset keeps common fractions off the edge between two levels, where rounding could tip them.
        row[at] = int(min(max(share * (LEVELS - 1) + 0.5137, 0.0), LEVELS - 1.0))
        at += 1
    return at


@inlined
def _side(position: int, start: int, end: int) -> float:
    """One half inside the range; less before it and more after it, by the distance."""
    return (
        0.5 - 0.7 * _log(start - position)
        if position < start
        else 0.5 + 0.7 * _log(max(position - end + 1, 0))
    )


@inlined
def _log(count: float) -> float:
    """Counts up to `_FAR` on a scale of 0 to 1."""
    return math.log2(count + 1) / 12
