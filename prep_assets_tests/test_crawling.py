"""The crawler, against servers on loopback that these tests start."""

import gzip
import subprocess
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import pairwise

import psutil
import pytest

from prep_assets.config.inputs import Crawl, Input
from prep_assets.errors import PrepError
from prep_assets.sources.crawling import crawl, crawled_files, is_complete
from prep_assets.sources.reading import read_records

pytest.importorskip("scrapy")


def page(*links, text="A page."):
    anchors = "".join(f'<a href="{link}">link</a>' for link in links)
    return 200, {"Content-Type": "text/html; charset=utf-8"}, f"<html><p>{text}</p>{anchors}</html>".encode()


def plain(text, type="text/plain"):
    return 200, {"Content-Type": type}, text if isinstance(text, bytes) else text.encode()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        site = self.server
        with site.lock:
            site.log.append((self.path, time.monotonic(), self.headers["User-Agent"]))
            site.active += 1
            site.most_active = max(site.most_active, site.active)
        answer = site.pages.get(self.path, (404, {}, b""))
        status, headers, body = answer() if callable(answer) else answer
        with site.lock:
            site.active -= 1
        self.send_response(status)
        for name, value in {**headers, "Content-Length": len(body)}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *arguments):
        pass


class Site(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.pages, self.log, self.lock, self.active, self.most_active = {}, [], threading.Lock(), 0, 0
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def handle_error(self, *arguments):
        pass  # the crawler hangs up on purpose

    @property
    def asked(self):
        return [path for path, *_ in self.log]


@pytest.fixture
def sites(monkeypatch):
    for name in ("http_proxy", "https_proxy", "all_proxy"):
        monkeypatch.delenv(name, raising=False)
        monkeypatch.delenv(name.upper(), raising=False)
    started = Site(), Site()
    yield started
    for site in started:
        site.shutdown()
        site.server_close()


def crawled(site, folder, **settings):
    settings = Crawl(**{"urls": [site.url + "/"], "delay": 0, **settings})
    crawl(settings, folder)
    records = [r for file in crawled_files(folder) for r in read_records(file, Input(crawl=settings))]
    by_path = {record.url.removeprefix(site.url): record for record in records}
    assert len(by_path) == len(records)
    return by_path


def test_a_site_is_fetched_within_its_host_rules_and_depth(sites, tmp_path):
    site, other = sites
    chinese = "陶喆在會議上發言".encode("gbk")
    links = "/a /a#part /private/x /away /moved /to-private /gone /big /bomb /gbk /a.png /blob /loop /quiet"
    site.pages = {
        "/robots.txt": plain("User-agent: *\nDisallow: /\n\nUser-agent: prep-crawler\nDisallow: /private"),
        "/": page(*links.split(), other.url + "/linked", "http://[broken"),
        "/a": page("/deep", "/"),
        "/deep": page("/too-deep"),
        "/away": (302, {"Location": other.url + "/redirected"}, b""),
        "/moved": (301, {"Location": "/a"}, b""),
        "/to-private": (302, {"Location": "/private/y"}, b""),
        "/loop": (302, {"Location": "/loop"}, b""),
        "/big": page(text="x" * 9000),
        "/bomb": (
            200,
            {"Content-Type": "text/html", "Content-Encoding": "gzip"},
            gzip.compress(b"x" * 99999),
        ),
        "/gbk": (
            200,
            {"Content-Type": "text/html; charset=gb2312", "Content-Encoding": "gzip"},
            gzip.compress(chinese),
        ),
        "/blob": plain("GIF89a", "image/gif"),
        "/quiet": page("/unwanted", text='<meta name="ROBOTS" content="index, nofollow">'),
    }
    records = crawled(site, tmp_path, max_depth=2, max_page_bytes=5000)
    assert {path: record.reason for path, record in records.items()} == {
        **dict.fromkeys(["/", "/a", "/deep", "/gbk", "/quiet"]),
        **dict.fromkeys(["/private/x", "/to-private"], "robots_txt"),
        **dict.fromkeys(["/big", "/bomb"], "too_large"),
        "/away": "other_host",
        "/gone": "http_status",
        "/blob": "unsupported_format",
        "/loop": "fetch_failed",
    }
    assert (records["/gbk"].content, records["/gbk"].declared_encoding) == (chinese, "gb2312")
    assert records["/"].timestamp.endswith("Z")
    assert other.log == []
    assert not {"/private/x", "/private/y", "/too-deep", "/a.png", "/unwanted"} & set(site.asked)
    assert {agent for *_, agent in site.log} == {"prep-crawler/1.0"}

    asked = len(site.log)
    assert crawled(site, tmp_path).keys() == records.keys()
    assert len(site.log) == asked


def test_crawl_delay_and_retry_after_are_waited_out(sites, tmp_path):
    site, _ = sites
    answers = iter([(429, {"Retry-After": "1"}, b""), (503, {}, b""), page("/a", "/b")])
    site.pages = {
        "/robots.txt": plain("User-agent: *\nCrawl-delay: 0.3"),
        "/": lambda: next(answers),
        "/a": page(),
        "/b": page(),
    }
    assert [record.reason for record in crawled(site, tmp_path).values()] == [None] * 3
    gaps = [later[1] - earlier[1] for earlier, later in pairwise(site.log)]
    assert gaps[1] >= 1
    assert gaps[2] >= 1.2
    # A busy machine can deliver one request late, which shortens the gap after it.
    assert site.log[-1][1] - site.log[2][1] >= 1.2 + 0.3 + 0.3


def test_sitemaps_with_caps_on_pages_and_concurrency(sites, tmp_path):
    site, other = sites

    def slow():
        time.sleep(0.05)
        return page("/linked")

    listed = [other.url + "/x", *(f"{site.url}/{number}" for number in range(20))]
    urlset = "<urlset>" + "".join(f"<url><loc>{url}</loc></url>" for url in listed) + "</urlset>"
    site.pages = {
        "/map.xml": plain(f"<sitemapindex><sitemap><loc>{site.url}/m.gz</loc></sitemap></sitemapindex>"),
        "/m.gz": plain(gzip.compress(urlset.encode()), "application/gzip"),
        **{f"/{number}": slow for number in range(20)},
    }
    records = crawled(site, tmp_path, urls=[], sitemaps=site.url + "/map.xml", max_pages=12, concurrency=2)
    assert [record.reason for record in records.values()] == [None] * 12
    assert len(site.log) == 12 + 3
    assert site.most_active <= 2
    assert other.log == []


def test_a_named_host_is_followed_and_bytes_are_capped(sites, tmp_path):
    site, other = sites
    site.pages = {"/": (302, {"Location": other.url + "/0"}, b"")}
    other.pages = {f"/{number}": page(f"/{number + 1}", text="x" * 1000) for number in range(10)}
    records = crawled(site, tmp_path, hosts=other.url.removeprefix("http://"), max_bytes=3500)
    assert [record.reason for record in records.values()] == [None, None, None, "too_large"]
    assert other.asked == ["/robots.txt", "/0", "/1", "/2", "/3"]


def test_nothing_is_fetched_while_robots_txt_fails(sites, tmp_path):
    site, _ = sites
    site.pages = {"/robots.txt": (500, {}, b""), "/": page()}
    with pytest.raises(PrepError, match=r"fetched no page.*robots\.txt"):
        crawled(site, tmp_path, retries=0)
    assert site.asked == ["/robots.txt"]
    assert not is_complete(tmp_path)


def test_a_long_pause_leaves_the_crawl_to_be_resumed(sites, tmp_path):
    site, _ = sites
    site.pages = {"/": page("/a", "/b"), "/a": (429, {"Retry-After": "7200"}, b""), "/b": page()}
    with pytest.raises(PrepError, match="pause of 120 minutes"):
        crawled(site, tmp_path, concurrency=1)
    site.pages["/a"] = page()
    assert [record.reason for record in crawled(site, tmp_path).values()] == [None] * 3
    assert site.asked.count("/") == 1


def test_a_killed_crawl_stops_and_then_resumes(sites, tmp_path):
    site, _ = sites
    reached, released = threading.Event(), threading.Event()

    def stall():
        reached.set()
        released.wait(30)
        return page("/3")

    site.pages = {"/": page("/1"), "/1": page("/2"), "/2": stall, "/3": page()}
    script = (
        "import pathlib, sys; from prep_assets.sources.crawling import Crawl, crawl;"
        "crawl(Crawl(urls=sys.argv[1], delay=0), pathlib.Path(sys.argv[2]))"
    )
    with subprocess.Popen([sys.executable, "-c", script, site.url + "/", tmp_path]) as parent:
        assert reached.wait(60)
        (child,) = psutil.Process(parent.pid).children()
        listening = [socket for socket in child.net_connections() if socket.status == psutil.CONN_LISTEN]
        parent.kill()
    released.set()
    assert listening == []
    assert crawled_files(tmp_path) == []
    assert list(crawled(site, tmp_path)) == ["/", "/1", "/2", "/3"]
    assert [site.asked.count(path) for path in ("/", "/1", "/3")] == [1, 1, 1]
