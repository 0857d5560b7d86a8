"""Pages that are a document and little else: a chapter of a manual, a report, a book.

The model learned from sites, where a box set into the text or a note under it is seldom content. On a page
with next to no furniture it is, and the model only has to agree that the page is mostly text.
"""

import re

import numpy as np

from prep_assets.stages.extract.html.layout import Array, Layout, marks_for
from prep_assets.stages.extract.html.outline import CODE, PROSE, Outline

PARAGRAPH = 12
"""The fewest units of one."""
UNSEEN = marks_for("hidden", "noscript", "button")
INSERTED = marks_for("mment", "reply", "lated", "share", "cooki", "form")
"""What sites put in and under a text."""

_MAX_CLUTTER = 12
"""Blocks: a banner, and links to the next and previous page above and below. A long page may have more."""
_AGREEMENT, _AGREEMENT_ON_SITE = 0.25, 0.9
"""The share of the paragraphs that must be kept already; more if the page hints that it is a post or a shop."""
_LIST = 3
"""Links in a row. Fewer are cross-references."""
_STOP = 1
"""The `last_byte` of a sentence."""
_TITLE, _HEADING, _HEADER = marks_for("h1"), marks_for("h1", "h2", "h3"), marks_for("header")
_EDGE = marks_for("nav", "foote", " menu")
_TRAPPINGS = INSERTED | marks_for("autho", "excer", "produ", "button", "header")
_SECTION_NUMBER = re.compile(r"\w{1,2}\.\d{1,2}[.\s]")


def complete_document(outline: Outline, page: Layout, chance: Array, keep: Array) -> None:
    """If the page is a document, keep its text from its headline on, and none of its navigation."""
    # A chapter on threads or news hints at a site's genre too, but has few of a site's trappings.
    is_hinted = any(page.genres[:4])
    if is_hinted and np.count_nonzero(page.marks[~keep] & _TRAPPINGS) > _MAX_CLUTTER // 3:
        return
    max_clutter = _MAX_CLUTTER + keep.size // 25
    first = _headline(outline, page.marks[: max_clutter + 1].tolist(), keep)
    if first is None:
        return
    marks, is_seen = page.marks, page.marks & UNSEEN == 0
    is_paragraph = (page.units >= PARAGRAPH) & (page.link_share <= 0.5) & (page.kind <= CODE)
    is_paragraph &= is_seen & (marks & _EDGE == 0)
    last = is_paragraph.nonzero()[0].max(initial=first)
    end = page.end[(page.start <= first) & (page.end > last)].min()
    # A name alone is too little: a manual has sections called "comments".
    is_text = is_seen & ((marks & (INSERTED | _EDGE) == 0) | (chance > 0.2))
    is_text[:first] = is_text[end:] = False
    if keep.size - np.count_nonzero(is_text) > max_clutter:
        return
    prose = page.units * (is_paragraph & is_text)
    if prose @ keep < prose.sum() * (_AGREEMENT_ON_SITE if is_hinted else _AGREEMENT):
        return

    is_text &= marks & (_HEADER | _EDGE) == 0  # a post's date and byline
    links_in_row = _links_in_row(page)
    is_sentence = (is_paragraph | (page.last_byte == _STOP)) & (links_in_row < _LIST)
    for i in links_in_row.nonzero()[0].tolist():
        is_sentence[i] |= "://" in outline.blocks[i].text  # an address, written out to be read
    is_text &= (links_in_row == 0) | is_sentence
    # Where no box sets the text apart, only the model can tell it from a notice that follows it.
    is_sure = keep | (is_text & is_sentence & (chance > (0.1 if end == keep.size else 0)))
    is_text[is_sure.nonzero()[0].max(initial=first) + 1 :] = False
    keep |= is_text

    keep[:first] &= (is_paragraph | (page.link_share == 0))[:first]
    keep[end:] &= marks[end:] & _EDGE == 0
    may_be_label = ~is_sentence & (chance < 0.3)
    may_be_label[first] = False
    _drop_contents(outline, links_in_row, may_be_label, keep)


def _headline(outline: Outline, top_marks: list[int], keep: Array) -> int | None:
    """The first heading that is kept, or of the first rank, or repeated by the page's title."""
    for i, marks in enumerate(top_marks):
        if marks & _HEADING and not marks & UNSEEN:
            text = outline.blocks[i].text.replace("`", "")
            if keep[i] or marks & _TITLE or (len(text) > 2 and text in outline.head.title):
                return i
    return None


def _links_in_row(page: Layout) -> Array:
    """For each block that is a link, how many stand together with it."""
    is_link = page.link_share > 0.5
    # Code in a link does not count as linked, so an entry of a list may seem to be only partly a link.
    beside_link = np.convolve(is_link, [1, 0, 1])[1:-1] > 0
    partly = (page.link_share > 0) & beside_link & (page.last_byte != _STOP) & (page.units < 2 * PARAGRAPH)
    is_entry = (is_link | partly) & (page.marks & _HEADING == 0) & (page.kind == PROSE)
    row = (~is_entry).cumsum()
    lengths: Array = np.bincount(row[is_entry], minlength=row[-1] + 1)[row] * is_entry
    return lengths


def _drop_contents(outline: Outline, links_in_row: Array, may_be_label: Array, keep: Array) -> None:
    """Links to numbered sections go. Other lists of links may be references, and are the model's to judge."""
    is_listed = links_in_row >= _LIST
    for start in ((is_listed[1:] & ~is_listed[:-1]).nonzero()[0] + 1).tolist():
        entries = outline.blocks[start : start + links_in_row[start]]
        if sum(_SECTION_NUMBER.match(entry.text) is not None for entry in entries) * 2 > len(entries):
            keep[start : start + len(entries)] = False
        if may_be_label[start - 1] and not keep[start]:
            keep[start - 1] = False
