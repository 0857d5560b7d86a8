"""Parsing, behind the limits that keep one page from stalling a run."""

import codecs
import re
from collections import Counter

import numpy as np
from selectolax.lexbor import LexborDocumentOptions, LexborHTMLParser, LexborNode

from prep_assets.errors import Dropped

MAX_TAGS = 500_000
"""Start and end tags together. A page at this limit takes a few seconds and some hundreds of MB."""
MAX_DEPTH = 20_000
"""The parser's time grows with the square of the depth: 0.4 s here, 10 s at five times this."""

_TAG = re.compile(r"<(/?)([a-zA-Z][a-zA-Z0-9-]{0,40})")
_NEVER_NESTED = re.compile(
    r"a|area|base|br|col|d[dt]|embed|hr|img|input|li|link|meta|option|p|param|path|source|t[dhr]|track|use|wbr"
)
# XHTML may close these in their start tag. An HTML parser would take the rest of the page as their content.
_SELF_CLOSED = re.compile(rb"<(title|script|style|textarea|iframe|a|span|div|code|pre)(\s[^<>]{0,500})?/>")


def as_utf8(html: str | bytes) -> bytes:
    """Pages are handled as the parser takes them. Most of a page's bytes never need to be a string."""
    return html.encode(errors="replace") if isinstance(html, str) else html


def parse(html: str | bytes) -> LexborNode:
    """The body of a document or fragment."""
    data = as_utf8(html).removeprefix(codecs.BOM_UTF8)
    head = data[:400]
    if (
        head.lstrip().startswith(b"<?xml")
        or b"xmlns:epub" in head
        or (b"xmlns=" in head and b"<title/>" in head)
    ):
        data = _SELF_CLOSED.sub(rb"<\1\2></\1>", data)
    octets = np.frombuffer(data, np.uint8)
    opens_tag = octets[:-1] == ord("<")
    tags = int(np.count_nonzero(opens_tag))
    if tags > MAX_TAGS:
        raise Dropped("too_many_tags", f"{tags:,} tags; the limit is {MAX_TAGS:,}")
    if tags > MAX_DEPTH and np.where(octets[1:][opens_tag] == ord("/"), -1, 1).cumsum().max() > MAX_DEPTH:
        _check_depth(data.decode(errors="replace"))
    document = LexborHTMLParser(data, options=LexborDocumentOptions.WO_EVENTS)
    # A frameset has no body.
    return document.body or document.create_node("body")


def _check_depth(html: str) -> None:
    """Judge the depth by the tags left open, since parsing to learn it is the very cost to avoid."""
    still_open: Counter[str] = Counter()
    depth = 0
    for match in _TAG.finditer(html):
        name = match[2].lower()
        if not match[1]:
            if name in still_open or not _NEVER_NESTED.fullmatch(name):
                still_open[name] += 1
                depth += 1
                if depth > MAX_DEPTH:
                    raise Dropped("too_deep", f"elements nest more than {MAX_DEPTH:,} deep")
        elif still_open[name]:
            still_open[name] -= 1
            depth -= 1
