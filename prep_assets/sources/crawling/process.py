"""The child process of a crawl. Settings come on standard input; its last line of output says what failed."""

import os
import sys
import threading
from pathlib import Path
from typing import Any

from scrapy.crawler import AsyncCrawlerProcess

from prep_assets.config.inputs import Crawl
from prep_assets.errors import PrepError
from prep_assets.sources.crawling.journal import Journal
from prep_assets.sources.crawling.politeness import BUSY_STATUSES, OnlyOurHosts, Pacing, allowed_hosts
from prep_assets.sources.crawling.spider import SiteSpider


def scrapy_settings(crawl: Crawl) -> dict[str, Any]:
    return {
        "PREP_CRAWL": crawl,
        "USER_AGENT": crawl.user_agent,
        "ROBOTSTXT_OBEY": True,
        "DOWNLOADER_MIDDLEWARES": {
            "scrapy.downloadermiddlewares.offsite.OffsiteMiddleware": None,
            OnlyOurHosts: 10,
            Pacing: 990,
        },
        "CONCURRENT_REQUESTS": min(2 * crawl.concurrency * len(allowed_hosts(crawl)), 128),
        "CONCURRENT_REQUESTS_PER_DOMAIN": 128,  # `Pacing` holds requests back, not Scrapy's queues
        "SCHEDULER_MEMORY_QUEUE": "scrapy.squeues.FifoMemoryQueue",
        "RETRY_TIMES": crawl.retries,
        "RETRY_HTTP_CODES": BUSY_STATUSES,
        "REDIRECT_MAX_TIMES": 10,
        "METAREFRESH_MAXDELAY": 2,  # a page that reloads after a minute is a page, not a redirect
        "HTTPERROR_ALLOW_ALL": True,
        "DOWNLOAD_TIMEOUT": crawl.timeout,
        "DOWNLOAD_MAXSIZE": crawl.max_page_bytes,
        "DOWNLOAD_WARNSIZE": 0,
        "DOWNLOAD_VERIFY_CERTIFICATES": True,
        "DOWNLOAD_HANDLERS": dict.fromkeys(("data", "file", "s3", "ftp")),
        "DEFAULT_REQUEST_HEADERS": {"Accept-Language": None},  # Scrapy would ask Chinese sites for English
        "COOKIES_ENABLED": False,
        # Each of these two would listen on a port and run code that is sent to it.
        "TELNETCONSOLE_ENABLED": False,
        "REMOTE_CONTROL_ENABLED": False,
        "EXTENSIONS_BASE": {},
        "LOG_LEVEL": "CRITICAL",
    }


def run(crawl: Crawl, folder: Path) -> None:
    journal = Journal(folder)
    process = AsyncCrawlerProcess(scrapy_settings(crawl))
    crawler = process.create_crawler(SiteSpider)
    process.crawl(crawler, crawl, journal)
    process.start(install_signal_handlers=False)
    spider = crawler.spider
    if not isinstance(spider, SiteSpider) or not spider.is_finished:
        raise PrepError("The crawl was interrupted. Run again to resume it.")
    if spider.fault:
        raise PrepError(f"The crawl was stopped: {spider.fault} Run again later to resume it.")
    journal.publish()


def _exit_with_parent() -> None:
    os.read(sys.stdin.fileno(), 1)
    os._exit(1)


if __name__ == "__main__":
    settings = Crawl.model_validate_json(sys.stdin.buffer.readline())
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    try:
        run(settings, Path(sys.argv[1]))
    except PrepError as error:
        sys.exit(str(error))
