"""Word's equations (OMML) as TeX. Greek letters and most operators stay Unicode, as they do from MathML."""

import re

from prep_assets.stages.extract.archive import Node, attribute

_ESCAPES = str.maketrans(
    {character: "\\" + character for character in "{}%#$&_"}
    | {"\\": r"\backslash ", "−": "-", "–": "-", "∞": r"\infty ", "\u2061": "", "\u200b": ""}
)
_FUNCTION = re.compile(
    r"(?:arc)?(?:sin|cos|tan)|sinh|cosh|tanh|cot|sec|csc|log|lg|ln|exp|lim|min|max|det|sup|inf"
)
_OPERATORS = {"∑": "sum", "∏": "prod", "∫": "int", "∬": "iint", "∭": "iiint", "∮": "oint", "⋃": "bigcup"}
_ACCENTS = {
    "\u0302": "hat",
    "\u0303": "tilde",
    "\u0304": "bar",
    "\u0305": "bar",
    "\u0307": "dot",
    "\u0308": "ddot",
    "\u20d7": "vec",
    "⏞": "overbrace",
    "⏟": "underbrace",
}
_ALPHABETS = {"double-struck": "mathbb", "script": "mathcal", "fraktur": "mathfrak"}
_FENCES = {"": ".", "{": r"\{", "}": r"\}", "‖": r"\|", "∥": r"\|", "⟨": r"\langle ", "⟩": r"\rangle "}
_LAYOUTS = {
    "f": r"\frac{{{num}}}{{{den}}}",
    "sSub": "{base}_{{{sub}}}",
    "sSup": "{base}^{{{sup}}}",
    "sSubSup": "{base}_{{{sub}}}^{{{sup}}}",
    "sPre": "{{}}_{{{sub}}}^{{{sup}}}{e}",
    "limLow": r"\underset{{{lim}}}{{{e}}}",
    "limUpp": r"\overset{{{lim}}}{{{e}}}",
}
_SLOTS = ("e", "num", "den", "sub", "sup", "lim", "deg")


def omml_to_tex(node: Node) -> str:
    if not isinstance(node.tag, str) or node.tag.endswith("Pr") or node.tag == "del":
        return ""
    if node.tag == "r":
        return _run(node)
    children = [(child.tag, omml_to_tex(child)) for child in node]
    slots = dict.fromkeys(_SLOTS, "") | {tag: tex.strip() for tag, tex in children}
    items, body = [tex for tag, tex in children if tag in ("e", "mr")], slots["e"]

    def option(name: str, default: str = "") -> str:
        return attribute(node.find(f"{node.tag}Pr/{name}"), default=default)

    match node.tag:
        case "f" if option("type") == "noBar":
            return f"{{{slots['num']} \\atop {slots['den']}}}"
        case "limLow" if body in (r"\lim", r"\max", r"\min", r"\sup", r"\inf"):
            return f"{body}_{{{slots['lim']}}}"
        case tag if tag in _LAYOUTS:
            return _LAYOUTS[tag].format(**slots, base=f"{{{body}}}" if not body or body[-1] == "}" else body)
        case "rad":
            return rf"\sqrt[{slots['deg']}]{{{body}}}".replace(r"\sqrt[]", r"\sqrt", 1)
        case "nary":
            sign = option("chr", "∫")
            limits = "".join(
                f"{mark}{{{slots[slot]}}}" for mark, slot in (("_", "sub"), ("^", "sup")) if slots[slot]
            )
            return ("\\" + _OPERATORS[sign] if sign in _OPERATORS else sign) + f"{limits} {body}"
        case "acc" | "groupChr":
            sign = option("chr", "\u0302" if node.tag == "acc" else "⏟")
            if sign in _ACCENTS:
                return f"\\{_ACCENTS[sign]}{{{body}}}"
            return (
                f"\\underset{{{body}}}{{{sign}}}"
                if option("vertJc") == "top"
                else f"\\overset{{{sign}}}{{{body}}}"
            )
        case "bar":
            return f"\\{'over' if option('pos') == 'top' else 'under'}line{{{body}}}"
        case "d":
            left, right = (_FENCES.get(sign, sign) for sign in (option("begChr", "("), option("endChr", ")")))
            inner = option("sepChr", "|").join(items)
            if re.search(r"\\(frac|begin|sum|int|atop)", inner):
                return f"\\left{left}{inner}\\right{right}"
            return left.strip(".") + inner + right.strip(".")
        case "m":
            return r"\begin{matrix}" + r" \\ ".join(items) + r"\end{matrix}"
        case "eqArr":
            return r"\begin{aligned}" + r" \\ ".join(items).replace(r"\&", "&") + r"\end{aligned}"
        case "mr":
            return " & ".join(items)
    return "".join(tex for _, tex in children)


def _run(node: Node) -> str:
    text = "".join(part.text or "" for part in node.iter("t"))
    if _FUNCTION.fullmatch(text.strip()):
        return f"\\{text.strip()} "
    text = text.translate(_ESCAPES)
    if node.find("rPr/nor") is not None and "\\backslash" not in text:
        return f"\\text{{{text}}}"
    alphabet = _ALPHABETS.get(attribute(node.find("rPr/scr")))
    if not alphabet and attribute(node.find("rPr/sty")).startswith("b"):
        alphabet = "mathbf"
    return f"\\{alphabet}{{{text}}}" if alphabet and text.isalpha() else text
