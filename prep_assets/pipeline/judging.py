"""A source's verdicts from its stored scores. Filtering, `explain`, `diff` and `report` all ask here."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from prep_assets.config.project import Project, Source
from prep_assets.config.rules import Rules
from prep_assets.pipeline.corpus import Corpus
from prep_assets.pipeline.inventory import Partition
from prep_assets.pipeline.shards import ShardFiles
from prep_assets.stages.quality.verdicts import (
    Limit,
    Ranges,
    judge,
    limits_for,
    resolve_percentile,
    uses_percentile,
)


@dataclass(frozen=True)
class Judge:
    rules: Rules
    ranges: Ranges

    @classmethod
    def of(cls, project: Project, source: Source, *, is_code: bool) -> Self:
        name = next(name for name, own in project.sources.items() if own is source or own == source)
        return cls(project.rules_for(source, is_code=is_code), project.score_ranges(name))

    def limits(self, scores: pa.Table) -> Iterator[tuple[Limit, NDArray[np.float64]]]:
        """Each limit, with its value for each row: NaN where it is off."""
        return limits_for(scores, self.rules, self.ranges)

    def verdicts(self, scores: pa.Table) -> pa.Table:
        """`reason`, `value`, `limit` and `detail`, all null for a row that is kept."""
        return judge(scores, self.rules, self.ranges)

    def for_partition(self, shards: Sequence[ShardFiles]) -> Self:
        """With any percentile turned into limits, which takes the scores of the whole partition."""
        if not shards or not uses_percentile(self.rules):
            return self
        scores = (shard.read("quality_scores", ["language", "script", "perplexity"]) for shard in shards)
        return replace(self, rules=resolve_percentile(self.rules, pa.concat_tables(scores)))


def judges(corpus: Corpus, partition: Partition, shards: Sequence[ShardFiles]) -> dict[bool, Judge]:
    """By whether a shard is code."""
    for_prose, for_code = (Judge.of(corpus.settings, partition.source, is_code=own) for own in (False, True))
    return {False: for_prose.for_partition(shards), True: for_code}
