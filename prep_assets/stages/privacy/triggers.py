"""The few places in a text that are worth a closer look, and the finder that takes that look.

To add a kind of personal data, write its finder and list what triggers it.
"""

import re
from collections.abc import Callable, Iterator
from functools import cache

from prep_assets.stages.privacy.addresses import find_email, find_ipv6
from prep_assets.stages.privacy.messengers import find_messenger_id
from prep_assets.stages.privacy.secrets import find_assigned, find_credential, find_private_key, find_token
from prep_assets.stages.privacy.spans import Span

Finder = Callable[[bytes, int], Iterator[Span]]

WIDTH = 5
"""A trigger is a pattern of at most this many bytes or classes of bytes. Case is ignored."""

_BY_FINDER: dict[Finder, tuple[str, ...]] = {
    find_email: ("@", "＠", "%40", r"[({\x5b]at[)}\x5d]"),
    find_ipv6: ("[0-9a-f]" * 3 + ":[0-9a-f:]",),
    find_token: (
        *("a[ks]ia[0-9a-z]", "ltai", "akid", "aiza", "gh[pousr]_", "githu", "glpat", "xox", "sk-"),
        *("[sr]k_[lt]", "hf_", "npm_", "pypi-", "sg[.]", "eyj"),
    ),
    find_credential: ("beare", "basic", "hooks"),
    find_private_key: ("key--", "key b"),
    find_assigned: (
        *("pass[wp:= \"']", "pwd", "secre", "token", r"""key[0-9:="'\\]""", "key [ :=]"),
        *("密码", "密碼", "密钥", "密鑰", "口令"),
    ),
    find_messenger_id: (
        *("qq", "q q", "ｑｑ", "ＱＱ", "oicq", "扣扣", "企鹅", "q群", "q号", "q號", "群号", "加q"),
        *("微信", "薇信", "威信", "v信", "[vw]x", "wecha", "weixi", "加v", "加微", "加薇"),
    ),
}
TRIGGERS: tuple[tuple[bytes, Finder], ...] = tuple(
    (pattern.encode() if pattern.isascii() else pattern.encode()[:WIDTH], finder)
    for finder, patterns in _BY_FINDER.items()
    for pattern in patterns
)
NUMBER = len(TRIGGERS)
"""Stands for a run of digits, where the others are indexes into TRIGGERS."""

JOINERS = " .-()　（）－．\xa0\u2009\u202f‐‑‒–—−"
"""Up to three of these in a row do not end a run of digits."""
MIN_DIGITS = 7
"""A shorter run is of interest only with the three dots of an IPv4 address."""


@cache
def _patterns() -> tuple[re.Pattern[bytes], list[re.Pattern[bytes]]]:
    digit = rb"(?:[0-9]|\xef\xbc[\x90-\x99])"
    joiner = b"|".join(re.escape(character.encode()) for character in JOINERS)
    run = re.compile(b"%b(?:(?:%b){0,3}%b)*+" % (digit, joiner, digit))
    return run, [re.compile(b"(?=%b)" % pattern, re.I) for pattern, _ in TRIGGERS]


def find_triggers(data: bytes) -> Iterator[tuple[int, int, int]]:
    """The trigger, start and (for a number) end of each place. `scan` finds the same, compiled."""
    runs, patterns = _patterns()
    for run in runs.finditer(data):
        text = run[0].decode()
        if sum(map(str.isdigit, text)) >= MIN_DIGITS or text.count(".") + text.count("．") >= 3:
            yield NUMBER, run.start(), run.end()
    for trigger, pattern in enumerate(patterns):
        for found in pattern.finditer(data):
            yield trigger, found.start(), 0
