"""What the words around a number say that it is not."""

import re

QUANTITY = re.compile(
    r" ?(?:[元股吨噸米亿億%]|[美欧歐日港][元币]|字[节節]|(?:bytes|dollars|ns|ms|km|[kKMG]?Hz)\b)"
)

_SERIAL_LABEL = re.compile(
    r"(?:[单單编編序货貨批型学學水列][号號]|[代条條编編][码碼]|[时時][间間]戳|订单|訂單|isbn|issn|doi|sku|uid|_id"
    r"|(?:order|invoice|serial|tracking|part|patent)[ _]?(?:number|no|id|#))(?![a-z])"
    r"[^\w。，,;；]{0,4}[是为為]?\Z"
)
# These may also stand before a phone ("To order: ..."), which then has its separators.
_SERIAL_WORD = re.compile(r"\b(?:order|invoice|serial|timestamp|seed)\W{0,4}\Z")
_IN_URL = re.compile(r"(?:://|www\.)[!-~]*[/=_-]\Z")
_NOT_DIGITS = re.compile(r"\D")


def digits_of(number: str) -> str:
    return _NOT_DIGITS.sub("", number)


def last_line(text: str) -> str:
    return text.rpartition("\n")[2]


def is_serial(number: str, left: str) -> bool:
    """An order number or the like, or a part of a URL."""
    near = last_line(left[-20:])
    return bool(
        _SERIAL_LABEL.search(near)
        or (number.isdigit() and _SERIAL_WORD.search(near))
        or (left.endswith(("/", "=", "_", "-")) and _IN_URL.search(left))
    )
