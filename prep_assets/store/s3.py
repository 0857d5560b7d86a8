"""s3fs, made to keep no listing, and never to take a refusal or a lost connection for a missing file."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self
from urllib.parse import urlsplit
from uuid import uuid4

from botocore.exceptions import ClientError
from fsspec.asyn import sync_wrapper
from s3fs import S3FileSystem
from upath.implementations.cloud import S3Path

from prep_assets.errors import PrepError

_READ_AHEAD = 4 << 20  # s3fs's own 50 MB would be fetched for each look at a file's first bytes
_CHECK_KEYS = "Check AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE, and what the key may do."
_CHECK_ENDPOINT = "Check the network, AWS_ENDPOINT_URL and AWS_DEFAULT_REGION."


@contextmanager
def _reporting(url: str, *, may_be_absent: bool) -> Iterator[None]:
    """Faults become `PrepError`, which no caller passes over. Only a plain "no such file" stays one."""
    try:
        yield
    except PrepError:
        raise
    except Exception as error:
        fault = error.__cause__ if isinstance(error.__cause__, ClientError) else error
        if may_be_absent and isinstance(error, FileNotFoundError) and _code(fault) != "NoSuchBucket":
            raise FileNotFoundError(errno.ENOENT, "No such file", url) from None
        raise PrepError(f"{url}: {_explain(fault)}") from None


class _Buckets(S3FileSystem):  # type: ignore[misc]
    async def _call_s3(self, method: str, *arguments: Any, **request: Any) -> Any:
        """Every request comes through here, though the body of its answer is read later."""
        url = f"s3://{request.get('Bucket')}/{request.get('Key') or request.get('Prefix') or ''}"
        with _reporting(url, may_be_absent=method in ("get_object", "head_object")):
            answer = await super()._call_s3(method, *arguments, **request)
        for left in answer.get("Errors", ()):  # of a request to delete many files; s3fs ignores them
            raise PrepError(f"{url}{left.get('Key')} cannot be deleted ({left.get('Code')}). {_CHECK_KEYS}")
        return answer

    def _open(self, path: str, mode: str = "rb", block_size: int | None = None, **options: Any) -> Any:
        if "r" not in mode:
            return super()._open(path, mode, block_size, **options)
        file = super()._open(path, mode, block_size or _READ_AHEAD, **options)
        file.cache.fetcher = _reporting(f"s3://{path}", may_be_absent=True)(file.cache.fetcher)
        return file

    call_s3 = sync_wrapper(_call_s3)
    listing = sync_wrapper(S3FileSystem._lsdir)  # where a listing is empty, `ls` and `find` make more


def _code(fault: BaseException) -> str | None:
    return fault.response["Error"].get("Code") if isinstance(fault, ClientError) else None


def _explain(fault: BaseException) -> str:
    """By code and type alone, since the words of a server or of botocore may quote the key."""
    code, kind = _code(fault), type(fault).__name__
    if code == "NoSuchBucket":
        return "there is no such bucket."
    if code == "PreconditionFailed":
        return "it changed while it was being read. Run again once it is complete."
    if isinstance(fault, ClientError):
        is_refusal = fault.response["ResponseMetadata"].get("HTTPStatusCode") in (401, 403)
        return f"access is refused ({code}). {_CHECK_KEYS}" if is_refusal else f"the server answered {code}."
    if kind == "ParamValidationError":
        return "this is not a valid name for a bucket or a file."
    if any(word in kind for word in ("Credential", "Profile", "Token", "Config")):
        return f"there are no keys to use ({kind}). {_CHECK_KEYS}"
    host = urlsplit(getattr(fault, "kwargs", {}).get("endpoint_url", "")).netloc.rpartition("@")[2]
    return f"{host or 'the server'} cannot be reached ({kind}). {_CHECK_ENDPOINT}"


def filesystem() -> Any:
    """One for each process, set up by the AWS environment variables and files, so paths carry no keys."""
    return _Buckets(use_listings_cache=False, max_concurrency=1)


def _address(path: Path) -> dict[str, str]:
    bucket, _, key = str(path).removeprefix("s3://").partition("/")
    return {"Bucket": bucket, "Key": key}


def read_label(path: Path) -> tuple[str | None, str | None]:
    """What `write_label` put on a file, and the file's version. Both are None where there is no file."""
    try:
        head = filesystem().call_s3("head_object", **_address(path))
    except FileNotFoundError:
        return None, None
    return head["Metadata"].get("label"), head["ETag"]


def write_label(path: Path, label: str, replacing: str | None) -> bool:
    """Write a new version of a file, unless the one that stands is no longer `replacing`."""
    condition = {"IfMatch": replacing} if replacing else {"IfNoneMatch": "*"}
    try:
        filesystem().call_s3(
            "put_object", Body=uuid4().bytes, Metadata={"label": label}, **_address(path), **condition
        )
    except PrepError:  # servers differ in how they tell the loser of a race
        if read_label(path)[1] == replacing:
            raise
        return False
    return True


class BucketPath(S3Path):
    """A path on that filesystem. Reading or deleting a file is one request, and not the inherited three."""

    def __new__(cls, *arguments: Any, **options: Any) -> Self:
        return object.__new__(cls)  # UPath's own makes whichever class is registered for the whole process

    @classmethod
    def _fs_factory(cls, urlpath: str, protocol: str, storage_options: Any) -> Any:
        return filesystem()

    def read_bytes(self) -> bytes:
        with _reporting(str(self), may_be_absent=True):
            return bytes(self.fs.cat_file(self.path))

    def is_file(self, *, follow_symlinks: bool = True) -> bool:
        try:  # fsspec's `isfile` answers no to any fault
            return bool(self.fs.info(self.path)["type"] == "file")
        except FileNotFoundError:
            return False

    def unlink(self, missing_ok: bool = False) -> None:
        self.fs.rm_file(self.path)
