"""What Scrapy leaves out: exact hosts, Crawl-delay, backing off, and a robots.txt that cannot be had."""

import asyncio
import time
from collections import defaultdict
from dataclasses import dataclass
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Any, Self
from urllib.parse import urlsplit

from scrapy import Request, signals
from scrapy.crawler import Crawler
from scrapy.exceptions import IgnoreRequest
from scrapy.http import Response
from w3lib.url import safe_url_string

from prep_assets.config.inputs import Crawl

BUSY_STATUSES = (408, 429, *range(500, 600))
_LONGEST_BACKOFF = 60.0
_LONGEST_RETRY_AFTER = 900.0

Host = tuple[str | None, int | None]


class Refused(IgnoreRequest):
    """A request that is not sent. Its arguments are the reason and the detail."""


def host_of(url: str) -> Host:
    """A site is the same over http and https, but not on another port."""
    try:
        parts = urlsplit(url)
        if parts.scheme in ("http", "https"):
            return parts.hostname, None if parts.port == {"http": 80, "https": 443}[
                parts.scheme
            ] else parts.port
    except ValueError:
        pass
    return None, None


def allowed_hosts(settings: Crawl) -> set[Host]:
    urls = (
        *settings.urls,
        *settings.sitemaps,
        *(f"http://{host.removesuffix(':443')}" for host in settings.hosts),
    )
    return {host_of(safe_url_string(url)) for url in urls}


class OnlyOurHosts:
    """Comes first, and sees every hop of a redirect. Scrapy's filter lets in subdomains and other ports."""

    def __init__(self, crawler: Crawler) -> None:
        self._hosts = allowed_hosts(crawler.settings["PREP_CRAWL"])

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    def process_request(self, request: Request) -> None:
        if host_of(request.url) not in self._hosts:
            raise Refused(
                "other_host", f"it leads to {urlsplit(request.url).netloc}, which is not in `hosts`"
            )


@dataclass
class _Pace:
    in_flight: asyncio.Semaphore
    turn: asyncio.Lock
    delay: float
    last_sent: float = float("-inf")
    quiet_until: float = 0.0
    failures: int = 0


class Pacing:
    """Comes last, so that retries, redirects and robots.txt itself all wait their turn."""

    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler
        self._settings = settings = crawler.settings["PREP_CRAWL"]
        self._paces: dict[Host, _Pace] = defaultdict(
            lambda: _Pace(asyncio.Semaphore(settings.concurrency), asyncio.Lock(), settings.delay)
        )
        self._with_rules: set[str] = set()
        self._sent: set[Request] = set()
        crawler.signals.connect(self._robots_parsed, signals.robots_parsed)

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    def _robots_parsed(self, robotparser: Any, request: Request, response: Response) -> None:
        if response.status not in BUSY_STATUSES:
            self._with_rules.add(urlsplit(request.url).netloc)
            pace = self._paces[host_of(request.url)]
            pace.delay = max(pace.delay, robotparser.crawl_delay(self._settings.user_agent) or 0)

    async def process_request(self, request: Request) -> None:
        # RFC 9309: a server that fails to give its rules has forbidden everything.
        if (
            not request.meta.get("dont_obey_robotstxt")
            and urlsplit(request.url).netloc not in self._with_rules
        ):
            raise Refused("fetch_failed", "robots.txt gave no answer, an error, or a redirect out of `hosts`")
        pace = self._paces[host_of(request.url)]
        await pace.in_flight.acquire()
        self._sent.add(request)
        async with pace.turn:
            while (wait := max(pace.last_sent + pace.delay, pace.quiet_until) - time.monotonic()) > 0:
                if self._spider.is_stopping:
                    break
                await asyncio.sleep(min(wait, 1))
            if self._spider.is_stopping:
                raise Refused("stopped", "")
            pace.last_sent = time.monotonic()

    def process_response(self, request: Request, response: Response) -> Response:
        asked = _retry_after(response) if response.status in BUSY_STATUSES else None
        if asked is not None and asked > _LONGEST_RETRY_AFTER:
            self._spider.stop(f"{urlsplit(request.url).netloc} asks for a pause of {asked / 60:.0f} minutes.")
        self._finish(request, asked)
        return response

    def process_exception(self, request: Request, exception: Exception) -> None:
        self._finish(request, 0.0)

    @property
    def _spider(self) -> Any:
        return self._crawler.spider

    def _finish(self, request: Request, pause: float | None) -> None:
        """`pause` is None after a success. A failure quiets the whole host, for twice as long each time."""
        if request not in self._sent:
            return
        self._sent.remove(request)
        pace = self._paces[host_of(request.url)]
        pace.failures = 0 if pause is None else min(pace.failures + 1, 16)
        if pause is not None:
            backoff = min(max(pace.delay, 0.1) * 2**pace.failures, _LONGEST_BACKOFF)
            pace.quiet_until = max(pace.quiet_until, time.monotonic() + max(pause, backoff))
        pace.in_flight.release()


def _retry_after(response: Response) -> float:
    value = (response.headers.get("Retry-After") or b"").decode("ascii", "replace").strip()
    try:
        return (
            float(value)
            if value.isdigit()
            else (parsedate_to_datetime(value) - datetime.now(UTC)).total_seconds()
        )
    except (ValueError, TypeError):
        return 0.0
