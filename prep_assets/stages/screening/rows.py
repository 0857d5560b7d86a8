"""The rows of a labelled file or a benchmark, in any format that a source may have."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import orjson

from prep_assets.config.inputs import FieldNames, Input
from prep_assets.errors import PrepError
from prep_assets.sources.discovery import local_file
from prep_assets.sources.reading import read_records
from prep_assets.sources.rows import NoTextField

_WITHOUT_TEXT = ("missing_text", "empty")


Row = tuple[int, str, dict[str, Any]]
"""The line, the text, and the other fields."""


def read_rows(path: Path, text_fields: tuple[str, ...], setting: str) -> list[Row]:
    """The rows that have text in the first of `text_fields` that the file uses. `setting` names those."""
    if not path.is_file():
        raise PrepError(f"{path} is not a file.")
    complaint = f"{path.name} has no rows with text."
    for field in text_fields:
        try:
            if rows := list(_read(path, field)):
                return rows
        except NoTextField as error:
            complaint = str(error).partition(" Name the right one")[0]
    raise PrepError(f"{complaint} Name the field that holds the text in `{setting}`.")


def _read(path: Path, field: str) -> Iterator[Row]:
    for record in read_records(local_file(path), Input(path=str(path), fields=FieldNames(text=(field,)))):
        if record.reason in _WITHOUT_TEXT:
            continue
        # A benchmark item that is silently skipped is a leak, so a bad row stops the work.
        if record.reason:
            raise PrepError(f"{path}, line {record.position}: {record.reason}. {record.detail or ''}")
        if record.encoding is None or not record.position:
            raise PrepError(f"{path} has no rows. It should be JSON Lines, JSON, CSV or Parquet.")
        fields = {"title": record.title} if record.title else {}
        yield record.position, record.content.decode(), fields | orjson.loads(record.fields or "{}")
