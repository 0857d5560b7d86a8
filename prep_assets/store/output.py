"""The output folder. It may hold the user's own files too, so prep keeps a list of those that it wrote."""

import os
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from prep_assets.errors import PrepError
from prep_assets.store.files import file_sizes, is_local, move, read_json, remove_tree, write_json

MANIFEST = "manifest.json"
_LEDGER = ".prep-output"
_STAGING = ".prep-staging"


@dataclass(frozen=True)
class Output:
    folder: Path
    project_file: Path

    @property
    def staging(self) -> Path:
        """Inside the folder, so that publishing is renaming, even where the folder is a mount point."""
        return self.folder / _STAGING

    @property
    def _owner(self) -> str:
        return (
            os.path.relpath(self.project_file, self.folder)
            if is_local(self.folder)
            else self.project_file.name
        )

    def _other_owner(self, ledger: dict[str, Any]) -> str | None:
        """A project file that has been renamed or deleted gives up its claim."""
        owner: str = ledger.get("project", self._owner)
        if owner == self._owner or not is_local(self.folder):
            return None if owner == self._owner else owner
        other = Path(os.path.normpath(self.folder / owner))
        return str(other) if other.exists() and not other.samefile(self.project_file) else None

    def _owned(self) -> list[str]:
        ledger = read_json(self.folder / _LEDGER) or {}
        if other := self._other_owner(ledger):
            raise PrepError(f"output: {self.folder} belongs to {other}. Give this project another `output`.")
        return [
            name
            for name in ledger.get("files", [])
            if not name.startswith("/") and ".." not in name.split("/")
        ]

    def _record(self, names: Iterable[str]) -> None:
        write_json(self.folder / _LEDGER, {"project": self._owner, "files": sorted(names)})

    def begin(self) -> None:
        """Make room for a new training set beside the last good one."""
        if self.folder.is_file():
            raise PrepError(f"output: {self.folder} is a file, and must be a folder.")
        self._record(self._owned())
        self.discard()

    def discard(self) -> None:
        remove_tree(self.staging)

    def publish(self, names: list[str], kept: list[str]) -> None:
        """Move the staged files in. The manifest leaves first and comes last, so it only ever lists a whole set."""
        owned = set(self._owned())
        for name in names:
            path = self.folder / name
            blocked = any(self.folder.joinpath(parent).is_file() for parent in Path(name).parents[:-1])
            if blocked or (name not in owned and (path.exists() or (is_local(path) and path.is_symlink()))):
                raise PrepError(
                    f"output: {path} would overwrite something that prep did not write. Move it, or choose another "
                    "`output`."
                )
        self._record(owned.union(names))
        for name in sorted(owned - ({*names, *kept} - {MANIFEST}), key=lambda name: name != MANIFEST):
            (self.folder / name).unlink(missing_ok=True)
            for parent in Path(name).parents[:-1] if is_local(self.folder) else ():
                with suppress(OSError):  # a folder stays while anything is in it
                    (self.folder / parent).rmdir()
        for name in sorted(names, key=lambda name: name == MANIFEST):
            move(self.staging / name, self.folder / name)
        self._record({*names, *kept})
        self.discard()

    def holds(self, version: str) -> bool:
        manifest = read_json(self.folder / MANIFEST)
        if not isinstance(manifest, dict) or manifest.get("version") != version:
            return False
        if self._other_owner(read_json(self.folder / _LEDGER) or {}):
            return False
        files = {Path(name): entry["bytes"] for name, entry in manifest["files"].items()}
        sizes = {own: file_sizes(self.folder.joinpath(*own.parts)) for own in {name.parent for name in files}}
        return all(sizes[name.parent].get(name.name) == size for name, size in files.items())
