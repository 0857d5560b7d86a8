"""Withdrawing batches, and freeing what no project file uses. The caller holds the store's lock."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from prep_assets.config.project import suggestion
from prep_assets.errors import PrepError
from prep_assets.pipeline.corpus import Corpus, key_of
from prep_assets.pipeline.graph import ASSETS
from prep_assets.store.files import file_sizes, read_json, remove_tree
from prep_assets.store.layout import MANIFEST, Store

# A snapshot may be the only copy of its input, and a tokenizer the only key to a checkpoint.
_NEVER_COLLECTED = ("raw_snapshot", "tokenizer")


def forget(corpus: Corpus, keys: Sequence[str], *, undo: bool = False) -> None:
    history = corpus.history
    known = {*history.forgotten} if undo else {*history.forgotten, *(own.key for own in corpus.partitions)}
    for key in sorted(set(keys) - known):
        raise PrepError(f"There is no {'forgotten ' * undo}batch `{key}`. {suggestion(key, known)}")
    history.forgotten = sorted(set(history.forgotten) - set(keys) if undo else {*history.forgotten, *keys})
    corpus.store.save_history(corpus.name, history)


def erase(corpus: Corpus, keys: Sequence[str]) -> int:
    """Delete every stored version of these forgotten batches, snapshots too. Returns the bytes freed."""
    for name in _projects(corpus.store):
        other = corpus.store.history(name)
        used = [
            key for key in keys if key in other.latest.get("raw_snapshot", {}) and key not in other.forgotten
        ]
        if used and corpus.project.path.with_name(name).exists():
            raise PrepError(
                f"{used[0]} is withdrawn but not deleted, since {name} still uses it. Forget it there too."
            )
    folders = [
        folder
        for key in keys
        for asset in ASSETS.values()
        if asset.partitioned
        for folder in corpus.store.folder(asset.name, key, "any").parent.glob("*")
        # Two names can share a folder, so the manifest has the last word.
        if (read_json(folder / MANIFEST) or {"recipe": {"partition": key}})["recipe"]["partition"] == key
    ]
    for source, _, batch in (key.partition("/") for key in keys):
        for batches in corpus.history.snapshots.get(source, {}).values():
            batches.pop(batch, None)
        folders += (corpus.crawls / source).glob(batch) if batch.startswith("crawl-") else ()
    corpus.store.save_history(corpus.name, corpus.history)
    remove_tree(corpus.local / "trials")  # they hold documents drawn from every batch
    return remove(folders)


def unused_folders(corpus: Corpus) -> list[Path]:
    """All but what each project file calls for now, last materialized, or used in its last two training sets."""
    store, used = corpus.store, set()
    for name in {corpus.name, *_projects(store)}:
        path, history = corpus.project.path.with_name(name), store.history(name)
        if not path.exists() and not corpus.settings.store:
            continue  # the file was deleted; with a store of its own it may only be in another folder
        for run in (history.latest, *history.published):
            used |= {
                store.folder(asset, key or None, version)
                for asset in run
                for key, version in run[asset].items()
            }
        with suppress(PrepError):  # a file with a slip in it keeps what it last used
            other = Corpus.open(path)
            for asset in ASSETS:
                versions = ((own, other.wanted_version(asset, own)) for own in other.partitions_of(asset))
                used |= {store.folder(asset, key_of(own), version) for own, version in versions if version}
    return [folder for folder in _collectable(store) if folder not in used]


def _projects(store: Store) -> list[str]:
    return [
        name.removesuffix(".json") for name in file_sizes(store.root / "projects") if name.endswith(".json")
    ]


def _collectable(store: Store) -> Iterator[Path]:
    for asset in ASSETS.values():
        if asset.name not in _NEVER_COLLECTED:
            yield from (store.root / "assets" / asset.name).glob(
                ("*/*/" if asset.partitioned else "") + "[0-9a-f]" * 24
            )


def size_of(folders: Sequence[Path]) -> int:
    return sum(sum(file_sizes(folder).values()) for folder in folders)


def remove(folders: Sequence[Path]) -> int:
    size = size_of(folders)
    for folder in folders:
        (folder / MANIFEST).unlink(missing_ok=True)  # first, so that half a folder is never taken for whole
        remove_tree(folder)
    return size
