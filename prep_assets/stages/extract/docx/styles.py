"""What a paragraph inherits from its style, and the numbers that Word works out for it when it is shown."""

import re
from typing import NamedTuple

from prep_assets.stages.extract.archive import Node, attribute

MONOSPACE = re.compile(r"courier|consol|mono(?!type)|menlo|monaco|\bcode\b|lucida ?(sans )?typewriter", re.I)

_CODE_STYLE = re.compile(
    r"(source |inline |html )?code( ?(block|char|listing|sample|text))?"
    r"|.*(preformatted|verbatim).*|macro text|代码块?"
)
_HEADING_STYLE = re.compile(r"(?:heading|标题|標題) ?([1-9])")
_CHINESE_DIGITS = "零一二三四五六七八九"
_ROMAN = ((1000, "m"), (900, "cm"), (500, "d"), (400, "cd"), (100, "c"), (90, "xc"), (50, "l"), (40, "xl"))
_ROMAN_UNITS = ((10, "x"), (9, "ix"), (5, "v"), (4, "iv"), (1, "i"))


class Style(NamedTuple):
    heading: int = 0
    code: bool = False
    monospace: bool = False
    quote: bool = False
    contents: bool = False
    """A line of a generated table of contents."""
    list_id: str = "0"
    depth: int = 0


def integer(text: str, default: int = 0) -> int:
    return int(text) if text.isdecimal() and len(text) < 7 else default


def with_properties(style: Style, properties: Node | None) -> Style:
    """A style, overridden by the `pPr` of a paragraph or of a style that is based on it."""
    for node in () if properties is None else properties.iterchildren("outlineLvl", "numPr"):
        if node.tag == "outlineLvl":
            style = style._replace(heading=(integer(attribute(node), 9) + 1) % 10)  # 9 is body text
        else:
            list_id = attribute(node.find("numId"), default=style.list_id)
            style = style._replace(list_id=list_id, depth=integer(attribute(node.find("ilvl")), style.depth))
    return style


def read_styles(root: Node | None) -> dict[str, Style]:
    nodes = {} if root is None else {attribute(node, "styleId"): node for node in root.iter("style")}

    def resolve(node: Node, generations: int) -> Style:
        parent = nodes.get(attribute(node.find("basedOn"), default="?"))
        style = resolve(parent, generations - 1) if parent is not None and generations else Style()
        style = with_properties(style, node.find("pPr"))
        name = attribute(node.find("name")).lower()
        if font := attribute(node.find("rPr/rFonts"), "ascii"):
            style = style._replace(monospace=bool(MONOSPACE.search(font)))
        if heading := _HEADING_STYLE.fullmatch(name):
            style = style._replace(heading=int(heading[1]))
        if depth := re.fullmatch(r"list (?:bullet|number) (\d)", name):
            style = style._replace(depth=style.depth or int(depth[1]) - 1)
        return style._replace(
            heading=1 if name == "title" else 0 if name == "subtitle" else style.heading,
            code=style.code or bool(_CODE_STYLE.fullmatch(name)),
            quote=name in ("quote", "intense quote", "block text"),
            contents=bool(re.fullmatch(r"toc \d", name)),
        )

    return {style_id: resolve(node, 10) for style_id, node in nodes.items()}


class Numbering:
    """Counts list items in reading order."""

    def __init__(self, root: Node | None) -> None:
        self.lists: dict[str, tuple[str, dict[int, Node]]] = {}
        self.restarts: dict[tuple[str, int], int] = {}
        self.counts: dict[str, dict[int, int]] = {}
        if root is None:
            return
        schemes = {attribute(node, "abstractNumId"): node for node in root.iter("abstractNum")}
        for instance in root.iter("num"):
            list_id, scheme = attribute(instance, "numId"), attribute(instance.find("abstractNumId"))
            levels = [*(schemes[scheme].iter("lvl") if scheme in schemes else ()), *instance.iter("lvl")]
            self.lists[list_id] = scheme, {integer(attribute(level, "ilvl")): level for level in levels}
            for restart in instance.iter("startOverride"):
                depth = integer(attribute(restart.getparent(), "ilvl"))
                self.restarts[list_id, depth] = integer(attribute(restart), 1)

    def next_label(self, list_id: str, depth: int) -> str | None:
        """`-` for a bullet, a label such as `2.`, `1.3` or `第三条`, or None for no marker."""
        scheme, levels = self.lists.get(list_id, ("", {}))
        if depth not in levels:
            return None if list_id == "0" or levels else "-"

        def start(level: int) -> int:
            return integer(attribute(levels[level].find("start")), 1) if level in levels else 1

        def written(placeholder: re.Match[str]) -> str:
            level = int(placeholder[1]) - 1
            plain = level not in levels or levels[depth].find("isLgl") is not None
            form = "" if plain else attribute(levels[level].find("numFmt"))
            return _format_number(counts.setdefault(level, start(level)), form)

        counts = {level: count for level, count in self.counts.get(scheme, {}).items() if level <= depth}
        counts[depth] = self.restarts.pop((list_id, depth), counts.get(depth, start(depth) - 1) + 1)
        self.counts[scheme] = counts
        if attribute(levels[depth].find("numFmt")) == "bullet":
            return "-"
        return re.sub(r"%(\d)", written, attribute(levels[depth].find("lvlText"))).strip() or None


def _format_number(number: int, form: str) -> str:
    if not 0 < number < 1000:
        return str(number)
    if form.endswith("Letter"):
        text = chr(ord("a") + (number - 1) % 26) * ((number + 25) // 26)
    elif form.endswith("Roman"):
        text = ""
        for value, letters in _ROMAN + _ROMAN_UNITS:
            text, number = text + letters * (number // value), number % value
    elif form.startswith(("chinese", "japanese", "taiwanese")):
        places = zip(f"{number:03}", ("百", "十", ""), strict=True)
        text = "".join(_CHINESE_DIGITS[int(digit)] + unit * (digit != "0") for digit, unit in places).strip(
            "零"
        )
        text = text.removeprefix("一") if 10 <= number < 20 else text
    elif form.startswith("decimalEnclosedCircle") and number <= 20:
        text = chr(ord("①") + number - 1)
    else:
        text = str(number)
    return text.upper() if form.startswith("upper") else text
