"""Line ends, and characters that take no room."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from prep_assets.text.buffers import Texts
from prep_assets.text.characters import decode
from prep_assets.text.compiled import I64, U8, kernel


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
_KEEP, _DROP, _BREAK = range(3)


def remove_terminal_escapes(column: pa.Array) -> pa.Array:
    return pc.replace_substring_regex(column, r"\x1b\[[0-9;?]*[A-Za-z]", "")


def unify_line_ends(column: pa.Array, without_litter: bool) -> pa.Array:
    """Litter goes in the same pass, as the same texts tend to have both."""
    actions = np.full(0x10000, _KEEP, np.uint8)
    actions[[ord(character) for character in LINE_ENDS]] = _BREAK
    actions[[ord(character) for character in LITTER]] = _DROP if without_litter else _KEEP
    return Texts(*_replace(*Texts.of(column), actions)).to_arrow()


@kernel
def _replace(data: U8, offsets: I64, actions: U8) -> tuple[U8, I64]:
    out, bounds, size = np.empty(data.size, np.uint8), np.zeros(offsets.size, np.int64), 0
    for text in range(offsets.size - 1):
        at, end = offsets[text], offsets[text + 1]
        while at < end:
            stop, after, point, action = at, at, 0, _KEEP
            while stop < end:
                point, after = decode(data, stop)
                action = actions[np.uint64(point)] if point < 0x10000 else _KEEP
                if action != _KEEP:
                    break
                stop = after
            for step in range(stop - at):
                out[np.uint64(size + step)] = data[np.uint64(at + step)]
            size, at = size + stop - at, after
            while point == 0x0D and after < end and data[after] == 0x0D:
                after += 1
            if point == 0x0D and after < end and data[after] == 0x0A:  # CRLF, however often converted
                at = after
            elif action == _BREAK:
                for _ in range(1 + after - at):
                    out[size] = 0x0A
                    size += 1
                at = after
        bounds[text + 1] = size
    return out[:size], bounds


def remove_stray_joiners(text: str) -> str:
    return re.sub(_JOINER, r"\g<needed>", text)
