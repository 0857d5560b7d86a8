"""Formulas as TeX, once each: typesetters leave up to three copies of a formula in a page."""

import re
from typing import NamedTuple
from urllib.parse import unquote

from selectolax.lexbor import LexborNode

from prep_assets.stages.extract.html.mathml import mathml_to_tex

TYPESET = re.compile(
    r"(?:^| )(?:katex(?:-display)?|MathJax\w*|mwe-math-element|ztext-math|math|arithmatex|math-container)(?: |$)"
)
"""Class names of elements that may hold one formula."""

_TEX_ATTRIBUTES = ("data-tex", "data-latex", "data-formula", "alttext")
_IMAGE_CLASS = re.compile(r"(?:^|[ _-])(?:tex|latex|math|equation|formula)(?:[ _-]|$)")
_IMAGE_SERVICE = re.compile(r"(?:latex(?:\.php)?|tex\.cgi|equation|math)\?(?:latex=|tex=|formula=)?([^&]+)")
_WRAPPER = re.compile(r"\{\\(?:display|text)style (.*)\}", re.S)
_DELIMITERS = (("$$", "$$", True), ("\\[", "\\]", True), ("\\(", "\\)", False), ("$", "$", False))
_CODE_OR_DELIMITED = re.compile(r"`[^`]*`|\\\(((?:[^\\]|\\[^()])+)\\\)|\\\[((?:[^\\]|\\[^\[\]]|\\\[\d)+)\\\]")


class Formula(NamedTuple):
    tex: str
    """Empty for a copy of a formula that stands elsewhere."""
    display: bool = False

    def markdown(self) -> str:
        # A comment ends with its line, and the formula is about to become one line.
        tex = " ".join(re.sub(r"(?<!\\)%[^\n]*\n", " ", self.tex).split())
        if wrapped := _WRAPPER.fullmatch(tex):
            tex = wrapped[1].strip()
        return "" if not tex else f"$${tex}$$" if self.display else f"${tex}$"


def script_formula(node: LexborNode) -> Formula | None:
    kind = node.attrs.get("type") or ""
    return Formula(node.text(), "display" in kind) if kind.startswith("math/tex") else None


def image_formula(node: LexborNode) -> Formula | None:
    """Formula pictures carry their TeX in `alt`, or in the query of the service that draws them."""
    attributes = node.attributes
    alt, names = attributes.get("alt"), attributes.get("class")
    source = (attributes.get("src") or "")[:4000]
    query = _IMAGE_SERVICE.search(source) if "?" in source else None
    if alt and (query or (names and _IMAGE_CLASS.search(names))) and alt not in ("[公式]", "image"):
        return _undelimited(alt) or Formula(alt)
    return Formula(unquote(query[1]).replace("&space;", " ")) if query else None


def typeset_formula(node: LexborNode) -> Formula | None:
    """The formula in `math`, `mjx-container` or a `TYPESET` element; None if it is to be read as prose."""
    attributes = node.attributes
    names = attributes.get("class") or ""
    if "MathJax" in names and _source_follows(node):
        return Formula("")
    display = "display" in names.lower() or attributes.get("display") in ("block", "true")
    for key in _TEX_ATTRIBUTES:
        if tex := attributes.get(key):
            return _undelimited(tex) or Formula(tex, display)
    sources = [node] if node.tag == "math" else node.css("math")
    if len(sources) == 1 and (node.tag != "div" or "MathJax" in names or "mwe-" in names):
        if "math" in names.split() and node.css_first("script") is not None:
            return None
        math = sources[0]
        annotation = math.css_first('annotation[encoding*="tex" i]')
        tex = math.attributes.get("alttext") or (annotation.text() if annotation else mathml_to_tex(math))
        return Formula(tex, display or math.attributes.get("display") == "block")
    if node.first_child is not None and node.first_child.next is None and node.first_child.is_text_node:
        text = node.text().strip()
        if text.startswith("\\begin{"):
            return Formula(text, True)
        return _undelimited(text) or (Formula(text, display) if re.search(r"[\\^_]", text) else None)
    return None


def _source_follows(node: LexborNode) -> bool:
    """MathJax 2 puts a preview and a drawing before the script that holds the TeX."""
    following = node.next
    for _ in range(4):
        if following is None or (following.is_text_node and not following.is_empty_text_node):
            break
        if following.tag == "script":
            return script_formula(following) is not None
        following = following.next
    return False


def _undelimited(text: str) -> Formula | None:
    for opening, closing, display in _DELIMITERS:
        inner = text[len(opening) : -len(closing)]
        if text.startswith(opening) and text.endswith(closing) and opening not in inner:
            return Formula(inner, display)
    return None


def with_dollars(prose: str) -> str:
    """Prose whose formulas, left for the browser to typeset, are in dollars instead of `\\(` and `\\[`."""

    def convert(match: re.Match[str]) -> str:
        return Formula(match[1] or match[2], match[2] is not None).markdown() if match.lastindex else match[0]

    return _CODE_OR_DELIMITED.sub(convert, prose)
