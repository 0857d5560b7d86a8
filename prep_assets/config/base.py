"""What every group of settings has in common."""

import os
import re
from pathlib import Path
from typing import Annotated, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

Kind = Literal["web", "book", "code", "dialogue", "formulaic"]
Share = Annotated[float, Field(ge=0, le=1)]


class Written(str):
    """A key or value of a project file, which remembers where it stands."""

    file: Path
    line: int


_CREDENTIALS = re.compile(
    r"://[^/:\[]*:(?!\d+/).*@"  # a secret key may have slashes in it
    r"|(s3a?|https?)://[^/]*@"
    r"|://.*[?&][\w-]*(credential|signature|secret|token|password|access_?key)[\w-]*=",
    re.IGNORECASE,
)


def refuse_credentials(url: str) -> None:
    """A URL is copied into manifests, logs and the UI. So the message does not repeat it."""
    if _CREDENTIALS.search(url):
        raise ValueError(
            "a URL must not hold credentials. For s3://, set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY"
        )


def _relative_to_file(value: object) -> object:
    if isinstance(value, str):
        refuse_credentials(value)
    if not isinstance(value, Written) or "://" in value:
        return value
    if not value.strip():
        raise ValueError("the path is empty")
    # Backslashes are taken for separators, so that a project file written on Windows works anywhere.
    return os.path.normpath(value.file.parent / Path(value.replace("\\", "/")).expanduser())


RelativeToFile = BeforeValidator(_relative_to_file)
InputPath = Annotated[Path, RelativeToFile]


class Settings(BaseModel):
    """Frozen, and strict about unknown keys. A field's docstring is its documentation."""

    # Deferred, since workers are handed settings and never validate any.
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)
