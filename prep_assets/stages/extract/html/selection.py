"""From each block's chance of being content to the blocks that are kept.

The model weighs blocks by their words, so it cares little for a heading or a one-line listing. The rules
here keep a document whole.
"""

import re

from prep_assets.stages.extract.html.document import INSERTED, PARAGRAPH, UNSEEN, complete_document
from prep_assets.stages.extract.html.layout import Array, Layout, marks_for
from prep_assets.stages.extract.html.outline import PROSE, Outline

_SMALL_PAGE = 8
"""Blocks. The model has met few pages this small, and they seldom have anything to leave out."""
_UNSURE = 0.5
"""The model expects less than this F1 of about one page in two hundred."""
_FULL_LENGTH = 400
"""Units. Labelled articles omit their headline, and shorter ones lose too much of their score by it."""
_MAX_GAP = 3
_TITLE = marks_for("h1")
_HEADING = marks_for("h1", "h2", "h3")
_ASIDE = UNSEEN | marks_for("aside", "nav", "mment", "lated", "sideb", "foote", " menu", "share", "cooki")
_OUT_OF_FLOW = UNSEEN | INSERTED | marks_for("figure", "capti")
_REPRINT_NOTICE = re.compile(
    r"[转轉][载載].{0,12}[注註]明|(?:禁止|不得|请勿|請勿|谢绝|謝絕|严禁)[转轉][载載]"
)


def choose_blocks(outline: Outline, page: Layout, chance: Array) -> list[int]:
    marks, is_link = page.marks, page.link_share > 0.5
    is_bare = marks.size <= _SMALL_PAGE or not is_link.any()
    keep = _of_bare_page(page, chance, is_link) if is_bare else _of_site_page(page, chance)
    complete_document(outline, page, chance, keep)
    chosen: list[int] = keep.nonzero()[0].tolist()
    while not is_bare and len(chosen) > 1 and marks[chosen[-1]] & _HEADING and chance[chosen[-1]] < 0.7:
        chosen.pop()  # the heading of something left out
    notices = [i for i in chosen[1:][-3:] if page.chars[i] < 100 and page.kind[i] == PROSE]
    for i in notices:
        if _REPRINT_NOTICE.search(outline.blocks[i].text):
            chosen.remove(i)
    return chosen


def _expected_f1(page: Layout, chance: Array) -> float:
    """The best score that the model itself expects of any threshold."""
    order = (-chance).argsort(kind="stable")
    found = (chance * page.units)[order].cumsum()
    return float((2 * found / (page.units[order].cumsum() + found[-1])).max())


def _likely(chance: Array, expected_f1: float) -> Array:
    """F1 gains from any block whose chance is above about half of the F1 itself."""
    return chance > max(min(0.55 * expected_f1, 0.7 * chance.max(), 0.5), 0.1)


def _of_bare_page(page: Layout, chance: Array, is_link: Array) -> Array:
    """For a fragment or a plain document, with no site around it."""
    keep = _likely(chance, _expected_f1(page, chance))
    # Unseen text counts only where it is all there is, and more than "please enable JavaScript".
    unseen = page.marks & UNSEEN != 0
    if page.units[unseen].sum() < max(60, page.units[~unseen].sum()):
        keep &= ~unseen
    keep |= (page.marks & _ASIDE == 0) & ~is_link
    return keep if keep.any() else ~unseen & ~is_link


def _of_site_page(page: Layout, chance: Array) -> Array:
    marks, expected_f1 = page.marks, _expected_f1(page, chance)
    if expected_f1 < _UNSURE:  # then plain paragraphs get the benefit of the doubt
        is_paragraph = (page.units >= PARAGRAPH) & (page.link_share < 0.3) & (marks & _ASIDE == 0)
        chance = 0.65 * chance + 0.35 * (is_paragraph & page.is_first_copy)
        expected_f1 = _expected_f1(page, chance)
    keep, is_seen = _likely(chance, expected_f1), marks & UNSEEN == 0
    _close_gaps(page, keep, is_seen & ((chance > 0.1) | (page.kind != PROSE)))
    _keep_flow(page, keep, chance)
    is_heading = (marks & _HEADING != 0) & is_seen
    # Not the dates and counters that themes set as headings.
    may_lead = is_heading & (page.counts[2] < 8) & (chance > 0.05)
    for _ in range(2):  # a heading may stand right above another
        keep[:-1] |= keep[1:] & may_lead[:-1]
    if not any(page.genres):
        # A document, unlike a page of a site, is titled with its heading and nothing more.
        keep |= (marks & _TITLE != 0) & (page.title_share == 1) & page.is_first_copy
    _keep_headline(page, keep, is_heading)
    return keep


def _keep_headline(page: Layout, keep: Array, is_heading: Array) -> None:
    """Keep the heading that the page's title repeats, over a thread or a full-length text."""
    kept_units = (page.units * keep).cumsum()
    if page.genres[0] or kept_units[-1] >= _FULL_LENGTH:
        in_title = (page.title_share > 0.3) & (page.chars > 2)  # a shorter one names a section of the site
        found = (is_heading & in_title & (2 * kept_units < kept_units[-1])).nonzero()[0]
        if found.size and not keep[found].any():
            keep[max(found, key=lambda i: (page.title_share[i], i))] = True


def _close_gaps(page: Layout, keep: Array, eligible: Array) -> None:
    """Keep a few blocks between two kept ones, if they stand in the same flow of text."""
    kept = keep.nonzero()[0]
    steps = kept[1:] - kept[:-1]
    for at in ((steps > 1) & (steps <= _MAX_GAP + 1)).nonzero()[0].tolist():
        before, after = kept[at], kept[at + 1]
        if page.marks[before] & _TITLE:
            continue  # what follows a title is its byline
        flows = (page.around[before], page.around[after])
        for i in range(before + 1, after):
            keep[i] = eligible[i] and (page.around[i] in flows or page.kind[i] != PROSE)


def _keep_flow(page: Layout, keep: Array, chance: Array) -> None:
    """Where nearly all the text from the first kept block to the last is kept, its paragraphs all belong."""
    kept = keep.nonzero()[0]
    span = slice(kept[0], kept[-1]) if kept.size else slice(0)
    is_missed = (chance[span] > 0.2) & ~keep[span]
    if is_missed.any():
        units = page.units[span] * (page.link_share[span] < 0.3)
        if units @ keep[span] > 0.8 * units.sum():
            is_eligible = (page.marks[span] & _OUT_OF_FLOW == 0) & page.is_first_copy[span]
            keep[span] |= is_missed & is_eligible & (units >= PARAGRAPH)
