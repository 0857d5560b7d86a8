"""Text that was decoded in the wrong encoding.

ftfy undoes UTF-8 read in a one-byte encoding (`cafÃ©`). The two Chinese mix-ups are undone here: UTF-8
read as GBK (`浣犲ソ`), and GBK read as Latin-1 (`ÄãºÃ`).
"""

import re
from itertools import pairwise

_C1_CONTROLS = bytes(range(0x80, 0xA0)).decode("latin-1")
# Without × and ÷, and the two marks that fill Chinese forms and tables of contents.
_GBK_AS_LATIN = bytes(range(0xA1, 0xFF)).decode("latin-1").translate(dict.fromkeys(map(ord, "×÷·¯")))
# What E2 80, the start of every curly quote and dash, becomes in GBK.
_PUNCTUATION_AS_GBK = "鈥"
_CHINESE = re.compile("[\u4e00-\u9fff\u3000-\u303f\uff01-\uff5e\u2013-\u2026]")


def clues() -> tuple[tuple[str, ...], ...]:
    """Sequences of character sets, one of which nearly every garbled line holds."""
    trail_bytes = bytes(range(0x80, 0xC0))
    latin_leads = bytes(range(0xC2, 0xF5)).decode("latin-1").replace("×", "")
    other_trails = "".join(trail_bytes.decode(name, "ignore") for name in ("cp1251", "mac-roman", "cp437"))
    # In UTF-8 read as GBK, the six bytes of two Han characters make three others.
    han_starts = [bytes((lead, trail)) for lead in range(0xE4, 0xEA) for trail in trail_bytes]
    marks = b"".join([*han_starts, b"\xe3\x80", b"\xef\xbc"]).decode("gb18030")
    halves = b"".join(bytes((trail, lead)) for trail in trail_bytes[1:] for lead in range(0xE2, 0xF0))
    ends = b"".join(bytes((second, third)) for second in trail_bytes[1:] for third in trail_bytes)
    return (
        (_C1_CONTROLS + _PUNCTUATION_AS_GBK,),
        (latin_leads, trail_bytes.decode("cp1252", "ignore")),
        ("Ã", " "),
        ("РСвГ√‚├Γ", other_trails),
        (_GBK_AS_LATIN,) * 4,
        (marks, halves.decode("gb18030") + "€", ends.decode("gb18030") + "€?\ufffd"),
    )


def repair_mojibake(line: str) -> str:
    import ftfy

    line = re.sub("[^\x00-\x7f]{2,}\\??", _undo_gbk, line)
    return ftfy.fix_encoding(_undo_latin(line))


def _undo_gbk(match: re.Match[str]) -> str:
    """UTF-8 read as GBK. A byte left over before ASCII was usually lost, and so is its character."""
    run = match[0]
    raw = b"\x80".join(part.encode("gb18030") for part in run.split("€"))
    text = re.sub("\ufffd[\ufffd?]*", "\ufffd", raw.replace(b"\x841\xa47", b"?").decode(errors="replace"))
    if run[0] == _PUNCTUATION_AS_GBK and re.fullmatch("[\u2013-\u2026]+[!-~]?", text):
        return text
    chinese, lost = len(_CHINESE.findall(text)), text.count("\ufffd")
    foreign = len(text) - len(text.encode("gbk", "ignore").decode("gbk")) - lost
    sure = chinese >= 2 + 2 * lost and chinese >= 0.6 * len(text) and foreign <= chinese // 20
    return text if sure else run


def _undo_latin(line: str) -> str:
    """GBK read as Latin-1: accented letters in pairs, which spell the common characters of GB2312."""
    runs = re.findall("[\xa1-\xfe]+", line)
    raw = "".join(runs).encode("latin-1")
    if len(raw) < 8 or max(map(len, runs)) < 6 or any(len(run) % 2 for run in runs):
        return line
    common = sum(0xB0 <= lead <= 0xD7 or lead in (0xA1, 0xA3) for lead in raw[::2])
    in_order = sum(0 <= second - first <= 2 for first, second in pairwise(raw))  # an alphabet, or a rule
    if common < 0.45 * len(raw) or in_order > 0.4 * len(raw) or len(set(raw)) < 6:
        return line
    if "\ufffd" not in raw.decode(errors="replace") or "\ufffd" in raw.decode("gb2312", "replace"):
        return line
    return re.sub("[\xa1-\xfe]+", lambda run: run[0].encode("latin-1").decode("gbk"), line)
