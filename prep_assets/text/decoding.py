"""Bytes to text. chardet reads byte order marks, `<meta>` tags and statistics, at about 12 ms per MB."""

import chardet
from chardet.registry import lookup_encoding

# Servers mislabel these most often, so they compete with whatever was declared.
_RIVALS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "gb18030", "big5hkscs")
# chardet always names something. Below this it has found no likeness; eight Chinese characters score 0.03.
_LEAST_CONFIDENCE = 0.01
# As browsers do. UTF-7 is also the one codec that can produce a lone surrogate.
_READ_AS: dict[str | None, str | None] = {"ascii": "cp1252", "iso8859-1": "cp1252", "utf-7": None}
# Each with the most confidence that its text gets when misread: UTF-8 English passes well for Windows-1252.
_MULTIBYTE = {"utf-8": 0.8} | dict.fromkeys(("gb18030", "big5hkscs", "cp932", "euc_jis_2004", "cp949"), 0.1)
_ASCII = bytes(range(128))


def _ask(content: bytes, label: str | None) -> tuple[float, str]:
    found = chardet.detect(
        content,
        max_bytes=len(content) + 1,
        encoding_era=chardet.EncodingEra.ALL if label else chardet.EncodingEra.MODERN_WEB,
        include_encodings=(label, *_RIVALS) if label else None,
        exclude_encodings=("utf-7",),
        no_match_encoding=None,
        prefer_superset=True,
        compat_names=False,
    )
    if found["encoding"] and found["confidence"] >= _LEAST_CONFIDENCE:
        return found["confidence"], found["encoding"]
    return 0, label or "utf-8"


def detect_encoding(content: bytes, declared: str | None = None) -> str:
    """The name of a Python codec for `content`, which may be cut short or damaged. `declared` may be wrong."""
    stated = lookup_encoding(declared) if declared else None
    confidence, name = best = _ask(content, _READ_AS.get(stated, stated))
    if confidence and name in _MULTIBYTE:
        return name
    # chardet rules an encoding out for one bad byte, so where few are bad it is asked again without them.
    for codec, misread in _MULTIBYTE.items():
        if confidence < misread:
            mended = content.decode(codec, "ignore").encode(codec, "ignore")
            if 0 < 3 * (len(content) - len(mended)) <= len(mended.translate(None, _ASCII)):
                best = max(best, _ask(mended, codec), key=lambda answer: answer[0])
    return best[1]


def decode_bytes(content: bytes, declared: str | None = None) -> str:
    """The text of a page or a file, with U+FFFD for bytes that do not decode."""
    return content.decode(detect_encoding(content, declared), "replace")
