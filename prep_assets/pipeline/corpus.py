"""A project seen against its store: which version each partition should have, and whether it does."""

import os
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Self

from prep_assets.config.loading import FILE_NAME, ProjectFile, load_project
from prep_assets.errors import PrepError
from prep_assets.pipeline.graph import ASSETS
from prep_assets.pipeline.inventory import FileDigests, Partition, list_partitions
from prep_assets.pipeline.recipes import check_files_exist, files_read, settings_read, upstream_read
from prep_assets.store.files import is_local, location
from prep_assets.store.layout import Store, Versions
from prep_assets.store.listing import ListedStore
from prep_assets.store.manifests import Manifest, Recipe
from prep_assets.store.output import Output


class NotReady(PrepError):
    """Something that is to be read is missing or out of date."""

    def __init__(self, asset: str, partition: Partition | None) -> None:
        self.upstream = f"{asset} of {partition.key}" if partition else asset
        super().__init__(
            f"{self.upstream} is missing or out of date. Materialize it first, or run the `update` job or `prep run`."
        )


def key_of(partition: Partition | None) -> str | None:
    return partition.key if partition else None


class Corpus:
    """A view at one moment: the project file and the inputs' listing are read once. It writes nothing."""

    def __init__(self, project: ProjectFile) -> None:
        check_files_exist(project)
        self.project = project
        self.settings = project.settings
        self.name = project.path.name
        folder = project.path.parent
        self.store = Store(location(self.settings.store) if self.settings.store else folder / ".prep")
        # Locks, Dagster's database and crawls need a real disk, wherever the store is.
        self.local = self.store.root if is_local(self.store.root) else folder / ".prep"
        default_output = "out" if project.path.stem == Path(FILE_NAME).stem else f"out-{project.path.stem}"
        self.output = Output(location(self.settings.output or str(folder / default_output)), project.path)
        self.dagster_home = self.local / "dagster" / self.name
        self.crawls = self.local / "crawls"
        self.digests = FileDigests(self.local / "digests")
        self.store.check_format()
        self.reload()

    def reload(self) -> None:
        """See what other runs have done since the store was last read."""
        self.history = self.store.history(self.name)
        if self.settings.store:
            self._claim_history()
        vars(self).pop("_inventory", None)
        vars(self).pop("_stored", None)
        self._fresh: dict[tuple[str, Partition | None], Manifest | None] = {}
        self._snapshot_recipes: dict[Partition | None, Recipe] = {}

    def _claim_history(self) -> None:
        """A store knows project files by name. One that has moved keeps its history, and a namesake is refused."""
        path, known = self.project.path, self.history.project
        if known and (other := self.local / known).exists() and not other.samefile(path):
            raise self.project.fault(
                ["store"], f"{other.resolve()} uses this store under the same name. Rename one of the files."
            )
        self.history.project = os.path.relpath(path, self.local) if is_local(self.store.root) else str(path)

    @classmethod
    def open(cls, file_or_folder: str | Path) -> Self:
        return cls(load_project(file_or_folder))

    @cached_property
    def _inventory(self) -> tuple[list[Partition], list[str]]:
        return list_partitions(self.project, self.history, self.crawls)

    @cached_property
    def _stored(self) -> Store | ListedStore:
        return self.store if is_local(self.store.root) else ListedStore(self.store, self.local / "manifests")

    @property
    def partitions(self) -> list[Partition]:
        return self._inventory[0]

    @property
    def warnings(self) -> list[str]:
        return self._inventory[1]

    def partitions_of(self, asset: str) -> Sequence[Partition | None]:
        return self.partitions if ASSETS[asset].partitioned else [None]

    def recipe(self, asset: str, partition: Partition | None) -> Recipe:
        """Raises NotReady while what the asset reads is not fresh."""
        if asset == "raw_snapshot" and partition in self._snapshot_recipes:
            return self._snapshot_recipes[partition]
        if partition and asset == "raw_snapshot" and partition.files is None:
            return self._last_snapshot(partition).recipe
        if partition and asset == "raw_snapshot" and not partition.files:
            raise PrepError(f"{partition.key} has not been crawled yet.")
        inputs = {}
        for name, own in upstream_read(self, asset, partition):
            manifest = self.need(name, own)
            label = f"{name} of {own.key}" if own and not partition else name
            inputs[label] = manifest.slices.get(key_of(partition) or "", manifest.digest)
        recipe = Recipe(
            asset=asset,
            partition=key_of(partition),
            code_version=ASSETS[asset].code_version,
            settings=settings_read(self, asset, partition),
            inputs=inputs | files_read(self, asset, partition),
        )
        if asset == "raw_snapshot":
            self._snapshot_recipes[partition] = recipe
        return recipe

    def _last_snapshot(self, partition: Partition) -> Manifest:
        version = self.history.snapshots[partition.name][partition.origin][partition.batch]
        manifest = self.store.manifest("raw_snapshot", partition.key, version)
        if manifest is None or not self.store.is_whole(manifest):
            raise PrepError(
                f"The snapshot of {partition.key} is damaged, and its files are gone. Restore either, or withdraw "
                f"the batch with `prep forget {partition.key}`."
            )
        return manifest

    def wanted_version(self, asset: str, partition: Partition | None) -> str | None:
        """None while it cannot be told."""
        try:
            return self.recipe(asset, partition).version
        except PrepError:
            return None

    def path_of(self, manifest: Manifest) -> str:
        return str(
            self.output.folder if manifest.recipe.asset == "training_set" else self.store.folder_of(manifest)
        )

    def fresh(self, asset: str, partition: Partition | None = None) -> Manifest | None:
        """The manifest of the version that the project calls for, if that version is stored whole."""
        if (asset, partition) not in self._fresh:
            version = self.wanted_version(asset, partition)
            manifest = self._stored.manifest(asset, key_of(partition), version) if version else None
            whole = manifest is not None and self._stored.is_whole(manifest)
            if manifest and asset == "training_set":
                whole = self.output.holds(manifest.version)
            self._fresh[asset, partition] = manifest if whole else None
        return self._fresh[asset, partition]

    def need(self, asset: str, partition: Partition | None = None) -> Manifest:
        if (manifest := self.fresh(asset, partition)) is None:
            raise NotReady(asset, partition)
        return manifest

    def latest(self, asset: str, partition: Partition | None = None) -> Manifest | None:
        """The version that this project last materialized, whether or not it is fresh."""
        version = self.history.latest.get(asset, {}).get(key_of(partition) or "")
        return self.store.manifest(asset, key_of(partition), version) if version else None

    def is_current(self, asset: str, partition: Partition | None, *records: Versions) -> bool:
        """Fresh, and known to be so in this project's history and in any other records of the same shape."""
        manifest, key = self.fresh(asset, partition), key_of(partition) or ""
        known = (record.get(asset, {}).get(key) for record in (self.history.latest, *records))
        return manifest is not None and all(version == manifest.version for version in known)

    def look_again(self, *, at_everything: bool = False) -> None:
        """Forget what was found to be missing, since some of it has been built."""
        vars(self).pop("_stored", None)
        self._fresh = {
            key: manifest for key, manifest in self._fresh.items() if manifest and not at_everything
        }
