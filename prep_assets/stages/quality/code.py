"""Signs of text that a machine wrote for machines: encoded blobs, minified and generated code, data."""

from functools import cache
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from prep_assets.text.buffers import Texts
from prep_assets.text.compiled import I64, U8, Bools, kernel
from prep_assets.text.markdown import Lines

SHORTEST_BLOB = 32
DENSE_LINE, LONG_LINE, ENDLESS_LINE = 60, 250, 1000
SYNTAX, TIGHT_SYNTAX, HINT = 1, 2, 4

_GENERATED_HEADER = (
    r"(?im)^\W*(@generated\b"
    r"|((this|the following) (\w+ )?(file|code|module|source) (is|was|has been) |file |code )?"
    r"(auto-?|automatically |machine[- ])generated\b"
    r"|.{0,60}\bgenerated\b.{0,120}\n?.{0,120}\bdo not (edit|modify)"
    r"|do not (edit|modify)\b.{0,120}\n?.{0,120}\bgenerated\b"
    r"|.{0,20}(自动生成|自動生成).{0,40}(请勿|請勿|不要).{0,4}(修改|编辑|編輯))"
)
_GENERATED_NAME = (
    r"(?i)(\.min\.(js|css)|\.(js|css)\.map|_pb2(_grpc)?\.pyi?|\.pb\.(go|cc|h)|\.designer\.cs"
    r"|\.lock|-lock\.(json|yaml)|(^|/)go\.sum)$"
)
_DATA_NAME = r"(?i)\.(csv|tsv|jsonl?|ndjson|geojson|svg|log|dat)$"
_DOCUMENT_NAME = r"(?i)(\.(md|markdown|rst|adoc)|(^|/)(readme|license|copying|notice)(\.txt)?)$"
# Files in these languages cannot do without syntax, as YAML, SQL, assembly or `.gitignore` can.
_PROGRAM_NAME = r"(?i)\.(py|[jt]sx?|css|java|kt|cs|[ch](pp)?|cc|go|rs|php|rb|swift|scala)$"
_LARGEST_SETTINGS_FILE = 8000  # package.json is worth learning from; a JSON dump is not
_HEADER_BYTES = 600


class MachineBytes(NamedTuple):
    """For each text, how many of its bytes are of each sort."""

    encoded: I64
    minified: I64
    endless: I64
    """In lines longer than any that a person writes in code."""
    hints: I64
    """Characters and indents that code has and prose lacks."""


@cache
def byte_tables() -> tuple[U8, U8]:
    """Each byte's group in base64's alphabet (0 outside it), and its roles in code."""
    groups, roles = np.zeros((2, 256), np.uint8)
    groups[list(b"+/=_-")] = 4
    groups[0x30:0x3A], groups[0x41:0x5B], groups[0x61:0x7B] = 1, 2, 3
    roles[list(b"{}=")] |= SYNTAX
    roles[list(b'([;:"')] |= TIGHT_SYNTAX  # prose has these too, but beside a space
    roles[list(b"{}=#_$<")] |= HINT
    return groups, roles


def count_machine_bytes(texts: Texts, prose: Texts, lines: Lines) -> MachineBytes:
    """Blobs count anywhere. Minified lines count outside fences, tables and formulas."""
    return MachineBytes(
        *_count(texts.data, prose.data, lines.starts, lines.ends, lines.bounds, *byte_tables())
    )


@kernel
def _count(data: U8, prose: U8, starts: I64, ends: I64, bounds: I64, groups: U8, roles: U8) -> I64:
    totals = np.zeros((4, bounds.size - 1), np.int64)
    for text in range(bounds.size - 1):
        for line in range(bounds[text], bounds[text + 1]):
            start, end = starts[line], ends[line]
            length = end - start
            syntax = hints = spaces = wide = 0
            for at in range(start, end):
                byte = prose[np.uint64(at)]
                spaces += byte == 0x20
                wide += byte >= 0x80
                role = roles[byte]
                if role:
                    before = prose[at - 1] if at > start else 0
                    after = prose[at + 1] if at + 1 < end else 0
                    if before != byte:  # a run counts once
                        is_tight = before > 0x20 and after > 0x20
                        syntax += role & SYNTAX != 0 or (role & TIGHT_SYNTAX != 0 and is_tight)
                        hints += role & HINT != 0 or (byte == 0x28 and groups[before] != 0)  # a call
            is_squeezed = length >= LONG_LINE or (length >= DENSE_LINE and spaces * 25 <= length)
            is_flattened = length >= ENDLESS_LINE and hints * 60 >= length  # spaces kept, line ends lost
            if ((is_squeezed and syntax * 25 >= length) or is_flattened) and wide * 4 < length:
                totals[1, text] += length
            elif length >= ENDLESS_LINE:
                totals[2, text] += length
            totals[3, text] += hints + (length > 1 and data[start] <= 0x20 and data[start + 1] <= 0x20)
            # Any long enough run covers one of these probes, so ordinary words are mostly stepped over.
            probe = start + SHORTEST_BLOB - 1
            while probe < end:
                first = last = probe
                while last < end and groups[data[last]]:
                    last += 1
                while last > probe and first > start and groups[data[first - 1]]:
                    first -= 1
                if last - first >= SHORTEST_BLOB:
                    switches = digits = 0
                    for at in range(first + 1, last):
                        switches += groups[data[at]] != groups[data[at - 1]]
                        digits += groups[data[at]] == 1
                    if switches * 3 >= last - first and digits:  # a CamelCase path has no digits
                        totals[0, text] += last - first
                probe = last + SHORTEST_BLOB
    return totals


def _matches(column: pa.Array, pattern: str) -> Bools:
    return np.asarray(pc.match_substring_regex(column, pattern).fill_null(False), np.bool_)


def count_generated_marks(column: pa.Array, paths: pa.Array) -> I64:
    headers = pc.utf8_slice_codeunits(column, 0, _HEADER_BYTES)
    return _matches(headers, _GENERATED_HEADER).astype(np.int64) + _matches(paths, _GENERATED_NAME)


def is_data_dump(paths: pa.Array, sizes: I64) -> Bools:
    return _matches(paths, _DATA_NAME) & (sizes > _LARGEST_SETTINGS_FILE)


def is_prose(paths: pa.Array, machine: MachineBytes, sizes: I64) -> Bools:
    """Which files of a code source hold no code: its documents, and whatever else strayed in."""
    needs_syntax = _matches(paths, _PROGRAM_NAME) | np.asarray(paths.is_null())
    lacks_syntax = (machine.hints * 100 < sizes) & (machine.minified == 0)
    return np.asarray(_matches(paths, _DOCUMENT_NAME) | (needs_syntax & lacks_syntax))
