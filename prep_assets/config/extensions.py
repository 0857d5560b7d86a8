"""The user's own Python rules, cleaners and readers, as prep.yaml names them."""

from pathlib import Path
from typing import Self

from pydantic import Field, model_validator

from prep_assets.config.base import InputPath, Settings


class Function(Settings):
    file: InputPath
    """A Python file. It may import the files beside it, and an edit to any of them is noticed."""
    function: str = Field(pattern=r"^\w+$")
    """The name of a function in it."""

    @property
    def label(self) -> str:
        return f"{Path(self.file).name}:{self.function}"


class Cleaner(Function):
    sources: tuple[str, ...] | None = None
    """The sources that it runs on, their code included. Unset: all text that is not code."""

    def applies_to(self, source: str, *, is_code: bool) -> bool:
        return not is_code if self.sources is None else source in self.sources


class Rule(Cleaner):
    min_score: float | None = None
    """Documents that score less are dropped. `True` counts as 1 and `False` as 0."""
    max_score: float | None = None
    """Documents that score more are dropped."""

    @model_validator(mode="after")
    def _has_a_limit(self) -> Self:
        if not {"min_score", "max_score"} & self.model_fields_set:
            raise ValueError("give `min_score` or `max_score`; set one to null to measure without dropping")
        return self


class Extensions(Settings):
    cleaners: tuple[Cleaner, ...] = ()
    """Functions from a text to a text, run in order after the built-in cleaning."""
    rules: dict[str, Rule] = Field(default_factory=dict)
    """Functions from a text to a score, by the name under which their drops are counted."""
