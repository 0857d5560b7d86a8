"""WARC and WET. Requests and metadata are no documents, but count towards a record's position."""

import re
from collections.abc import Iterator
from typing import Any
from urllib.parse import unquote

from fastwarc.warc import ArchiveIterator, WarcRecord, WarcRecordType

from prep_assets.errors import Dropped
from prep_assets.sources.names import FORMATS, suffix_of
from prep_assets.sources.readers.documents import as_document
from prep_assets.sources.records import Format, Record
from prep_assets.sources.streams import CHUNK_BYTES, Item, Trickle

MEDIA_TYPES: dict[str, Format] = {
    "text/html": "html",
    "application/xhtml+xml": "html",
    "text/plain": "text",
    "text/markdown": "markdown",
    "text/x-markdown": "markdown",
    "application/pdf": "pdf",
    "application/vnd.openxmlformats-officedocument.wordprocessingml.document": "docx",
    "application/epub+zip": "epub",
}
DROPPED_HEADER = "Prep-Dropped"
"""Marks the note that the crawler leaves for a page it did not keep."""
_DOCUMENT_TYPES = ("response", "resource", "conversion", "revisit")
_SLACK_BYTES = 64  # the version line, blank lines, and lengths that are a little off
_CHARSET = re.compile(r"""charset\s*=\s*["']?([\w.:-]+)""", re.IGNORECASE)
_PAGE = re.compile(rb"<(?:!doctype html|html|head|body|title|p|div)\b", re.IGNORECASE)


def format_of_response(content_type: str, url: str, start: bytes) -> Format | None:
    """None for what is no document, such as an image or a script."""
    media_type = re.split("[;,]", content_type)[0].strip().lower()
    if start.startswith(b"%PDF-"):
        return "pdf"
    if media_type in ("", "application/octet-stream"):
        named = FORMATS.get(suffix_of(url.partition("?")[0]))
        known = next((format for format in MEDIA_TYPES.values() if format == named), None)
        return known or ("html" if _PAGE.search(start, 0, 1024) else None)
    return MEDIA_TYPES.get(media_type)


def read(item: Item) -> Iterator[Record]:
    stream: Any = Trickle(item.stream)
    entries = ArchiveIterator(stream, parse_http=False, quirks_mode=True, stream_detect=False)
    position = end = 0
    try:
        for position, entry in enumerate(entries, 1):
            # The library steps over what it cannot parse, and does not say so.
            if entry.stream_pos > end + _SLACK_BYTES:
                detail = f"{entry.stream_pos - end:,} bytes before this record are no WARC record"
                yield item.dropped("damaged_file", detail, position)
            header_bytes = sum(len(name) + len(value) + 4 for name, value in entry.headers.items_bytes())
            end = entry.stream_pos + header_bytes + entry.content_length
            url = (entry.headers.get("WARC-Target-URI") or "").strip("<>")
            if reason := entry.headers.get(DROPPED_HEADER):
                record = item.dropped(reason, entry.reader.read(4096).decode(errors="replace"), position)
            elif entry.headers.get("WARC-Type") in _DOCUMENT_TYPES and not url.startswith(
                ("dns:", "metadata:")
            ):
                record = _read_entry(item, entry, url, position)
            else:
                continue
            if stream.fault and record.reason == "truncated_file":
                break
            record.url, record.timestamp = url or None, entry.headers.get("WARC-Date")
            yield record
    except (OSError, ValueError) as error:
        raise stream.fault or Dropped("damaged_file", f"not a WARC record: {error}") from error
    if stream.fault:
        raise stream.fault
    if not position or stream.tell() > end + _SLACK_BYTES:
        raise Dropped("damaged_file", f"the last {stream.tell() - end:,} bytes are no WARC record")


def _read_entry(item: Item, entry: WarcRecord, url: str, position: int) -> Record:
    if entry.record_type == WarcRecordType.revisit:
        return item.dropped("revisit", "unchanged since an earlier crawl, and stored there", position)
    if entry.content_length > item.source.limits.document_bytes + CHUNK_BYTES:
        return item.too_large(position, b"")
    block = entry.reader.read()
    if len(block) < entry.content_length:
        return item.dropped("truncated_file", "the file ends inside this record", position, block)
    content_type = entry.headers.get("Content-Type") or ""
    content = block
    if block.startswith(b"HTTP/") and entry.record_type == WarcRecordType.response:
        status, content_type, content = _parse_response(block, item)
        if status not in (200, 203):
            return item.dropped("http_status", f"status {status}", position)
    if url.endswith("/robots.txt"):
        return item.dropped("not_a_document", "robots.txt", position)
    format = format_of_response(content_type, url, content)
    if format is None:
        return item.dropped("unsupported_format", content_type or "no content type", position)
    record = as_document(item, content, format, position)
    if charset := _CHARSET.search(content_type):
        record.declared_encoding = charset[1]
    if item.source.kind == "code":
        record.path = unquote(url.partition("?")[0].rpartition("/")[2]) or None
    return record


def _parse_response(block: bytes, item: Item) -> tuple[int | None, str, bytes]:
    """The status, the content type and the body, unchunked and decompressed."""
    most = item.source.limits.document_bytes + 1
    # Many archives store the body decoded and leave the headers that say it is not.
    for decoding in ("all", "content", "transfer", "none"):
        response = WarcRecord()
        response.init_headers(WarcRecordType.response)
        response.is_http = True
        response.set_bytes_content(block)
        try:
            response.parse_http(auto_decode=decoding, max_header_len=1 << 20, quirks_mode=True)
            content = _read_up_to(response, most)
        except (OSError, ValueError):
            continue
        if content or decoding == "none":
            item.budget.spend(len(content))
            return response.http_headers.status_code, response.http_headers.get("Content-Type") or "", content
    return None, "", b""


def _read_up_to(response: WarcRecord, most: int) -> bytes:
    chunks = []
    while most > 0 and (chunk := response.reader.read(1 << 18)):
        chunks.append(chunk)
        most -= len(chunk)
    return b"".join(chunks)
