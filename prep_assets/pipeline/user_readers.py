"""A file's records, from the built-in readers or from the user's own."""

from collections.abc import Iterator
from typing import BinaryIO

import orjson

from prep_assets.config.extensions import Function
from prep_assets.config.project import Source
from prep_assets.pipeline.user_code import as_text, blamed_on, load
from prep_assets.sources.discovery import InputFile, open_input
from prep_assets.sources.reading import Span, read_records
from prep_assets.sources.records import Format, Record


def read_source(
    source: Source, file: InputFile, span: Span | None, stream: BinaryIO | None = None
) -> Iterator[Record]:
    """By the user's reader where the source names one. `stream` is the file, if it is open already."""
    if source.reader and not file.left_out:
        return _read_with(source.reader, file, stream, is_code=source.kind == "code")
    return read_records(file, source, span, stream)


def _read_with(
    reader: Function, file: InputFile, opened: BinaryIO | None, *, is_code: bool
) -> Iterator[Record]:
    """The reader gets the open file and its name, and yields texts, or dicts with `text` or `raw_html`."""
    function = load(reader)
    with opened or open_input(file.location) as stream, blamed_on(reader, f"on {file.name}"):
        for position, found in enumerate(function(stream, file.name), 1):
            if isinstance(found, Record):
                yield found
                continue
            row = dict(found) if isinstance(found, dict) else {"text": found}
            form: Format = "code" if is_code else "html" if "raw_html" in row else "text"
            content = as_text(row.pop("raw_html") if "raw_html" in row else row.pop("text")).encode()
            known = {
                name: str(value)
                for name in ("url", "timestamp", "title", "path")
                if (value := row.pop(name, None))
            }
            fields = orjson.dumps(row, default=str).decode() if row else None
            reason = None if content.strip() else "empty"
            yield Record(content, form, file.name, position, "utf-8", fields=fields, reason=reason, **known)
