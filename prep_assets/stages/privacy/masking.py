"""Replace personal data with placeholders such as `[EMAIL]`. Masking what was masked changes nothing."""

from collections.abc import Collection, Iterable, Sequence
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from prep_assets.config.privacy import PERSONAL_TYPES, Privacy
from prep_assets.stages.privacy.code import in_strings_and_comments
from prep_assets.stages.privacy.numbers import find_numbers
from prep_assets.stages.privacy.spans import Span
from prep_assets.stages.privacy.triggers import NUMBER, TRIGGERS, find_triggers

# A placeholder can uncover a neighbour, so what changed is read again. Real text settles in two rounds;
# the limit keeps the time linear on text that is built not to.
_MOST_ROUNDS = 8
_PLACEHOLDERS = {kind: f"[{kind.upper()}]".encode() for kind in PERSONAL_TYPES}


class Masked(NamedTuple):
    changes: pa.Array
    """The masked text, or null where nothing was found."""
    counts: dict[str, NDArray[np.int32]]
    """For each type in the settings, the number of finds in each row."""


def find_spans(data: bytes, places: Iterable[Sequence[int]], types: Collection[str]) -> list[Span]:
    """What is at these places, in order. Of two that overlap, the earlier or else the longer is taken."""
    found: list[Span] = []
    for trigger, start, end in places:
        found += find_numbers(data, start, end) if trigger == NUMBER else TRIGGERS[trigger][1](data, start)
    found.sort(key=lambda span: (span.start, -span.end, PERSONAL_TYPES.index(span.type)))
    spans: list[Span] = []
    for span in found:
        if span.type in types and (not spans or span.start >= spans[-1].end):
            spans.append(span)
    return spans


def _replace(data: bytes, spans: list[Span]) -> bytes:
    pieces: list[bytes] = []
    at = 0
    for start, end, kind in spans:
        pieces += data[at:start], _PLACEHOLDERS[kind]
        at = end
    return b"".join((*pieces, data[at:]))


def mask_text(text: str) -> str:
    """Mask every type in one short text, as prose. Needs no compiled code."""
    data = text.encode(errors="replace")
    for _ in range(_MOST_ROUNDS):
        if not (spans := find_spans(data, find_triggers(data), PERSONAL_TYPES)):
            break
        data = _replace(data, spans)
    return data.decode()


def mask_texts(
    column: pa.Array, settings: Privacy, *, is_code: bool, paths: pa.Array | None = None
) -> Masked:
    """Find and mask `settings.types`; what to do with the result (`settings.action`) is the caller's."""
    # Imported here, so that `mask_text` costs its users no numba.
    from prep_assets.stages.privacy.scan import scan
    from prep_assets.text.buffers import Texts

    counts: dict[str, NDArray[np.int32]] = {kind: np.zeros(len(column), np.int32) for kind in settings.types}
    changes: list[bytes | None] = [None] * len(column)
    texts = Texts.of(column)
    rows: Sequence[int] = range(len(column))
    for _ in range(_MOST_ROUNDS):
        changed = []
        buffer, offsets = texts.data.data, texts.offsets.tolist()
        for index, places in groupby(scan(texts).tolist(), itemgetter(0)):
            row, data = rows[index], bytes(buffer[offsets[index] : offsets[index + 1]])
            spans = find_spans(data, map(itemgetter(1, 2, 3), places), settings.types)
            if spans and is_code:
                spans = in_strings_and_comments(data, spans, None if paths is None else paths[row].as_py())
            if spans:
                changes[row] = _replace(data, spans)
                changed.append(row)
                for span in spans:
                    counts[span.type][row] += 1
        if not changed:
            break
        rows, texts = changed, Texts.of(pa.array([changes[row] for row in changed], pa.large_string()))
    return Masked(pa.array(changes, pa.large_string()), counts)
