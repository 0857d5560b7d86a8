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


def read_rows(
    path: Path, text_fields: tuple[str, ...], setting: str
) -> Iterator[tuple[int, str, dict[str, Any]]]:
    """The line, the text and the other fields of each row that has text. `setting` names `text_fields`."""
    if not path.is_file():
        raise PrepError(f"{path} is not a file.")
    source = Input(path=str(path), fields=FieldNames(text=text_fields))
    try:
        for record in read_records(local_file(path), source):
            if record.reason in _WITHOUT_TEXT:
                continue
            # A benchmark item that is silently skipped is a leak, so a bad row stops the work.
            if record.reason:
                raise PrepError(f"{path}, line {record.position}: {record.reason}. {record.detail or ''}")
            if record.encoding is None or not record.position:
                raise PrepError(f"{path} has no rows. It should be JSON Lines, JSON, CSV or Parquet.")
            fields = {"title": record.title} if record.title else {}
            yield record.position, record.content.decode(), fields | orjson.loads(record.fields or "{}")
    except NoTextField as error:
        found = str(error).partition(" Name the right one")[0]
        raise PrepError(f"{found} Name the right one in `{setting}`.") from error
