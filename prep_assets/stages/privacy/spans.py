"""What a finder returns, and how it reads the text around a position.

Finders work on UTF-8 bytes. A reason to mask may stand on the line before, but a reason not to mask always
stands on the same line, so a masked document that is cut at line ends has nothing left to find.
"""

from typing import NamedTuple

from prep_assets.config.privacy import PersonalType

# One character for one, so that positions in the folded text hold for the original.
_TO_ASCII = {point: point - 0xFEE0 for point in range(0xFF01, 0xFF5F)}
_TO_ASCII |= dict.fromkeys((0xA0, 0x2009, 0x202F, 0x3000), 0x20)
_TO_ASCII |= dict.fromkeys((*range(0x2010, 0x2015), 0x2212), 0x2D)


class Span(NamedTuple):
    """A range of bytes to replace."""

    start: int
    end: int
    type: PersonalType


def fold(text: str) -> str:
    """Full-width forms, dashes and spaces as ASCII."""
    return text if text.isascii() else text.translate(_TO_ASCII)


def before(data: bytes, at: int, size: int) -> str:
    return data[max(at - size, 0) : at].decode(errors="ignore")


def after(data: bytes, at: int, size: int) -> str:
    return data[at : at + size].decode(errors="ignore")
