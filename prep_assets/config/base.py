"""What every group of settings has in common."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

Kind = Literal["web", "book", "code", "dialogue", "formulaic"]
Share = Annotated[float, Field(ge=0, le=1)]


class RelativeToFile:
    """Marks a field that the loader resolves against the project file it is written in."""


InputPath = Annotated[Path, RelativeToFile]


class Settings(BaseModel):
    """Frozen, and strict about unknown keys. A field's docstring is its documentation."""

    model_config = ConfigDict(frozen=True, extra="forbid", use_attribute_docstrings=True, allow_inf_nan=False)
