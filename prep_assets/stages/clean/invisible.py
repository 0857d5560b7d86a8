"""Line ends, and characters that take no room."""

import re

import pyarrow as pa
import pyarrow.compute as pc


def _span(first: int, last: int) -> str:
    return "".join(map(chr, range(first, last + 1)))


LINE_ENDS = "\r\v\f\u2028\u2029"
LITTER = "".join(
    (
        _span(0x00, 0x08) + _span(0x0E, 0x1F) + _span(0x7F, 0x9F),  # controls
        "\xad\u200b\u2060\ufeff",  # soft hyphen, zero-width space, word joiner, BOM
        _span(0x202A, 0x202E)
        + _span(0x2061, 0x2064)
        + _span(0x2066, 0x206F),  # direction, invisible operators
        _span(0xFDD0, 0xFDEF) + _span(0xFFF9, 0xFFFC) + "\ufffe\uffff",  # non-characters, placeholders
    )
)
JOINERS = "\u200c\u200d\u200e\u200f"

# Scripts whose spelling depends on joiners or direction marks: Hebrew to Myanmar, Khmer, Mongolian.
_SHAPED = "\u0590-\u109f\u1780-\u18af\ua840-\uabff\ufb1d-\ufdcf\ufe70-\ufefc"
_EMOJI = "\u2190-\u2bff\ufe0f\U0001f000-\U0001faff"
_JOINER = (
    "(?P<needed>\U0001f3f4[\U000e0030-\U000e007a]{3,7}\U000e007f"  # the flag of a region
    f"|(?<=[{_EMOJI}])\u200d(?=[{_EMOJI}])|(?<=[{_SHAPED}])[{JOINERS}]{{1,2}}|[{JOINERS}](?=[{_SHAPED}]))"
    f"|[{JOINERS}\U000e0000-\U000e007f]"
)
_TERMINAL_ESCAPE = r"\x1b\[[0-9;?]*[A-Za-z]"


def unify_line_ends(column: pa.Array) -> pa.Array:
    return pc.replace_substring_regex(column, rf"\r+\n|[{LINE_ENDS}]", "\n")


def remove_litter(column: pa.Array) -> pa.Array:
    litter = "".join(rf"\x{{{ord(character):x}}}" for character in LITTER)
    return pc.replace_substring_regex(column, f"{_TERMINAL_ESCAPE}|[{litter}]", "")


def remove_stray_joiners(text: str) -> str:
    return re.sub(_JOINER, r"\g<needed>", text)
