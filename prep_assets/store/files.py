"""Files of the store and the output, on a local disk or in object storage, written whole or not at all."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO, cast
from uuid import uuid4

import orjson

UNFINISHED = ".unfinished"


def location(path_or_url: str) -> Path:
    if "://" not in path_or_url:
        return Path(path_or_url)
    from upath import UPath

    return cast(Path, UPath(path_or_url))  # the part of Path's interface that we use is the same


def is_local(path: Path) -> bool:
    return "://" not in str(path)


@contextmanager
def writing(path: Path) -> Iterator[BinaryIO]:
    """A file that appears under its name only once the block has ended well."""
    if not is_local(path):
        file = cast(Any, path).fs.open(str(path), "wb", autocommit=False)
        try:
            with file:
                yield file
        except BaseException:
            file.discard()
            raise
        file.commit()
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    unfinished = path.with_name(f".{uuid4().hex}{UNFINISHED}")
    try:
        with unfinished.open("wb") as file:
            yield file
        unfinished.replace(path)
    finally:
        unfinished.unlink(missing_ok=True)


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


def file_sizes(folder: Path) -> dict[str, int]:
    """The files directly in a folder, from one listing. A missing folder has none."""
    try:
        if is_local(folder):
            with os.scandir(folder) as entries:
                return {entry.name: entry.stat().st_size for entry in entries if entry.is_file()}
        listing = cast(Any, folder).fs.ls(str(folder), detail=True, refresh=True)
    except FileNotFoundError:
        return {}
    return {entry["name"].rpartition("/")[2]: entry["size"] for entry in listing if entry["type"] == "file"}


def move(source: Path, target: Path) -> None:
    if is_local(source):
        target.parent.mkdir(parents=True, exist_ok=True)
        source.replace(target)
    else:
        cast(Any, source).fs.mv(str(source), str(target))


def remove_tree(folder: Path) -> None:
    if not folder.exists():
        return
    if is_local(folder):
        shutil.rmtree(folder)
    else:
        cast(Any, folder).fs.rm(str(folder), recursive=True)
