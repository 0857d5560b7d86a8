"""The settings from filtered text to training files: tokenizer, mix and pack."""

import re
from collections.abc import Iterable
from decimal import Decimal
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, field_validator, model_validator

from prep_assets.config.base import InputPath, Settings, Share

ExportFormat = Literal["packed", "llamafactory", "megatron", "nanogpt", "parquet"]
GateCheck = Literal["markup", "personal_data", "valid_json", "row_length", "token_ids", "eos_count", "shares"]

# Where a tokenizer names its EOS token, in the order in which they are asked.
TOKENIZER_CONFIG_FILES = ("tokenizer_config.json", "special_tokens_map.json", "config.json")
_SCALES = {"": 1, "k": 10**3, "m": 10**6, "b": 10**9, "t": 10**12, "万": 10**4, "亿": 10**8}


def _count(value: object) -> object:
    if not isinstance(value, str):
        return value
    written = re.sub(r"[,_](?=\d{3}(?!\d))| ", "", value.lower())
    match = re.fullmatch(r"(\d+(?:\.\d+)?(?:e\+?\d{1,2})?)([kmbt万亿]?)", written)
    count = Decimal(match[1]) * _SCALES[match[2]] if match else None
    if count is None or count % 1:
        raise ValueError(f"{value!r} is not a whole number; write it like 8000000, 8M or 50B")
    return int(count)


def _percent(value: object) -> object:
    return (
        float(Decimal(value[:-1]) / 100)
        if isinstance(value, str) and re.fullmatch(r"\d*\.?\d+%", value)
        else value
    )


Count = Annotated[int, BeforeValidator(_count)]
Portion = Annotated[Share, BeforeValidator(_percent)]


class TokenizerTraining(Settings):
    model: Literal["bpe", "unigram"] = "bpe"
    """Byte-level BPE, or a Unigram model with byte fallback, which encodes several times slower."""
    vocab_size: Annotated[Count, Field(ge=300, le=1_000_000)] | None = None
    """Entries, EOS included. Unset: sized to the corpus, from 1,024 to 64,000."""
    sample_mb: float | None = Field(default=None, gt=0, le=2000)
    """Megabytes of text to train on, spread evenly over domains and languages. Unset: 1 for each 1,000
    entries."""
    revision: int = 1
    """A trained tokenizer is pinned: new data never changes its ids. Raise this number to train it again."""


class TokenizerChoice(Settings):
    name: str | None = None
    """A Hugging Face Hub repository, such as `openai-community/gpt2`. It is downloaded once."""
    path: InputPath | None = None
    """A `tokenizer.json`, or the folder that holds one."""
    train: TokenizerTraining | None = None
    """Train one on the filtered corpus. This is the default."""
    eos: str | None = Field(default=None, min_length=1)
    """The token that ends each document. Unset: the one that the tokenizer's own files name."""
    compare: tuple[str, ...] = ()
    """Hub names of tokenizers whose characters per token are shown beside this one's."""

    @model_validator(mode="after")
    def _one_origin(self) -> Self:
        if sum(origin is not None for origin in (self.name, self.path, self.train)) > 1:
            raise ValueError("give only one of `name`, `path` and `train`")
        return self

    @field_validator("path")
    @classmethod
    def _file_exists(cls, path: InputPath | None) -> InputPath | None:
        if path is not None and path.is_dir():
            path = path / "tokenizer.json"
        return path


class ShareRange(Settings):
    min: Portion = 0.0
    """The least share of the tokens."""
    max: Portion = 1.0
    """The greatest share of the tokens."""

    @model_validator(mode="before")
    @classmethod
    def _fixed(cls, value: object) -> object:
        return value if isinstance(value, dict | ShareRange) else {"min": value, "max": value}

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.min > self.max:
            raise ValueError(f"min ({self.min}) is above max ({self.max})")
        return self


def _at_most_whole(shares: Iterable[float]) -> None:
    if (total := sum(shares)) > 1 + 1e-6:
        raise ValueError(f"the shares add up to {total:g}, which is more than 1")


class Mix(Settings):
    total_tokens: Annotated[Count, Field(gt=0)] | None = None
    """Tokens in train and validation together, EOS included: `50B`, `8M` or a number. Unset: the largest
    mix that honours the shares."""
    shares: dict[str, ShareRange] | None = Field(default=None, min_length=1)
    """Each domain's share of the tokens: `0.65`, `65%` or `{min: 0.1, max: 0.3}`. Unset: as in the data."""
    max_epochs: float = Field(default=1, ge=1, le=16)
    """How many times a domain's text may be used when it falls short of its share."""
    max_site_share: Annotated[Portion, Field(ge=0.001)] | None = None
    """The most that one site may give of its domain's tokens. Documents without a URL belong to no site."""
    languages: dict[str, Portion] = Field(default_factory=dict)
    """Shares of the natural-language tokens, such as `{zh: 0.9}`. The other languages share the rest."""
    lengths: dict[Annotated[Count, Field(gt=0)], Portion] = Field(default_factory=dict)
    """Shares of the tokens by document length: `{512: 0.2, 4096: 0.5}` takes 20% from documents of up to
    512 tokens, 50% from those of 513 to 4,096, and the rest from longer ones."""
    weight_by: str | None = None
    """The name of a classifier. A document's chance of being chosen is in proportion to that score."""
    seed: int = Field(default=0, ge=0, lt=2**63)
    """Decides which documents are chosen, which go to validation, and their order."""

    @field_validator("shares")
    @classmethod
    def _whole(cls, shares: dict[str, ShareRange] | None) -> dict[str, ShareRange] | None:
        if shares is not None:
            _at_most_whole(share.min for share in shares.values())
            if (total := sum(share.max for share in shares.values())) < 1 - 1e-6:
                raise ValueError(f"the shares add up to {total:g}, and must reach 1")
        return shares

    @field_validator("languages", "lengths")
    @classmethod
    def _targets(cls, targets: dict[str, float]) -> dict[str, float]:
        _at_most_whole(targets.values())
        return dict(sorted(targets.items()))


class Pack(Settings):
    seq_len: Count = Field(default=4096, ge=8, le=2**24)
    """Tokens in each training row."""
    validation: Annotated[Portion, Field(le=0.5)] = 0.005
    """The share of documents that is held out."""
    formats: tuple[ExportFormat, ...] = Field(default=("packed", "llamafactory"), min_length=1)
    """The folders to write."""
    split_long_documents: bool = True
    """In `llamafactory`, cut documents at paragraphs so that each row fits `seq_len`."""
    skip_checks: tuple[GateCheck, ...] = ()
    """Checks of the written files that only warn, where they would otherwise block publishing."""
