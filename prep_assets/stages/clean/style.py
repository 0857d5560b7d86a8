"""One way to write what Markdown lets one write in several."""

import re
from itertools import pairwise

import numpy as np
import pyarrow as pa

from prep_assets.stages.clean.layout import Layout, among, following
from prep_assets.stages.clean.line_kernels import SPACES
from prep_assets.text import markdown
from prep_assets.text.buffers import Texts

BULLETS = "*+•"
_LONGEST_TITLE = 100

Edits = list[tuple[int, int, bytes]]


def unify_markdown(column: pa.Array) -> pa.Array:
    texts = Texts.of(column)
    lines = Layout.of(texts)
    data = texts.data.tobytes()
    edits = sorted(_bullets(lines) + _headings(lines, data) + _fences(lines, data))
    if not edits:
        return column
    pieces, done, growth = [], 0, np.zeros(texts.offsets.size, np.int64)
    for start, end, replacement in edits:
        pieces += [data[done:start], replacement]
        growth[np.searchsorted(texts.offsets, start, "right")] += len(replacement) - (end - start)
        done = end
    rewritten = np.frombuffer(b"".join([*pieces, data[done:]]), np.uint8)
    return Texts(rewritten, texts.offsets + growth.cumsum()).to_arrow()


def _bullets(lines: Layout) -> Edits:
    possible = among(lines.first, BULLETS) & ~lines.verbatim & ~lines.in_code
    item = lines.matches(f"^[{BULLETS}][{SPACES}]+[^{SPACES}{BULLETS}]", possible)
    item &= ~lines.matches(r"\s\*$", item)  # a box of stars
    item &= lines.by_text.spread(lines.by_text.count(item) > 1)  # one star marks a footnote
    # A plus among minuses is a diff or a list of pros and cons, and one on its own carries on a sum.
    plus, minus = lines.first == ord("+"), lines.first == ord("-")
    blocks = lines.by_block
    item &= ~plus | blocks.spread((blocks.count(minus) == 0) & (blocks.count(item) > 1))
    return [
        (start, start + len(chr(bullet).encode()), b"-")
        for start, bullet in zip(lines.body_start[item].tolist(), lines.first[item].tolist(), strict=True)
    ]


def _headings(lines: Layout, data: bytes) -> Edits:
    prose = (lines.kind == markdown.PROSE) & ~lines.in_code & (lines.indent == 0)
    underline = lines.matches("^(===+|---+)$", prose & ~lines.opens_block & among(lines.first, "=-"))
    title = prose & lines.opens_block & following(underline) & (lines.width < _LONGEST_TITLE)
    title = lines.matches(r"^[^-=*+>|#~_][^|]*$", title & (lines.gaps == 0))
    edits: Edits = []
    for row in np.flatnonzero(title & ~among(lines.last, ".:,;。：，；")):
        double = lines.first[row + 1] == ord("=")
        # Dashes that run far past the words above them are the rule of a table, or a divider.
        if double or lines.width[row + 1] <= lines.width[row] + 4:
            words = data[lines.start[row] : lines.body_end[row]]
            edits.append((lines.start[row], lines.end[row + 1], (b"# " if double else b"## ") + words))
    closed = (lines.kind == markdown.HEADING) & (lines.last == ord("#")) & ~lines.in_code
    for row in np.flatnonzero(closed):
        heading = data[lines.body_start[row] : lines.body_end[row]]
        words = heading.rstrip(b"#")
        if words.endswith(b" ") and words.strip(b"# ") and heading.startswith(heading[len(words) :] + b" "):
            edits.append((lines.body_start[row], lines.body_end[row], words.rstrip()))
    return edits


def _fences(lines: Layout, data: bytes) -> Edits:
    """Tildes become backticks, unless the code between them holds a backtick fence of its own."""
    code = lines.kind == markdown.CODE
    marks = np.flatnonzero(lines.matches("^(~~~|```)", code & among(lines.first, "~`")))
    edits: Edits = []
    for opening, closing in pairwise(marks):
        opener = re.fullmatch(
            rb"(~{3,4})[ \w+#-]*", data[lines.body_start[opening] : lines.body_end[opening]]
        )
        closer = data[lines.body_start[closing] : lines.body_end[closing]]
        outermost = lines.opens_text[opening] or not code[opening - 1]
        one_block = lines.owner[opening] == lines.owner[closing] and code[opening:closing].all()
        if opener and opener[1] == closer and outermost and one_block:
            edits += [(at, at + len(closer), b"```") for at in lines.body_start[[opening, closing]].tolist()]
    return edits
