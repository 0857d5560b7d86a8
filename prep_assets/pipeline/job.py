"""What a builder is given: one partition to build, and the means to spread the work over the engine."""

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import wait
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from prep_assets.config.project import Project
from prep_assets.engines.engine import Engine, R
from prep_assets.engines.timing import timed
from prep_assets.pipeline.corpus import Corpus
from prep_assets.pipeline.graph import with_ancestors
from prep_assets.pipeline.inventory import Partition
from prep_assets.pipeline.progress import Progress
from prep_assets.pipeline.shards import ShardFiles, run_unless_done
from prep_assets.store.layout import Store
from prep_assets.store.manifests import Manifest, Product, Recipe, ShardReport, fingerprint
from prep_assets.store.tallies import merge_tallies


def index_file(partition_key: str, shard: str) -> str:
    """The file of `duplicate_index` that concerns one shard."""
    return f"{fingerprint(partition_key, shard)}.parquet"


def shard_files(
    store: Store, partition_key: str, manifests: Iterable[Manifest], **folders: Path
) -> list[ShardFiles]:
    """A partition's shards in the given versions of its assets, of which the snapshot is one."""
    by_asset = {manifest.recipe.asset: manifest for manifest in manifests}
    folders |= {name: store.folder_of(own) for name, own in by_asset.items() if own.recipe.partition}
    index, found = by_asset.get("duplicate_index"), []
    for number, shard in enumerate(by_asset["raw_snapshot"].shards):
        paths = {name: folder / shard.name for name, folder in folders.items()}
        if index and (name := index_file(partition_key, shard.name)) in index.files:
            paths["duplicate_index"] = store.folder_of(index) / name
        found.append(ShardFiles(shard.name, shard.is_code, number == 0, paths))
    return found


def product_of(reports: Sequence[ShardReport]) -> Product:
    shards = [report.shard for report in reports]
    digest = fingerprint([(shard.name, shard.is_code, shard.digest) for shard in shards])
    return Product(digest=digest, tally=merge_tallies([report.tally for report in reports]), shards=shards)


@dataclass(frozen=True)
class Job:
    corpus: Corpus
    recipe: Recipe
    target: Partition | None
    engine: Engine
    progress: Progress
    cpu_seconds: list[float] = field(default_factory=list)

    @property
    def project(self) -> Project:
        return self.corpus.settings

    @property
    def partition(self) -> Partition:
        if self.target is None:
            raise TypeError(f"{self.recipe.asset} is not partitioned")
        return self.target

    @property
    def folder(self) -> Path:
        return self.corpus.store.folder(self.recipe.asset, self.recipe.partition, self.recipe.version)

    @property
    def scratch(self) -> Path:
        """Removed when the job ends."""
        return self.corpus.store.scratch / self.recipe.version

    def map(self, function: Callable[..., R], arguments: Iterable[Sequence[Any]]) -> list[R]:
        futures = [self.engine.submit(timed, function, *own) for own in arguments]
        self.progress.add(self.recipe.asset, len(futures))
        for future in futures:
            future.add_done_callback(lambda _: self.progress.advance(self.recipe.asset))
        wait(futures)  # all of them, so that none is still writing when a failure is dealt with
        results = [future.result() for future in futures]
        self.cpu_seconds.extend(seconds for _, seconds in results)
        return [result for result, _ in results]

    def call(self, function: Callable[..., R], *arguments: Any) -> R:
        return self.map(function, [arguments])[0]

    def shards(self, partition: Partition, through: str, **folders: Path) -> list[ShardFiles]:
        """A partition's shards in one asset and in all those before it."""
        assets = (own for own in with_ancestors(through) if own.name not in folders)
        manifests = (self.corpus.need(own.name, partition if own.partitioned else None) for own in assets)
        return shard_files(self.corpus.store, partition.key, manifests, **folders)

    def own_shards(self) -> list[ShardFiles]:
        return self.shards(self.partition, self.recipe.asset, **{self.recipe.asset: self.folder})

    def map_shards(self, work: Callable[..., ShardReport], *arguments: Any) -> Product:
        """Write each shard that an interrupted run has not written already."""
        tasks = ((self.recipe.asset, work, shard, *arguments) for shard in self.own_shards())
        return product_of(self.map(run_unless_done, tasks))
