"""What a node must have in common with the driver: the same prep, and the same folders."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import lru_cache
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple
from uuid import uuid4

import xxhash

from prep_assets.errors import PrepError
from prep_assets.store.files import location, read_json, write_json

_MARK = ".prep-run"
_CODE_AND_MODELS = (".py", ".npz", ".toml", ".txt")


class Expected(NamedTuple):
    build: str
    folders: tuple[str, ...]
    token: str


def this_build() -> str:
    """With a digest, since two checkouts can differ and still have one version."""
    package, digest = Path(__file__).parents[1], xxhash.xxh3_64()
    for path in sorted(package.rglob("*")):
        if path.suffix in _CODE_AND_MODELS:
            digest.update(path.read_bytes())
    return f"{version('prep')}+{digest.hexdigest()[:8]}"


@contextmanager
def marking(folders: Sequence[Path]) -> Iterator[Expected]:
    """Leave a token in each folder, which tells it from a node's own folder of that name."""

    def remove(mark: Path) -> None:
        with suppress(OSError, PrepError):  # the next run overwrites it
            mark.unlink()

    token = uuid4().hex
    with ExitStack() as stack:
        for folder in folders:
            write_json(folder / _MARK, token)
            stack.callback(remove, folder / _MARK)
        yield Expected(this_build(), tuple(map(str, folders)), token)


@lru_cache(maxsize=1)  # once for each worker and run
def check_node(expected: Expected) -> None:
    if (build := this_build()) != expected.build:
        raise PrepError(
            f"The node has prep {build}, and the driver {expected.build}. Install the same on every node."
        )
    for folder in expected.folders:
        if read_json(location(folder) / _MARK) != expected.token:
            raise PrepError(
                f"The node cannot see {folder}. Put it on a disk that every node mounts at that path, "
                "or use an s3:// URL."
            )
