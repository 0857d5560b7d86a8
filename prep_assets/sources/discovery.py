"""From a source's path to its batches of files. Listing costs one `stat` for each file."""

import io
import os
import re
import stat
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO, NamedTuple, cast

from prep_assets.config.inputs import Input
from prep_assets.errors import PrepError
from prep_assets.sources import names, remote

DEFAULT_BATCH = "default"
OUTPUT_MARKER = ".prep-output"
_WILDCARD = re.compile(r"[*?\[]")
_DATASET_NOTES = re.compile(r"[^/]*\.(md|py)|LICEN[SC]E[^/]*|(.*/)?dataset_infos?\.json")


@dataclass(frozen=True, slots=True)
class InputFile:
    name: str
    """The posix path within its batch. A folder that is left out whole ends in `/`."""
    location: str
    """What `open_input` takes. Empty for a file that is left out, whose bytes then decide nothing."""
    size: int
    stamp: str
    """Changes whenever the content may have."""
    modified: float
    left_out: str | None = None
    """The reason, for a file that is recorded as dropped without being opened."""


class _Entry(NamedTuple):
    name: str
    location: str
    is_folder: bool = False
    size: int = 0
    stamp: str = ""
    modified: float = 0.0
    is_link: bool = False
    fault: str | None = None


def find_batches(source: Input) -> dict[str, list[InputFile]]:
    """Each subfolder is a batch; loose files, or one file, are batch `default`. Both are sorted."""
    if source.path is None:
        return {}
    try:
        root, glob = _split_glob(source.path)
        found: list[tuple[tuple[str, ...], _Entry]] = (
            list(_walk(root, glob, source)) if root.is_folder else [((root.name,), root)]
        )
    except OSError as error:
        raise _unreadable(error.filename or source.path, error) from error
    if glob and not found:
        raise PrepError(f"No file matches {source.path}")
    if _is_dataset_repository(source.path, found):
        found = [(parts, entry) for parts, entry in found if not _DATASET_NOTES.fullmatch("/".join(parts))]

    has_loose_files = any(len(parts) == 1 for parts, _ in found)
    batches: dict[str, list[InputFile]] = {}
    for parts, entry in found:
        is_loose = len(parts) == 1 or (parts[0] == DEFAULT_BATCH and has_loose_files)
        name = names.printable("/".join(parts if is_loose else parts[1:]))
        if entry.fault:
            file = InputFile(name + "/" * entry.is_folder, "", 0, entry.fault, 0.0, entry.fault)
        else:
            file = InputFile(name, entry.location, entry.size, entry.stamp, entry.modified)
        batches.setdefault(DEFAULT_BATCH if is_loose else names.printable(parts[0]), []).append(file)
    return {batch: sorted(files, key=lambda file: file.name) for batch, files in sorted(batches.items())}


def local_file(path: Path) -> InputFile:
    entry = _local_entry(path.name, str(path), path.stat())
    return InputFile(entry.name, entry.location, entry.size, entry.stamp, entry.modified)


def open_input(location: str) -> BinaryIO:
    """A seekable stream of the file's bytes, as they are stored."""
    if not location:
        return io.BytesIO()
    if remote.is_url(location):
        return cast(BinaryIO, io.BufferedReader(remote.RemoteFile(location), 1 << 16))
    try:
        return open(location, "rb", 1 << 16)  # noqa: PTH123 (a Path costs as much as the open)
    except OSError as error:
        raise _unreadable(location, error) from error


def _unreadable(location: str, error: OSError) -> PrepError:
    return PrepError(f"Cannot read {names.printable(location)}: {error.strerror or error}")


def _split_glob(path: str) -> tuple[_Entry, list[str]]:
    """The file or folder to start from, and the parts of the glob below it."""
    parts = path.split("/")
    wild = [index for index, part in enumerate(parts) if _WILDCARD.search(part)]
    if remote.is_url(path):
        fixed = wild[0] if wild and not path.startswith("http") else len(parts)
        return _Entry(*remote.describe("/".join(parts[:fixed]))), [part for part in parts[fixed:] if part]
    # A name that exists is meant as it is, brackets and all.
    fixed = next((index for index in wild if not Path("/".join(parts[: index + 1])).exists()), len(parts))
    root = Path("/".join(parts[:fixed]) or ("/" if fixed else "."))
    return _local_entry(root.name, str(root), root.stat()), [part for part in parts[fixed:] if part]


def _local_entry(name: str, location: str, status: os.stat_result, is_link: bool = False) -> _Entry:
    is_folder = stat.S_ISDIR(status.st_mode)
    fault = None if is_folder or stat.S_ISREG(status.st_mode) else "not_a_file"  # reading a pipe would hang
    stamp = f"{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}:{status.st_ino}"
    return _Entry(name, location, is_folder, status.st_size, stamp, status.st_mtime, is_link, fault)


def _list_folder(location: str) -> list[_Entry]:
    if remote.is_url(location):
        return [_Entry(*child) for child in remote.list_folder(location)]
    entries = []
    with os.scandir(location) as children:
        for child in children:
            try:
                entries.append(_local_entry(child.name, child.path, child.stat(), child.is_symlink()))
            except OSError as error:
                if child.is_symlink():
                    entries.append(_Entry(child.name, child.path, fault="broken_link"))
                elif not isinstance(error, FileNotFoundError):  # a temporary file may be gone by now
                    raise
    return entries


def _walk(root: _Entry, glob: list[str], source: Input) -> Iterator[tuple[tuple[str, ...], _Entry]]:
    pending: list[tuple[tuple[str, ...], _Entry]] = [((), root)]
    linked: list[tuple[tuple[str, ...], _Entry]] = []
    seen: set[str] = set()
    # Linked folders come last, so that one which is also reached by its own name is read under that name.
    while pending or linked:
        above, folder = (pending or linked).pop()
        if not remote.is_url(folder.location):
            real = os.path.realpath(folder.location)
            if real in seen or (folder.is_link and Path(root.location).resolve().is_relative_to(real)):
                continue
            seen.add(real)
        entries = sorted(_list_folder(folder.location), reverse=True)
        inside = {entry.name for entry in entries}
        if OUTPUT_MARKER in inside:
            continue
        if above and "pyvenv.cfg" in inside:
            yield above, folder._replace(fault="vendored")
            continue
        for entry in entries:
            parts = (*above, entry.name)
            matches, may_match = names.match_glob(glob, parts) if glob else (True, True)
            if entry.is_folder and names.ALL_SUBFOLDERS in source.exclude:
                continue
            if not may_match or names.is_passed_over("/".join(parts), source):
                continue
            if reason := names.reason_to_leave_out(entry.name, entry.is_folder, source):
                entry = entry._replace(fault=reason)
            elif source.kind == "code" and entry.is_link and not entry.is_folder and not _is_data(entry):
                entry = entry._replace(
                    fault="link"
                )  # a cloned repository can point at any file of the user's
            if entry.is_folder and not entry.fault:
                (linked if entry.is_link else pending).append((parts, entry))
            elif matches:
                yield parts, entry


def _is_data(entry: _Entry) -> bool:
    return names.FORMATS.get(names.suffix_of(entry.name)) in ("jsonl", "parquet", "zip", "tar")


def _is_dataset_repository(path: str, found: list[tuple[tuple[str, ...], _Entry]]) -> bool:
    """A Hugging Face dataset, or a copy of one: its card and scripts are about the data, not part of it."""
    card = next((entry for parts, entry in found if parts == ("README.md",)), None)
    if card is None or not any(_is_data(entry) or entry.name.endswith(".json.gz") for _, entry in found):
        return False
    if path.startswith("hf://"):
        return True
    with open_input(card.location) as stream:
        head = stream.read(1 << 16)
    keys = rb"^(configs|dataset_info|task_categories|size_categories|pretty_name|license):"
    return head.startswith(b"---") and re.search(keys, head[3:].partition(b"\n---")[0], re.M) is not None
