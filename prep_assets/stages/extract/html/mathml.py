"""Presentation MathML to TeX, for formulas that come without their source."""

from selectolax.lexbor import LexborNode

_MAX_DEPTH = 60
_TOKENS = frozenset({"mi", "mn", "mo", "ms", "mtext"})
_UNSEEN = frozenset({"annotation", "annotation-xml", "mphantom", "none", "mprescripts"})
# TeX with Unicode input takes Greek letters and operators as they are. The last four are invisible operators.
_SYMBOLS = str.maketrans(
    {"{": r"\{", "}": r"\}", "%": r"\%", "#": r"\#", "&": r"\&", "$": r"\$", "−": "-"}
    | {"∑": r"\sum ", "∏": r"\prod ", "∫": r"\int ", "∞": r"\infty "}
    | dict.fromkeys("\u2061\u2062\u2063\u2064", "")
)
_FUNCTIONS = frozenset(
    {"sin", "cos", "tan", "cot", "log", "ln", "exp", "lim", "min", "max", "det", "sup", "inf"}
)
_ACCENTS = {
    "^": "hat",
    "ˆ": "hat",
    "¯": "bar",
    "‾": "bar",
    "→": "vec",
    "~": "tilde",
    "˜": "tilde",
    "˙": "dot",
}
_LAYOUTS = {
    ("mfrac", 2): r"\frac{{{0}}}{{{1}}}",
    ("mroot", 2): r"\sqrt[{1}]{{{0}}}",
    ("msup", 2): "{0}^{{{1}}}",
    ("msub", 2): "{0}_{{{1}}}",
    ("mover", 2): r"\overset{{{1}}}{{{0}}}",
    ("munder", 2): r"\underset{{{1}}}{{{0}}}",
    ("msubsup", 3): "{0}_{{{1}}}^{{{2}}}",
    ("munderover", 3): "{0}_{{{1}}}^{{{2}}}",
}


def mathml_to_tex(node: LexborNode, depth: int = 0) -> str:
    tag = (node.tag or "").rpartition(":")[2]
    if tag in _UNSEEN:
        return ""
    children = [child for child in node.iter() if child.is_element_node]
    if tag in _TOKENS or not children or depth > _MAX_DEPTH:
        text = node.text().strip().translate(_SYMBOLS)
        if text in _FUNCTIONS:
            return f"\\{text} "
        return rf"\text{{{node.text().translate(_SYMBOLS)}}}" if tag == "mtext" and text else text
    parts = [mathml_to_tex(child, depth + 1) for child in children]
    if tag == "mover" and len(parts) == 2 and parts[1] in _ACCENTS:
        return f"\\{_ACCENTS[parts[1]]}{{{parts[0]}}}"
    if layout := _LAYOUTS.get((tag, len(parts))):
        if tag.startswith("msu") and parts[0].endswith("}"):
            parts[0] = f"{{{parts[0]}}}"
        return layout.format(*parts)
    match tag:
        case "msqrt":
            return rf"\sqrt{{{''.join(parts)}}}"
        case "mtable":
            return r"\begin{matrix}" + r" \\ ".join(parts) + r"\end{matrix}"
        case "mtr" | "mlabeledtr":
            return " & ".join(parts)
        case "mfenced":
            opening, closing = node.attributes.get("open", "("), node.attributes.get("close", ")")
            return (opening or "").translate(_SYMBOLS) + ",".join(parts) + (closing or "").translate(_SYMBOLS)
    return "".join(parts)
