"""Files of the store and the output, on a local disk or in object storage, written whole or not at all."""

import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any, BinaryIO, NamedTuple, cast
from uuid import uuid4

import orjson

from prep_assets.errors import PrepError

UNFINISHED = ".unfinished"


class Listed(NamedTuple):
    size: int
    etag: str


def location(path_or_url: str) -> Path:
    if "://" not in path_or_url:
        return Path(path_or_url)
    if not re.fullmatch(r"s3://[\w.-]+(/[^*?\[]*)?", path_or_url):  # fsspec would expand a wildcard
        raise PrepError(f"{path_or_url}: expected a folder, or s3://bucket/prefix without `*`, `?` or `[`.")
    # The part of Path's interface that we use is the same.
    return cast(Path, s3().BucketPath(path_or_url.rstrip("/"), protocol="s3"))


def s3() -> ModuleType:
    try:
        return import_module("prep_assets.store.s3")
    except ImportError as error:
        raise PrepError(f"s3:// needs s3fs ({error}). Install prep with its `s3` extra.") from None


def is_local(path: Path) -> bool:
    return isinstance(path, Path)


def _filesystem(path: Path) -> Any:
    return cast(Any, path).fs


@contextmanager
def writing(path: Path) -> Iterator[BinaryIO]:
    """A file that appears under its name only once the block has ended well."""
    if not is_local(path):
        with _uploading(path) as file:
            yield file
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    unfinished = path.with_name(f".{uuid4().hex}{UNFINISHED}")
    try:
        with unfinished.open("wb") as file:
            yield file
        unfinished.replace(path)
    finally:
        unfinished.unlink(missing_ok=True)


@contextmanager
def _uploading(path: Path) -> Iterator[BinaryIO]:
    file = _filesystem(path).open(str(path), "wb", autocommit=False)
    try:
        yield file
        # Only from here on does closing publish the file. A small one then goes up in a single request.
        file.autocommit = True
        file.flush(force=True)
    except BaseException:
        with suppress(PrepError):  # the first fault is the one to tell
            file.discard()
        raise
    finally:
        file.closed = True


def open_unbuffered(path: Path) -> BinaryIO:
    """For readers that ask for just the ranges they need, so that nothing is fetched ahead."""
    if is_local(path):
        import pyarrow as pa

        return cast(BinaryIO, pa.OSFile(str(path)))
    return cast(BinaryIO, _filesystem(path).open(str(path), "rb", cache_type="none"))


def write_bytes(path: Path, content: bytes) -> None:
    with writing(path) as file:
        file.write(content)


def write_json(path: Path, value: object) -> None:
    write_bytes(path, orjson.dumps(value, option=orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE))


def read_json(path: Path) -> Any:
    """The file's value, or None where it is missing or damaged, which for a cache come to the same."""
    try:
        return orjson.loads(path.read_bytes())
    except (FileNotFoundError, NotADirectoryError, orjson.JSONDecodeError):
        return None


def list_bucket(folder: Path, *, below: bool) -> dict[str, Listed]:
    """The files in a folder in S3, or at any depth below it, by their paths from there."""
    prefix = cast(Any, folder).path.rstrip("/")
    return {
        entry["name"].removeprefix(f"{prefix}/"): Listed(entry["size"], entry.get("ETag", ""))
        for entry in _filesystem(folder).listing(prefix, delimiter="" if below else "/")
        if entry["type"] == "file" and not entry["name"].endswith("/")
    }


def file_sizes(folder: Path) -> dict[str, int]:
    """The files directly in a folder, from one listing. A missing folder has none."""
    if not is_local(folder):
        return {name: listed.size for name, listed in list_bucket(folder, below=False).items()}
    try:
        with os.scandir(folder) as entries:
            return {entry.name: entry.stat().st_size for entry in entries if entry.is_file()}
    except FileNotFoundError:
        return {}


def move(source: Path, target: Path) -> None:
    if is_local(source):
        target.parent.mkdir(parents=True, exist_ok=True)
        source.replace(target)
    else:
        _filesystem(source).cp_file(str(source), str(target))
        source.unlink()


def remove_tree(folder: Path) -> None:
    if is_local(folder):
        if folder.exists():
            shutil.rmtree(folder)
    elif names := list_bucket(folder, below=True):
        _filesystem(folder).rm([f"{folder}/{name}" for name in names])
