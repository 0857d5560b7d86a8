"""Whole files, compression, archives, WARC and MediaWiki."""

import bz2
import gzip
import io
import lzma
import random
import tarfile
import zipfile

import pyarrow as pa
import pytest

from prep_assets.errors import PrepError
from prep_assets.sources import reading
from prep_assets.sources.streams import zstd
from prep_assets_tests.archives import zipped
from prep_assets_tests.test_reading_rows import CLEAN, ROWS, TEXTS, jsonl, parquet, read, told

COMPRESSORS = {"gz": gzip.compress, "bz2": bz2.compress, "xz": lzma.compress, "zst": zstd.compress}


def tarred(members):
    stream = io.BytesIO()
    with tarfile.open(fileobj=stream, mode="w") as archive:
        for name, content in members.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return stream.getvalue()


def warc_record(type, block, url="http://example.org/", content_type="application/http; msgtype=response"):
    head = f"WARC/1.0\r\nWARC-Type: {type}\r\nWARC-Target-URI: {url}\r\nWARC-Date: 2026-01-02T03:04:05Z\r\n"
    return (
        f"{head}Content-Type: {content_type}\r\nContent-Length: {len(block)}\r\n\r\n".encode()
        + block
        + b"\r\n\r\n"
    )


def response(body, *headers, status=200, type="text/html"):
    return warc_record(
        "response",
        "\r\n".join([f"HTTP/1.1 {status} X", f"Content-Type: {type}", *headers, "", ""]).encode() + body,
    )


def wiki_page(title, *texts, inside="<ns>0</ns>"):
    revisions = "".join(
        f"<revision><timestamp>202{year}-01-01T00:00:00Z</timestamp><text>{text}</text></revision>"
        for year, text in enumerate(texts)
    )
    return f"<page><title>{title}</title>{inside}{revisions}</page>"


def wiki_dump(*pages):
    site = "<siteinfo><base>https://example.org/wiki/Main</base><namespace>Talk</namespace></siteinfo>"
    return f'<mediawiki xmlns="http://www.mediawiki.org/xml/export-0.11/">{site}{"".join(pages)}</mediawiki>'


def noise(count, size):
    generator = random.Random(3)
    return [generator.randbytes(size // 2).hex() for _ in range(count)]


@pytest.mark.parametrize(
    ("name", "content", "outcome"),
    [
        ("a.HTM", b"<p>x", "html"),
        ("index.php?id=1", b"\n<!DOCTYPE html><p>x", "html"),
        ("a.md", b"<html> is a tag", "markdown"),
        ("a.rst", b"Title", "text"),
        ("a.txt", TEXTS[0].encode("gbk"), "text"),
        ("a.txt", TEXTS[1].encode("utf-16"), "text"),
        ("a.txt", b"litter\0 in a text", "text"),
        ("download", b"%PDF-1.7\n\0\1", "pdf"),
        ("a.docx", zipped({"word/document.xml": "x"}), "docx"),
        ("book", zipped({"mimetype": "application/epub+zip"}, zipfile.ZIP_STORED), "epub"),
        ("a.txt", b"", "empty"),
        ("a.jsonl", b"\n\n", "empty"),
        ("a.csv", b"text\n", "no_documents"),
        ("a.txt", bytes(range(256)) * 9, "binary_file"),
        ("a.xlsx", zipped({"xl/workbook.xml": "x"}), "unsupported_format"),
        ("a.doc", b"\xd0\xcf\x11\xe0" + bytes(600), "unsupported_format"),
        ("a.py", b"x = 1", "unsupported_format"),
        ("a.parquet", b"version https://git-lfs.github.com/spec/v1\n", "lfs_pointer"),
        ("a.zip", b"<html>Not found", "damaged_file"),
        ("a.tar", b"<html>Not found" * 99, "damaged_file"),
        ("a.warc", b"<html>Not found", "damaged_file"),
        ("a.jsonl", bytes(range(256)) * 99, "binary_file"),
        ("a.csv", bytes(range(256)) * 99, "binary_file"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_whole_files(tmp_path, name, content, outcome):
    (record,) = read(tmp_path, name, content)
    assert (record.reason or record.format, record.file, record.position) == (outcome, name, 0)
    assert record.reason or (record.content, record.path) == (content, name)


def test_format_and_encoding_settings(tmp_path):
    assert read(tmp_path, "a.jsonl", CLEAN, format="text")[0].content.decode() == CLEAN
    assert told(
        read(tmp_path, "a.txt", "text\n谢\n".encode("gbk") + "是".encode("gbk"), format="tsv", encoding="gbk")
    ) == ["谢", "是"]
    (record,) = read(tmp_path, "a.txt", "是".encode("gbk"), encoding="gbk")
    assert (record.encoding, record.declared_encoding) == (None, "gbk")
    assert told(read(tmp_path, "a.txt", "x" * 101, limits={"document_bytes": 100})) == ["too_large"]


@pytest.mark.parametrize("suffix", COMPRESSORS)
def test_compression_around_anything(tmp_path, suffix):
    compress = COMPRESSORS[suffix]
    assert told(read(tmp_path, f"a.jsonl.{suffix.upper()}", compress(CLEAN.encode()) * 2)) == TEXTS * 2
    assert told(read(tmp_path, f"a.parquet.{suffix}", compress(parquet(pa.Table.from_pylist(ROWS))))) == TEXTS
    assert told(read(tmp_path, f"a.tar.{suffix}", compress(tarred({"a.jsonl": CLEAN.encode()})))) == TEXTS
    assert told(read(tmp_path, f"unpacked.jsonl.{suffix}", CLEAN)) == TEXTS


CUT = {
    "a.jsonl.gz": lambda texts: gzip.compress(jsonl({"text": text} for text in texts).encode(), 1),
    "a.jsonl.zst": lambda texts: zstd.compress(jsonl({"text": text} for text in texts).encode()),
    "a.json.gz": lambda texts: gzip.compress(str(texts).replace("'", '"').encode(), 1),
    "a.csv.gz": lambda texts: gzip.compress("\n".join(["text", *texts]).encode(), 1),
    "a.tar": lambda texts: tarred({f"{n}.txt": text.encode() for n, text in enumerate(texts)}),
    "a.tgz": lambda texts: gzip.compress(CUT["a.tar"](texts), 1),
    "a.zip": lambda texts: zipped({f"{n}.txt": text for n, text in enumerate(texts)}),
    "rows.zip": lambda texts: zipped({"a.jsonl": jsonl({"text": text} for text in texts)}),
    "a.warc": lambda texts: b"".join(response(text.encode()) for text in texts),
    "a.warc.gz": lambda texts: b"".join(gzip.compress(response(text.encode()), 1) for text in texts),
    "a.xml": lambda texts: wiki_dump(*(wiki_page("T", text) for text in texts)).encode(),
}


@pytest.mark.parametrize("name", CUT)
@pytest.mark.parametrize("size", [3000, 30_000])
def test_a_cut_file_keeps_what_was_read_then_says_so_once(tmp_path, name, size):
    texts = noise(100, size)
    content = CUT[name](texts)
    *kept, last = told(read(tmp_path, name, content[: len(content) * 2 // 3]))
    assert last == "truncated_file"
    assert kept == texts[: len(kept)]
    assert len(kept) >= (40 if name.endswith("zst") else 64)


def test_a_tar_cut_between_members(tmp_path):
    assert told(read(tmp_path, "a.tar", tarred({"a.txt": b"a", "b.txt": b"b"})[:1024])) == [
        "a",
        "truncated_file",
    ]


@pytest.mark.parametrize(("name", "pack"), [("a.zip", zipped), ("a.tar", tarred)])
def test_member_names_are_only_labels(tmp_path, name, pack):
    (tmp_path / "in").mkdir()
    members = {
        "../escape.txt": b"a",
        f"{tmp_path}/absolute.txt": b"b",
        "__MACOSX/._a.txt": b"c",
        "x.png": b"d",
    }
    records = read(tmp_path / "in", name, pack(members | {"inner.zip": zipped({"d/rows.jsonl": CLEAN})}))
    assert told(records) == ["a", "b", "binary_file", *TEXTS]
    assert (records[0].file, records[-1].file) == (f"{name}!escape.txt", f"{name}!inner.zip!d/rows.jsonl")
    assert [path.name for path in tmp_path.rglob("*")] == ["in", name]


def test_an_archive_of_code(tmp_path):
    members = {
        "r/a.md": "# a",
        "r/.git/a": "a",
        "r/.git/b": "b",
        "r/node_modules/a.js": "a",
        "r/a.json": "{}",
    }
    records = read(tmp_path, "r.zip", zipped(members), kind="code")
    assert [(record.path, record.reason or record.format) for record in records] == [
        ("r/a.md", "code"),
        ("r/.git/", "version_control"),
        ("r/node_modules/", "vendored"),
        ("r/a.json", "code"),
    ]


def test_zip_from_chinese_windows_and_with_a_password(tmp_path):
    name = "社区图书馆整修通知".encode("gbk")
    content = bytearray(
        zipped({"locked.txt": "a", "x" * len(name) + ".txt": "b"}).replace(b"x" * len(name), name)
    )
    content[content.index(b"PK\1\2") + 8] |= 1
    records = read(tmp_path, "a.zip", bytes(content))
    assert told(records) == ["encrypted", "b"]
    assert records[1].path == "社区图书馆整修通知.txt"


def test_limits_on_nesting_and_expansion(tmp_path, monkeypatch):
    content = zipped({"a.txt": "a"})
    for _ in range(3):
        content = zipped({"inner.zip": content, "b.txt": "b"})
    assert told(read(tmp_path, "a.zip", content)) == ["nested_too_deep", "b", "b", "b"]

    monkeypatch.setattr(reading, "_FREE_EXPANSION", 0)
    bomb = zipped({"a.txt": "a", **{f"{n}.jsonl": b" " * 3_000_000 for n in range(3)}})
    assert told(read(tmp_path, "a.zip", bomb)) == ["a", "expands_too_much"]
    blank = gzip.compress(CLEAN.encode() + b"\n" * 20_000)
    assert told(read(tmp_path, "a.jsonl.gz", blank)) == [*TEXTS, "expands_too_much"]
    page = response(gzip.compress(b"x" * 3_000_000), "Content-Encoding: gzip")
    assert told(read(tmp_path, "a.warc", page)) == ["expands_too_much"]


def test_warc(tmp_path):
    body = TEXTS[0].encode("gbk")
    packed = gzip.compress(b"<p>packed")
    entries = [
        warc_record("warcinfo", b"software: x"),
        warc_record("request", b"GET / HTTP/1.1\r\n\r\n"),
        response(body, type='TEXT/HTML; charset="gb2312"'),
        response(
            b"%x\r\n%s\r\n0\r\n\r\n" % (len(packed), packed),
            "Transfer-Encoding: chunked",
            "Content-Encoding: gzip",
        ),
        response(b"<p>stored decoded", "Transfer-Encoding: chunked", "Content-Encoding: gzip"),
        response(b"<p>odd coding", "Content-Encoding: utf-8"),
        response(b"<p>Not found", status=404),
        response(b"GIF89a", type="image/gif"),
        response(b""),
        response(b"%PDF-1.4", type="application/octet-stream"),
        warc_record("conversion", b"from WET", "<http://example.org/wet>", "text/plain"),
    ]
    first, *rest = read(tmp_path, "a.warc", b"".join(entries))
    assert (first.content, first.format, first.declared_encoding, first.position) == (
        body,
        "html",
        "gb2312",
        3,
    )
    assert (first.url, first.timestamp) == ("http://example.org/", "2026-01-02T03:04:05Z")
    assert told(rest) == [
        *("<p>packed", "<p>stored decoded", "<p>odd coding"),
        *("http_status", "unsupported_format", "empty", "%PDF-1.4", "from WET"),
    ]
    assert [record.format for record in rest[-2:]] == ["pdf", "text"]
    assert rest[-1].url == "http://example.org/wet"


def test_bytes_that_are_no_warc_record_are_accounted_for(tmp_path):
    spoilt = response(b"<p>lost").replace(b"WARC/1.0", b"????????")
    content = response(b"<p>a") + spoilt + response(b"<p>b") + spoilt
    assert told(read(tmp_path, "a.warc", content)) == ["<p>a", "damaged_file", "<p>b", "damaged_file"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_mediawiki(tmp_path, encoding):
    dump = wiki_dump(
        wiki_page("A b: c", "old", "'''新''' &lt;ref&gt;"),
        wiki_page("B", "#重定向 [[A]]"),
        wiki_page("C", "x", inside='<ns>0</ns><redirect title="A"/>'),
        wiki_page("Template:D", "x", inside="<ns>10</ns>"),
        wiki_page("Talk:E", "x", inside=""),
    )
    records = read(tmp_path, "dump.xml-p1p9.bz2", bz2.compress(dump.encode(encoding)))
    assert told(records) == ["'''新''' <ref>", "redirect", "redirect", "not_an_article", "not_an_article"]
    first = records[0]
    assert (first.format, first.title, first.url) == ("wikitext", "A b: c", "https://example.org/wiki/A_b:_c")
    assert first.timestamp == "2021-01-01T00:00:00Z"


@pytest.mark.parametrize("name", [*CUT, "a.parquet"])
def test_damage_anywhere_raises_nothing_unexplained(tmp_path, name):
    texts = noise(5, 60)
    whole = CUT[name](texts) if name in CUT else parquet(pa.table({"text": texts}))
    generator = random.Random(4)
    for _ in range(40):
        content = bytearray(whole[: generator.choice([len(whole), generator.randrange(1, len(whole))])])
        content[generator.randrange(len(content))] = generator.randrange(256)
        try:
            records = read(tmp_path, name, bytes(content))
        except PrepError as error:
            assert "no row has a usable text field" in str(error)
        else:
            assert records
