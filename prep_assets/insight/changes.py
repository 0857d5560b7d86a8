"""The differences between two texts, masked. Only a window from the first difference on is compared."""

import re
from dataclasses import dataclass
from difflib import SequenceMatcher

from prep_assets.config.privacy import PERSONAL_TYPES
from prep_assets.insight.excerpts import compact, masked, shortened

_WINDOW_CHARS = 12_000
# Masked along with the window, so that a secret of many lines is known by its first.
_LEAD_CHARS = 4000
_CONTEXT_CHARS, _CHANGE_CHARS = 40, 240
_LEAST_SHARED_BYTES = 8  # a word or two, or three Chinese characters
_PLACEHOLDER = re.compile(rf"\[(?:{'|'.join(PERSONAL_TYPES).upper()})\]")
_WITHHELD = "(withheld, since it may hold the same personal data in another form)"

Marked = list[tuple[str, bool]]
"""A text in pieces, each with whether the other text lacks it."""


@dataclass
class Change:
    line: int
    """In the earlier text, from 1."""
    before: str | None
    after: str | None
    """None where lines were only removed."""


def first_difference(one: str, other: str) -> int:
    """The length of the start that two texts share."""
    start = 0
    for step in (4096, 64, 1):
        while start + step <= len(one) and one[start : start + step] == other[start : start + step]:
            start += step
    return start


def _windows(one: str, other: str) -> tuple[int, str, str]:
    start = max(0, first_difference(one, other) - _LEAD_CHARS)
    return start, masked(one[start:], _WINDOW_CHARS), masked(other[start:], _WINDOW_CHARS)


def changes(before: str, after: str) -> list[Change]:
    start, *windows = _windows(before, after)
    old, new = (window.split("\n") for window in windows)
    steps = SequenceMatcher(None, old, new).get_opcodes()
    edits = [step for step in steps if step[0] != "equal"]
    if len(edits) > 1 and edits[-1] == steps[-1] and max(map(len, windows)) > _WINDOW_CHARS:
        edits.pop()  # where the windows end, and not the texts
    found, first_line = list[Change](), 1 + before.count("\n", 0, start)
    for _, old_start, old_end, new_start, new_end in edits:
        removed, added = old[old_start:old_end], new[new_start:new_end]
        if any(map(str.strip, removed + added)):  # blank lines are shown only where they are all that changed
            removed, added = ([line for line in own if line.strip()] for own in (removed, added))
        pairs = [(removed, added)]
        if len(removed) == len(added):
            pairs = [([one], [other]) for one, other in zip(removed, added, strict=True)]
        found += (
            _change(first_line + (old.index(one[0], old_start) if one else old_start), one, other)
            for one, other in pairs
            if one != other
        )
    return found


def _change(line: int, removed: list[str], added: list[str]) -> Change:
    before, after = "\n".join(removed), "\n".join(added)
    skipped = max(0, first_difference(before, after) - _CONTEXT_CHARS)
    same_end = first_difference(before[skipped:][::-1], after[skipped:][::-1])
    cut = max(0, same_end - _CONTEXT_CHARS)

    def middle(text: str) -> str:
        return shortened(
            "…" * bool(skipped) + text[skipped : len(text) - cut] + "…" * bool(cut), _CHANGE_CHARS
        )

    old, new = middle(before), middle(after)
    # Cleaning can reveal an address that masking did not see before, as in `a<b>@</b>b.org`.
    if uncovered := len(_PLACEHOLDER.findall(after)) - len(_PLACEHOLDER.findall(before)):
        old, new = (_WITHHELD, new) if uncovered > 0 else (old, _WITHHELD)
    return Change(line, old if removed else None, new if added else None)


def placeholders(before: str, after: str) -> list[Change]:
    """What masking did. The earlier text is the very thing that must not be shown."""
    start, _, window = _windows(before, after)
    found, first_line, end = [], 1 + before.count("\n", 0, start), 0
    for match in _PLACEHOLDER.finditer(window):
        if match.end() > end:
            left, end = max(0, match.start() - _CONTEXT_CHARS), match.end() + _CONTEXT_CHARS
            around = " ".join(window[left:end].split())
            found.append(Change(first_line + window.count("\n", 0, match.start()), None, f"…{around}…"))
    return found


def side_by_side(one: str, other: str, chars: int) -> tuple[Marked, Marked]:
    """The same stretch of two similar texts, from a little before their first difference."""
    start, left, right = _windows(one, other)
    if left == right:
        start, left, right = 0, masked(one, 2 * chars), masked(other, 2 * chars)
    left, right = compact(left), compact(right)
    skipped = 0 if left == right and not start else max(0, first_difference(left, right) - chars // 4)
    # Compared over twice the length, so that text which is only shifted is not marked as different.
    left, right = ("…" * bool(start or skipped) + own[skipped : skipped + 2 * chars] for own in (left, right))
    shared = [
        block
        for block in SequenceMatcher(None, left, right, autojunk=False).get_matching_blocks()
        if len(left[block.a : block.a + block.size].encode()) >= _LEAST_SHARED_BYTES or block[:2] == (0, 0)
    ]
    return (
        _marked(shortened(left, chars), [(block.a, block.a + block.size) for block in shared]),
        _marked(shortened(right, chars), [(block.b, block.b + block.size) for block in shared]),
    )


def _marked(text: str, shared: list[tuple[int, int]]) -> Marked:
    bounds = [0, *(bound for span in shared for bound in span), len(text)]
    pieces = ((text[bounds[at] : bounds[at + 1]], at % 2 == 0) for at in range(len(bounds) - 1))
    return [piece for piece in pieces if piece[0]]
