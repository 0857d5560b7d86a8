"""Running a stage's own builder on stored shards with some rows replaced, here, and writing nothing."""

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, Self

import pyarrow as pa
import pyarrow.compute as pc

from prep_assets.engines.engine import R
from prep_assets.insight.runs import Run
from prep_assets.pipeline.inventory import Partition
from prep_assets.pipeline.job import Job
from prep_assets.pipeline.progress import Progress
from prep_assets.pipeline.shards import ShardFiles
from prep_assets.store.manifests import Product, Recipe, Shard, ShardReport, Tally


class Patch(NamedTuple):
    removed: pa.Array
    """Ids."""
    added: pa.Table | None = None
    """A column that these rows lack is null."""


class Written(NamedTuple):
    table: pa.Table
    texts: pa.Array | None


@dataclass(frozen=True)
class PatchedShard(ShardFiles):
    """Only the differences are held, so a corpus of any size can be rehearsed."""

    patches: dict[str, Patch] = field(default_factory=dict)
    builders: dict[str, Callable[[], ShardReport]] = field(default_factory=dict)
    """An asset that has one is built again each time that it is read."""
    _written: list[Written] = field(default_factory=list)

    @classmethod
    def of(cls, shard: ShardFiles) -> Self:
        return cls(**vars(shard))

    def read(self, asset: str, columns: Sequence[str] | None = None) -> pa.Table:
        if asset in self.builders:
            table = self.build(asset).table
        elif patch := self.patches.get(asset):
            table = super().read(asset, columns and list(dict.fromkeys(["id", *columns])))
            table = table.filter(pc.invert(pc.is_in(table["id"], patch.removed)))
            if patch.added:
                added = patch.added.select(
                    [own for own in patch.added.column_names if own in table.column_names]
                )
                table = pa.concat_tables([table, added], promote_options="default").combine_chunks()
        else:
            return super().read(asset, columns)
        return table.select(columns) if columns else table

    def build(self, asset: str) -> Written:
        self.builders[asset]()
        return self._written.pop()

    def write(self, asset: str, table: pa.Table, *, texts: pa.Array | None = None, **_: Any) -> ShardReport:
        self._written.append(Written(table, texts))
        shard = Shard(name=self.name, is_code=self.is_code, digest="", rows_in=0, rows_out=0)
        return ShardReport(shard=shard, tally=Tally())


class _InProcess:
    workers = 1

    def submit(self, function: Callable[..., R], *arguments: Any) -> Future[R]:
        future: Future[R] = Future()
        future.set_result(function(*arguments))
        return future

    def close(self) -> None:
        """There is nothing to stop."""


@dataclass(frozen=True, kw_only=True)
class Rehearsal(Job):
    patched: dict[Partition, list[PatchedShard]]

    @classmethod
    def of(
        cls, run: Run, asset: str, partition: Partition | None, patched: dict[Partition, list[PatchedShard]]
    ) -> Self:
        recipe = Recipe(asset=asset, partition=None, code_version="", settings={}, inputs={})
        return cls(run, recipe, partition, _InProcess(), Progress(), patched=patched)

    def shards(self, partition: Partition, through: str, **folders: Path) -> list[ShardFiles]:
        return list(self.patched[partition])

    def map_shards(self, work: Callable[..., ShardReport], *arguments: Any) -> Product:
        """The work is put off until a shard is read."""
        for shard in self.patched[self.partition]:
            shard.builders[self.recipe.asset] = partial(work, shard, *arguments)
        return Product(digest="")


def patched(shards: Iterable[ShardFiles]) -> list[PatchedShard]:
    return [PatchedShard.of(shard) for shard in shards]
