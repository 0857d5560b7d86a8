"""The one record type that every reader yields."""

from dataclasses import dataclass
from typing import Literal

Format = Literal["text", "markdown", "html", "code", "wikitext", "pdf", "docx", "epub"]


@dataclass(slots=True)
class Record:
    """One document as it was found, or one piece of input that could not be read as a document."""

    content: bytes
    """The original bytes; for a field of a table or of JSON, its UTF-8. Of a bad record, its raw bytes."""
    format: Format
    file: str
    """The input file, relative to its batch, with `!member` after an archive. A label, never opened."""
    position: int = 0
    """The line or record within that file, from 1; 0 for a whole file."""
    encoding: str | None = None
    """`utf-8` where the reader knows that the content is valid UTF-8, else None."""
    declared_encoding: str | None = None
    """What an HTTP header claimed, which may be wrong."""
    url: str | None = None
    timestamp: str | None = None
    """ISO 8601, where the input states one."""
    title: str | None = None
    path: str | None = None
    """The document's own file name, for files and for rows that carry one. It tells code's language."""
    fields: str | None = None
    """The user's other fields, as one JSON object."""
    reason: str | None = None
    """Why the record is dropped, in snake_case; None for a good one."""
    detail: str | None = None
    recoded_from: str | None = None
    """The encoding of a row's file, if that is not UTF-8. It is shown by `prep init`, and not stored."""
