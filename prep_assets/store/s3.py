"""s3fs, made to keep no listing, and never to take a refusal or a lost connection for a missing file."""

import errno
from typing import Any, Self
from urllib.parse import urlsplit

from botocore.exceptions import ClientError
from fsspec.asyn import sync_wrapper
from s3fs import S3FileSystem
from upath.implementations.cloud import S3Path

from prep_assets.errors import PrepError

READ_AHEAD = 4 << 20  # s3fs's own 50 MB would be fetched for each look at a file's first bytes
_CHECK_KEYS = "Check AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE, and what the key may do."
_CHECK_ENDPOINT = "Check the network, AWS_ENDPOINT_URL and AWS_DEFAULT_REGION."


class _Buckets(S3FileSystem):  # type: ignore[misc]
    async def _call_s3(self, method: str, *arguments: Any, **request: Any) -> Any:
        """Every request comes through here. Its faults become `PrepError`, which no caller passes over."""
        url = f"s3://{request.get('Bucket')}/{request.get('Key') or request.get('Prefix') or ''}"
        try:
            answer = await super()._call_s3(method, *arguments, **request)
        except Exception as error:
            fault = error.__cause__ if isinstance(error.__cause__, ClientError) else error
            if method in ("get_object", "head_object") and _code(fault) in ("NoSuchKey", "404"):
                raise FileNotFoundError(errno.ENOENT, "No such file", url) from None
            raise PrepError(f"{url}: {_explain(fault)}") from None
        for left in answer.get("Errors", ()):  # of a request to delete many files; s3fs ignores them
            raise PrepError(f"{url}{left.get('Key')} cannot be deleted ({left.get('Code')}). {_CHECK_KEYS}")
        return answer

    async def _sizes(self, folder: str, *, below: bool) -> dict[str, int]:
        """From one listing. Where that is empty, `ls` and `find` go on to make more."""
        listing = await self._lsdir(folder, delimiter="" if below else "/")
        return {
            entry["name"].removeprefix(folder.rstrip("/") + "/"): entry["size"]
            for entry in listing
            if entry["type"] == "file" and not entry["name"].endswith("/")
        }

    call_s3, sizes = sync_wrapper(_call_s3), sync_wrapper(_sizes)


def _code(fault: BaseException) -> str | None:
    return fault.response["Error"].get("Code") if isinstance(fault, ClientError) else None


def _explain(fault: BaseException) -> str:
    """By code and type alone, since the words of a server or of botocore may quote the key."""
    code, kind = _code(fault), type(fault).__name__
    if code == "NoSuchBucket":
        return "there is no such bucket."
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


class BucketPath(S3Path):
    """The methods that are written again here take one request, where the inherited ones take up to four."""

    def __new__(cls, *arguments: Any, **options: Any) -> Self:
        return object.__new__(cls)  # UPath's own makes whichever class is registered for the whole process

    @classmethod
    def _fs_factory(cls, urlpath: str, protocol: str, storage_options: Any) -> Any:
        return filesystem()

    def open(self, mode: str = "r", *arguments: Any, **options: Any) -> Any:  # type: ignore[override]
        return super().open(mode, *arguments, **({"block_size": READ_AHEAD} if "r" in mode else {}) | options)

    def read_bytes(self) -> bytes:
        return bytes(self.fs.cat_file(self.path))

    def is_file(self, *, follow_symlinks: bool = True) -> bool:
        try:  # fsspec's `isfile` answers no to any fault
            return bool(self.fs.info(self.path)["type"] == "file")
        except FileNotFoundError:
            return False

    def unlink(self, missing_ok: bool = False) -> None:
        self.fs.rm_file(self.path)
