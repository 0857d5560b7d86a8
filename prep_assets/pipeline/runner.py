"""Materializing: build what is not fresh, publish it, and record each partition's outcome."""

import time
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path

from prep_assets.engines.choice import start_engine
from prep_assets.engines.engine import Engine
from prep_assets.errors import Damaged, GateClosed, describe
from prep_assets.pipeline.corpus import Corpus, NotReady, key_of
from prep_assets.pipeline.graph import ASSETS, Asset, with_ancestors
from prep_assets.pipeline.inventory import Partition
from prep_assets.pipeline.job import Job
from prep_assets.pipeline.locking import exclusive
from prep_assets.pipeline.progress import Progress
from prep_assets.sources.crawling import crawl, crawled_files
from prep_assets.stages.privacy.masking import mask_text
from prep_assets.store.files import move, remove_tree
from prep_assets.store.layout import Failure, Versions
from prep_assets.store.manifests import Manifest, Product, Recipe

_PUBLISHED_RUNS_REMEMBERED = 2


@dataclass
class Outcome:
    asset: str
    partition: Partition | None
    manifest: Manifest | None = None
    computed: bool = False
    error: Exception | None = None
    version: str | None = None

    @property
    def is_waiting(self) -> bool:
        """Not tried, since something before it is missing."""
        return isinstance(self.error, NotReady)

    @property
    def message(self) -> str:
        """Masked, since it goes to logs and may quote the data."""
        return mask_text(describe(self.error)) if self.error else ""

    @property
    def summary(self) -> str:
        return f"{self.asset}{f' of {self.partition.key}' if self.partition else ''} failed: {self.message}"


@contextmanager
def open_runner(corpus: Corpus, progress: Progress, workers: int | None = None) -> Iterator["Runner"]:
    with exclusive(corpus, progress.say):
        corpus.store.create()
        remove_tree(corpus.store.scratch)
        crawls = [corpus.crawls] if any(own.crawl for own in corpus.settings.sources.values()) else []
        engine = start_engine(corpus.settings, workers, [corpus.store.root, corpus.output.folder, *crawls])
        try:
            yield Runner(corpus, engine, progress)
        finally:
            engine.close()


class Runner:
    def __init__(self, corpus: Corpus, engine: Engine, progress: Progress) -> None:
        self.corpus, self.engine, self.progress = corpus, engine, progress
        self.outcomes: list[Outcome] = []
        self._repaired: set[Path] = set()

    @property
    def failures(self) -> list[Outcome]:
        """The causes, without all that merely waits for them."""
        failed = [own for own in self.outcomes if own.error]
        return [own for own in failed if not own.is_waiting] or failed[:1]

    @property
    def computed(self) -> dict[str, list[str]]:
        """The partitions of each asset that had work; none for an unpartitioned one."""
        found: dict[str, list[str]] = {}
        for own in (own for own in self.outcomes if own.computed):
            found.setdefault(own.asset, []).extend([own.partition.key] if own.partition else [])
        return found

    def update(self, assets: Iterable[Asset], *records: Versions) -> Iterator[list[Outcome]]:
        """Materialize what is not current, and yield each asset's outcomes unless all of them only wait."""
        for name in (asset.name for asset in assets):
            behind = [
                own
                for own in self.corpus.partitions_of(name)
                if not self.corpus.is_current(name, own, *records)
            ]
            outcomes = self.materialize(name, behind)
            if not all(own.is_waiting for own in outcomes):
                yield outcomes

    def materialize(self, asset: str, partitions: Sequence[Partition | None]) -> list[Outcome]:
        """Try every partition, whichever fail. Each has a thread that only waits for the engine's tasks."""
        threads = ThreadPoolExecutor(2 * self.engine.workers)
        try:
            outcomes = list(threads.map(lambda partition: self._attempt(asset, partition), partitions))
        finally:
            threads.shutdown(wait=False, cancel_futures=True)
        if outcomes:
            self.corpus.look_again()
        while any([self._repair(own.error.path) for own in outcomes if isinstance(own.error, Damaged)]):  # noqa: C419
            outcomes = [self._attempt(asset, own.partition) if own.error else own for own in outcomes]
            self.corpus.look_again()
        self.progress.finish(asset)
        self._record(outcomes)
        return outcomes

    def _attempt(self, asset: str, partition: Partition | None) -> Outcome:
        outcome = Outcome(asset, partition, self.corpus.fresh(asset, partition))
        try:
            if outcome.manifest is None:
                if partition and asset == "raw_snapshot":
                    self._crawl(partition)
                recipe = self.corpus.recipe(asset, partition)
                outcome.version = recipe.version
                outcome.manifest, outcome.computed = self._build(recipe, partition), True
        except Exception as error:
            outcome.error = error
        return outcome

    def _crawl(self, partition: Partition) -> None:
        """A crawl's files must be there before they can give its snapshot a version."""
        if partition.source.crawl and partition.files == []:
            folder = self.corpus.crawls / partition.name / partition.batch
            self.progress.say(f"Crawling {partition.key}.")
            self.engine.submit(crawl, partition.source.crawl, folder).result()
            partition.files.extend(crawled_files(folder))

    def _build(self, recipe: Recipe, partition: Partition | None) -> Manifest:
        module, _, function = ASSETS[recipe.asset].builder.partition(":")
        build = getattr(import_module(f"prep_assets.pipeline.builds.{module}"), function)
        job, started = Job(self.corpus, recipe, partition, self.engine, self.progress), time.monotonic()
        try:
            product: Product = build(job)
        finally:
            remove_tree(job.scratch)
        seconds = round(time.monotonic() - started, 3)
        earlier = (own for own in with_ancestors(recipe.asset)[:-1] if partition or not own.partitioned)
        lineage = {
            own.name: found.version
            for own in earlier
            if (found := self.corpus.fresh(own.name, partition if own.partitioned else None))
        }
        manifest = Manifest(
            **dict(product),
            recipe=recipe,
            version=recipe.version,
            lineage=lineage,
            files={},
            seconds=seconds,
            cpu_seconds=round(sum(job.cpu_seconds), 3),
        )
        self.corpus.store.publish(manifest)
        return manifest

    def _repair(self, path: Path) -> bool:
        """Build a damaged file again, once. False where that was not done."""
        if path in self._repaired:
            return False
        self._repaired.add(path)
        for asset in ASSETS:
            for partition in self.corpus.partitions_of(asset):
                manifest = self.corpus.fresh(asset, partition)
                if manifest and self.corpus.store.folder_of(manifest) == path.parent:
                    self.progress.say(f"{path} is damaged, and is built again.")
                    if path.exists():  # set aside, since part of a snapshot may be all that is left of it
                        move(path, path.with_name(f"_damaged-{path.name}"))
                    self.corpus.look_again(at_everything=True)
                    return self.materialize(asset, [partition])[0].error is None
        return False

    def _record(self, outcomes: Sequence[Outcome]) -> None:
        history = self.corpus.history
        for outcome in outcomes:
            key, partition = key_of(outcome.partition) or "", outcome.partition
            failures = history.failures.setdefault(outcome.asset, {})
            failures.pop(key, None)
            if outcome.manifest is None:
                if not outcome.is_waiting:
                    checks = outcome.error.findings if isinstance(outcome.error, GateClosed) else {}
                    failures[key] = Failure(version=outcome.version, message=outcome.message, checks=checks)
                continue
            history.latest.setdefault(outcome.asset, {})[key] = outcome.manifest.version
            if partition and outcome.asset == "raw_snapshot":
                batches = history.snapshots.setdefault(partition.name, {}).setdefault(partition.origin, {})
                # Files that were emptied by mishap can be deleted, and the last real snapshot serves again.
                if outcome.manifest.tally.rows_out or partition.batch not in batches:
                    batches[partition.batch] = outcome.manifest.version
            if outcome.asset == "training_set":
                keys = {"", *(own.key for own in self.corpus.partitions)}
                history.latest = {
                    asset: {key: version for key, version in versions.items() if key in keys}
                    for asset, versions in history.latest.items()
                }
                if history.published[-1:] != [history.latest]:
                    run = {asset: dict(versions) for asset, versions in history.latest.items()}
                    history.published = [*history.published, run][-_PUBLISHED_RUNS_REMEMBERED:]
        self.outcomes += outcomes
        if outcomes:
            self.corpus.store.save_history(self.corpus.name, history)
