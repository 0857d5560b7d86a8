"""The templates that stand for words of a sentence. The rest are boxes, notices and citations.

A dump holds calls, not their expansions, and a sentence with its call cut out reads "it is  long".
"""

import calendar
import re
from collections.abc import Callable

Arguments = Callable[[str], str]
"""The HTML of an argument, by name or position; empty if it is not given."""

_CONSTANTS = {
    "!": "|",
    "pipe": "|",
    "=": "=",
    "'": "'",
    "'s": "'s",
    "·": " · ",
    "dot": " · ",
    "nbsp": " ",
    "spaces": " ",
    "thinsp": " ",
    "ndash": "–",
    "mdash": "—",
    "snd": " – ",
    "spaced ndash": " – ",
    "eqm": " ⇌ ",
    "pi": "π",
    "yes": "Yes",
    "no": "No",
}
_FIRST_ARGUMENT = re.compile(
    r"no ?(wrap|br|bold|italic)|small(er|caps)?|big|larger?|sc|em|strong|var|mvar|math|abbr|tooltip|vanchor|"
    r"ipa|unicode|nts|cent(er|re)|longitem|keypress|flag(country|u)?|"
    r"ill|interlanguage link( multi)?|link-\w+|le|lj|lk|"
    r"(plain|flat) ?list|linktext|sic|audio|iast|polytonic|nastaliq|vr|dts|lang-[\w-]+|script/\w+|noteta-text"
)
_LAST_ARGUMENT = re.compile(r"lang|rtl-lang|transl(iteration)?|script|native name|sort|colou?r|resize|tsl")
_LISTS = re.compile(r"hlist|ubl|unbulleted list")
_QUOTATION = re.compile(r"(block|c|r)?quot(e|ation)( box)?|bquote")
_DATE = re.compile(r"(birth|death|start|end) date( and age)?")
_RANGE_WORDS = {"-": "–", "–": "–", "to": " to ", "to(-)": " to ", "and": " and ", "and(-)": " and "}
_RANGE_WORDS |= {"or": " or ", "by": " by ", "x": " × ", "+/-": " ± "}
_UNITS = {
    "C": "°C",
    "F": "°F",
    "sqmi": "sq mi",
    "sqft": "sq ft",
    "cuft": "cu ft",
    "km2": "km²",
    "m2": "m²",
    "m3": "m³",
}
_MOST_ARGUMENTS = 30


def expand(name: str, argument: Arguments) -> str:
    def positional() -> list[str]:
        return [value for place in range(1, _MOST_ARGUMENTS) if (value := argument(str(place)))]

    if name in _CONSTANTS:
        return _CONSTANTS[name]
    if name.startswith("formatnum:"):
        return re.sub(r"[^\d.,-]", "", name)
    if _FIRST_ARGUMENT.fullmatch(name):
        return argument("1")
    if _LAST_ARGUMENT.fullmatch(name):
        return argument("1") if name == "tsl" and not argument("3") else "".join(positional()[-1:])
    if _LISTS.fullmatch(name):
        return ", ".join(positional())
    if _QUOTATION.fullmatch(name):
        return f"<blockquote>{argument('text') or argument('quote') or argument('1')}</blockquote>"
    if _DATE.fullmatch(name):
        return _date(positional())
    match name:
        case "convert" | "cvt":
            return _quantity(positional())
        case "val":
            power = f"×10^{argument('e')}" if argument("e") else ""
            return f"{argument('1')}{power} {argument('u') or argument('ul')}".strip()
        case "e":
            return f"×10^{argument('1')}"
        case "frac" | "sfrac" | "fraction":
            *whole, numerator, denominator = ["1"] * (2 - len(positional())) + positional()
            return " ".join([*whole, f"{numerator}/{denominator}"])
        case "chem":
            return "".join(positional())
        case "ipac-en":
            return "/" + "".join(part for part in positional() if len(part) < 3 or not part.isascii()) + "/"
        case "sup" | "sub" | "code":
            return f"<{name}>{argument('1')}</{name}>"
        case "angbr":
            return f"⟨{argument('1')}⟩"
        case "as of":
            return argument("alt") or f"{'as' if argument('lc') else 'As'} of {_date(positional())}"
        case "circa" | "c.":
            return f"c. {argument('1')}"
        case "us$" | "usd":
            return f"US${argument('1')}"
        case "sortname":
            return f"{argument('1')} {argument('2')}"
        case "nihongo":
            first, *others = positional()[:3] or [""]
            return f"{first} ({', '.join(others)})" if others else first
        case "zh":
            return ", ".join(filter(None, (argument("c") or argument("s") or argument("t"), argument("p"))))
        case "bd":
            return f"{argument('1')}{argument('2')}—{argument('3')}{argument('4')}"
    return ""


def _quantity(parts: list[str]) -> str:
    """The amount as the editor gave it, without its conversion."""
    amount, rest = "".join(parts[:1]), parts[1:]
    while len(rest) > 2 and rest[0] in _RANGE_WORDS:
        amount, rest = amount + _RANGE_WORDS[rest[0]] + rest[1], rest[2:]
    if len(rest) > 2 and rest[2] in ("in", "oz", "lb"):  # 6 ft 2 in
        return " ".join([amount, *rest[:3]])
    unit = re.sub(r"^e([369])(?=\D)", r"×10^\1 ", "".join(rest[:1]))
    return f"{amount} {_UNITS.get(unit, unit)}"


def _date(parts: list[str]) -> str:
    if len(parts) > 1 and re.fullmatch("0?[1-9]|1[0-2]", parts[1]):
        parts = [parts[0], calendar.month_name[int(parts[1])], *parts[2:]]
    return " ".join(reversed(parts[:3]))
