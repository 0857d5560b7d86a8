"""An open input, and the streams layered over it: decompressed, bounded, or recoded as UTF-8."""

import bz2
import codecs
import io
import lzma
import re
import shutil
import sys
import tarfile
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any, BinaryIO, cast

from isal import igzip_lib

from prep_assets.config.inputs import Input
from prep_assets.errors import Dropped, PrepError
from prep_assets.sources.records import Record
from prep_assets.text.decoding import detect_encoding

if sys.version_info >= (3, 14):
    from compression import zstd as zstd
else:
    from backports import zstd as zstd

HEAD_BYTES = 1 << 20
CHUNK_BYTES = 1 << 16
EXCERPT_BYTES = 4096
"""How much is kept of a record that is dropped for its bulk."""
IDLE_LINE_COST = 128
"""What a blank or broken line takes from the budget, since a few KB can unpack to millions of them."""

_DECOMPRESSORS: dict[str, Callable[[BinaryIO], Any]] = {
    "gz": lambda stream: stream_of(_gunzip(stream)),
    "bz2": bz2.open,
    "xz": lzma.open,
    # Dumps made with `zstd --long=31` are common, and are refused by default.
    "zst": lambda stream: zstd.open(stream, options={zstd.DecompressionParameter.window_log_max: 31}),
}
_COMPRESSION = re.compile(
    rb"(?P<gz>\x1f\x8b\x08)|(?P<bz2>BZh[1-9](?:1AY&SY|\x17rE8P))|(?P<xz>\xfd7zXZ\x00)"
    rb"|(?P<zst>\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18)"
)
_DAMAGE: tuple[Any, ...] = (
    OSError,
    zlib.error,
    igzip_lib.IsalError,
    lzma.LZMAError,
    zstd.ZstdError,
    tarfile.TarError,
    zipfile.BadZipFile,
)


@dataclass(frozen=True)
class Span:
    """A part of a file that can be read alone: bytes of JSONL, or row groups of Parquet."""

    start: int = 0
    stop: int | None = None
    """None for the whole file."""
    first_position: int = 1
    """The line or row at `start`."""


@dataclass(slots=True)
class Budget:
    """The bytes that one input file may still unpack to, over all of its layers and members."""

    left: int

    def spend(self, size: int) -> None:
        self.left -= size
        if self.left < 0:
            raise Dropped("expands_too_much", "the rest was not read; raise `limits.expansion` to read it")


@dataclass(slots=True)
class Item:
    """What a reader is given: an open file or archive member, already decompressed."""

    label: str
    path: str
    """Its own name: the file's within the batch, or the member's within its archive."""
    head: bytes
    """The first `HEAD_BYTES`. They are still in the stream."""
    stream: BinaryIO
    source: Input
    budget: Budget
    span: Span = Span()
    recoded_from: str | None = None

    def dropped(self, reason: str, detail: str | None = None, position: int = 0, raw: bytes = b"") -> Record:
        path = None if position else self.path
        return Record(raw, "text", self.label, position, path=path, reason=reason, detail=detail)

    def too_large(self, position: int, raw: bytes) -> Record:
        detail = f"over {self.source.limits.document_bytes:,} bytes (`limits.document_bytes`)"
        return self.dropped("too_large", detail, position, raw[:EXCERPT_BYTES])


class _Chunks(io.RawIOBase):
    def __init__(self, chunks: Iterator[bytes]) -> None:
        self._chunks = chunks
        self._rest = memoryview(b"")
        self._fault: Dropped | None = None

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        while not self._rest:
            if self._fault:  # a spent generator would pass for a clean end
                raise self._fault
            try:
                self._rest = memoryview(next(self._chunks))
            except StopIteration:
                return 0
            except Dropped as fault:
                self._fault = fault
        size = min(len(buffer), len(self._rest))
        buffer[:size] = self._rest[:size]
        self._rest = self._rest[size:]
        return size


class Tapped(io.RawIOBase):
    """A file that shows each block to `tap` as it is read."""

    def __init__(self, file: BinaryIO, tap: Callable[[bytes], object]) -> None:
        self._file, self._tap = file, tap

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        return self._file.seek(offset, whence)

    def readinto(self, buffer: Any) -> int:
        self._tap(data := self._file.read(len(buffer)))
        buffer[: len(data)] = data
        return len(data)


def stream_of(chunks: Iterator[bytes]) -> BinaryIO:
    return cast(BinaryIO, io.BufferedReader(_Chunks(chunks), CHUNK_BYTES))


def chunks_of(stream: Any) -> Iterator[bytes]:
    """Piece by piece, since one long `read` loses all that it had gathered when it meets damage."""
    return iter(partial(stream.read1, CHUNK_BYTES), b"")


class Trickle:
    """For libraries that read ahead: gives what has arrived, and holds back a fault as if it were the end."""

    def __init__(self, stream: Any) -> None:
        self._stream = stream
        self._offset = 0
        self.fault: Exception | None = None

    def read(self, size: int = CHUNK_BYTES) -> bytes:
        try:
            chunk: bytes = b"" if self.fault else self._stream.read1(size)
        except (Dropped, PrepError, OSError) as fault:
            self.fault, chunk = fault, b""
        self._offset += len(chunk)
        return chunk

    def tell(self) -> int:
        return self._offset


@contextmanager
def damage_as_dropped() -> Iterator[None]:
    """Turns a library's complaint about the bytes into `Dropped`. A fault of the disk passes through."""
    try:
        yield
    except EOFError as error:
        raise Dropped("truncated_file", "the file ends early; what came before was read") from error
    except _DAMAGE as error:
        if isinstance(error, OSError) and error.errno:
            raise
        is_cut = isinstance(error, tarfile.ReadError) and "end of data" in str(error)
        raise Dropped("truncated_file" if is_cut else "damaged_file", str(error)) from error


def unpack(stream: Any, budget: Budget) -> tuple[bytes, BinaryIO]:
    """The head of a decompressor's or an archive member's output, and a stream of all of it."""

    def bounded() -> Iterator[bytes]:
        with damage_as_dropped():
            for chunk in chunks_of(stream):
                budget.spend(len(chunk))
                yield chunk

    chunks = bounded()
    gathered = bytearray()
    fault: Dropped | None = None
    try:
        for chunk in chunks:
            gathered += chunk
            if len(gathered) >= HEAD_BYTES:
                break
        else:
            whole = bytes(gathered)
            return whole, io.BytesIO(whole)
    except Dropped as error:
        if not gathered:
            raise
        fault = error

    def replayed() -> Iterator[bytes]:
        yield bytes(gathered)
        if fault:
            raise fault
        yield from chunks

    return bytes(gathered[:HEAD_BYTES]), stream_of(replayed())


def _gunzip(stream: BinaryIO) -> Iterator[bytes]:
    """isal is twice as fast as zlib, but its file object loses the last 64 KB before a cut."""
    member = None
    for packed in chunks_of(stream):
        while packed := packed if member else packed.lstrip(b"\0"):
            if member is None and packed[0] != 0x1F:
                raise Dropped("damaged_file", "other bytes follow the compressed data")
            member = member or igzip_lib.IgzipDecompressor(flag=igzip_lib.DECOMP_GZIP)
            yield member.decompress(packed, CHUNK_BYTES)
            while not member.eof and (chunk := member.decompress(b"", CHUNK_BYTES)):
                yield chunk
            packed, member = (member.unused_data, None) if member.eof else (b"", member)
    if member:
        raise EOFError


def decompress(item: Item) -> bool:
    """Takes off any compression, told by its first bytes since browsers unpack files and keep their names."""
    layers = 0
    while found := _COMPRESSION.match(item.head):
        layers += 1
        if layers > item.source.limits.nesting:
            raise Dropped("nested_too_deep", f"compressed more than {layers - 1} times over")
        item.head, item.stream = unpack(_DECOMPRESSORS[str(found.lastgroup)](item.stream), item.budget)
    return layers > 0


@contextmanager
def seekable(stream: BinaryIO) -> Iterator[BinaryIO]:
    """Zip and Parquet keep their index at the end, so inside another layer they go to a nameless file."""
    if stream.seekable():
        yield stream
        return
    with tempfile.TemporaryFile() as copy:
        shutil.copyfileobj(stream, copy)
        copy.seek(0)
        yield copy


def is_utf8(content: bytes) -> bool:
    try:
        return content.isascii() or bool(content.decode())
    except UnicodeDecodeError:
        return False


def encoding_of_rows(head: bytes, source: Input) -> str:
    """The one encoding of a file of rows. A stray row in another does not outvote the rest."""
    if b"\0" not in head[:64]:
        lines = head.split(b"\n")
        if len(lines) > 1 and len(head) == HEAD_BYTES:
            lines.pop()  # it may end inside a character
        telling = [line for line in lines if not line.isascii()]
        foreign = [line for line in telling if not is_utf8(line)]
        is_mostly_foreign = len(foreign) > 0.8 * len(telling)
        if not (foreign or not telling if source.encoding else is_mostly_foreign):
            return "utf-8"
        if not head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            head = b"\n".join(foreign)
    return source.encoding or detect_encoding(head).replace("ascii", "utf-8")


def recode_rows(item: Item) -> None:
    """Makes the stream UTF-8. Bytes that do not decode stay invalid, so that only their row is lost."""
    encoding = codecs.lookup(encoding_of_rows(item.head, item.source)).name
    has_bare_returns = b"\r" in item.head and b"\n" not in item.head
    if encoding in ("utf-8", "utf-8-sig") and not has_bare_returns:
        return
    errors = "replace" if encoding.startswith(("utf-16", "utf-32", "iso2022", "hz")) else "surrogateescape"
    line_end = "\r" if has_bare_returns and not encoding.startswith(("utf-16", "utf-32")) else "\n"

    def recoded(chunks: Iterator[bytes]) -> Iterator[bytes]:
        try:
            for text in codecs.iterdecode(chunks, encoding, errors):
                yield text.replace(line_end, "\n").encode("utf-8", "surrogatepass")
        except UnicodeError as error:
            raise Dropped("invalid_encoding", f"not {encoding}: {error}") from error

    item.recoded_from = encoding
    item.head = b"".join(recoded(iter([item.head])))
    item.stream = stream_of(recoded(chunks_of(item.stream)))


def invalid_row(item: Item, position: int, raw: bytes) -> Record:
    detail = "not in the encoding of the rows at the start of the file; `encoding` sets it"
    return item.dropped("invalid_encoding", detail, position, raw)
