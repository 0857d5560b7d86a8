"""Which addresses to fetch, a round at a time, and what becomes of each."""

from collections.abc import AsyncIterator, Iterable, Iterator
from itertools import islice
from typing import Any
from urllib.parse import urldefrag, urljoin, urlsplit

from scrapy import Request, Spider, signals
from scrapy.exceptions import DontCloseSpider, DownloadCancelledError, IgnoreRequest
from scrapy.http import HtmlResponse, Response
from scrapy.linkextractors import IGNORED_EXTENSIONS, LinkExtractor
from scrapy.utils.gz import gunzip, gzip_magic_number
from scrapy.utils.sitemap import Sitemap, sitemap_urls_from_robots
from scrapy.utils.url import strip_url
from w3lib.url import safe_url_string

from prep_assets.config.inputs import Crawl
from prep_assets.sources.crawling.journal import SITEMAP_DEPTH, Journal
from prep_assets.sources.crawling.politeness import BUSY_STATUSES, Refused, allowed_hosts, host_of
from prep_assets.sources.readers.warc import format_of_response

_ROUND = 500
_MOST_OUTAGES_IN_A_ROW = 10
# The protocol's own limit.
_SITEMAP_BYTES = 50 << 20
_LONGEST_URL = 2048


class SiteSpider(Spider):
    name = "prep"

    def __init__(self, crawl: Crawl, journal: Journal) -> None:
        super().__init__()
        self._crawl = crawl
        self._journal = journal
        self._hosts = allowed_hosts(crawl)
        self._links = LinkExtractor(deny_extensions=set(IGNORED_EXTENSIONS) - {"pdf", "docx", "epub"})
        self._outages = 0
        self.is_stopping = False
        self.is_finished = False
        self.fault: str | None = None

    async def start(self) -> AsyncIterator[Any]:
        self.crawler.signals.connect(self._next_round, signals.spider_idle)
        self._journal.add(map(safe_url_string, self._crawl.sitemaps), SITEMAP_DEPTH)
        self._journal.add((safe_url_string(urldefrag(url).url) for url in self._crawl.urls), 0)
        for request in self._requests():
            yield request

    def stop(self, fault: str | None = None) -> None:
        """Sends nothing more. With a fault, the crawl stays unfinished and can be resumed."""
        self.is_stopping = True
        self.fault = self.fault or fault

    def _requests(self) -> list[Request]:
        # Asking for no more than is left makes the cap exact, whatever is in flight.
        left = 0 if self.is_stopping else self._crawl.max_pages - self._journal.count("kept", "failed")
        requests = []
        for url, depth in self._journal.next_round(min(left, _ROUND)):
            meta: dict[str, Any] = {"address": url, "level": depth}
            meta["dont_obey_robotstxt"] = depth == SITEMAP_DEPTH and urlsplit(url).path == "/robots.txt"
            if depth == SITEMAP_DEPTH:
                meta["download_maxsize"] = _SITEMAP_BYTES
            requests.append(Request(url, self._fetched, errback=self._failed, meta=meta, dont_filter=True))
        return requests

    def _next_round(self) -> None:
        requests = self._requests()
        for request in requests:
            self.crawler.engine.crawl(request)
        if requests:
            raise DontCloseSpider
        self.is_finished = True

    def _fetched(self, response: Response) -> None:
        address = response.meta["address"]
        if response.status not in (200, 203):
            self._fail(address, "http_status", f"status {response.status}", response.status in BUSY_STATUSES)
            return
        self._outages = 0
        try:
            if response.meta["level"] == SITEMAP_DEPTH:
                self._read_sitemap(response, address)
            else:
                self._read_page(response, address, response.meta["level"])
        except Exception as error:  # left waiting, the address would be asked for in every round
            self._fail(address, "unreadable_page", f"{type(error).__name__}: {error}")

    def _read_page(self, response: Response, address: str, depth: int) -> None:
        url = strip_url(response.url, strip_default_port=False)
        content_type = response.headers.get("Content-Type") or b""
        if format_of_response(content_type.decode("latin-1"), url, response.body) is None:
            self._fail(address, "unsupported_format", content_type.decode("latin-1") or "no content type")
            return
        if not self._journal.is_kept(url):
            if self._journal.kept_bytes + len(response.body) > self._crawl.max_bytes:
                self._fail(address, "too_large", "the crawl has reached `max_bytes`")
                self.stop()
                return
            if depth < self._crawl.max_depth and isinstance(response, HtmlResponse):
                self._add(self._links_of(response), response, depth + 1)
            self._journal.add([url], depth)
            self._journal.keep(url, content_type, response.body)
        self._journal.pass_over(address)

    def _links_of(self, response: HtmlResponse) -> Iterator[str]:
        orders = response.xpath("//meta[translate(@name, 'ROBTS', 'robts') = 'robots']/@content").getall()
        orders += [value.decode("latin-1") for value in response.headers.getlist("X-Robots-Tag")]
        if not {"nofollow", "none"} & {word.strip() for word in ",".join(orders).lower().split(",")}:
            links = self._links.extract_links(response)
            yield from (
                link.url for link in links if not link.nofollow and not link.url.endswith("/robots.txt")
            )

    def _read_sitemap(self, response: Response, address: str) -> None:
        body = (
            gunzip(response.body, max_size=_SITEMAP_BYTES) if gzip_magic_number(response) else response.body
        )
        # A sitemap's pages are as deep as is allowed, so their links are not followed.
        depth = max(self._crawl.max_depth, 1)
        if urlsplit(address).path == "/robots.txt":
            self._add(sitemap_urls_from_robots(body, response.url), response, SITEMAP_DEPTH)
        elif body.lstrip(b"\xef\xbb\xbf \r\n").startswith(b"http"):
            self._add(body.decode("utf-8-sig", "replace").split(), response, depth)
        elif (sitemap := Sitemap(body)).type in ("urlset", "sitemapindex"):
            urls = (entry["loc"] for entry in sitemap if entry.get("loc"))
            self._add(urls, response, depth if sitemap.type == "urlset" else SITEMAP_DEPTH)
        else:
            self._fail(address, "unreadable_page", "not a sitemap")
            return
        self._journal.pass_over(address)

    def _add(self, urls: Iterable[str], response: Response, depth: int) -> None:
        # Far more than can be fetched, and still a bound on a site that makes up addresses.
        room = max(10 * self._crawl.max_pages + 1000 - self._journal.known, 0)
        found = filter(None, (self._on_our_hosts(response.url, url) for url in urls))
        self._journal.add(islice(found, room), depth)

    def _on_our_hosts(self, base: str, link: str) -> str | None:
        try:
            url = safe_url_string(urldefrag(urljoin(base, link)).url)
        except ValueError:
            return None
        return url if len(url) <= _LONGEST_URL and host_of(url) in self._hosts else None

    def _failed(self, failure: Any) -> None:
        address, error = failure.request.meta["address"], failure.value
        if isinstance(error, Refused):
            reason, detail = error.args
            if reason != "stopped":
                self._fail(address, reason, detail, is_outage=reason == "fetch_failed")
        elif isinstance(error, DownloadCancelledError) or "DOWNLOAD_MAXSIZE" in str(error):
            self._fail(address, "too_large", f"over {self._crawl.max_page_bytes:,} bytes (`max_page_bytes`)")
        elif isinstance(error, IgnoreRequest):
            self._fail(address, "robots_txt" if "robots.txt" in str(error) else "fetch_failed", str(error))
        else:
            self._fail(address, "fetch_failed", f"{type(error).__name__}: {error}", is_outage=True)

    def _fail(self, address: str, reason: str, detail: str, is_outage: bool = False) -> None:
        detail = " ".join(detail.split())
        if self._journal.fail(address, reason, detail, is_outage) == 1 and is_outage:
            self._outages += 1
        if self._outages >= _MOST_OUTAGES_IN_A_ROW:
            self.stop(f"{self._outages} pages in a row failed, the last being {address}: {detail}.")
