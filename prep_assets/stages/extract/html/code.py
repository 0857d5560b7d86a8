"""Code listings: their exact text, whatever a highlighter has wrapped it in, and their language."""

import re

from selectolax.lexbor import LexborNode

GUTTER = re.compile(
    r"gutter|line-?(?:no|num|count)|(?:blob|crayon|highlighter)-nums?\b|numbering|\bln[ts]?\b|\bgl\b", re.I
)
"""Class names of line-number columns. They also mark whole listings, so the text must be digits too."""

_LINES = frozenset({"div", "p", "li", "tr", "pre"})
_NOT_CODE = frozenset({"button", "script", "style", "svg", "select", "-comment"})
_STRUCTURE = frozenset({"table", "tbody", "tr", "ol", "ul"})
_LINE_CLASS = re.compile(r"(?:^| )(?:code-|token-)?line(?: |$)")
_TOOLBAR = re.compile(r"toolbar|copy-?(?:code|btn|button)|hljs-button|sr-only|visually-?hidden", re.I)
_PRESERVED = re.compile(r"white-space: ?pre(?!-line)")
_MONOSPACE = re.compile(r"monospace|consolas|menlo|courier", re.I)
_NUMBERS = re.compile(r"[\d\s.:]*")
_BACKTICKS = re.compile(r"`+")
_LANGUAGE = re.compile(
    r"(?:\b(?:language-|lang[-:]|highlight-source-|highlight-|brush: ?|sourceCode |syntaxhighlighter +"
    r"(?:nogutter +)?|hljs (?!lang)|^highlight (?=\w+ $)))([a-zA-Z][\w+#]*)"
)
_NO_LANGUAGE = frozenset(
    {"none", "default", "plain", "plaintext", "text", "generic", "auto", "undefined", "null", "nohighlight"}
    | {"wrapper", "container", "wrap", "source", "sourcecode", "code", "line", "raw", "js_code", "copyable"}
)
_LANGUAGE_ATTRIBUTES = ("data-lang", "data-language", "data-enlighter-language", "data-code-language")


def is_line_numbers(node: LexborNode) -> bool:
    return _NUMBERS.fullmatch(node.text()) is not None


def is_gutter(node: LexborNode) -> bool:
    """Whether an element with a `GUTTER` class, outside any listing, numbers the lines of one beside it."""
    beside = node.next
    while beside is not None and not beside.is_element_node:
        beside = beside.next
    if beside is None or not (
        beside.css_first("pre, code") or "code" in (beside.attributes.get("class") or "")
    ):
        return False
    return is_line_numbers(node)


def is_styled_as_code(style: str) -> bool:
    """Code pasted from an editor has no `pre`, only a style."""
    return _PRESERVED.search(style) is not None and _MONOSPACE.search(style) is not None


def is_listing(node: LexborNode) -> bool:
    """Whether an element with a class name such as `code` is itself a listing, not the frame around one."""
    if node.tag not in ("div", "table", "td", "p", "ol"):
        return False
    if "CodeMirror-code" in (node.attributes.get("class") or ""):
        return True
    if node.css_first("pre, h1, h2, h3, h4, textarea, input") is not None:
        return False
    return node.css_first("br, li, tr, div + div, .line") is not None or "\n" in node.text().strip()


def listing_text(root: LexborNode) -> str:
    """The code under `root`, without the blank lines around it."""
    preformatted = root.tag in ("pre", "textarea", "xmp") or root.css_first("br, div, li") is None
    pieces: list[str] = []
    # For each open element: what follows it, where its text starts if it is a line, and its tag.
    stack: list[tuple[LexborNode | None, int, str]] = []
    node = root.first_child
    while node is not None or stack:
        if node is None:
            node, start, _ = stack.pop()
            if start >= 0 and (len(pieces) == start or not pieces[-1].endswith("\n")):
                pieces.append("\n")
            continue
        tag, following = node.tag or "", node.next
        if tag == "-text":
            text = node.text_content or ""
            if not (text.isspace() and _only_separates(node, stack[-1][2] if stack else root.tag)):
                if not preformatted and node.prev is not None and node.prev.tag == "br":
                    text = text.lstrip("\n")
                if text:
                    pieces.append(text)
        elif tag == "br":
            pieces.append("\n")
        elif tag not in _NOT_CODE:
            names = node.attributes.get("class") or ""
            if not (names and (_TOOLBAR.search(names) or (GUTTER.search(names) and is_line_numbers(node)))):
                is_line = tag in _LINES or (bool(names) and _is_unbroken_line(names, following))
                if tag in _LINES and pieces and not pieces[-1].endswith("\n"):
                    pieces.append("\n")
                stack.append((following, len(pieces) if is_line else -1, tag))
                following = node.first_child
        node = following
    code = "".join(pieces)
    if root.tag != "pre":
        code = code.replace("\xa0", " ")  # outside `pre`, that is only HTML's way to write an indent
    first = len(code) - len(code.lstrip())
    last = code.find("\n", len(code.rstrip()))
    return code[code.rfind("\n", 0, first) + 1 : last if last >= 0 else None] if code.strip() else ""


def _only_separates(space: LexborNode, parent: str | None) -> bool:
    """White space between line elements lays out the HTML source, not the code."""
    before, after = space.prev, space.next
    return (
        parent in _STRUCTURE
        or (before is not None and before.tag in _LINES)
        or (after is not None and after.tag in _LINES)
    )


def _is_unbroken_line(names: str, following: LexborNode | None) -> bool:
    """A span that only the style sheet makes a line of."""
    return following is not None and following.tag == "span" and _LINE_CLASS.search(names) is not None


def language_of(listing: LexborNode) -> str:
    """The language named on a listing, on the `code` inside it, or on its nearest wrappers."""
    places = [listing.css_first("code"), listing]
    while len(places) < 5 and (inner := places[-1]) is not None:
        places.append(inner.parent)
    for place in places:
        if place is None or place.tag in ("body", "html"):
            continue
        attributes = place.attributes
        hints = f"{attributes.get('class') or ''} {attributes.get('data-syntaxhighlighter-params') or ''}"
        named = [attributes.get(key) or "" for key in _LANGUAGE_ATTRIBUTES] + _LANGUAGE.findall(hints)
        for name in named:
            if re.fullmatch(r"[\w+#.-]{1,20}", name) and name.lower() not in _NO_LANGUAGE:
                return name.lower()
    return ""


def fenced(code: str, language: str) -> str:
    fence = "`" * max(3, _longest_backticks(code) + 1)
    return f"{fence}{language}\n{code}\n{fence}"


def inline_code(text: str) -> str:
    """`text` in backticks, with the white space at its ends moved outside them."""
    code = text.strip()
    if not code:
        return text
    ticks = "`" * (_longest_backticks(code) + 1)
    pad = " " if code[0] == "`" or code[-1] == "`" else ""
    return f"{' ' * text[0].isspace()}{ticks}{pad}{code}{pad}{ticks}{' ' * text[-1].isspace()}"


def _longest_backticks(code: str) -> int:
    return max(map(len, _BACKTICKS.findall(code))) if "`" in code else 0
