"""From glyphs and font names to the characters and styles that they stand for."""

import re
import unicodedata
from functools import cache

_BOLD = re.compile(rb"bold|black|heavy|demi|-medi|cmbx|sfbx|simhei|,b$|-bd", re.IGNORECASE)
_MONOSPACE = re.compile(
    rb"courier|consol|mono(?!type)|monl|menlo|monaco|cm\w?tt|sftt|typewriter|code", re.IGNORECASE
)
_UNMAPPED = re.compile(r"\(cid:\d+\)|[\x00-\x08\x0e-\x1f\x7f-\x9f\ue000-\uf8ff\ufffd]")
# TeX's fonts keep their ligatures at these codes, and often say nothing more of them.
_TEX_LIGATURES = {"\x0b": "ﬀ", "↵": "ﬀ", "\x0c": "ﬁ", "\x0e": "ﬃ", "\x0f": "ﬄ"}
_TEX_LIGATURE = re.compile("[\x0b\x0c\x0e\x0f](?=[a-z])|(?<=[A-Za-z])↵(?=[a-z-])")


def with_ligatures(text: str) -> str:
    """Of the same length, so that each character keeps its index."""
    return _TEX_LIGATURE.sub(lambda code: _TEX_LIGATURES[code[0]], text)


def count_unmapped(text: str) -> int:
    return sum(map(len, _UNMAPPED.findall(re.sub("[\x02\uf020-\uf0ff]", "", text))))


def spells_words(tokens: list[str]) -> bool:
    spelt = [token for token in tokens if re.fullmatch(r"\W?[A-Za-z]?[a-z]{1,15}\W{0,2}", token)]
    letters = "".join(spelt)
    return len(spelt) > 0.5 * len(tokens) and sum(map(letters.count, "aeiou")) > 0.28 * len(letters)


@cache
def font_traits(name: bytes) -> tuple[bool, bool]:
    return bool(_BOLD.search(name)), bool(_MONOSPACE.search(name))


def readable(text: str, symbol_font: bool) -> str:
    """The characters that glyphs stand for: `fi` for a ligature, Han for the radical that looks like it."""
    if text.isascii() and text.isprintable() and "(cid:" not in text:
        return text
    text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    text = re.sub("[\x02\xad\u2010]$", "-", text)
    text = re.sub(
        "[\ufb00-\ufdff\ufe70-\ufefc\u2e80-\u2fdf\U0001d434-\U0001d467\U0001d6e2-\U0001d71b]",
        lambda glyph: unicodedata.normalize("NFKC", glyph[0]),
        text,
    )
    text = re.sub("([´¨ˆ˜ˇ])([A-Za-zı])", _accented, text)
    text = re.sub("[\uf020-\uf0ff]", lambda glyph: _symbol(ord(glyph[0]) - 0xF000, symbol_font), text)
    return _UNMAPPED.sub("", text)


def _accented(match: re.Match[str]) -> str:
    """TeX draws an accent, then the letter under it."""
    mark = {"´": "\u0301", "¨": "\u0308", "ˆ": "\u0302", "˜": "\u0303", "ˇ": "\u030c"}[match[1]]
    letter = unicodedata.normalize("NFC", match[2].replace("ı", "i") + mark)
    return letter if len(letter) == 1 else match[0]


def _symbol(code: int, symbol_font: bool) -> str:
    """Word puts Symbol and Wingdings in the private use area. A dingbat is nearly always a bullet."""
    if not symbol_font:
        return "•" * (code != 0x20)
    signs = {
        0xA3: "≤",
        0xA5: "∞",
        0xAE: "→",
        0xB1: "±",
        0xB3: "≥",
        0xB4: "×",
        0xB6: "∂",
        0xB7: "•",
        0xB9: "≠",
    }
    signs |= {0xBB: "≈", 0xCE: "∈", 0xD5: "∏", 0xD7: "⋅", 0xE5: "∑", 0xF2: "∫"}
    signs |= enumerate("ΑΒΧΔΕΦΓΗΙϑΚΛΜΝΟΠΘΡΣΤΥςΩΞΨΖ[∴]⊥_‾αβχδεφγηιϕκλμνοπθρστυϖωξψζ{|}", 0x41)
    return signs.get(code, chr(code) if 0x20 < code < 0x40 else "")
