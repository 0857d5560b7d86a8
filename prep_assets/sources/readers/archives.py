"""The members of zip and tar archives. Nothing is extracted: a member's name is only ever a label."""

import io
import stat
import struct
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import Any, BinaryIO

from prep_assets.config.inputs import Input
from prep_assets.errors import Dropped
from prep_assets.sources import names
from prep_assets.sources.streams import CHUNK_BYTES, Item, Trickle, damage_as_dropped, seekable, stream_of
from prep_assets.text.decoding import detect_encoding

Member = tuple[str, Callable[[], Any]]
"""A name, and a function that opens the member or raises `Dropped`."""

_ENCRYPTED, _SIZE_FOLLOWS, _UTF8_NAME = 0x1, 0x8, 0x800
_LOCAL_HEADER = struct.Struct("<4s2xHH8xI4xHH")
_CUT_SHORT = "the archive ends early; what came before was read"


def judge_member(name: str, source: Input) -> tuple[str | None, str | None]:
    """The member's label and any reason to leave it out, by the rules for folders. Litter has none."""
    parts = [
        part for part in names.printable(name).replace("\\", "/").split("/") if part not in ("", ".", "..")
    ]
    for count, part in enumerate(parts, 1):
        path, is_folder = "/".join(parts[:count]), count < len(parts)
        if names.is_passed_over(path, source):
            return None, None
        if reason := names.reason_to_leave_out(part, is_folder, source):
            return path + "/" * is_folder, reason
    return "/".join(parts) or "unnamed", None


def _refuse(reason: str, detail: str = "") -> None:
    raise Dropped(reason, detail)


class _WatchedHeader(tarfile.TarInfo):
    """tarfile takes a cut or damaged header for the end of the archive, and says nothing."""

    @classmethod
    def fromtarfile(cls, archive: tarfile.TarFile) -> Any:
        try:
            return super().fromtarfile(archive)
        except tarfile.HeaderError as error:
            if "end of file header" in str(error):
                raise
            if "empty" in str(error) or "truncated" in str(error):
                raise Dropped("truncated_file", _CUT_SHORT) from error
            raise Dropped("damaged_file", f"not a tar header: {error}") from error


def tar_members(item: Item) -> Iterator[Member]:
    stream: Any = Trickle(item.stream)
    try:
        with damage_as_dropped(), tarfile.open(fileobj=stream, mode="r|", tarinfo=_WatchedHeader) as archive:
            while member := archive.next():
                archive.members.clear()  # type: ignore[attr-defined]  # or it keeps every header
                if member.isfile():
                    yield member.name, partial(archive.extractfile, member)
                elif not member.isdir():
                    is_link = member.issym() or member.islnk()
                    yield member.name, partial(_refuse, "link" if is_link else "not_a_file")
    except Dropped as fault:
        raise stream.fault or fault from None


def zip_members(item: Item) -> Iterator[Member]:
    with seekable(item.stream) as stream:
        try:
            archive = zipfile.ZipFile(stream)
        except (zipfile.BadZipFile, ValueError, NotImplementedError) as error:
            if not item.head.startswith(b"PK"):
                raise Dropped("damaged_file", "not a zip archive") from error
            yield from _members_without_index(stream)
            raise Dropped("truncated_file", _CUT_SHORT) from error
        members = [member for member in archive.infolist() if not member.filename.endswith("/")]
        if members and members[0].header_offset > 0 and _lacks_own_index(archive, stream):
            yield from _members_without_index(stream)
            raise Dropped("truncated_file", _CUT_SHORT)
        # Windows writes names in the local code page, and does not say which.
        unmarked = {m: m.filename.encode("cp437") for m in members if not m.flag_bits & _UTF8_NAME}
        encoding = detect_encoding(b" ".join(unmarked.values()), item.source.encoding)
        for member in members:
            name = unmarked[member].decode(encoding, "replace") if member in unmarked else member.filename
            yield name, partial(_open_zip_member, archive, member)


def _lacks_own_index(archive: zipfile.ZipFile, stream: BinaryIO) -> bool:
    """A zip cut just after a stored zip or DOCX ends with that member's index, which zipfile believes."""
    stream.seek(0)
    return stream.read(4) == b"PK\x03\x04" and all(member.header_offset for member in archive.infolist())


def _open_zip_member(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> Any:
    if member.flag_bits & _ENCRYPTED:
        raise Dropped("encrypted", "the archive needs a password")
    if stat.S_ISLNK(member.external_attr >> 16):
        raise Dropped("link")
    try:
        return archive.open(member)
    except NotImplementedError as error:
        raise Dropped("unsupported_format", f"zip compression method {member.compress_type}") from error
    except (zipfile.BadZipFile, ValueError, OSError) as error:
        raise Dropped("damaged_file", str(error)) from error


def _members_without_index(stream: BinaryIO) -> Iterator[Member]:
    """An unfinished download has lost the index that zipfile needs, but each member has its own header."""
    stream.seek(0)
    while len(header := stream.read(_LOCAL_HEADER.size)) == _LOCAL_HEADER.size:
        magic, flags, method, size, name_size, extra_size = _LOCAL_HEADER.unpack(header)
        is_deflated = method == zipfile.ZIP_DEFLATED
        if magic != b"PK\x03\x04" or flags & _ENCRYPTED or not (is_deflated or method == zipfile.ZIP_STORED):
            return
        name = stream.read(name_size).decode("utf-8", "surrogateescape")
        stream.seek(extra_size, io.SEEK_CUR)
        chunks = _inflate(stream) if is_deflated else _copy(stream, size)
        if not name.endswith("/"):
            yield name, partial(stream_of, chunks)
        with suppress(zlib.error, EOFError):
            for _ in chunks:
                pass
        if flags & _SIZE_FOLLOWS:
            trailer = stream.read(28)
            stream.seek(trailer.find(b"PK\x03\x04", 12) - len(trailer), io.SEEK_CUR)


def _inflate(stream: BinaryIO) -> Iterator[bytes]:
    inflater = zlib.decompressobj(-zlib.MAX_WBITS)
    while not inflater.eof:
        if not (packed := stream.read(4096)):  # which unpack to 4 MB at most
            raise EOFError
        yield inflater.decompress(packed)
    stream.seek(-len(inflater.unused_data), io.SEEK_CUR)


def _copy(stream: BinaryIO, size: int) -> Iterator[bytes]:
    while size:
        if not (chunk := stream.read(min(size, CHUNK_BYTES))):
            raise EOFError
        size -= len(chunk)
        yield chunk
