"""Which finds in source code lie in a string or a comment, where a placeholder leaves the syntax alone."""

import re
from collections.abc import Iterator
from functools import cache
from pathlib import PurePosixPath

from prep_assets.stages.privacy.spans import Span

# Every closing mark is optional, or each unclosed opening would be read to the end in vain.
_DOUBLE, _SINGLE = rb'"(?:[^"\\\n]++|\\\r?.)*+"?', rb"'(?:[^'\\\n]++|\\\r?.)*+'?"
_QUOTED = _DOUBLE + b"|" + _SINGLE
_CHARACTER = rb"'(?:\\.|[^\\])'"
_TRIPLE = rb'''"""(?:[^"\\]++|\\.|"(?!""))*+(?:""")?|''' + rb"""'''(?:[^'\\]++|\\.|'(?!''))*+(?:''')?"""
_BACKTICKS = rb"`(?:[^`\\]++|\\.)*+`?"
_HASH, _SLASHES, _DASHES = rb"#[^\n]*", rb"//[^\n]*", rb"--[^\n]*"
_BLOCK = rb"/\*.*?(?:\*/|\Z)"

_SYNTAX = {
    "py pyi pyw pyx": (_TRIPLE, _QUOTED, _HASH),
    "c h cc cpp cxx hh hpp cu m mm cs java kt kts scala swift rs sol": (
        *(_TRIPLE, _DOUBLE, _CHARACTER, _SLASHES, _BLOCK),
    ),
    "js jsx mjs cjs ts tsx go dart groovy proto css scss less": (_QUOTED, _BACKTICKS, _SLASHES, _BLOCK),
    "rb pl pm r jl ex exs nim": (_TRIPLE, _QUOTED, _HASH),
    "php tf": (_QUOTED, _HASH, _SLASHES, _BLOCK),
    "sql lua hs": (rb"--\[\[.*?(?:\]\]|\Z)", _QUOTED, _DASHES, _BLOCK),
    "json ipynb": (_QUOTED,),
}
# Without a file name, `#define` is taken for C, and `//` may be Python's division.
_ANY_SYNTAX = (_TRIPLE, _QUOTED, rb"#(?! *(?:define|if|elif)\b)[^\n]*", _SLASHES, _BLOCK)
# In these a bare word is already a string.
_ALL_TEXT = re.compile(
    "md|markdown|rst|txt|tex|csv|tsv|html?|xml|vue|ya?ml|toml|ini|cfg|conf|properties|env|sh|bash|zsh|bat|ps1"
    "|dockerfile|makefile|readme|license|authors|npmrc|netrc|pem|key"
)

_FORMAT_PREFIX = re.compile(rb"(?<!\w)(?:[ft]r?|r[ft])\Z", re.I)
_BRACES = re.compile(rb"[{}]")
_ENDS_FIELD = re.compile(rb"[^{}]*+}")
_BEFORE_STRING = re.compile(rb"(?:[:=(\[,+%\\]|return)\s*[rbfu]{0,2}\Z", re.I)
_EXPRESSION = re.compile(rb"[\w.+() -]+|[\w.+-]+@[\w.+-]+\.(?!(?:com|net|org|edu|gov|[a-z]{2})\Z)\w+")
_WORD_BEFORE = re.compile(
    rb"(?:(?<!\w)(?!(?:return|yield|in|is|not|and|or|if|else|case)\b)\w+ +|[\x80-\xff] *)\Z"
)


@cache
def _lexer(extension: str) -> tuple[re.Pattern[bytes], bool]:
    """The pattern of a language's strings and comments, and whether the language is known."""
    known = [syntax for extensions, syntax in _SYNTAX.items() if extension in extensions.split()]
    return re.compile(b"|".join(known[0] if known else _ANY_SYNTAX), re.S), bool(known)


def _is_doubtful(data: bytes, start: int, end: int, is_known: bool) -> bool:
    """Whether this may be code after all.

    A piece that was cut from a file inside a long string has its strings and its code the wrong way round.
    What then seems to close a string looks like the opening of one.
    """
    if data.startswith(b"//", start):
        return not is_known and bool(data[max(start - 200, 0) : start].rpartition(b"\n")[2].strip())
    for quote in (b'"""', b"'''", b"`"):
        if data.startswith(quote, start):
            inside = data[max(start + len(quote), end - 200) : end - len(quote)]
            is_closed = data.endswith(quote, start + len(quote), end)
            return not is_closed or data[end : end + 1].isalpha() or bool(_BEFORE_STRING.search(inside))
    # An unclosed quote may be an apostrophe, and a stray brace the end of an f-string with quotes in a field.
    return data[start] in b"\"'" and (
        data[end - 1] != data[start] or bool(_ENDS_FIELD.match(data, start, end))
    )


def _outside_fields(data: bytes, start: int, end: int) -> Iterator[tuple[int, int]]:
    """The parts of an interpolated string that are not between braces."""
    depth, escaped = 0, -1
    for brace in _BRACES.finditer(data, start, end):
        at = brace.start()
        if at == escaped:
            continue
        if depth == 0 and data.startswith(b"{{", at):
            escaped = at + 1
        elif brace[0] == b"{":
            if depth == 0:
                yield start, at
            depth += 1
        elif depth:
            depth, start = depth - 1, at + 1
    if depth == 0:
        yield start, end


def in_strings_and_comments(data: bytes, spans: list[Span], path: str | None) -> list[Span]:
    """`spans` is sorted, and none overlaps another."""
    name = PurePosixPath(path or "").name.lower()
    extension = "env" if name.startswith(".env") else name.rpartition(".")[2]
    if _ALL_TEXT.fullmatch(extension):
        return spans
    lexer, is_known = _lexer(extension)
    kept, waiting = [], spans[::-1]
    for token in lexer.finditer(data):
        if not waiting:
            break
        if token.end() <= waiting[-1].start:
            continue
        start, end = token.span()
        is_doubtful = _is_doubtful(data, start, end, is_known)
        is_quoted = data[start] in b"\"'"
        has_fields = data[start] in b"`" or (
            is_quoted and _FORMAT_PREFIX.search(data, max(start - 2, 0), start)
        )
        for first, last in _outside_fields(data, start, end) if has_fields else [(start, end)]:
            while waiting and waiting[-1].start < last:
                span = waiting.pop()
                is_inside = max(first, start + 1) <= span.start and span.end <= last
                if is_inside and not (is_doubtful and _may_be_operand(data, span)):
                    kept.append(span)
    return kept


def _may_be_operand(data: bytes, span: Span) -> bool:
    if span.type == "ip_address" or not _EXPRESSION.fullmatch(data, span.start, span.end):
        return False
    is_key_line = span.type == "secret" and data[span.start - 1] in b"\n\"'"
    return not is_key_line and not _WORD_BEFORE.search(data, max(span.start - 40, 0), span.start)
