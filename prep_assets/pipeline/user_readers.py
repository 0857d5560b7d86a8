"""Records from the user's own reader."""

from collections.abc import Iterator

import orjson

from prep_assets.config.extensions import Function
from prep_assets.pipeline.user_code import as_text, blamed_on, load
from prep_assets.sources.discovery import InputFile, open_input
from prep_assets.sources.records import Format, Record


def read_with(reader: Function, file: InputFile, *, is_code: bool) -> Iterator[Record]:
    """The reader gets the open file and its name, and yields texts, or dicts with `text` or `raw_html`."""
    function = load(reader)
    with open_input(file.location) as stream, blamed_on(reader, f"on {file.name}"):
        for position, found in enumerate(function(stream, file.name), 1):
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
