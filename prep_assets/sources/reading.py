"""From one input file to its records. A new format is a module in `readers/` and a line in `READERS`."""

import io
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import BinaryIO

from prep_assets.config.inputs import Input
from prep_assets.errors import Dropped, PrepError
from prep_assets.sources import names
from prep_assets.sources.discovery import InputFile, open_input
from prep_assets.sources.formats import format_of
from prep_assets.sources.readers import archives, delimited, documents, json_rows, mediawiki, parquet, warc
from prep_assets.sources.records import Record
from prep_assets.sources.rows import NoTextField
from prep_assets.sources.streams import HEAD_BYTES, Budget, Item, Span, decompress, seekable, unpack

__all__ = ["Span", "plan_spans", "read_records"]

READERS: dict[str, Callable[[Item], Iterator[Record]]] = {
    "jsonl": json_rows.read,
    "json": json_rows.read,
    "parquet": parquet.read,
    "csv": partial(delimited.read, delimiter=","),
    "tsv": partial(delimited.read, delimiter="\t"),
    "warc": warc.read,
    "mediawiki": mediawiki.read,
    "html": partial(documents.read, format="html"),
    "markdown": partial(documents.read, format="markdown"),
    "text": partial(documents.read, format="text"),
    "wikitext": partial(documents.read, format="wikitext"),
    "code": partial(documents.read, format="code"),
    "pdf": partial(documents.read, format="pdf"),
    "docx": partial(documents.read, format="docx"),
    "epub": partial(documents.read, format="epub"),
    "lfs_pointer": documents.refuse_lfs_pointer,
    "unsupported": documents.refuse,
}
_ARCHIVES = {"zip": archives.zip_members, "tar": archives.tar_members}
_SPLITTERS = {"jsonl": json_rows.split, "json": json_rows.split, "parquet": parquet.split}
_TEXT_ROWS = names.ROW_FORMATS - {"parquet"}
_FREE_EXPANSION = 256 << 20


def plan_spans(file: InputFile, source: Input, target_bytes: int) -> list[Span]:
    """Spans of about `target_bytes`, whose records in order are those of the whole file."""
    if file.size <= target_bytes:
        return [Span()]
    with open_input(file.location) as stream:
        item = _open(file, stream, source)
        split = splitter_of(file, item)
        # Counting a remote file's lines would download it twice.
        if split is None or (split is json_rows.split and "://" in file.location):
            return [Span()]
        try:
            spans = split(item, target_bytes)
        except Dropped:
            return [Span()]
    return spans if len(spans) > 1 else [Span()]


def splitter_of(file: InputFile, item: Item) -> Callable[[Item, int], list[Span]] | None:
    """None for a file that must be read from its start. The item's stream is left where it was."""
    try:
        is_packed = decompress(replace(item, stream=io.BytesIO(item.head)))
    except Dropped:
        return None
    split = None if is_packed else _SPLITTERS.get(format_of(item))
    if split is json_rows.split and documents.is_binary(item.head):
        return None
    if split and item.source.kind == "code" and not next(read_records(file, item.source)).position:
        return None  # one file of a project, and not rows
    return split


def read_records(
    file: InputFile, source: Input, span: Span | None = None, opened: BinaryIO | None = None
) -> Iterator[Record]:
    """Every document of the file or span, good or dropped. A file yields at least one record."""
    if file.left_out:
        yield Record(b"", "text", file.name, path=file.name, reason=file.left_out)
        return
    try:
        with opened or open_input(file.location) as stream:
            item = _open(file, stream, source)
            item.span = span or item.span
            yield from _read_item(item, depth=0)
    except NoTextField:
        # One span may hold only bad rows. It is the file that must have a good one.
        if span is None or span.stop is None or all(record.reason for record in read_records(file, source)):
            raise
    except OSError as error:
        raise PrepError(f"Cannot read {file.location}: {error}") from error


def _open(file: InputFile, stream: BinaryIO, source: Input) -> Item:
    head = stream.read(min(file.size + 1, HEAD_BYTES))
    stream.seek(0)
    budget = Budget(_FREE_EXPANSION + source.limits.expansion * file.size)
    return Item(file.name, file.name, head, stream, source, budget)


def _read_item(item: Item, depth: int) -> Iterator[Record]:
    record = None
    try:
        is_compressed = decompress(item)
        format = format_of(item) if item.head else None
        if format in _ARCHIVES:
            records = _read_archive(item, format, depth + 1)
        elif format in _TEXT_ROWS and documents.is_binary(item.head):
            raise Dropped("binary_file")
        elif format in names.ROW_FORMATS and _may_belong_to_repository(item, format, is_compressed, depth):
            records = _read_repository_file(item, format)
        else:
            records = READERS[format](item) if format else iter(())
        for record in records:
            yield record
    except Dropped as fault:
        if depth:
            raise
        if record and record.reason == fault.reason == "truncated_file":
            return  # the member or record in which the file ends has said so
        position = record.position + 1 if record and record.position and record.file == item.label else 0
        yield item.dropped(fault.reason, fault.detail or None, position)
        return
    if record is None and item.span.stop is None:
        yield item.dropped("no_documents" if item.head.strip() else "empty")


def _read_archive(archive: Item, format: str, depth: int) -> Iterator[Record]:
    source = archive.source
    if depth > source.limits.nesting:
        raise Dropped("nested_too_deep", f"more than {source.limits.nesting} archives (`limits.nesting`)")
    left_out: set[str] = set()
    for name, open_member in _ARCHIVES[format](archive):
        path, reason = archives.judge_member(name, source)
        if path is None or path in left_out:
            continue
        member = replace(archive, label=f"{archive.label}!{path}", path=path)
        if reason:
            left_out.add(path)
            yield member.dropped(reason)
            continue
        try:
            member.head, member.stream = unpack(open_member(), archive.budget)
            yield from _read_item(member, depth)
        except Dropped as fault:
            if archive.budget.left < 0:
                raise
            yield member.dropped(fault.reason, fault.detail or None)


def _may_belong_to_repository(item: Item, format: str, is_compressed: bool, depth: int) -> bool:
    if item.source.kind != "code" or item.source.format or is_compressed or item.span.stop is not None:
        return False
    if not depth and str(item.source.path).endswith(f"/{item.path}"):
        return False  # the user named this very file
    return format in ("json", "csv", "tsv") or depth > 0 or "/" in item.path


def _read_repository_file(item: Item, format: str) -> Iterator[Record]:
    """A table among code is a data set if its rows say so, and otherwise one more file of the project."""
    with seekable(item.stream) as item.stream:
        try:
            first = next(READERS[format](replace(item)), None)
        except (Dropped, NoTextField):
            first = None
        item.stream.seek(0)
        # Settings and fixtures have fields called `text` too, but name no file beside them.
        fields = item.source.fields
        is_named = format in ("jsonl", "parquet") or fields.text or fields.any_text or (first and first.path)
        yield from READERS[format if first and not first.reason and is_named else "code"](item)
