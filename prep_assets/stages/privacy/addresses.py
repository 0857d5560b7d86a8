"""E-mail and IPv6 addresses."""

import re
from collections.abc import Iterator
from ipaddress import IPv6Address

from prep_assets.stages.privacy.spans import Span, after, before, fold

_LETTER = "A-Za-z0-9À-ÖØ-öø-ž"
# Written backwards, since it is matched on the reversed text before the sign.
_MAILBOX = re.compile(rf"( ?)([{_LETTER}_+-](?:[{_LETTER}_+-]++|\.(?!\.)|'(?=[OoDd]\b))*)")
_SIGN = r"@|%40|[\[({](?:at|AT)[\])}]"
_DOT = r"(?:\.| ?[\[({](?:dot|DOT)[\])}] ?)"
_LABEL = rf"[{_LETTER}][{_LETTER}-]*+"
# A capital after the last full stop more often begins the next sentence than a top-level domain.
_DOMAIN = re.compile(
    rf"(?:{_SIGN})( ?)(?:(?:{_LABEL}{_DOT})+([a-z]{{2,24}}|[A-Z]{{2,24}}(?![a-z]))"
    rf"|{_LABEL}\.([A-Z][a-z]{{1,2}})\b)"
)
_COMMON_DOMAINS = frozenset(("com", "net", "org", "edu", "gov", "cn"))
# Files such as logo@2x.png, systemd units, locales and private hosts.
_NOT_DOMAINS = re.compile(
    "png|jpe?g|gif|svg|webp|avif|ico|css|m?js|ts|json|html?|php|txt|pdf|xml|ya?ml|exe|dll"
    "|service|socket|timer|utf|iso|koi|local|localdomain|localhost|internal"
)
_LOGIN = re.compile(r"(?:ssh|scp|sftp|rsync|ssh-copy-id)(?: -\w+(?: [^\s-]\S*)?)* \Z|(?:ssh|ftp|https?)://\Z")
_REMOTE_PATH = re.compile(r":(?:[~/]|[\w.-]+(?:/|\.git))")
_ESCAPE = re.compile(r"x[0-9a-fA-F]{2}|u[0-9a-fA-F]{4}|U[0-9a-fA-F]{8}|[0-7]{1,3}|.")
_URL_PASSWORD = re.compile(r"://[^\s/:@\"'\\]*:([\w!$*+.%~^&=-]{3,})\Z", re.A)
_STAND_IN = re.compile(r"pass(?:word|wd)?|pwd|secret|[*x.]+|\$.*|%s", re.I)
_IPV6 = re.compile(
    rb"(?<![\w.])(?<![0-9a-f:]:)[0-9a-f]{4}(?::[0-9a-f]{0,4}){2,7}(?![\w]|:[0-9a-f:]|\.\d)", re.I
)


def find_email(data: bytes, at: int) -> Iterator[Span]:
    """`at` is where `@` or one of its spellings starts."""
    if data[at - 2 : at] in (b"  ", b"\n\n"):  # a decorator
        return
    head, tail = before(data, at, 160), after(data, at, 160)
    is_wide = not tail[:2].isascii() or "．" in tail
    left, right = (fold(head), fold(tail)) if is_wide else (head, tail)
    if right[0] == "@" and "://" in left and (password := _URL_PASSWORD.search(head)):
        if not _STAND_IN.fullmatch(password[1]):
            yield Span(at - len(password[1]), at, "secret")
        return
    domain, mailbox = _DOMAIN.match(right), _MAILBOX.match(left[::-1])
    if not domain or not mailbox:
        return
    top_level = (domain[2] or domain[3]).lower()
    if _NOT_DOMAINS.fullmatch(top_level):
        return
    is_spaced = bool(mailbox[1] or domain[1])
    if is_spaced and (top_level not in _COMMON_DOMAINS or (right[0] == "@" and mailbox[1] != domain[1])):
        return
    first = len(left) - mailbox.end()
    if left[first - 1 : first] == "\\" and (escape := _ESCAPE.match(left, first)):
        first = escape.end()
    name = left[first:].lstrip(".+-")
    first = len(left) - len(name)
    if left[first - 1 : first] == "%":
        if not re.match(r"(?:20|2C|3[ACD]).", name, re.I):  # a format such as %s, and no escape in a URL
            return
        first += 2
    if not name.strip() or name == "git" or _REMOTE_PATH.match(right, domain.end()):
        return
    if left[first - 1 : first] in " /" and _LOGIN.search(left, first - 40, first):
        return
    yield Span(at - len(head[first:].encode()), at + len(tail[: domain.end()].encode()), "email")


def find_ipv6(data: bytes, at: int) -> Iterator[Span]:
    """`at` is the second character of the address."""
    if at and (found := _IPV6.match(data, at - 1)):
        text = found[0].decode()
        text = text if text.endswith("::") else text.rstrip(":")
        try:
            address = IPv6Address(text)
        except ValueError:
            return
        # Short forms outside the range in use are slices and C++ names.
        is_plain = text.count(":") == 7 or (text[0] in "23" and text.count(":") > 2)
        if is_plain and address.is_global and not address.is_multicast and not text.endswith("::"):
            yield Span(at - 1, at - 1 + len(text), "ip_address")
