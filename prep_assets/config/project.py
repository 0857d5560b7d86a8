"""prep.yaml as one model."""

import re
import zoneinfo
from collections.abc import Iterable
from difflib import get_close_matches
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from prep_assets.config.base import Kind, RelativeToFile, Settings
from prep_assets.config.cleaning import Cleaning
from prep_assets.config.extensions import Cleaner, Extensions, Function, Rule
from prep_assets.config.inputs import Input
from prep_assets.config.presets import effective_rules
from prep_assets.config.privacy import Privacy
from prep_assets.config.rules import Rules
from prep_assets.config.screening import Classifier, Decontamination, Harm
from prep_assets.config.training import Mix, Pack, TokenizerChoice

Extractor = Literal["auto", "trafilatura"]
Threshold = Annotated[float, Field(ge=0.5, le=1)]

# Curated text is likelier to be the original, and the cleaner copy.
_KIND_ORDER: tuple[Kind, ...] = ("book", "formulaic", "code", "dialogue", "web")


def _plain_name(name: str) -> str:
    if not re.fullmatch(r"\w[\w .+-]{0,79}", name):
        raise ValueError(
            "a name is up to 80 letters, digits, spaces and `_ . + -`, and starts with a letter or digit"
        )
    return name


def _cron(schedule: str) -> str:
    ranges, fields = ((0, 59), (0, 23), (1, 31), (1, 12), (0, 7)), schedule.lower().split()
    term = r"(\*|(\d+|[a-z]{3})(-(\d+|[a-z]{3}))?)(/[1-9]\d*)?"
    valid = len(fields) == len(ranges) and all(
        re.fullmatch(rf"{term}(,{term})*", field)
        and all(low <= int(number) <= high for number in re.findall(r"(?<![/\d])\d+", field))
        for field, (low, high) in zip(fields, ranges, strict=True)
    )
    if not valid and schedule not in ("@hourly", "@daily", "@weekly", "@monthly"):
        raise ValueError("expected minute, hour, day, month and weekday, such as `0 3 * * *`, or `@daily`")
    return schedule


def _timezone(name: str) -> str:
    if name != "UTC" and name not in (known := zoneinfo.available_timezones()):
        close = get_close_matches(name, known, n=1, cutoff=0.5) or ["Asia/Shanghai"]
        raise ValueError(f"`{name}` is not a time zone. Did you mean `{close[0]}`?")
    return name


Name = Annotated[str, AfterValidator(_plain_name)]


def suggestion(word: str, known: Iterable[str]) -> str:
    """What to say after a name that is not known."""
    choices = sorted(known)
    close = get_close_matches(word.lower(), choices, n=1)
    return f"Did you mean `{close[0]}`?" if close else f"Choose from: {', '.join(choices) or '(none)'}."


class SettingError(ValueError):
    """A fault that only shows when two settings are read together, and the place to report it at."""

    def __init__(self, place: tuple[str, ...], message: str) -> None:
        super().__init__(message)
        self.place = place


class Source(Input):
    domain: Name | None = None
    """The source's label in the mix. Unset: its kind."""
    priority: int = 0
    """Of two copies of a document, the one from the source with the higher priority is kept."""
    reference: bool = False
    """Marks good text, on which the perplexity models are trained."""
    licence: str | None = None
    """The terms of use, such as `CC-BY-4.0`, for the dataset card."""
    version: str | None = None
    """The release of the data, for the dataset card."""
    collected: str | None = None
    """When the data was collected, for the dataset card."""
    reader: Function | None = None
    """The user's own function for reading each of the source's files."""
    extractor: Extractor | None = None
    """Overrides the project's `extractor`."""
    templates: bool | None = None
    """Overrides `dedup.templates`."""
    clean: Cleaning = Cleaning()
    """Overrides of the project's `clean` settings."""
    rules: Rules = Rules()
    """Overrides of the project's `rules`."""

    @property
    def mix_domain(self) -> str:
        return self.domain or self.kind


class Dedup(Settings):
    threshold: Threshold = 0.8
    """The Jaccard similarity, over runs of five units, from which a document is a copy of another."""
    formulaic_threshold: Threshold = 0.9
    """The least threshold for `formulaic` sources, whose distinct documents share most of their clauses."""
    scope: Literal["all", "source", "batch", "none"] = "all"
    """Where copies are looked for: across everything, within a source, within a batch, or not at all."""
    templates: bool = True
    """Remove the lines and closing sentences that many documents of a site share."""


class Project(Settings):
    sources: dict[Name, Source] = Field(min_length=1)
    """The inputs, by name."""
    output: Annotated[str | None, RelativeToFile] = None
    """Where the training set goes. Unset: `out` for prep.yaml, and `out-NAME` for NAME.yaml."""
    store: Annotated[str | None, RelativeToFile] = None
    """Where snapshots and the stages' results go. Unset: `.prep` beside the project file."""
    engine: Literal["local", "ray"] = "local"
    """What runs the tasks: processes on this machine, or an existing Ray cluster."""
    ray_address: str | None = None
    """The cluster, such as `10.0.0.5:6379`. Unset: $RAY_ADDRESS, or the one that this machine is part of."""
    workers: int | None = Field(default=None, ge=1, le=4096)
    """Processes to work with. Unset: as many as the cores and memory allow."""
    schedule: Annotated[str, AfterValidator(_cron)] | None = None
    """When `prep ui` starts new crawls and brings everything up to date, as cron writes it: `0 3 * * *`."""
    timezone: Annotated[str, AfterValidator(_timezone)] = "UTC"
    """The schedule's, such as `Asia/Shanghai`."""
    extractor: Extractor = "auto"
    """What finds a page's main text: a fast model with trafilatura for articles in JSON-LD, or trafilatura alone."""
    language_detector: Literal["auto", "langdetect"] = "auto"
    """A fast detector with langdetect for unsure text, or langdetect alone."""
    clean: Cleaning = Cleaning()
    dedup: Dedup = Dedup()
    rules: Rules = Rules()
    harm: Harm = Harm()
    classifiers: dict[Name, Classifier] = Field(default_factory=dict)
    """Classifiers to train from examples, by name. Each scores every document that is not code."""
    decontamination: Decontamination = Decontamination()
    extensions: Extensions = Extensions()
    privacy: Privacy = Privacy()
    tokenizer: TokenizerChoice = TokenizerChoice()
    mix: Mix = Mix()
    pack: Pack = Pack()

    @model_validator(mode="after")
    def _names_exist(self) -> Self:
        domains = {source.mix_domain for source in self.sources.values()}
        for domain, share in (self.mix.shares or {}).items():
            if domain not in domains and share.min > 0:
                message = f"no source has this domain. {suggestion(domain, domains)}"
                raise SettingError(("mix", "shares", domain), message)
        if (name := self.mix.weight_by) and name not in self.classifiers:
            raise SettingError(
                ("mix", "weight_by"), f"there is no classifier `{name}`. {suggestion(name, self.classifiers)}"
            )
        named: dict[tuple[str, ...], Iterable[str] | None] = {
            ("classifiers", name): own.positive + own.negative for name, own in self.classifiers.items()
        }
        named |= {
            ("extensions", "rules", name, "sources"): own.sources
            for name, own in self.extensions.rules.items()
        }
        named["extensions", "cleaners"] = [
            name for own in self.extensions.cleaners for name in own.sources or ()
        ]
        for place, names in named.items():
            for name in sorted(set(names or ()) - set(self.sources)):
                raise SettingError(place, f"there is no source `{name}`. {suggestion(name, self.sources)}")
        for name, source in self.sources.items():
            if self.output and self.output == source.path:
                raise SettingError(("output",), f"this is the folder of the source `{name}`")
        return self

    def rank(self, name: str) -> tuple[int, int, str]:
        """Sorts sources into the order in which they win duplicates."""
        source = self.sources[name]
        return -source.priority, _KIND_ORDER.index(source.kind), name

    def cleaning_for(self, source: Source) -> Cleaning:
        overrides = {name: getattr(source.clean, name) for name in source.clean.model_fields_set}
        return self.clean.model_copy(update=overrides)

    def cleaners_for(self, source: str) -> list[Cleaner]:
        return [
            own
            for own in self.extensions.cleaners
            if own.applies_to(source, is_code=self.sources[source].kind == "code")
        ]

    def own_rules_for(self, source: str) -> dict[str, Rule]:
        is_code = self.sources[source].kind == "code"
        return {
            name: own
            for name, own in self.extensions.rules.items()
            if own.applies_to(source, is_code=is_code)
        }

    def score_ranges(self, source: str) -> dict[str, tuple[float | None, float | None]]:
        """The least and greatest value to keep, for each score column that the project adds."""
        added: dict[str, Classifier | Rule] = {
            f"classifier.{name}": own for name, own in self.classifiers.items()
        }
        added |= {f"rule.{name}": own for name, own in self.own_rules_for(source).items()}
        return {column: (own.min_score, own.max_score) for column, own in added.items()}

    def rules_for(self, source: Source, *, is_code: bool = False) -> Rules:
        return effective_rules("code" if is_code else source.kind, self.rules, source.rules)

    def threshold_for(self, source: Source) -> float:
        floor = self.dedup.formulaic_threshold if source.kind == "formulaic" else 0
        return max(self.dedup.threshold, floor)
