"""Whether a number of the right shape is a phone.

Each test is given the number, the lower-case text before it, and the text after it.
"""

import re

from prep_assets.stages.privacy.cues import QUANTITY, digits_of, is_serial

_LABEL_BEFORE = re.compile(
    r"(?:(?<![a-z\[])(?:(?:tele|cell)?phones?|tel|mobile|mob|cell|fax|hotline|whatsapp|desk|(?<!box )office)"
    r"(?:[ _]?(?:number|no|num))?(?: is| at| on)?"
    r"|(?:[电電]\s*[话話]|手\s*[机機]|[传傳]\s*真|[热熱][线線]|座[机機]|致[电電]|[拨撥]打|[联聯][系繫絡]方式)"
    r"(?:[号號][码碼]?)?[是为為]?"
    r"|\b(?:call|calling|dial|contact)(?: me| us| him| her| them)?(?: at| on)?"
    r"|\b(?:ring|text|reach|reached|messages?|answering|sms)(?: me| us| him| her| them)? (?:at|on|to))"
    # Up to two earlier numbers may share the label.
    r"[^\w。]*(?:(?:\d[\d-]{6,14}|phone\])\s?[/、,，或 ]\s?\[?){0,2}\Z"
)
_LABEL_AFTER = re.compile(r"[ (-]{1,2}(?:office|fax|mobile|cell)\b(?! [a-z])", re.I)
_URL_LABEL = re.compile(r"(?:phone|tel|mobile|wa\.me)[a-z_]*[=/]\Z")
_DATE = re.compile(
    r"\b(?:19|20)\d\d(?:[.-][01]?\d[.-][0-3]?\d|[ -]+(?:19|20)\d\d)\b"
    r"|\b[0-3]?\d[.-][0-3]?\d[.-](?:19|20)\d\d\b"
)
_DECIMAL = re.compile(r"\+?\d+\.\d+")
_WHOIS = re.compile(r"\+\d{1,3}\.\d{9,11}")
_FIGURE_BEFORE, _FIGURES_AFTER = re.compile(r"\d \Z"), re.compile(r" \d+(?: \d|$)", re.M)
_ROUND_FIGURES = re.compile(r"(?:\d+00 ?)+|.* 512 1024")


def _is_amount(number: str, left: str, right: str) -> bool:
    is_round = number.endswith(("000000", "000 000"))
    return is_round or left.endswith(("$", "¥", "￥", "£", "€")) or bool(QUANTITY.match(right))


def is_phone(number: str, left: str, right: str) -> bool:
    """For the shapes that are a phone unless the text says otherwise."""
    if is_serial(number, left):
        return bool(_URL_LABEL.search(left))
    if number.isdigit() and (_is_amount(number, left, right) or "0123456789" in number):
        return bool(_LABEL_BEFORE.search(left))
    return True


def is_spaced_phone(number: str, left: str, right: str) -> bool:
    """For the shapes that a row of figures has too."""
    if _FIGURE_BEFORE.search(left) or _FIGURES_AFTER.match(right) or _ROUND_FIGURES.fullmatch(number):
        return False
    return digits_of(number).strip("01") != "" and not _DATE.search(number) and not is_serial(number, left)


def is_international(number: str, left: str, right: str) -> bool:
    if (_DECIMAL.fullmatch(number) and not _WHOIS.fullmatch(number)) or _DATE.match(number.lstrip("+ ")):
        return False
    if _is_amount(number, left, right) or is_serial(number, left):
        return False
    if number[0] == "0" and not is_spaced_phone(number, left, right):
        return False
    digits = digits_of(number.partition("x")[0]).lstrip("0")
    if number[1:].isdigit():
        return (11 if digits[0] in "17" else 10) <= len(digits) <= 14
    return (11 if digits[0] == "1" else 9) <= len(digits) <= 17


def is_labelled_phone(number: str, left: str, right: str) -> bool:
    """For any other number of a phone's length."""
    if not 7 <= len(digits_of(number.partition("x")[0])) <= 15 or _DATE.match(number):
        return False
    if _DECIMAL.fullmatch(number) or _is_amount(number, left, right):
        return False
    return bool(_LABEL_AFTER.match(right) or _LABEL_BEFORE.search(left[-48:]))
