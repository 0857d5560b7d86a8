"""trafilatura, as the extractor that a user may select and for articles that stand only in JSON-LD."""

import re

import trafilatura
from selectolax.lexbor import LexborNode

from prep_assets.errors import Dropped
from prep_assets.stages.extract.html.tree import parse

MAX_DEPTH = 250
"""Its parser silently loses the rest of a page that nests deeper."""

_CODE_OR_ESCAPE = re.compile(r"(?<![\\`])(`++)(?:[^`]|(?!\1)`++)*+\1|(?<!\\)(\\++)([*_`~\[\]<])")


def trafilatura_markdown(html: str) -> str:
    if _depth(parse(html)) > MAX_DEPTH:
        raise Dropped("too_deep", f"elements nest more than {MAX_DEPTH} deep, the limit of trafilatura")
    # Its deduplication would make a page's text depend on the pages extracted before it.
    text = trafilatura.extract(html, output_format="markdown", include_comments=False, deduplicate=False)
    return _CODE_OR_ESCAPE.sub(_unescaped, text or "")


def _unescaped(match: re.Match[str]) -> str:
    """It doubles the backslashes before a Markdown character, and adds one."""
    return match[0] if match[1] else "\\" * (len(match[2]) // 2) + match[3]


def _depth(body: LexborNode) -> int:
    level, depth = [body], 0
    while level and depth <= MAX_DEPTH:
        level, depth = [child for node in level for child in node.iter()], depth + 1
    return depth
