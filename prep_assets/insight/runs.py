"""A past run, read from the project's history: what `explain`, `diff` and `report` look at."""

from collections.abc import Sequence
from functools import cached_property

from prep_assets.config.project import Source
from prep_assets.errors import PrepError
from prep_assets.pipeline.corpus import Corpus, key_of
from prep_assets.pipeline.graph import ASSETS
from prep_assets.pipeline.inventory import Partition
from prep_assets.pipeline.job import shard_files
from prep_assets.pipeline.recipes import settings_read
from prep_assets.pipeline.shards import ShardFiles
from prep_assets.store.layout import Versions
from prep_assets.store.manifests import Manifest, fingerprint


class Run(Corpus):
    """A corpus in which "fresh" means "as that run left it", whatever has been edited since.

    It never lists the inputs, and reads a manifest only when asked for it.
    """

    def __init__(self, corpus: Corpus, versions: Versions) -> None:
        super().__init__(corpus.project)
        self.versions = versions

    @cached_property
    def _inventory(self) -> tuple[list[Partition], list[str]]:
        sources, partitions = self.settings.sources, []
        for key in self.versions.get("raw_snapshot", {}):
            name, _, batch = key.partition("/")
            partitions.append(Partition(name, batch, sources.get(name) or Source(path=name), "", None))
        order = {name: number for number, name in enumerate(sorted(sources, key=self.settings.rank))}
        return sorted(partitions, key=lambda own: (order.get(own.name, len(order)), own.name, own.batch)), []

    def fresh(self, asset: str, partition: Partition | None = None) -> Manifest | None:
        if (asset, partition) not in self._fresh:
            version = self.versions.get(asset, {}).get(key_of(partition) or "")
            manifest = self.store.manifest(asset, key_of(partition), version) if version else None
            follows = manifest is not None and (partition is None or self._follows(manifest, partition))
            self._fresh[asset, partition] = manifest if follows else None
        return self._fresh[asset, partition]

    def _follows(self, manifest: Manifest, partition: Partition) -> bool:
        """After a run that stopped early, the later stages on record are left over from another."""
        for name in ASSETS[manifest.recipe.asset].upstream:
            earlier = self.fresh(name, partition if ASSETS[name].partitioned else None)
            digest = earlier and earlier.slices.get(partition.key, earlier.digest)
            if digest is None or digest != manifest.recipe.inputs.get(name, digest):
                return False
        return True

    def reached(self, asset: str) -> list[Partition]:
        return [own for own in self.partitions if self.fresh(asset, own)]

    def shards(self, partition: Partition, numbers: Sequence[int] | None = None) -> list[ShardFiles]:
        """A partition's shards, or some of them, in every asset that the run reached."""
        found = {
            name: manifest
            for name, asset in ASSETS.items()
            if (asset.partitioned or name == "duplicate_index")
            and (manifest := self.fresh(name, partition if asset.partitioned else None))
        }
        if (snapshot := found.get("raw_snapshot")) is None:
            return []
        if numbers is not None:
            chosen = [snapshot.shards[number] for number in numbers]
            found["raw_snapshot"] = snapshot.model_copy(update={"shards": chosen})
        return shard_files(self.store, partition.key, found.values())

    def has_source(self, partition: Partition) -> bool:
        return partition.name in self.settings.sources

    def edited_settings(self, asset: str, partition: Partition | None) -> list[str]:
        """The names of those that no longer are what the run used."""
        used, now = self.need(asset, partition).recipe.settings, settings_read(self, asset, partition)
        return [name for name in {**used, **now} if fingerprint(used.get(name)) != fingerprint(now.get(name))]


def last_run(corpus: Corpus) -> Run:
    if not corpus.history.latest.get("raw_snapshot"):
        raise PrepError(f"{corpus.project.path} has not been run yet. `prep run` does that.")
    return Run(corpus, corpus.history.latest)
