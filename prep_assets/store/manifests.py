"""What the store records about a shard and about a finished partition."""

from typing import Any

import orjson
import xxhash
from pydantic import BaseModel, Field

Row = dict[str, str | int | float | bool | None]


def fingerprint(*parts: object) -> str:
    return xxhash.xxh3_128_hexdigest(
        orjson.dumps(parts, option=orjson.OPT_SORT_KEYS | orjson.OPT_NON_STR_KEYS)
    )[:24]


class Recipe(BaseModel):
    """All that decides a partition's content. Its fingerprint is the partition's version."""

    asset: str
    partition: str | None
    code_version: str
    settings: dict[str, Any]
    """By their names in prep.yaml, such as `rules.min_chars`."""
    inputs: dict[str, str]
    """The digest of each thing that is read."""

    @property
    def version(self) -> str:
        return fingerprint(self.asset, self.partition, self.code_version, self.settings, self.inputs)


class Tally(BaseModel):
    """The accounts of some rows: those in are those out plus those dropped."""

    rows_in: int = 0
    rows_out: int = 0
    dropped: dict[str, int] = Field(default_factory=dict)
    counts: dict[str, int] = Field(default_factory=dict)
    """Other things that add up, such as `chars` or `language.zh`."""
    spreads: dict[str, "Spread"] = Field(default_factory=dict)
    samples: list[Row] = Field(default_factory=list)
    """A few rows to look at, with personal data masked."""


class Spread(BaseModel):
    """A measure's distribution over some rows."""

    rows: int
    mean: float
    percentiles: list[float]
    """From the 0th to the 100th."""


class Shard(BaseModel):
    """One Parquet file. A document stays in the shard of the same name from its snapshot to its tokens."""

    name: str
    is_code: bool
    digest: str
    """Of what later stages read, so that they rest when a change left it as it was."""
    rows_in: int
    rows_out: int


class ShardReport(BaseModel):
    """Kept in the shard's own footer, so that a finished shard needs nothing else to be reused."""

    shard: Shard
    tally: Tally


class Product(BaseModel):
    """What building a partition gives."""

    digest: str
    tally: Tally = Field(default_factory=Tally)
    shards: list[Shard] = Field(default_factory=list)
    slices: dict[str, str] = Field(default_factory=dict)
    """For an asset of the whole corpus: the digest of the part of it that each partition reads."""
    notes: dict[str, Any] = Field(default_factory=dict)
    tables: dict[str, list[Row]] = Field(default_factory=dict)
    """Small tables to show, by title."""
    warnings: list[str] = Field(default_factory=list)


class Manifest(Product):
    """Written last: a folder without one is unfinished."""

    recipe: Recipe
    version: str
    lineage: dict[str, str]
    """The version of each earlier asset that this was built from."""
    files: dict[str, int]
    """The size of each file in the folder."""
    seconds: float
    cpu_seconds: float = 0
    """Of its tasks. Unlike `seconds`, it leaves out waiting for a worker."""
