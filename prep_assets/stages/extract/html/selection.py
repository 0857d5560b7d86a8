"""From each block's chance of being content to the blocks that are kept.

The model weighs blocks by their words, so it cares little for a heading or a one-line listing. The rules
here keep a document whole.
"""

import re

import numpy as np

from prep_assets.stages.extract.html.layout import Array, Layout, marks_for
from prep_assets.stages.extract.html.outline import PROSE, Outline

_SMALL_PAGE = 8
"""Blocks. The model has met few pages this small, and they seldom have anything to leave out."""
_MAX_GAP = 3
_TITLE = marks_for("h1")
_HEADING = marks_for("h1", "h2", "h3")
_UNSEEN = marks_for("hidden", "noscript", "button")
_ASIDE = _UNSEEN | marks_for("aside", "nav", "mment", "lated", "sideb", "foote", " menu", "share", "cooki")
_REPRINT_NOTICE = re.compile(
    r"[转轉][载載].{0,12}[注註]明|(?:禁止|不得|请勿|請勿|谢绝|謝絕|严禁)[转轉][载載]"
)


def expected_f1(page: Layout, chance: Array) -> float:
    """The best score that the model itself expects of any threshold."""
    order = np.argsort(-chance, kind="stable")
    found = (chance * page.units)[order].cumsum()
    return float((2 * found / (page.units[order].cumsum() + found[-1])).max())


def is_bare(page: Layout) -> bool:
    """A fragment or a plain document, with no site around it."""
    return page.box.size <= _SMALL_PAGE or not (page.linked * 2 > page.chars).any()


def choose_blocks(outline: Outline, page: Layout, chance: Array) -> list[int]:
    marks = page.marks
    # F1 gains from any block whose chance is above about half of the F1 itself.
    keep = chance > np.clip(min(0.55 * expected_f1(page, chance), 0.7 * chance.max()), 0.1, 0.5)
    if is_bare(page):
        is_link = page.linked * 2 > page.chars
        plain = (marks & _ASIDE == 0) & ~is_link
        # Unseen text counts only where it is all there is, and more than "please enable JavaScript".
        unseen = marks & _UNSEEN != 0
        if page.units[unseen].sum() < max(60, page.units[~unseen].sum()):
            keep &= ~unseen
        keep |= plain
        if not keep.any():
            keep = ~unseen & ~is_link
    else:
        _close_gaps(page, keep, (marks & _UNSEEN == 0) & ((chance > 0.1) | (page.kind != PROSE)))
        # Not the dates and counters that themes set as headings.
        is_heading = (marks & _HEADING != 0) & (marks & _UNSEEN == 0) & (page.counts[2] < 8) & (chance > 0.05)
        for _ in range(2):  # a heading may stand right above another
            keep[:-1] |= keep[1:] & is_heading[:-1]
        # A document, unlike a page of a site, is titled with its heading and nothing more.
        keep |= (marks & _TITLE != 0) & (page.title_share == 1) & page.is_first_copy & (not any(page.genres))
    chosen: list[int] = keep.nonzero()[0].tolist()
    while len(chosen) > 1 and marks[chosen[-1]] & _HEADING and chance[chosen[-1]] < 0.7 and not is_bare(page):
        chosen.pop()  # the heading of something left out
    notices = [i for i in chosen[1:][-3:] if page.chars[i] < 100 and page.kind[i] == PROSE]
    for i in notices:
        if _REPRINT_NOTICE.search(outline.blocks[i].text):
            chosen.remove(i)
    return chosen


def _close_gaps(page: Layout, keep: Array, eligible: Array) -> None:
    """Keep a few blocks between two kept ones, if they stand in the same flow of text."""
    kept = keep.nonzero()[0]
    steps = np.diff(kept)
    for at in ((steps > 1) & (steps <= _MAX_GAP + 1)).nonzero()[0].tolist():
        before, after = kept[at], kept[at + 1]
        if page.marks[before] & _TITLE:
            continue  # what follows a title is its byline
        flows = (page.around[before], page.around[after])
        for i in range(before + 1, after):
            keep[i] = eligible[i] and (page.around[i] in flows or page.kind[i] != PROSE)
