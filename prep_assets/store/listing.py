"""A look at a store in S3 that costs a listing for each asset, and not two requests for each partition."""

from contextlib import suppress
from pathlib import Path

from prep_assets.store.files import Listed, list_bucket, read_json, write_json
from prep_assets.store.layout import MANIFEST, Store
from prep_assets.store.manifests import Manifest, fingerprint


class ListedStore:
    """Answers as the store did when each asset was first asked about, so it serves one look and no more."""

    def __init__(self, store: Store, copies: Path) -> None:
        self._store, self._copies = store, copies
        self._listings: dict[str, dict[str, Listed]] = {}

    def _listed(self, asset: str, folder: str, name: str) -> Listed | None:
        root = f"{self._store.root}".rstrip("/") + f"/assets/{asset}"
        if asset not in self._listings:
            self._listings[asset] = list_bucket(self._store.root / "assets" / asset, below=True)
        return self._listings[asset].get(f"{folder.removeprefix(root)}/{name}".lstrip("/"))

    def manifest(self, asset: str, partition: str | None, version: str) -> Manifest | None:
        """From a local copy, for as long as the listing gives the ETag under which that was made."""
        folder = str(self._store.folder(asset, partition, version))
        if (listed := self._listed(asset, folder, MANIFEST)) is None:
            return None
        copy = self._copies / f"{fingerprint(folder)}.json"
        etag, content = read_json(copy) or ("", "")
        if listed.etag and etag == listed.etag:
            return Manifest.model_validate_json(content)
        if manifest := self._store.manifest(asset, partition, version):
            with suppress(OSError):
                write_json(copy, [listed.etag, manifest.model_dump_json()])
        return manifest

    def is_whole(self, manifest: Manifest) -> bool:
        asset, folder = manifest.recipe.asset, str(self._store.folder_of(manifest))
        found = ((self._listed(asset, folder, name), size) for name, size in manifest.files.items())
        return all(listed is not None and listed.size == size for listed, size in found)
