"""Files that are one document each. Their bytes are kept as they are; extraction converts them."""

import codecs
from collections.abc import Iterator

from prep_assets.sources.markup import unrendered
from prep_assets.sources.names import CODE_LANGUAGES, suffix_of
from prep_assets.sources.records import Format, Record
from prep_assets.sources.streams import Item, is_utf8
from prep_assets.text.decoding import detect_encoding

_PACKED: tuple[Format, ...] = ("pdf", "docx", "epub")
_CONTROL = bytes(code for code in range(32) if code not in b"\t\n\v\f\r\x1b")


def is_binary(content: bytes) -> bool:
    """A few stray control bytes are litter, which cleaning removes. Compressed data has one in ten."""
    start = content[:4096]
    if len(start) - len(start.translate(None, _CONTROL)) <= 2 + len(start) // 25:
        return False
    return not detect_encoding(start).startswith(("utf-16", "utf-32"))


def as_document(item: Item, content: bytes, format: Format, position: int = 0) -> Record:
    if len(content) > item.source.limits.document_bytes:
        return item.too_large(position, b"" if format in _PACKED else content)
    if not content or content.isspace():
        return item.dropped("empty", None, position)
    if format in _PACKED:
        return Record(content, format, item.label, position)
    if is_binary(content):
        return item.dropped("binary_file", None, position)
    # UTF-16 and ISO-2022 can be valid UTF-8 by accident, and a mark is not part of the text.
    is_plain = b"\0" not in content and b"\x1b" not in content and not content.startswith(codecs.BOM_UTF8)
    encoding = "utf-8" if is_plain and is_utf8(content) else None
    format = "code" if item.source.kind == "code" else format
    if format in ("text", "markdown") and item.source.format != format and (remedy := unrendered(content)):
        return item.dropped("unrendered_markup", remedy, position, content)
    return Record(content, format, item.label, position, encoding, item.source.encoding)


def read(item: Item, format: Format) -> Iterator[Record]:
    content = item.stream.read(len(item.head) + 1)
    if len(content) > len(item.head) and (format in _PACKED or not is_binary(content)):
        content += item.stream.read(max(item.source.limits.document_bytes + 1 - len(content), 0))
    if item.source.kind == "code" and format in _PACKED and not item.source.format:
        yield item.dropped("binary_file")
        return
    record = as_document(item, content, format)
    record.path = item.path
    yield record


def refuse(item: Item) -> Iterator[Record]:
    suffix = suffix_of(item.path)
    remedy = (
        "source code needs `kind: code`" if suffix in CODE_LANGUAGES else "see `format` if it is misnamed"
    )
    yield item.dropped("unsupported_format", f".{suffix} files are not read; {remedy}")


def refuse_lfs_pointer(item: Item) -> Iterator[Record]:
    yield item.dropped("lfs_pointer", "the data was never downloaded; run `git lfs pull`")
