"""The ways in which work stops: for the run, for one document, or for a damaged file."""

import traceback
from pathlib import Path
from typing import Any


class PrepError(Exception):
    """A fault that the user can mend. Its message is shown as it is, with no traceback."""


class GateClosed(PrepError):
    """The written files failed a check. `findings` has, for each check, its count of faults and examples."""

    def __init__(self, message: str, findings: dict[str, list[Any]]) -> None:
        super().__init__(message)
        self.findings = findings


class Dropped(Exception):
    """One document cannot be used. It is recorded with this reason, and the rest go on."""

    def __init__(self, reason: str, detail: str = "") -> None:
        super().__init__(reason, detail)
        self.reason = reason
        self.detail = detail


class Incomplete(Dropped):
    """Part of one document cannot be read. `text` is the rest, which is kept with the detail as a note."""

    def __init__(self, reason: str, detail: str = "", text: str = "") -> None:
        super().__init__(reason, detail)
        self.text = text


class Damaged(Exception):
    """A file of the store is gone, or fails its checksum. The run builds it again."""

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self.path = path


def describe(error: Exception) -> str:
    if isinstance(error, PrepError):
        return str(error)
    if isinstance(error, Damaged):
        return f"{error.path} is missing or damaged. Delete it, and `prep run` builds it again."
    if isinstance(error, OSError) and error.strerror:
        return f"{error.strerror}: {error.filename}" if error.filename else error.strerror
    return "A fault in prep itself, or in code that it loads:\n" + "".join(traceback.format_exception(error))
