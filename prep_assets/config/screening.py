"""Settings for harmful content, for the classifier that the user trains, and for decontamination."""

from typing import Annotated, Self

from pydantic import Field, field_validator, model_validator

from prep_assets.config.base import InputPath, Settings, Share

MAX_PORNOGRAPHY = MAX_GAMBLING = MAX_ADVERT = 0.5
"""Reached by about three telling terms, or eight weak ones, in each few hundred words. Never by one."""
MAX_ABUSE = 0.5
"""The shipped model is calibrated so that this drops most abusive threads and next to no clean text."""
MAX_BLOCKED_TERMS = 0.5
"""Two different terms at the default weight pass it, and one does not."""
MAX_BLOCKED_DOMAIN = 0.5
"""The score is 0 or 1."""
MAX_BENCHMARK_OVERLAP = 0.7
"""An item with a few words changed stays above it; a text that shares a phrase with one stays below."""

DEFAULT_TERM_WEIGHT = 0.4
Weight = Annotated[float, Field(gt=0, le=1)]


class Harm(Settings):
    """The user's own lists. The shipped ones need no setting."""

    terms: dict[str, Weight] = Field(default_factory=dict)
    """A list of terms, or a weight for each. The default, 0.4, takes two different terms to drop a
    document; a term with a weight over 0.5 does so alone. Case and width are ignored."""
    term_files: tuple[InputPath, ...] = ()
    """UTF-8, a term on each line, with a tab and its weight if it has one. `#` starts a comment line."""
    domains: tuple[str, ...] = ()
    """A domain covers its subdomains."""
    domain_files: tuple[InputPath, ...] = ()
    """UTF-8, a domain on each line. A hosts file will do."""

    @field_validator("terms", mode="before")
    @classmethod
    def _weigh_listed_terms(cls, terms: object) -> object:
        if isinstance(terms, list | tuple) and all(isinstance(term, str) for term in terms):
            return dict.fromkeys(terms, DEFAULT_TERM_WEIGHT)
        return terms


class Classifier(Settings):
    """Learns from two groups of sources, or from a labelled file. A score near 1 is like the positives."""

    positive: tuple[str, ...] = ()
    """Sources whose documents should score 1."""
    negative: tuple[str, ...] = ()
    """Sources whose documents should score 0."""
    file: InputPath | None = None
    """Labelled rows, in place of sources."""
    text_field: str = "text"
    """The field of `file` that holds the text."""
    label_field: str = "label"
    """The field of `file` that holds the label."""
    positive_labels: tuple[str, ...] = ("1", "true", "yes", "positive")
    """The labels that mark a positive, in any case. Every other label marks a negative."""
    min_score: Share = 0.0
    """Documents that score less are dropped: set it when the positives are what you want."""
    max_score: Share = 1.0
    """Documents that score more are dropped: set it when the positives are junk."""

    @field_validator("positive", "negative", "positive_labels", mode="before")
    @classmethod
    def _accept_one(cls, value: object) -> object:
        """YAML reads `2` and `true` as other things than the text that they are here."""
        values = value if isinstance(value, list | tuple) else [value]
        return [str(item) if isinstance(item, int) else item for item in values]

    @model_validator(mode="after")
    def _has_examples(self) -> Self:
        if not (self.positive and self.negative if self.file is None else not self.positive + self.negative):
            raise ValueError("give either `positive` and `negative` sources, or a labelled `file`")
        if both := sorted(set(self.positive) & set(self.negative)):
            raise ValueError(f"source {both[0]} is both `positive` and `negative`")
        if self.min_score > self.max_score:
            raise ValueError("`min_score` is above `max_score`, so nothing would be kept")
        return self


class Decontamination(Settings):
    files: tuple[InputPath, ...] = ()
    """Benchmarks, an item in each row."""
    fields: tuple[str, ...] = ()
    """The fields that make up an item, the question first. Unset: all text but ids and labels."""
    ngram: int = Field(default=8, ge=4, le=32)
    """Units in a row that count as shared. Short, so that short and edited items are found: it is the
    share of an item that decides, never one n-gram."""
