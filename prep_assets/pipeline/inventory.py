"""Which partitions a project has, and the digest of each one's files."""

import os
import time
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path

import xxhash

from prep_assets.config.loading import ProjectFile, similar_path
from prep_assets.config.project import Source
from prep_assets.errors import PrepError
from prep_assets.sources import remote
from prep_assets.sources.crawling import crawled_files, is_complete
from prep_assets.sources.discovery import InputFile, find_batches, local_file, open_input
from prep_assets.store.files import read_json, write_json
from prep_assets.store.layout import History
from prep_assets.store.manifests import fingerprint

# A file written within one tick of the clock can change again and keep its stamp.
_SETTLED_AFTER_SECONDS = 2
_LARGE_FILE = 4_000_000
SPAN_BYTES = 16_000_000


@dataclass(frozen=True)
class Partition:
    name: str
    batch: str
    source: Source = field(compare=False, repr=False)
    origin: str = field(compare=False)
    """The source's path as the project sees it. Pointing a source elsewhere leaves its old batches behind."""
    files: list[InputFile] | None = field(compare=False, repr=False)
    """None where the files are gone, and the snapshot is all there is. Empty for a crawl yet to be made."""

    @property
    def key(self) -> str:
        return f"{self.name}/{self.batch}"


def _crawl_folders(folder: Path) -> list[Path]:
    return sorted(folder.glob("crawl-[0-9]*")) or [folder / "crawl-0001"]


def start_new_crawls(project: ProjectFile, crawls: Path) -> None:
    """Open one more batch for each crawled source, unless its last crawl has yet to be finished."""
    for name, source in project.settings.sources.items():
        if source.crawl and is_complete(last := _crawl_folders(crawls / name)[-1]):
            last.with_name(f"crawl-{int(last.name.rpartition('-')[2]) + 1:04}").mkdir()


def list_partitions(
    project: ProjectFile, history: History, crawls: Path
) -> tuple[list[Partition], list[str]]:
    """The partitions in the order in which they win duplicates, and warnings about the inputs."""
    partitions: list[Partition] = []
    warnings: list[str] = []
    faults = []
    for name in sorted(project.settings.sources, key=project.settings.rank):
        source = project.settings.sources[name]
        path = source.path or "crawl://"
        origin = path if "://" in path else Path(os.path.relpath(path, project.path.parent)).as_posix()
        known = history.snapshots.get(name, {}).get(origin, {})
        found: dict[str, list[InputFile]] = {}
        try:
            if source.crawl:
                found = {own.name: crawled_files(own) for own in _crawl_folders(crawls / name)}
                found = {batch: files for batch, files in found.items() if files or batch not in known}
            else:
                found = {
                    batch: files
                    for batch, files in find_batches(source).items()
                    if not all(file.left_out for file in files)
                }
            if not found and not known:
                raise PrepError(f"{path} holds no files to read")
        except PrepError as error:
            if known and not isinstance(
                error.__cause__, FileNotFoundError
            ):  # a wrong key or mode must not look like deleted files
                warnings.append(f"{name}: {error}")
            if not known:
                hint = "" if "://" in path else similar_path(Path(path))
                faults.append(str(project.fault(("sources", name, "path"), f"{error}. {hint}")))
        batches = sorted(batch for batch in {*found, *known} if f"{name}/{batch}" not in history.forgotten)
        partitions += (Partition(name, batch, source, origin, found.get(batch)) for batch in batches)
        warnings += (
            f"{name}/{batch}: its files are gone or unreadable, so its snapshot serves. "
            f"`prep forget {name}/{batch}` withdraws it."
            for batch in batches
            if batch not in found
        )
    if faults:
        raise PrepError("\n".join(faults))
    return partitions, warnings


@dataclass
class FileDigests:
    """Content decides what is fresh. Sizes and times only say when a file need not be read again."""

    cache_folder: Path

    def of_batch(self, files: Sequence[InputFile], source: Source | None = None) -> str:
        path = self.cache_folder / f"{fingerprint(max(file.location for file in files))}.json"
        cached: dict[str, list[str]] = read_json(path) or {}
        known = {
            file.name: entry for file in files if (entry := cached.get(file.name)) and entry[0] == file.stamp
        }
        if unknown := [file for file in files if file.name not in known]:
            settled = time.time() - _SETTLED_AFTER_SECONDS
            # Threads pay for large or remote files, and only cost for small local ones.
            in_threads = "://" in unknown[0].location or sum(
                file.size for file in unknown
            ) > _LARGE_FILE * len(unknown)
            read = partial(self._read, source)
            digests = self._threads.map(read, unknown) if in_threads else map(read, unknown)
            for file, digest in zip(unknown, digests, strict=True):
                known[file.name] = [file.stamp if file.modified < settled else "", digest]
            with suppress(OSError):  # a store that cannot be written can still be looked at
                write_json(path, known)
        return fingerprint([(file.name, file.left_out, known[file.name][1]) for file in files])

    def _read(self, source: Source | None, file: InputFile) -> str:
        return scanned[0] if source and (scanned := self.scan(file, source)) else _digest(file)

    def scan(self, file: InputFile, source: Source) -> tuple[str, list[tuple[int, ...]]] | None:
        """The digest of a large file in S3, and where to cut it if it is JSONL, from a single download."""
        if file.size <= SPAN_BYTES or source.reader or not file.location.startswith("s3://"):
            return None
        reading = (source.format, source.encoding, source.kind == "code", SPAN_BYTES)
        path = self.cache_folder / f"{fingerprint(file.location, file.stamp, reading)}.json"
        if (found := read_json(path)) is None:
            from prep_assets.pipeline.remote_lines import digest_and_cuts

            found = digest_and_cuts(file, source, SPAN_BYTES)
            with suppress(OSError):
                write_json(path, found)
        return found[0], found[1]

    def of_files(self, paths: Iterable[Path]) -> str:
        return fingerprint([self.of_batch([local_file(path)]) for path in paths])

    @cached_property
    def _threads(self) -> ThreadPoolExecutor:
        return ThreadPoolExecutor(8)


def has_changed(file: InputFile) -> bool:
    """Since it was listed."""
    if remote.is_url(file.location):
        return remote.describe(file.location)[4] != file.stamp
    return bool(file.location) and local_file(Path(file.location)).stamp != file.stamp


def _digest(file: InputFile) -> str:
    digest = xxhash.xxh3_128()
    try:
        with open_input(file.location) as stream:
            while block := stream.read(min(file.size + 1, 1 << 20)):
                digest.update(block)
    except OSError as error:
        raise PrepError(f"{file.location} cannot be read: {error.strerror or error}") from None
    return digest.hexdigest()
