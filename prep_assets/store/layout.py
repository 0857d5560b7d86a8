"""Where things lie in the store, and what it remembers for each project file."""

import re
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

from pydantic import BaseModel, Field, ValidationError

from prep_assets.errors import PrepError
from prep_assets.store.files import UNFINISHED, file_sizes, read_json, write_bytes, write_json
from prep_assets.store.manifests import Manifest

FORMAT_VERSION = 1
MANIFEST = "_manifest.json"  # the underscore lets pandas and pyarrow read the folder as one table


Versions = dict[str, dict[str, str]]
"""By asset and partition, which is "" for an unpartitioned asset."""


class Failure(BaseModel):
    version: str | None
    """None where the failure came before a version could be worked out."""
    message: str
    checks: dict[str, list[Any]] = Field(default_factory=dict)
    """What the gate found, where it was the gate that refused."""


class History(BaseModel):
    """One project file's part of the store."""

    project: str | None = None
    """Where the file is, if it names a store that files in other folders may name too."""
    latest: Versions = Field(default_factory=dict)
    """The version last materialized."""
    published: list[Versions] = Field(default_factory=list)
    """`latest` as it stood at the last few training sets, oldest first."""
    snapshots: dict[str, dict[str, dict[str, str]]] = Field(default_factory=dict)
    """Each batch's snapshot, by source and path, which serves once the files are gone."""
    failures: dict[str, dict[str, Failure]] = Field(default_factory=dict)
    forgotten: list[str] = Field(default_factory=list)


def folder_name(name: str) -> str:
    """A readable name that cannot leave its parent. It need not be unique: the version below it is."""
    return re.sub(r"^\.|[^\w.+-]", "_", name)[:60] or "_"


@lru_cache(maxsize=1 << 16)  # making paths is otherwise a quarter of `prep status`
def _folder(root: Path, asset: str, partition: str | None, version: str) -> Path:
    names = partition.split("/", 1) if partition else ()
    return root.joinpath("assets", asset, *map(folder_name, names), version)


@dataclass(frozen=True)
class Store:
    root: Path

    def check_format(self) -> None:
        found = (read_json(self.root / "format.json") or {}).get("format_version", FORMAT_VERSION)
        if found > FORMAT_VERSION:
            raise PrepError(
                f"The store at {self.root} has format {found}, and this prep reads up to {FORMAT_VERSION}. "
                "Upgrade prep."
            )

    def create(self) -> None:
        if not (self.root / "format.json").exists():
            write_json(self.root / "format.json", {"format_version": FORMAT_VERSION})

    @property
    def scratch(self) -> Path:
        return self.root / "scratch"

    def folder(self, asset: str, partition: str | None, version: str) -> Path:
        return _folder(self.root, asset, partition, version)

    def manifest(self, asset: str, partition: str | None, version: str) -> Manifest | None:
        try:
            return Manifest.model_validate_json(
                (self.folder(asset, partition, version) / MANIFEST).read_bytes()
            )
        except (FileNotFoundError, ValidationError):
            return None

    def folder_of(self, manifest: Manifest) -> Path:
        return self.folder(manifest.recipe.asset, manifest.recipe.partition, manifest.version)

    def is_whole(self, manifest: Manifest) -> bool:
        return manifest.files.items() <= file_sizes(self.folder_of(manifest)).items()

    def publish(self, manifest: Manifest) -> None:
        folder = self.folder_of(manifest)
        sizes = file_sizes(folder)
        for name in sizes:
            if name.endswith(UNFINISHED):
                (folder / name).unlink()
        manifest.files = {
            name: sizes[name]
            for name in sorted(sizes)
            if not name.startswith((".", MANIFEST, "_task-", "_damaged-"))
        }
        write_bytes(folder / MANIFEST, manifest.model_dump_json().encode())

    def history_path(self, project: str) -> Path:
        return self.root / "projects" / f"{project}.json"

    def history(self, project: str) -> History:
        path = self.history_path(project)
        try:
            return History.model_validate_json(path.read_bytes())
        except FileNotFoundError:
            return History()
        except ValidationError:
            raise PrepError(
                f"{path} is damaged. Restore it, or delete it: finished work is found again, but batches "
                "whose files are gone, and `prep forget`, are then no longer remembered."
            ) from None

    def save_history(self, project: str, history: History) -> None:
        write_bytes(self.history_path(project), history.model_dump_json().encode())
