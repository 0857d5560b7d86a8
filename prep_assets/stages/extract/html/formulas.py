"""Formulas as TeX, once each: typesetters leave up to three copies of a formula in a page."""

import re
from typing import NamedTuple
from urllib.parse import unquote, unquote_plus

from selectolax.lexbor import LexborNode

from prep_assets.stages.extract.html.mathml import mathml_to_tex

_TEX_ATTRIBUTES = ("data-tex", "data-latex", "data-formula", "alttext")
_IMAGE_CLASSES = frozenset({"tex", "latex", "math", "equation", "formula", "formulaInl", "formulaDsp"})
_IMAGE_SERVICES = ("latex", "latex.php", "tex.cgi", "/equation", "/math")
_IMAGE_QUERY = re.compile(r"(?:latex=|tex=|formula=)?((?:[^&]|&space;)*+)")
_WRAPPER = re.compile(r"\{\\(?:display|text)style (.*)\}", re.S)
_DELIMITERS = (("$$", "$$", True), ("\\[", "\\]", True), ("\\(", "\\)", False), ("$", "$", False))
_LEFT_TO_TYPESET = re.compile(
    r"`[^`]*`|\$\$[^$]*\$\$|\$[^$]*\$"  # to be left as they are
    r"|\\\((?P<inline>(?:[^\\]|\\[^()])++)\\\)"
    r"|\\\[(?P<display>(?:[^\\]|\\[^\[\]])++)\\\]"
    r"|\[(?P<tag>i?tex|latex|math)\](?P<tagged>(?:[^\[]|\[(?!/?(?P=tag)\]))++)\[/(?P=tag)\]"
    r"|(?P<environment>\\begin\{(?P<name>(?:equation|align|gather|eqnarray|multline)\*?)\}"
    r"(?:[^\\]|\\(?!(?:begin|end)\{(?P=name)\}))++\\end\{(?P=name)\})"
)


class Formula(NamedTuple):
    tex: str
    """Empty for a copy of a formula that stands elsewhere."""
    display: bool = False

    def markdown(self) -> str:
        # A comment ends with its line, and the formula is about to become one line.
        tex = " ".join(re.sub(r"(?<!\\)%[^\n]*\n", " ", self.tex).split())
        if wrapped := _WRAPPER.fullmatch(tex):
            tex = wrapped[1].strip()
        if tex in ("", r"\begingroup", r"\endgroup"):  # sites wrap each post in these to scope its macros
            return ""
        return f"$${tex}$$" if self.display else f"${tex}$"


def script_formula(node: LexborNode) -> Formula | None:
    kind = node.attrs.get("type") or ""
    return Formula(node.text(), "display" in kind) if kind.startswith("math/tex") else None


def image_formula(node: LexborNode) -> Formula | None:
    """Formula pictures carry their TeX in `alt`, or in the query of the service that draws them."""
    attributes = node.attrs  # unlike `attributes`, this decodes no `srcset` that is not asked for
    address, _, query = (attributes.get("src") or "")[:4000].partition("?")
    is_drawn = bool(query) and address.endswith(_IMAGE_SERVICES)
    if not is_drawn and _IMAGE_CLASSES.isdisjoint((attributes.get("class") or "").split()):
        return None
    tex = attributes.get("alt") or ""
    if is_drawn and tex in ("", "[公式]", "image") and (match := _IMAGE_QUERY.match(query)):
        decode = unquote_plus if query.startswith(("latex=", "tex=")) else unquote
        tex = decode(match[1]).replace("&space;", " ").replace("\0", "")
    return _undelimited(tex) or Formula(tex)


def typeset_formula(node: LexborNode) -> Formula | None:
    """The formula in `math`, `mjx-container` or a typesetter's wrapper; None if it is to be read as prose."""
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
    """Prose in which the formulas that were left for the browser to typeset are all in dollars."""

    def convert(match: re.Match[str]) -> str:
        if tex := match["display"] or match["environment"]:
            return Formula(tex, True).markdown()
        tex = match["inline"] or match["tagged"]
        return Formula(tex).markdown() if tex else match[0]

    return _LEFT_TO_TYPESET.sub(convert, prose)
