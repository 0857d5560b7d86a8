"""Where a source's documents come from, and how its files are read."""

from typing import Annotated, Literal, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from prep_assets.config.base import Kind, RelativeToFile, Settings, refuse_credentials

FileFormat = Literal[
    "jsonl", "json", "parquet", "csv", "tsv", "warc", "mediawiki",
    "html", "markdown", "text", "wikitext", "pdf", "docx", "epub",
]  # fmt: skip


def _as_list(value: object) -> object:
    return [value] if isinstance(value, str) else value


def _check_encoding(name: str) -> str:
    try:
        "".encode(name)
    except LookupError:
        raise ValueError(f"{name!r} is not an encoding; try utf-8, gb18030, big5 or cp1252") from None
    return name


def _check_url(url: str) -> str:
    refuse_credentials(url)
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
        raise ValueError(f"{url!r} is not an http:// or https:// address")
    return url


def _check_host(host: str) -> str:
    parts = urlsplit(f"//{host}")
    if parts.netloc != host or not parts.hostname or parts.port == 0 or "*" in host:
        raise ValueError(f"{host!r} is not a host such as docs.example.org or localhost:8000")
    return host


Names = Annotated[tuple[str, ...], BeforeValidator(_as_list)]
Urls = Annotated[tuple[Annotated[str, AfterValidator(_check_url)], ...], BeforeValidator(_as_list)]
Hosts = Annotated[tuple[Annotated[str, AfterValidator(_check_host)], ...], BeforeValidator(_as_list)]


class FieldNames(Settings):
    """What the fields of a row are called. The usual names are found with no setting."""

    text: Names = ()
    """The field that holds the text, or several to join with blank lines."""
    any_text: Names = ()
    """For files that differ: the first of these fields that a row has is its text."""
    raw_html: str | None = None
    """The field that holds a page. It wins over the text, which is someone else's extraction of it."""
    messages: str | None = None
    """The field that holds a chat log, as a list of turns."""
    question: str | None = None
    """The field that holds a question; it is rendered with its answer."""
    answer: str | None = None
    """The field that holds an answer, or a list of them."""
    url: str | None = None
    """The field that holds the address, by which pages are grouped into sites."""
    timestamp: str | None = None
    """The field that holds the date, in ISO 8601 or as Unix time."""
    title: str | None = None
    """The field that holds the title."""
    path: str | None = None
    """The field that holds a file name, which tells the language of code."""


class Limits(Settings):
    """Bounds on the work that one input file can cause. Whatever exceeds one is dropped with a reason."""

    document_bytes: int = Field(default=64 << 20, gt=0, le=1 << 29)
    """The largest document. Several novels fit, and a worker can still hold a few copies."""
    expansion: int = Field(default=200, gt=0)
    """How many times its size a file may unpack to, past the first 256 MB. Text packs 3 to 30 times."""
    nesting: int = Field(default=3, gt=0, le=16)
    """How many archives may lie inside one another. A zip can be made to contain itself."""


class Crawl(Settings):
    """What to fetch. robots.txt is always obeyed."""

    urls: Urls = ()
    """Pages to start from. Their links are followed."""
    sitemaps: Urls = ()
    """Sitemaps, or indexes of them. Their pages are fetched, and the links on those are not followed."""
    hosts: Hosts = ()
    """Hosts to allow beside those of `urls` and `sitemaps`. Subdomains and ports must be named."""
    max_pages: int = Field(default=10_000, gt=0)
    """The most pages to fetch. A calendar or a search form has no last page."""
    max_depth: int = Field(default=5, ge=0)
    """How many links away from a start page to go; 0 fetches the start pages alone."""
    max_bytes: int = Field(default=2 << 30, gt=0)
    """The most bytes of pages to keep, so that a crawl cannot fill the disk."""
    max_page_bytes: int = Field(default=16 << 20, gt=0)
    """A larger download is abandoned: it is hardly a page."""
    delay: float = Field(default=1.0, ge=0)
    """Seconds between requests to one host. A longer Crawl-delay in robots.txt wins."""
    concurrency: int = Field(default=2, gt=0, le=32)
    """Requests in flight to one host. Two hide one slow page, and burden no server."""
    retries: int = Field(default=3, ge=0, le=10)
    """Further attempts after 429, 5xx or a lost connection, each after a longer wait."""
    timeout: float = Field(default=60, gt=0)
    """Seconds to wait for one page."""
    user_agent: str = Field(default="prep-crawler/1.0", pattern=r"^[!-~][ -~]*$")
    """The name that servers see and robots.txt addresses. Add a way to reach you."""

    @model_validator(mode="after")
    def _has_a_start(self) -> Self:
        if not self.urls and not self.sitemaps:
            raise ValueError("a crawl needs `urls` or `sitemaps`")
        return self


class Input(Settings):
    """The part of a source that decides which records it has."""

    kind: Kind = "web"
    """What the documents are. It picks the rule preset; in `code`, every text is kept as it is."""
    path: Annotated[str | None, RelativeToFile] = Field(default=None, min_length=1)
    """A file, folder, glob, or a URL such as s3:// or hf://. Each subfolder is a batch."""
    crawl: Crawl | None = None
    """Pages to fetch, in place of `path`."""
    fields: FieldNames = FieldNames()
    """The names of the fields, for JSON, Parquet and CSV."""
    format: FileFormat | None = None
    """What the files are, once unpacked, for when their names and first bytes mislead."""
    encoding: Annotated[str, AfterValidator(_check_encoding)] | None = None
    """The encoding of text that is not UTF-8. Unset, it is detected, which can fail on a few words."""
    exclude: Names = ()
    """Globs for files and folders to pass over, matched against a name or a path within the source."""
    limits: Limits = Limits()
    """Bounds on the size of a document and on what an archive unpacks to."""

    @model_validator(mode="after")
    def _has_one_origin(self) -> Self:
        if (self.path is None) == (self.crawl is None):
            raise ValueError("a source needs either `path` or `crawl`, and not both")
        return self
