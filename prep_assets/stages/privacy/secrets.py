"""Keys and secrets: tokens in a vendor's format, private keys, and values assigned to a telling name."""

import re
from collections.abc import Iterator

from prep_assets.stages.privacy.spans import Span

_TOKEN = re.compile(
    rb"(?:(?<![A-Za-z0-9])|(?<=\\[nt]))(?:"
    rb"(?:AKIA|ASIA)[A-Z0-9]{16}\b"  # AWS
    rb"|LTAI[A-Za-z0-9]{12,24}\b|AKID[A-Za-z0-9]{28,40}\b"  # Alibaba Cloud, Tencent Cloud
    rb"|AIza[\w-]{35}"  # Google
    rb"|gh[pousr]_[A-Za-z0-9]{30,255}|github_pat_\w{40,255}|glpat-[\w-]{20,255}"
    rb"|xox[abeprs]-[A-Za-z0-9-]{10,255}"  # Slack
    rb"|[sr]k_(?:live|test)_[A-Za-z0-9]{16,255}"  # Stripe
    rb"|sk-(?=[\w-]{0,60}[A-Za-z0-9]{20})[\w-]{20,255}"  # OpenAI, Anthropic, DeepSeek and others
    rb"|hf_[A-Za-z0-9]{30,64}|npm_[A-Za-z0-9]{36}|pypi-AgE[\w-]{50,512}"
    rb"|SG\.[\w-]{22}\.[\w-]{43}"  # SendGrid
    rb"|(?<![_-])eyJ[\w-]{8,}+\.eyJ[\w-]{8,}+\.[\w-]{10,}+"  # JSON Web Token
    rb")"
)
_AUTHORIZATION = re.compile(rb"(?:[Bb]earer|(?<=: )Basic) ((?=[\w.~+/-]{0,40}\d)[\w.~+/-]{16,}+=*)")
_WEBHOOK = re.compile(rb"hooks\.slack\.com/services/(T\w+/B\w+/\w{20,})")

_KEY_HEADER = re.compile(rb"(?<=PRIVATE )KEY(?: BLOCK)?-----")
# In source code the lines of a key stand between quotes, escapes and operators, which have to stay.
_BETWEEN = (
    rb"(?:\\[nr]|[\s\"',;\\#*>]|[+.](?=[\s\"'])|// |b(?=[\"'])"
    rb"|(?:Proc-Type|DEK-Info|Version|Comment):[^\n\\]{0,100}){0,200}+"
)
_KEY_LINE = re.compile(
    _BETWEEN + rb"([A-Za-z0-9+/]{16,}+=*|[A-Za-z0-9+/=]++(?=" + _BETWEEN + rb"(?:-----END|=\w{4}\s)))"
)

_ASSIGNED = re.compile(
    rb"(?:(?P<password>pass(?:word|wd|phrase)|(?<=_)pass|pwd|" + "密码|密碼|口令".encode() + rb")"
    rb"|(?P<secret>secret)(?:[_-]?key)?|token|key|" + "密钥|密鑰".encode() + rb")"
    rb"\d?(?:\\?[\"']\]?)?(?:: ?(?:str|string|bytes))?[ \t]{0,20}(?:=>|:=|[:=]|"
    + "：".encode()
    + rb")[ \t]{0,20}"
    rb"(?:[bru]?\\?(?P<quote>[\"'`])(?P<quoted>[^\s\"'`\\\x80-\xff]{6,512}+)\\?(?P=quote)"
    rb"|(?P<bare>[\w!@#$%^*+/~-][\w!@#$%^*+/~=-]{5,511}+)(?![(\[\w]|\.\w))",
    re.I,
)
_KEY_OWNER = re.compile(
    rb"(?:api|access|app|auth|private|client|signing|encryption|account|license)[_ -]?\Z", re.I
)
_STAND_IN = re.compile(
    rb"\A[$%<{\[(/~]|[{}]|%[sd(]|\[[A-Z_]+\]|://|your|example|change_?me|placeholder|xxx|\*\*\*|\.\.\."
    rb"|\A[a-z_.-]*(?:pass(?:word|wd)?|pwd|secret|token|key)[a-z_.:-]*\Z",
    re.I,
)


def find_token(data: bytes, at: int) -> Iterator[Span]:
    if (found := _TOKEN.match(data, at)) and len(set(found[0][-16:])) > 3:  # not xxxxxxxx
        yield Span(at, found.end(), "secret")


def find_credential(data: bytes, at: int) -> Iterator[Span]:
    if found := _AUTHORIZATION.match(data, at) or _WEBHOOK.match(data, at):
        yield Span(*found.span(1), "secret")


def find_private_key(data: bytes, at: int) -> Iterator[Span]:
    found = _KEY_HEADER.match(data, at)
    if found and b"BEGIN" in data[max(at - 30, 0) : at]:
        while found := _KEY_LINE.match(data, found.end()):
            yield Span(*found.span(1), "secret")


def find_assigned(data: bytes, at: int) -> Iterator[Span]:
    found = _ASSIGNED.match(data, at)
    if not found:
        return
    group = "quoted" if found["quoted"] else "bare"
    value = found[group]
    if _STAND_IN.search(value):
        return
    has_digit = re.search(rb"\d", value) is not None
    if found["password"]:
        is_secret = has_digit or (group == "quoted" and re.search(rb"[A-Za-z]", value) is not None)
    elif found[0][:3].lower() == b"key" and not _KEY_OWNER.search(data[max(at - 12, 0) : at]):
        is_secret = False
    else:
        # A parser has tokens too, and they are words.
        is_random = has_digit or len(re.findall(rb"[a-z][A-Z]", value)) * 6 > len(value)
        is_secret = is_random and len(value) >= (8 if found["secret"] else 16)
    if is_secret:
        yield Span(*found.span(group), "secret")
