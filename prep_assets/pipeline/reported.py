"""Which versions a Dagster instance has been told of.

It is a file in the instance's folder, so that a run with nothing to do can see so without importing Dagster.
"""

from pathlib import Path

from prep_assets.pipeline.corpus import Corpus
from prep_assets.pipeline.graph import with_ancestors
from prep_assets.store.files import read_json, write_json
from prep_assets.store.layout import Versions


def read_reported(corpus: Corpus, instance_folder: Path) -> Versions:
    return read_json(instance_folder / f"prep-{corpus.name}.json") or {}


def note_reported(corpus: Corpus, instance_folder: Path, asset: str, versions: dict[str, str]) -> None:
    reported = read_reported(corpus, instance_folder)
    write_json(
        instance_folder / f"prep-{corpus.name}.json", reported | {asset: reported.get(asset, {}) | versions}
    )


def has_work(corpus: Corpus, until: str) -> bool:
    reported = read_reported(corpus, corpus.dagster_home)
    return not all(
        corpus.is_current(asset.name, partition, reported)
        for asset in with_ancestors(until)
        for partition in corpus.partitions_of(asset.name)
    )
