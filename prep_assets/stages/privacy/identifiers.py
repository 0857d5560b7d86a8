"""Whether a number of the right shape is a resident ID, a bank card or a public IPv4 address.

Each test is given the number, the lower-case text before it, and the text after it.
"""

import re
from datetime import date
from ipaddress import IPv4Address

from prep_assets.stages.privacy.cues import QUANTITY, digits_of, is_serial, last_line

_PROVINCE = re.compile(r"1[1-5]|2[1-3]|3[1-7]|4[1-6]|5[0-4]|6[1-5]|71|8[1-3]")
_ID_LABEL = re.compile(r"(?:身[份分][证證]|[证證]件)[^\d。]{0,8}\Z")

_ISSUER = re.compile(r"(?:3[47]\d\d|1800|2131)\d{11}|2[2-7]\d{14}|(?:35|[456]\d)\d{14,17}|9\d{15}(?:\d{3})?")
_CARD_LABEL = re.compile(
    r"(?:(?<![a-z_])(?:card|cc|visa|mastercard|amex)(?![a-z])|卡|[账帐賬帳][号號户戶])[^\d。]{0,24}\Z"
)
_ROUND_OR_YEARS = re.compile(r"(?:\d\d00[ -]?)+|(?:(?:19|20)\d\d ?)+")
_GROUP_BEFORE, _GROUP_AFTER = re.compile(r"(?<!\d)\d{4} \Z"), re.compile(r" \d{4}(?![\d/年-])")

_VERSION_BEFORE = re.compile(
    r"(?:(?<![a-z])(?:v|ver|versions?|release|build|sections?|chapter|clauses?|firmware|rev|oid"
    r"|object ?identifier)(?![a-z])|版本|[§图圖]|升[级級][到至])[^\d。]{0,4}\Z"
    r"|(?:第 ?|[a-z]/|[<>~]=|\w==|_oid_\w+\W{1,4})\Z"
)
_VERSION_AFTER = re.compile(r" ?(?:版|[节節条條款章](?![点點]))")
_NETWORK_BEFORE = re.compile(
    r"(?<![a-z\[])(?:ips?|ipv4|dns|ping|host|server|nameserver|addr|address|inet|ssh|proxy)(?![a-z]).{0,12}\Z"
    r"|(?:地址|服务器|伺服器|主机).{0,4}\Z|(?://|@)\Z"
)
_PORT = re.compile(r":\d{2,5}\b")
# A standard's clauses are cited in comments and after its name, and head its own sections.
_CITING = re.compile(
    r"^\s*(?:\* |//)|/\*|\s// |c\+\+|(?<![a-z])(?:ieee|iso|iec|spec|standard|annex|table|figure|paragraph)(?![a-z])"
)
_LINE_START, _TITLE = re.compile(r"[\s#]*"), re.compile(r"\.? +(?:[A-Z][a-z]+(?![\w.-])|[一-鿿])")
_TRAFFIC = re.compile(r"(?<![a-z])(?:from|client|peer|gateway|connect\w*|route\w*)(?![a-z]).{0,12}\Z|来自")


def passes_luhn(digits: str) -> bool:
    doubled = sum((0, 2, 4, 6, 8, 1, 3, 5, 7, 9)[int(digit)] for digit in digits[-2::-2])
    return (doubled + sum(map(int, digits[::-2]))) % 10 == 0


def _check_digit(first_seventeen: str) -> str:
    """ISO 7064 MOD 11-2, as GB 11643 prescribes."""
    total = sum(int(digit) << place for place, digit in enumerate(reversed(first_seventeen), 1))
    return "10X98765432"[total % 11]


def _is_birthday(digits: str) -> bool:
    try:
        return 1850 <= date.fromisoformat(digits).year < 2100
    except ValueError:
        return False


def is_resident_id(number: str, left: str, right: str) -> bool:
    digits = number.replace(" ", "").replace("-", "").upper()
    if not _PROVINCE.match(digits):
        return False
    if len(digits) == 15:  # the form issued until 1999 has no check digit, so it needs its label
        return bool(_ID_LABEL.search(left)) and _is_birthday("19" + digits[6:12])
    return _is_birthday(digits[6:14]) and digits[17] == _check_digit(digits[:17])


def is_card(number: str, left: str, right: str) -> bool:
    digits = digits_of(number)
    if len(set(digits)) == 1 or not passes_luhn(digits):
        return False
    # One number in ten passes Luhn's test by chance, so it takes a label or an issuer's prefix too.
    if _CARD_LABEL.search(left):
        return True
    in_row = " " in number and (_GROUP_BEFORE.search(left) or _GROUP_AFTER.match(right))
    if in_row or _ROUND_OR_YEARS.fullmatch(number) or QUANTITY.match(right):
        return False
    return bool(_ISSUER.fullmatch(digits)) and not is_serial(number, left)


def _is_clause(parts: list[int], line: str, right: str) -> bool:
    """Under one address in 3,000 has this shape, and it takes a clause's surroundings too."""
    if parts[0] >= 100 or max(parts[1:3]) >= 20 or parts[3] >= 30 or _TRAFFIC.search(line):
        return False
    return bool(_CITING.search(line) or (_LINE_START.fullmatch(line) and _TITLE.match(right)))


def is_public_address(number: str, left: str, right: str) -> bool:
    parts = [int(part) for part in number.split(".")]
    if max(parts) > 255:
        return False
    address, line = IPv4Address(bytes(parts)), last_line(left)
    if not address.is_global or address.is_multicast:
        return False
    if _VERSION_BEFORE.search(line) or _VERSION_AFTER.match(right):
        return False
    # Small parts are a version or a section, unless something says otherwise.
    is_small = (parts[0] < 20 and sorted(parts)[2] < 20) or (parts[0] < 40 and parts[1] == 0)
    is_small = is_small or _is_clause(parts, line, right)
    return not is_small or parts[:2] == [8, 8] or bool(_NETWORK_BEFORE.search(line) or _PORT.match(right))
