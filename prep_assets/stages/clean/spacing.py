"""Spaces and blank lines: tidied in prose, and left wherever they give a text its shape."""

import numpy as np
import pyarrow as pa

from prep_assets.stages.clean.layout import SENTENCE_ENDS, Layout, among, following, previous
from prep_assets.stages.clean.line_kernels import assemble
from prep_assets.stages.clean.style import BULLETS
from prep_assets.text import markdown
from prep_assets.text.buffers import Texts
from prep_assets.text.compiled import Bools

_SENTENCE_WIDTH = 60
_CODE_INDENT = 4
_CENTRED_INDENT = 10


def tidy_spaces(column: pa.Array) -> pa.Array:
    lines = Layout.of(Texts.of(column))
    item = lines.matches(rf"^([-{BULLETS}]|\d{{1,3}}[.)])\s", among(lines.first, f"-{BULLETS}0123456789"))
    listed = lines.by_outline.spread(item[lines.by_outline.firsts]) & lines.indented
    listed |= item & ~lines.opens_text & (previous(item) | (following(item) & lines.indented))
    listed &= lines.indent > 1
    code = lines.in_code & (lines.indented | ~lines.mostly_wide)
    preformatted = _preformatted(lines) & ~listed
    shaped = lines.verbatim | code | lines.drawn | lines.in_columns | preformatted
    keeps_indent = shaped | listed

    # Two blank lines part the functions of a program.
    most_blanks = np.where(code & previous(code), 2, 1)
    glue = np.where(lines.opens_text, 0, 1 + np.minimum(lines.blanks, most_blanks))
    return assemble(
        lines.texts,
        lines.owner,
        starts=np.where(keeps_indent, lines.start, lines.body_start),
        ends=np.where(lines.verbatim, lines.end, lines.body_end),
        glue=glue,
        squeeze_from=np.where(shaped | (lines.kind == markdown.TABLE), lines.end, lines.body_start),
    )


def _preformatted(lines: Layout) -> Bools:
    """Indented lines that are not sentences: commands, configuration, logs, outlines, verse."""
    sentence = lines.mostly_wide | (lines.width - lines.indent >= _SENTENCE_WIDTH)
    sentence |= among(lines.last, SENTENCE_ENDS + ",;")
    # A command starts in lower case, however long it is.
    sentence &= ~(lines.opens_block & (lines.first >= ord("a")) & (lines.first <= ord("z")))
    indented = lines.indented & (lines.indent > 1)
    alone = lines.opens_block & ~following(indented & ~lines.opens_block)
    stray = alone & ((lines.indent < _CODE_INDENT) | (lines.indent > _CENTRED_INDENT))
    outlines = lines.by_outline
    return (
        indented
        & ~stray
        & outlines.spread(outlines.count(indented & sentence) < 0.6 * outlines.count(indented))
    )
