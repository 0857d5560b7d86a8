"""One compiled pass over a column that finds every trigger, at about a nanosecond for each byte."""

import re
from functools import cache

import numpy as np

from prep_assets.stages.privacy.triggers import JOINERS, MIN_DIGITS, TRIGGERS, WIDTH
from prep_assets.text.buffers import Texts
from prep_assets.text.characters import decode
from prep_assets.text.compiled import I64, U8, U64, inlined, kernel

_DIGIT, _DOT, _JOINER = 1, 2, 3


@cache
def _tables() -> tuple[U64, I64, U8]:
    """Bit `t` of `allowed[byte, place]` says that trigger `t`, set flush right, may have that byte there."""
    digits = (rb"[0-9]", rb"[\xef][\xbc][\x90-\x99]")
    patterns = [re.findall(rb"\[.*?\]|.", pattern) for pattern in (*(p for p, _ in TRIGGERS), *digits)]
    allowed = np.zeros((256, WIDTH), np.uint64)
    for trigger, classes in enumerate(patterns):
        for place, pattern in enumerate([b"."] * (WIDTH - len(classes)) + classes):
            allowed[list(b"".join(re.findall(pattern, bytes(range(256)), re.I | re.S))), place] |= (
                1 << trigger
            )
    roles = np.zeros(0x10000, np.uint8)
    for role, characters in ((_JOINER, JOINERS), (_DOT, ".．"), (_DIGIT, "0123456789０１２３４５６７８９")):
        roles[list(map(ord, characters))] = role
    return allowed.ravel(), np.array([len(classes) for classes in patterns]), roles


def scan(texts: Texts) -> I64:
    """A row of (text, trigger, start, end) for each place, with positions counted within its text."""
    found = np.empty((len(texts.data) // 64 + 1, 4), np.int64)
    while (count := _scan(texts.data, texts.offsets, *_tables(), MIN_DIGITS, found)) > len(found):
        found = np.empty((count, 4), np.int64)
    return found[:count]


@inlined
def _read_run(data: U8, at: int, limit: int, roles: U8, min_digits: int) -> tuple[int, bool]:
    """Where the run of digits ends, and whether it is long enough."""
    end, digits, dots, gap, gap_dots = at, 0, 0, 0, 0
    while at < limit and gap <= 3:
        point, at = decode(data, at)
        role = roles[point] if point < 0x10000 else 0
        if role == 0:
            break
        if role == _DIGIT:
            end, digits, dots, gap, gap_dots = at, digits + 1, dots + gap_dots, 0, 0
        else:
            gap += 1
            gap_dots += role == _DOT
    return end, digits >= min_digits or dots >= 3


@kernel
def _scan(data: U8, offsets: I64, allowed: U64, lengths: I64, roles: U8, min_digits: int, found: I64) -> int:
    number = lengths.size - 2
    count = 0
    for text in range(offsets.size - 1):
        first, limit = offsets[text], offsets[text + 1]
        run_end = at = first
        # The triggers whose first one, two, three and four places match the bytes just read.
        one = two = three = four = ~np.uint64(0)
        while at < limit:
            hits = np.uint64(0)
            while at < limit and not hits:
                row = np.uint64(data[np.uint64(at)]) * np.uint64(5)
                hits = four & allowed[row + np.uint64(4)]
                four = three & allowed[row + np.uint64(3)]
                three = two & allowed[row + np.uint64(2)]
                two = one & allowed[row + np.uint64(1)]
                one = allowed[row]
                at += 1
            trigger = 0 if hits << np.uint64(64 - number) else number
            hits >>= np.uint64(trigger)
            while hits:
                start, end = at - lengths[trigger], first
                is_wanted = bool(hits & np.uint64(1)) and start >= (run_end if trigger >= number else first)
                if is_wanted and trigger >= number:
                    run_end, is_wanted = _read_run(data, start, limit, roles, min_digits)
                    end = run_end
                if is_wanted:
                    if count < len(found):
                        found[count, 0], found[count, 1] = text, min(trigger, number)
                        found[count, 2], found[count, 3] = start - first, end - first
                    count += 1
                hits >>= np.uint64(1)
                trigger += 1
    return count
