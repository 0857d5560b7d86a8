"""JSON Lines, and JSON that spans lines: an array of rows, or objects one after another."""

import codecs
import io
import json
import re
from collections.abc import Iterator
from functools import partial
from typing import Any

import orjson

from prep_assets.sources.names import suffix_of
from prep_assets.sources.records import Record
from prep_assets.sources.rows import NoTextField, RowReader
from prep_assets.sources.streams import (
    EXCERPT_BYTES,
    IDLE_LINE_COST,
    Item,
    Span,
    chunks_of,
    encoding_of_rows,
    invalid_row,
    is_utf8,
    recode_rows,
)

# JSON may spend six bytes on a character of three, and a row has other fields.
_ROW_OVERHEAD = 3
_FIRST_LINES = re.compile(rb"(?:\xef\xbb\xbf)?\s*+([^\n]*+)\s*+([^\n]*+)")
_BETWEEN_ROWS = re.compile(r"[\s,\ufeff]*+")
_FIRST_KEY = re.compile(r'\{\s*+("[^"\\]{1,80}")\s*+:')


def read(item: Item) -> Iterator[Record]:
    if item.span.stop is None:
        recode_rows(item)
    return _read_lines(item) if item.span.stop is not None or _is_lines(item) else _read_values(item)


def _is_lines(item: Item) -> bool:
    found = _FIRST_LINES.match(item.head)
    first, second = (line.rstrip() for line in found.groups()) if found else (b"", b"")
    if first.startswith(b"["):
        return first.endswith(b"]") and second.startswith((b"[", b"{"))
    if not second:
        return suffix_of(item.path) != "json" or len(item.head) > 1 << 19
    return not (
        first == b"{" or (first.startswith(b"{") and not second.startswith(b"{") and first[-1:] in b",[")
    )


def split(item: Item, target_bytes: int) -> list[Span]:
    """Counts the lines, at about 0.5 ms per MB, so that each span knows its first line's number."""
    if encoding_of_rows(item.head, item.source) != "utf-8" or b"\n" not in item.head or not _is_lines(item):
        return []
    spans: list[Span] = []
    start, first_line, offset, line = 0, 1, 0, 1
    for chunk in iter(partial(item.stream.read, min(target_bytes, 1 << 18)), b""):
        line += chunk.count(b"\n")
        if offset + len(chunk) - start >= target_bytes and (end := chunk.rfind(b"\n") + 1):
            spans.append(Span(start, offset + end, first_line))
            start, first_line = offset + end, line
        offset += len(chunk)
    return [*spans, Span(start, offset, first_line)] if offset > start else spans


def _read_lines(item: Item) -> Iterator[Record]:
    rows = RowReader(item)
    most = _ROW_OVERHEAD * item.source.limits.document_bytes + EXCERPT_BYTES
    left = float("inf")
    if item.span.stop is not None:
        item.stream.seek(item.span.start)
        left = item.span.stop - item.span.start
    for number, line in enumerate(iter(partial(item.stream.readline, most), b""), item.span.first_position):
        left -= len(line)
        if len(line) == most:
            yield item.too_large(number, line)
            while not line.endswith(b"\n") and (line := item.stream.readline(1 << 20)):
                left -= len(line)
        elif line.isspace():
            item.budget.spend(IDLE_LINE_COST)
        else:
            try:
                row = orjson.loads(line)
            except orjson.JSONDecodeError:
                item.budget.spend(IDLE_LINE_COST)
                yield from _read_odd_line(item, rows, line, number)
            else:
                yield rows.record(row, number, line)
        if left <= 0:
            break
    rows.finish()


def _read_odd_line(item: Item, rows: RowReader, line: bytes, number: int) -> Iterator[Record]:
    """What orjson refuses and other programs write: NaN, raw tabs, a mark, or two rows on a line."""
    if not is_utf8(line):
        yield invalid_row(item, number, line)
        return
    text, decoder, found = line.decode().rstrip("\x1a\0"), _lenient_decoder(), []
    offset = _skip(text, 0)
    try:
        while offset < len(text):
            row, offset = decoder.raw_decode(text, offset)
            offset = _skip(text, offset)
            found.append(row)
    except (ValueError, RecursionError) as error:
        yield item.dropped("invalid_json", _complaint(error), number, line)
        return
    if len(found) > 1 and not all(isinstance(row, dict) for row in found):
        yield item.dropped("invalid_json", "several values on one line", number, line)
        return
    for row in found:
        yield rows.record(row, number, line if len(found) == 1 else None)


def _lenient_decoder() -> json.JSONDecoder:
    return json.JSONDecoder(strict=False, parse_constant=lambda _: None)


def _skip(text: str, offset: int) -> int:
    found = _BETWEEN_ROWS.match(text, offset)
    return found.end() if found else offset


def _complaint(error: Exception) -> str:
    return error.msg.removesuffix(" at") if isinstance(error, json.JSONDecodeError) else "nested too deep"


def _read_values(item: Item) -> Iterator[Record]:
    rows = RowReader(item)
    position = 0
    for value, fault in _values(item):
        for row in _unwrap(value, rows) if fault is None else [value]:
            position += 1
            if fault is None:
                yield rows.record(row, position)
            elif fault == "too_large":
                yield item.too_large(position, row)
            else:
                yield item.dropped("invalid_json", fault, position, row)
    try:
        rows.finish()
    except NoTextField:
        # One lone object is somebody's settings or notes, and is already recorded as dropped.
        if position > 1 or item.head.removeprefix(codecs.BOM_UTF8).lstrip().startswith(b"["):
            raise


def _unwrap(value: Any, rows: RowReader) -> list[Any]:
    """The rows of an object such as `{"count": 2, "data": [...]}`."""
    if not isinstance(value, dict) or rows.has_text_field(value):
        return [value]
    tables = [
        table
        for table in value.values()
        if isinstance(table, list) and table and isinstance(table[0], dict) and rows.has_text_field(table[0])
    ]
    return [row for table in tables for row in table] or [value]


def _values(item: Item) -> Iterator[tuple[Any, str | None]]:
    """Each value of the top-level array or sequence, one in memory at a time; or bytes and their fault."""
    pieces = codecs.iterdecode(chunks_of(item.stream), "utf-8-sig", "surrogateescape")
    decoder = _lenient_decoder()
    most = _ROW_OVERHEAD * item.source.limits.document_bytes + EXCERPT_BYTES
    text, offset, has_ended, in_array, first_key = "", 0, False, False, ""

    def read_more() -> None:
        nonlocal text, offset, has_ended
        buffer = io.StringIO()
        # Doubling keeps the repeated attempts at one long value linear.
        wanted = max(min(2 * (len(text) - offset), most + 1), len(text) - offset + 1)
        buffer.write(text[offset:])
        while buffer.tell() < wanted and not has_ended:
            has_ended = not buffer.write(next(pieces, ""))
        text, offset = buffer.getvalue(), 0

    while (offset := _skip(text, offset)) < len(text) or not has_ended:
        if offset == len(text):
            read_more()
            continue
        if text[offset] == "[]"[in_array]:
            in_array, offset = not in_array, offset + 1
            continue
        if not first_key and (key := _FIRST_KEY.match(text, offset)):
            first_key = key[1]
        try:
            value, end = decoder.raw_decode(text, offset)
        except (ValueError, RecursionError) as error:
            fault = "too_large" if len(text) - offset > most else _complaint(error)
            is_cut = isinstance(error, json.JSONDecodeError) and (
                error.pos > len(text) - 16 or error.msg.startswith("Unterminated")
            )
            if is_cut and not has_ended and fault != "too_large":
                read_more()
                continue
            # Go on from the next object that begins as the first one did.
            restart = re.compile(r"\{\s*+" + re.escape(first_key))
            found = restart.search(text, offset + 1)
            yield text[offset : found.start() if found else None].encode("utf-8", "surrogateescape"), fault
            while not found and not has_ended:
                offset = max(offset + 1, len(text) - 256)
                read_more()
                found = restart.search(text)
            if not found:
                return
            offset = found.start()
            continue
        if end == len(text) and not has_ended and isinstance(value, int | float):
            read_more()
            continue
        offset = end
        yield value, None
    if in_array:
        yield b"", "the array is never closed, so rows may be missing"
