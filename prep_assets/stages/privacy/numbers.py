"""Phones, resident IDs, bank cards and IPv4 addresses, within a run of digits and separators."""

import re
from collections.abc import Callable, Iterator
from datetime import date
from ipaddress import IPv4Address

from prep_assets.config.privacy import PersonalType
from prep_assets.stages.privacy.spans import Span, after, before, fold

_CONTEXT_BYTES = 72


def _cue(words: str, gap: int) -> re.Pattern[str]:
    """Matches the end of a lower-case text, if one of the words is at most `gap` characters from it."""
    return re.compile(rf"(?:{words})[^\d。]{{0,{gap}}}\Z")


_PHONE_CUE = _cue(
    r"(?<![a-z\[])(?:(?:tele|cell)?phones?|tel|mobile|mob|cell|fax|hotline|whatsapp|desk|office)(?![a-z])"
    r"(?:[ _]?(?:number|no|num))?(?: is| at| on)?[\s\W]*\Z|"
    r"(?:电话|電話|手机|手機|传真|傳真|热线|熱線|座机|座機|致电|致電|拨打|撥打|联系方式|聯繫方式|电 +话|传 +真)"
    r"(?:号码?|號碼?)?[是为為]?[\s\W]*\Z",
    0,
)
_CALL_CUE = _cue(
    r"\b(?:call|calls|dial|ring|text|reach|contact|messages?|answering|sms)"
    r"(?: (?:me|us|him|her|them))?(?: (?:at|on|to))?:? \Z",
    0,
)
_PHONE_LABEL = re.compile(r"[ (-]{1,2}(?:office|fax|mobile|cell|home|work)\b(?! [a-z])", re.I)
_CARD_CUE = _cue(r"(?<![a-z_])(?:card|cc|visa|mastercard|amex)(?![a-z])|卡|[账帐賬帳][号號户戶]", 24)
_ID_CUE = _cue("身份[证證]|身分證|[证證]件", 8)
_SERIAL_CUE = _cue(
    r"[订訂运運快保]?[单單][号號]|[编編序货貨批型学學][号號]|流水[号號]|序列[号號]|代[码碼]|[条條编編][码碼]|[时時][间間]戳|"
    r"(?<![a-z])(?:order|invoice|serial|tracking|isbn|issn|doi|sku|part|patent|timestamp|seed)"
    r"(?:[ _]?(?:number|no|id))?(?![a-z])",
    3,
)
_IN_URL = re.compile(r"(?:://|www\.)[!-~]*[/=_-]\Z")
_URL_PHONE = re.compile(r"(?:phone|tel|mobile|wa\.me)[a-z_]*[=/]\Z")
_QUANTITY = re.compile(
    r" ?(?:[元股吨噸米亿億%]|[美欧歐日港][元币]|字[节節]|(?:bytes|dollars|ns|ms|km|[kKMG]?Hz)\b)"
)
_VERSION_CUE = _cue(
    r"(?<![a-z])(?:v|ver|versions?|release|build|section|chapter|clause|firmware|rev|oid|rfc ?\d+)(?![a-z])|"
    r"版本|[第§图圖表]|升[级級][到至]|[a-z]/\Z|[=<>~]=\Z",
    4,
)
_VERSION_LABEL = re.compile(r" ?(?:版|[节節条條款章])")
_NETWORK_CUE = re.compile(
    r"(?<![a-z\[])(?:ips?|ipv4|dns|ping|host|server|nameserver|addr|address|inet|ssh|proxy)(?![a-z]).{0,12}\Z|"
    r"(?:地址|服务器|伺服器|主机).{0,4}\Z|(?://|@)\Z"
)
_PORT = re.compile(r":\d{2,5}\b")
_DATE = re.compile(
    r"(?:19|20)\d\d(?:[.-]\d\d?[.-]\d\d?|[ -]+(?:19|20)\d\d)\b|\d\d?[.-]\d\d?[.-](?:19|20)\d\d\b"
)
_DECIMAL = re.compile(r"[+-]?\d+\.\d+")
_NOT_DIGITS = re.compile(r"\D")

_PROVINCE = re.compile(r"1[1-5]|2[1-3]|3[1-7]|4[1-6]|5[0-4]|6[1-5]|71|8[1-3]")
_ISSUER = re.compile(
    r"(?:3[47]\d\d|1800|2131)\d{11}|2[2-7]\d{14}|(?:35|4\d|5\d|6\d)\d{14,17}|9[0-9]\d{14}(?:\d{3})?"
)


def passes_luhn(digits: str) -> bool:
    doubled = sum((0, 2, 4, 6, 8, 1, 3, 5, 7, 9)[int(digit)] for digit in digits[-2::-2])
    return (doubled + sum(map(int, digits[::-2]))) % 10 == 0


def resident_check_digit(first_seventeen: str) -> str:
    """ISO 7064 MOD 11-2, as GB 11643 prescribes."""
    total = sum(int(digit) << place for place, digit in enumerate(reversed(first_seventeen), 1))
    return "10X98765432"[total % 11]


def _is_birthday(digits: str) -> bool:
    try:
        return 1850 <= date.fromisoformat(digits).year < 2100
    except ValueError:
        return False


# Each test is given the number, the lower-case text before it, and the text after it.


def _is_resident_id(number: str, left: str, right: str) -> bool:
    digits = number.replace(" ", "").replace("-", "").upper()
    if not _PROVINCE.match(digits):
        return False
    if len(digits) == 15:  # the form issued until 1999 has no check digit, so it needs its label
        return bool(_ID_CUE.search(left)) and _is_birthday("19" + digits[6:12])
    return _is_birthday(digits[6:14]) and digits[17] == resident_check_digit(digits[:17])


def _is_serial(left: str) -> bool:
    return bool(_SERIAL_CUE.search(left.rpartition("\n")[2]) or _IN_URL.search(left))


def _is_card(number: str, left: str, right: str) -> bool:
    digits = _NOT_DIGITS.sub("", number)
    if not 12 <= len(digits) <= 19 or len(set(digits)) == 1 or not passes_luhn(digits):
        return False
    # One number in ten passes Luhn's test by chance.
    if _CARD_CUE.search(left):
        return True
    if re.fullmatch(r"(?:\d\d00[ -]?)+|(?:(?:19|20)\d\d ?)+", number):
        return False
    return bool(_ISSUER.fullmatch(digits)) and not _is_serial(left) and not _QUANTITY.match(right)


def _is_address(number: str, left: str, right: str) -> bool:
    parts = [int(part) for part in number.split(".")]
    if max(parts) > 255 or parts[3] == 0:
        return False
    address = IPv4Address(bytes(parts))
    if not address.is_global or address.is_multicast or _VERSION_LABEL.match(right):
        return False
    line = left.rpartition("\n")[2]
    if _VERSION_CUE.search(line):
        return False
    # Small parts are a version or a section unless something says otherwise.
    is_small = parts[0] < 20 and sorted(parts)[2] < 20
    return not is_small or parts[:2] == [8, 8] or bool(_NETWORK_CUE.search(line) or _PORT.match(right))


def _is_phone(number: str, left: str, right: str) -> bool:
    """For the shapes that are a phone unless the text says otherwise."""
    if _is_serial(left):
        return bool(_URL_PHONE.search(left))
    if number.isdigit():
        is_round = number.endswith("000000") or "123456789" in number and number[0] == "0"
        return not (is_round or _QUANTITY.match(right) or left.endswith(("$", "¥", "￥", "£", "€")))
    return True


def _is_international(number: str, left: str, right: str) -> bool:
    digits = len(_NOT_DIGITS.sub("", number.partition("x")[0]).lstrip("0"))
    if _DECIMAL.fullmatch(number) and not re.fullmatch(
        r"\+\d{1,3}\.\d{9,11}", number
    ):  # WHOIS writes the latter
        return False
    if number.endswith("000000") or _DATE.match(number, 1) or _QUANTITY.match(right):
        return False
    if number[1:].isdigit():
        return (11 if number[1] in "17" else 10) <= digits <= 13 and not _is_serial(left)
    return 9 <= digits <= 17 and not _is_serial(left)


def _is_spaced_phone(number: str, left: str, right: str) -> bool:
    """Not three cells in a longer row of figures."""
    in_row = re.search(r"\d \Z", left) or re.match(r" \d+(?: \d|$)", right, re.M)
    return not in_row and not re.fullmatch(r"(?:\d+0 ?)+|.*(?:512 1024)", number) and not _is_serial(left)


def _is_labelled_phone(number: str, left: str, right: str) -> bool:
    digits = len(_NOT_DIGITS.sub("", number))
    if not 7 <= digits <= 15 or _DATE.match(number) or _DECIMAL.fullmatch(number) or _QUANTITY.match(right):
        return False
    return bool(_PHONE_CUE.search(left) or _PHONE_LABEL.match(right) or _CALL_CUE.search(left))


_EXTENSION = r"(?: ?(?:x|ext\.? ?)\d{1,5})?"
_CHINA = r"(?:(?:\(\+?(?:00)?86\)|(?:\+|00)?86)[ -]?)"
_END = r"(?![0-9A-Za-z_]|[.-]\d)"
# A hyphen or a full stop also leads to an extension, or to the next item of a list.
_PHONE_END = r"(?![0-9_]|[A-Za-z]+\d|[.-]\d{6}|\.\d+(?![.、\d]))"

Test = Callable[[str, str, str], bool]
# In order of precedence, where several begin at one place.
_SHAPES: tuple[tuple[PersonalType, str, Test], ...] = (
    ("resident_id", rf"\d(?:[ -]?\d){{16}}[ -]?[\dXx]{_END}", _is_resident_id),
    ("resident_id", rf"\d{{15}}{_END}", _is_resident_id),
    ("bank_card", rf"\d{{4}}( {{1,2}}|-)\d{{4}}\1\d{{4}}\1\d{{4}}\1\d{{1,3}}{_END}", _is_card),
    ("bank_card", rf"\d{{4}}( {{1,2}}|-)(?:\d{{4}}\1\d{{4}}\1\d{{3,7}}|\d{{6}}\1\d{{4,5}}){_END}", _is_card),
    ("bank_card", rf"(?:\d{{12,19}}|\d{{6}}[ -]\d{{10,13}}){_END}", _is_card),
    ("ip_address", rf"(?:(?:0|[1-9]\d{{0,2}})\.){{3}}[1-9]\d{{0,2}}(?![0-9A-Za-z_]|\.\d)", _is_address),
    (
        "phone",  # mainland mobile
        rf"{_CHINA}?1[3-9]\d(?:(?:[ -]| - )?\d{{4}}(?:[ -]| - )?\d{{4}}|\.\d{{4}}\.\d{{4}}|"
        rf"\d[ -]\d{{3}}[ -]\d{{4}}|\d[ -]\d{{4}}[ -]\d{{3}}|[ -]\d{{3}}[ -]\d{{5}})"
        rf"(?:{_PHONE_END}|(?=[.-]1[3-9]\d{{9}}\b))|1 [3-9](?: \d){{9}}(?! ?\d)",
        _is_phone,
    ),
    (
        "phone",  # mainland landline
        rf"(?:{_CHINA}\(?0?|\(0|0)(?:10|2\d|[3-9]\d\d)(?:\)[ -]?|[ -]{{0,3}})[2-9]\d{{2,3}}[ -]?\d{{4}}"
        rf"(?:-\d{{1,4}})?{_PHONE_END}",
        _is_phone,
    ),
    (
        "phone",  # North American
        rf"(?:(?:\+|00)?1[ .-]?)?(?:\([2-9]\d\d\)[ -]?\d{{3}}[ .-]?|[2-9]\d\d(?:[ -]\d{{3}}-|\.\d{{3}}\.))\d{{4}}"
        rf"{_EXTENSION}{_END}",
        _is_phone,
    ),
    ("phone", rf"(?:\+?1 )?[2-9]\d\d [2-9]\d\d \d{{4}}{_EXTENSION}{_END}", _is_spaced_phone),
    (
        "phone",  # with a country code
        rf"(?:\+ ?[1-9]|\(\+[1-9]\d{{0,2}}\)|00[1-9]\d{{0,2}}(?=[ -]\(?\d+\)?[ -]?\d{{3}}))"
        rf"(?:[ .-]?(?:\d|\(\d{{1,4}}\))){{5,14}}{_EXTENSION}{_END}",
        _is_international,
    ),
    ("phone", rf"(?:\(\d{{1,5}}\)|\d)(?:[ .-]?\d){{4,14}}{_EXTENSION}{_END}", _is_labelled_phone),
)
_MATCHERS = tuple((kind, re.compile(shape, re.A).match, test) for kind, shape, test in _SHAPES)
_START = re.compile(r"[+(]|(?<!\d)\d", re.A)
# The number goes on a word, a decimal or a longer code; but not on an escape, a label or another phone.
_JOINED = re.compile(r"(?:[a-z_0-9]|\d[.+-]|(?<![^\s(\[=,:])\.|&#)\Z", re.A)
_APART = re.compile(
    r"(?:\\[nrt]|%(?:20|2b|3a|3d)|(?<![a-z0-9])(?:tel|phone|mobile|mob|fax|call|vx|wx|v|qq|id|ip|no|card))\Z|"
    r"(?<![\d.])1[3-9]\d{9}[.-]\Z",
    re.A,
)


def find_numbers(data: bytes, start: int, end: int) -> Iterator[Span]:
    """`data[start:end]` is a run that begins and ends with a digit."""
    head, run, tail = before(data, start, _CONTEXT_BYTES), data[start:end].decode(), after(data, end, 24)
    original = head + run + tail
    text = head[:-3] + fold(head[-3:] + run + tail[:8]) + tail[8:]
    at = len(head[:-3]) + len(text[len(head[:-3]) : len(head)].rstrip("+( "))
    # A cursor in both characters and bytes, so that a long table is not encoded again for each find.
    character, byte = 0, start - len(head.encode())
    while (opening := _START.search(text, at, len(head) + len(run))) is not None:
        first = opening.start()
        at = first + 1
        left = text[max(first - _CONTEXT_BYTES, 0) : first].lower()
        is_joined = text[first] != "(" and _JOINED.search(left, len(left) - 2)
        if is_joined and not _APART.search(left, len(left) - 13):
            continue
        for kind, matches, test in _MATCHERS:
            found = matches(text, first)
            if found and test(found[0], left, text[found.end() : found.end() + 24]):
                at = found.end()
                begins = byte + len(original[character:first].encode())
                character, byte = at, begins + len(original[first:at].encode())
                yield Span(begins, byte, kind)
                break
