"""Files behind a URL, through fsspec. A fault of the store fails the run, and drops no document."""

import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from typing import Any

from prep_assets.errors import PrepError
from prep_assets.store.files import s3

Description = tuple[str, str, bool, int, str, float]
"""Name, location, whether it is a folder, size, stamp and time of modification."""

_URL = re.compile(r"[a-zA-Z][\w+.-]+://")
_CONTENT_KEYS = ("ETag", "etag", "blob_id", "md5Hash", "generation")
_TIME_KEYS = ("LastModified", "last_modified", "mtime", "updated", "created")


def is_url(path: str) -> bool:
    return _URL.match(path) is not None


@contextmanager
def _reporting(url: str) -> Iterator[None]:
    try:
        yield
    except PrepError:
        raise
    except FileNotFoundError:
        raise PrepError(f"Cannot read {url}: No such file or folder") from None
    except ImportError as error:
        raise PrepError(f"Reading {url.partition(':')[0]}:// needs another package: {error}") from error
    except Exception as error:  # every store has its own exceptions
        raise PrepError(f"Cannot read {url}: {type(error).__name__}: {error}") from error


def _resolve(url: str) -> tuple[Any, str]:
    if url.startswith("s3://"):
        return s3().filesystem(), url.removeprefix("s3://").rstrip("/")
    import fsspec

    filesystem, path = fsspec.url_to_fs(url)
    return filesystem, path


def _description(url: str, info: dict[str, Any]) -> Description:
    time = next((info[key] for key in _TIME_KEYS if info.get(key)), None)
    version = next((info[key] for key in _CONTENT_KEYS if info.get(key)), time)
    modified = time.timestamp() if isinstance(time, datetime) else time if isinstance(time, float) else 0.0
    size = int(info.get("size") or 0)
    return url.rpartition("/")[2], url, info["type"] == "directory", size, f"{size}:{version}", modified


def describe(url: str) -> Description:
    with _reporting(url):
        filesystem, path = _resolve(url)
        filesystem.invalidate_cache()  # a sensor lives long, and must see new files
        return _description(url.rstrip("/"), filesystem.info(path))


def list_folder(url: str) -> list[Description]:
    with _reporting(url):
        filesystem, path = _resolve(url)
        # A folder in a bucket can be empty, which `ls` takes for a missing one.
        listing = filesystem.listing(path) if url.startswith("s3://") else filesystem.ls(path, detail=True)
        return [
            _description(f"{url}/{info['name'].rstrip('/').rpartition('/')[2]}", info)
            for info in listing
            if info["name"].rstrip("/") != path.rstrip("/")  # the placeholder of a folder in a bucket
        ]


class RemoteFile(io.RawIOBase):
    """A file whose every fault is a `PrepError`, so that a lost connection is never taken for damage."""

    def __init__(self, url: str) -> None:
        self._url = url
        self._file: Any = None
        with _reporting(url):
            filesystem, path = _resolve(url)
            self._file = filesystem.open(path, "rb")

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        return int(self._file.seek(offset, whence))

    def readinto(self, buffer: Any) -> int:
        with _reporting(self._url):
            data = self._file.read(len(buffer))
        buffer[: len(data)] = data
        return len(data)

    def close(self) -> None:
        if self._file is not None:
            self._file.close()
        super().close()
