"""Which of a text's shared lines can go without harming what stays."""

import re
from collections.abc import Iterator
from typing import NamedTuple

# "Yes." and "子曰：" recur because the language does. So what is short counts only as a whole line at either
# end of a text, and in a dialogue, where whole turns recur, only what is longer than a stock phrase counts.
_LEAST_BYTES, _LEAST_BYTES_IN_DIALOGUE = 24, 75
_LEAST_BYTES_AT_EDGE = 4  # less is the number of a section: "一", "IV"
# A text that is mostly shared lines, and long ones, is a reprint with something added: those are its body.
_MOST_BYTES_IF_MAJORITY = 1000
_WRAPPED_BYTES = range(50, 101)  # of a line that ends only because it is full
_LIST_ITEM = re.compile(rb"\s*(?:[-*+]|\d{1,3}[.)]) |  |\t")
_COLONS = (b":", "：".encode())
_COMMAS = (b",", "，".encode(), "、".encode())


class Run(NamedTuple):
    """Shared sentences from `start` to the end of a line."""

    line_start: int
    start: int
    end: int
    at_head: bool
    at_foot: bool

    @property
    def is_whole_line(self) -> bool:
        return self.start == self.line_start


def without_runs(text: bytes, runs: list[Run], is_dialogue: bool) -> str | None:
    """None where nothing goes."""
    pieces, at, removed = [], 0, 0
    for run in _whole_sentences(text, runs):
        least = _LEAST_BYTES_AT_EDGE if run.is_whole_line and (run.at_head or run.at_foot) else _LEAST_BYTES
        if run.end - run.start < (_LEAST_BYTES_IN_DIALOGUE if is_dialogue else least) or _is_content(
            text, run
        ):
            continue
        pieces.append(text[at : run.start])
        at, removed = run.end, removed + run.end - run.start
        if run.is_whole_line:
            opens_paragraph = run.start == 0 or text.endswith(b"\n\n", 0, run.start)
            at += 1 + (opens_paragraph and text.startswith(b"\n", at + 1))
    if not removed or (2 * removed > len(text) and removed > _MOST_BYTES_IF_MAJORITY):
        return None
    return b"".join([*pieces, text[at:]]).decode().strip("\n")


def _whole_sentences(text: bytes, runs: list[Run]) -> Iterator[Run]:
    """In wrapped text a sentence spans lines, and goes only if all of them are shared."""
    held: Run | None = None
    for run in runs:
        if run.is_whole_line and _goes_on(text, run.start - 1):
            if held is None or held.end + 1 != run.start:
                continue
            run = held._replace(end=run.end, at_foot=run.at_foot)
        held = run
        if not _goes_on(text, run.end):
            yield run


def _goes_on(text: bytes, line_end: int) -> bool:
    """Whether the next line carries on this one's sentence."""
    line = text[max(0, line_end - _WRAPPED_BYTES.stop) : max(0, line_end)].rpartition(b"\n")[2]
    following = text[line_end + 1 : line_end + 1 + _WRAPPED_BYTES.stop].partition(b"\n")[0]
    if not line or not following or line.endswith((b".", b"!", b"?")):
        return False
    is_wrapped = len(line) in _WRAPPED_BYTES and len(following) < _WRAPPED_BYTES.stop and line[-1:].islower()
    return is_wrapped or line.endswith(_COMMAS) or (line[-1:].isascii() and following.lstrip()[:1].islower())


def _is_content(text: bytes, run: Run) -> bool:
    """An ingredient in a list, or "Parameters:" before one, is content however often it stands. So is all that
    a heading or a colon announces."""
    if text.endswith(_COLONS, run.start, run.end):
        return not (run.line_start == 0 or run.end == len(text) or (run.at_head and text.startswith(b"#")))
    if run.at_head or run.at_foot:
        return False
    before = (
        text[max(0, run.start - 200) : run.start].rstrip().rpartition(b"\n")[2] if run.is_whole_line else b""
    )
    return bool(_LIST_ITEM.match(text, run.line_start)) or before.startswith(b"#") or before.endswith(_COLONS)
