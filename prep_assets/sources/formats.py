"""Tells which reader a decompressed file needs, from its name and its first bytes."""

import codecs
import re

import orjson

from prep_assets.sources.names import CODE_LANGUAGES, FORMATS, suffix_of
from prep_assets.sources.streams import Item

_SIGNATURE = re.compile(
    rb"(?P<pdf>%PDF-\d)|(?P<parquet>PAR1[\x00-\x1f])|(?P<zip>PK(?:\x03\x04|\x05\x06))|(?P<warc>WARC/\d\.\d+\r?\n)"
    rb"|(?P<tar>.{257}ustar(?:\x00|  \x00))",
    re.DOTALL,
)
_MARKUP = re.compile(
    rb"(?:\xef\xbb\xbf|\xff\xfe|\xfe\xff)?\s*+(?:<\?xml[^>]*+>\s*+)?(?:<!--[^>]*+>\s*+)*+"
    rb"(?:(?P<mediawiki><mediawiki\b)|(?P<html><!doctype html|<html\b))",
    re.IGNORECASE,
)
_NOT_PROSE = frozenset(
    {"xml", "svg", "rtf", "ipynb", "mht", "mhtml", "eml", "mbox", "ps", "eps", "map", "lock"}
)
_NOT_READ = frozenset(
    {"doc", "xls", "ppt", "mobi", "azw3", "7z", "rar", "arrow"}
    | {"xlsx", "xlsm", "pptx", "odt", "ods", "odp", "pages", "numbers", "key", "apk"}
)
_LFS_POINTER = b"version https://git-lfs.github.com/spec/"


def format_of(item: Item) -> str:
    """A key of `READERS`."""
    head = item.head
    suffix = suffix_of(item.path)
    named = FORMATS.get(suffix)
    if head.startswith(_LFS_POINTER):
        return "lfs_pointer"
    signature = found.lastgroup if (found := _SIGNATURE.match(head)) else None
    if signature == "zip" and suffix not in _NOT_READ:
        stated = item.source.format if item.source.format in ("docx", "epub") and named != "zip" else named
        return stated if stated in ("docx", "epub") else _kind_of_zip(head, named)
    if signature == "tar" or named == "tar":
        return "tar"
    if item.source.crawl:
        return "warc"
    if item.source.format:
        return item.source.format
    if suffix in _NOT_READ:
        return "unsupported"
    if signature:
        return signature
    if item.source.kind == "code":
        if named == "json" and _starts_with_json_row(head) and b"\n{" in head:
            return "jsonl"
        return named if named in ("jsonl", "json", "csv", "tsv", "parquet", "zip") else "code"
    if named not in (None, "text"):
        return str(named)
    if found := _MARKUP.match(head[:4096].replace(b"\0", b"")):
        return str(found.lastgroup)
    if _starts_with_json_row(head):
        return "jsonl"
    return "unsupported" if suffix in CODE_LANGUAGES or suffix in _NOT_PROSE else "text"


def _kind_of_zip(head: bytes, named: str | None) -> str:
    if named == "zip":
        return "zip"
    if head.startswith(b"mimetypeapplication/epub+zip", 30):
        return "epub"
    return "docx" if b"word/document.xml" in head else "zip"


def _starts_with_json_row(head: bytes) -> bool:
    line = head.removeprefix(codecs.BOM_UTF8).partition(b"\n")[0] if b'{"' in head[:5] else b""
    try:
        return bool(line) and isinstance(orjson.loads(line), dict)
    except orjson.JSONDecodeError:
        return False
