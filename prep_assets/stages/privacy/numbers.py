"""The shapes of phones, resident IDs, bank cards and IPv4 addresses, and finding them in a run of digits."""

import re
from collections.abc import Callable, Iterator

from prep_assets.config.privacy import PersonalType
from prep_assets.stages.privacy.identifiers import is_card, is_public_address, is_resident_id
from prep_assets.stages.privacy.phones import is_international, is_labelled_phone, is_phone, is_spaced_phone
from prep_assets.stages.privacy.spans import Span, after, before, fold

_BEFORE, _AFTER = 72, 24

_EXTENSION = r"(?: ?(?:x|ext\.? ?)\d{1,5})?"
_CHINA = r"(?:(?:\(\+?(?:00)?86\)|(?:\+|00)?86)[ -]?)"
_AREA = r"(?:10|2\d|[3-9]\d\d)"
_GAP = r"(?: ?- ?| {1,2})"
_END = r"(?![0-9A-Za-z_]|[.-]\d)"
# A word may touch a Chinese number, and a hyphen may lead to its extension.
_LOOSE_END = r"(?![0-9_]|[A-Za-z]+\d|[.-]\d{6}|\.\d+(?![.、\d]))"

_RESIDENT_ID = r"[1-8](?:[ -]?\d){5}[ -]?(?:18|19|20)(?:[ -]?\d){9}[ -]?[\dXx]"
_MOBILE = (
    rf"(?:{_CHINA}|0)?1[3-9]\d(?:{_GAP}?\d{{4}}{_GAP}?\d{{4}}|\.\d{{4}}\.\d{{4}}"
    r"|\d[ -]\d{3}[ -]\d{4}|\d[ -]\d{4}[ -]\d{3}|[ -]\d{3}[ -]\d{5})"
    rf"(?:{_LOOSE_END}|(?=[.-]1[3-9]\d{{9}}\b))|1 [3-9](?: \d){{9}}(?! ?\d)"
)
_LANDLINE = (
    rf"(?:{_CHINA}(?:\(0?{_AREA}\)|0?{_AREA})|\(0{_AREA}\)|0{_AREA})(?:[ -]{{1,3}}|(?!1))"
    rf"[1-9]\d{{2,3}}[ -]?\d{{4}}(?:-\d{{1,4}})?{_LOOSE_END}"
)
_NORTH_AMERICAN = (
    r"(?:(?:\+|00)?1[ .-]?)?(?:\([2-9]\d\d\)[ -]?\d{3}[ .-]?|[2-9]\d\d(?:[ -]\d{3}-|\.\d{3}\.))\d{4}"
)
_WITH_COUNTRY_CODE = (
    r"(?:\+ ?[1-9]|\(\+[1-9]\d{0,2}\)|00[1-9]\d{0,2}(?=[ -]))(?:[ .-]?(?:\d|\(\d{1,4}\))){5,14}"
)

# The type, its fewest digits, its pattern and its test. Where several begin at one place, the first wins.
_SHAPES: tuple[tuple[PersonalType, int, str, Callable[[str, str, str], bool]], ...] = (
    ("resident_id", 17, _RESIDENT_ID + _END, is_resident_id),
    ("resident_id", 15, r"\d{15}" + _END, is_resident_id),
    ("bank_card", 17, r"\d{4}(?:(?:  ?|-)\d{4}){3}(?:  ?|-)\d{1,3}" + _END, is_card),
    ("bank_card", 14, r"\d{4}(  ?|-)(?:\d{4}\1\d{4}\1\d{3,7}|\d{6}\1\d{4,5})" + _END, is_card),
    ("bank_card", 12, r"(?:\d{12,19}|\d{6}[ -]\d{10,13})" + _END, is_card),
    ("phone", 11, _MOBILE, is_phone),
    ("ip_address", 4, r"(?:(?:0|[1-9]\d{0,2})\.){3}[1-9]\d{0,2}(?![0-9A-Za-z_]|\.\d)", is_public_address),
    ("phone", 10, _LANDLINE, is_phone),
    ("phone", 10, _NORTH_AMERICAN + _EXTENSION + _END, is_phone),
    ("phone", 10, r"(?:\+?1 )?[2-9]\d\d [2-9]\d\d \d{4}" + _EXTENSION + _END, is_spaced_phone),
    ("phone", 9, _WITH_COUNTRY_CODE + _EXTENSION + _END, is_international),
    ("phone", 7, r"(?:\(\d{1,5}\)|\d)(?:[ .-]?\d){4,14}" + _EXTENSION + _END, is_labelled_phone),
)
# By the number of characters that are left in the run, so that short runs try few patterns.
_MATCHERS = [
    [(kind, re.compile(shape, re.A).match, test) for kind, fewest, shape, test in _SHAPES if fewest <= room]
    for room in range(18)
]

# Most runs in real text are one of these, which spares them all the rest.
_DATE_OR_FRACTION = re.compile(
    rb"(?:19|20)\d\d(?:[.-]\d\d?[.-]\d\d?(?: \d\d?)?|[ -]{1,3}(?:19|20)\d\d)"
    rb"|\d\d?[.-]\d\d?[.-](?:19|20)\d\d(?: \d\d?)?|(?<!\+)\d{1,10}\.\d+"
)
_START = re.compile(r"[+(]|(?<!\d)\d", re.A)
# Deep in a long row of figures no label is near, so one search skips to the next shape that needs none.
_LABEL_REACH = 48
_START_IN_ROW = re.compile(r"(?<![\d.])(?=" + "|".join(shape for _, _, shape, _ in _SHAPES[:-1]) + ")", re.A)
# A number that goes on a word, a decimal or a longer code is part of it...
_JOINED = re.compile(r"(?:[a-z_0-9]|\d[.+-]|(?<![^\s(\[=,:])\.|&#)\Z", re.A)
# ...but not one that goes on an escape, a label or another phone.
_APART = re.compile(
    r"(?:\\[nrt]|%(?:20|2b|3a|3d)|(?<![a-z0-9])(?:tel|phone|mobile|mob|fax|call|vx|wx|v|qq|id|ip|no|card)"
    r"|(?<![\d.])1[3-9]\d{9}[.-])\Z",
    re.A,
)


def find_numbers(data: bytes, start: int, end: int) -> Iterator[Span]:
    """`data[start:end]` is a run that begins and ends with a digit."""
    if _DATE_OR_FRACTION.fullmatch(data, start, end):
        return
    head, run, tail = before(data, start, _BEFORE), data[start:end].decode(), after(data, end, _AFTER)
    text = original = head + run + tail
    if not text.isascii():
        text = head[:-3] + fold(head[-3:] + run + tail[:2]) + tail[2:]
    limit = len(head) + len(run)
    at = max(len(text[: len(head)].rstrip("+( ")), len(head) - 3)
    # A cursor in both characters and bytes, so that a long table is not encoded again for each find.
    character, byte = at, start - len(head[at:].encode())
    # The shortest find, such as 8.8.8.8, has seven characters.
    while opening := _START.search(text, at, limit - 6):
        first = opening.start()
        if len(head) + _LABEL_REACH < first < limit - _LABEL_REACH:
            opening = _START_IN_ROW.search(text, first)
            first = min(opening.start() if opening else limit, limit - _LABEL_REACH)
        at = first + 1
        left = text[max(first - _BEFORE, 0) : first].lower()
        is_joined = text[first] != "(" and _JOINED.search(left, len(left) - 2)
        if is_joined and not _APART.search(left, len(left) - 13):
            continue
        for kind, matches, test in _MATCHERS[min(limit - first, 17)]:
            found = matches(text, first)
            if found and test(found[0], left, text[found.end() : found.end() + _AFTER]):
                at = found.end()
                begins = byte + len(original[character:first].encode())
                character, byte = at, begins + len(original[first:at].encode())
                yield Span(begins, byte, kind)
                break
