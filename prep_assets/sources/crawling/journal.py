"""What a crawl has seen and fetched. Scrapy's own job folder is pickled, and survives only a clean stop."""

import gzip
import io
import os
import sqlite3
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from fastwarc.warc import WarcRecord, WarcRecordType
from w3lib.url import canonicalize_url

from prep_assets.errors import PrepError
from prep_assets.sources.crawling import COMPLETE
from prep_assets.sources.readers.warc import DROPPED_HEADER

SITEMAP_DEPTH = -1
# Compressed WARC cannot be split among cores, so a crawl is several files.
_PAGES_PER_FILE = 500
_SCHEMA = """
PRAGMA locking_mode=EXCLUSIVE; PRAGMA journal_mode=WAL; PRAGMA synchronous=NORMAL;
CREATE TABLE IF NOT EXISTS urls (
    key TEXT PRIMARY KEY, url TEXT, depth INTEGER,
    state TEXT DEFAULT 'waiting',  -- or: kept, failed, forbidden, passed
    size INTEGER DEFAULT 0, outages INTEGER DEFAULT 0, detail TEXT, record BLOB
);
CREATE INDEX IF NOT EXISTS by_state ON urls (state, depth, size);
"""


class Waiting(NamedTuple):
    url: str
    depth: int


def _warc_record(type: WarcRecordType, url: str, headers: Mapping[str, str], block: bytes) -> bytes:
    record = WarcRecord()
    record.init_headers(type)
    date = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
    for name, value in {"WARC-Target-URI": url, "WARC-Date": date, **headers}.items():
        record.headers.set(name, value)
    record.set_bytes_content(block)
    stream = io.BytesIO()
    record.write(stream)
    return gzip.compress(stream.getvalue(), 6, mtime=0)


class Journal:
    """A page and its links are committed together, so a kill loses only the requests in flight."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._path = folder / "journal.sqlite"
        self._database = sqlite3.connect(self._path, timeout=5)
        try:
            self._database.executescript(_SCHEMA)
        except sqlite3.OperationalError as error:
            raise PrepError(f"Cannot crawl into {folder}; is another run doing so? ({error})") from error
        # What an outage cost gets a second run. What fails in that one too is taken to be broken.
        self._database.execute("UPDATE urls SET state = 'waiting' WHERE state = 'failed' AND outages = 1")
        self.known: int = self._database.execute("SELECT count(*) FROM urls").fetchone()[0]
        self.kept_bytes = int(self._database.execute("SELECT total(size) FROM urls").fetchone()[0])

    def add(self, urls: Iterable[str], depth: int) -> None:
        rows = ((canonicalize_url(url), url, depth) for url in urls)
        added = self._database.executemany(
            "INSERT OR IGNORE INTO urls (key, url, depth) VALUES (?, ?, ?)", rows
        )
        self.known += max(added.rowcount, 0)

    def next_round(self, most: int) -> list[Waiting]:
        """Addresses of the least depth, so that each page is reached by its shortest way."""
        query = """SELECT url, depth FROM urls WHERE state = 'waiting'
            AND depth = (SELECT min(depth) FROM urls WHERE state = 'waiting') LIMIT ?"""
        return [Waiting(*row) for row in self._database.execute(query, (max(most, 0),))]

    def count(self, *states: str) -> int:
        """Of pages, not sitemaps."""
        query = "SELECT count(*) FROM urls WHERE state = ? AND depth >= 0"
        return sum(self._database.execute(query, (state,)).fetchone()[0] for state in states)

    def is_kept(self, url: str) -> bool:
        query = "SELECT 1 FROM urls WHERE key = ? AND state = 'kept'"
        return self._database.execute(query, (canonicalize_url(url),)).fetchone() is not None

    def _settle(
        self, url: str, state: str, record: bytes | None = None, size: int = 0, detail: str = ""
    ) -> None:
        query = (
            "UPDATE urls SET state = ?, record = ?, size = ?, detail = ? WHERE key = ? AND state != 'kept'"
        )
        self._database.execute(query, (state, record, size, detail, canonicalize_url(url)))
        self._database.commit()

    def keep(self, url: str, content_type: bytes, body: bytes) -> None:
        """Other headers are left out: the body is already decoded, and cookies are nobody's business."""
        head = b"HTTP/1.1 200 OK\r\nContent-Type: %s\r\nContent-Length: %d\r\n\r\n" % (
            content_type,
            len(body),
        )
        headers = {"Content-Type": "application/http; msgtype=response"}
        self._settle(url, "kept", _warc_record(WarcRecordType.response, url, headers, head + body), len(body))
        self.kept_bytes += len(body)

    def pass_over(self, url: str) -> None:
        """For a sitemap that has been read, or an address that led to another."""
        self._settle(url, "passed")

    def fail(self, url: str, reason: str, detail: str, is_outage: bool = False) -> int:
        """Returns the number of runs in which an outage has cost this address."""
        query = "UPDATE urls SET outages = outages + ? WHERE key = ? RETURNING outages"
        outages: int = self._database.execute(query, (is_outage, canonicalize_url(url))).fetchall()[0][0]
        headers = {DROPPED_HEADER: reason, "Content-Type": "text/plain"}
        record = _warc_record(WarcRecordType.metadata, url, headers, detail.encode())
        self._settle(url, "forbidden" if reason == "robots_txt" else "failed", record, detail=detail)
        return outages

    def publish(self) -> None:
        """Writes the WARC files in order of address, whatever order the pages came in."""
        if not self.count("kept"):
            query = "SELECT url || ': ' || detail FROM urls WHERE detail != '' ORDER BY depth, key LIMIT 3"
            causes = "; ".join(row[0] for row in self._database.execute(query))
            self._discard()
            raise PrepError(f"The crawl fetched no page. {causes or 'No address on its hosts was found.'}")
        for stale in self._folder.glob("*.warc.gz"):
            stale.unlink()
        records = enumerate(
            self._database.execute("SELECT record FROM urls WHERE record NOT NULL ORDER BY key")
        )
        for number, group in groupby(records, lambda item: item[0] // _PAGES_PER_FILE):
            with (self._folder / f"pages-{number:05}.warc.gz").open("wb") as file:
                file.writelines(record for _, (record,) in group)
                file.flush()
                os.fsync(file.fileno())
        (self._folder / COMPLETE).touch()
        self._discard()

    def _discard(self) -> None:
        self._database.close()
        self._path.unlink()
