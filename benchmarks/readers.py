"""Times each reader on the same real text: `python -m benchmarks.readers SHARED`.

Figures are CPU time for each MB of documents that come out, the best of three runs.
"""

import bz2
import csv
import gzip
import io
import json
import lzma
import sys
import tarfile
import tempfile
import zipfile
from collections.abc import Iterator
from pathlib import Path
from xml.sax.saxutils import escape

import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks.runs import best_seconds
from prep_assets.config.inputs import Input
from prep_assets.sources.discovery import find_batches
from prep_assets.sources.reading import read_records
from prep_assets.sources.records import Record
from prep_assets.sources.streams import zstd

SMALL_FILES = 100_000
TINY_ROWS = 500_000


def records_of(path: Path) -> Iterator[Record]:
    source = Input(path=str(path))
    for files in find_batches(source).values():
        for file in files:
            yield from read_records(file, source)


def seconds_to_read(path: Path) -> float:
    return best_seconds(lambda: sum(1 for _ in records_of(path)))


def write_samples(texts: list[str], folder: Path) -> None:
    rows = [{"id": str(number), "text": text} for number, text in enumerate(texts)]
    lines = "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows).encode()
    pages = "".join(f"<page><ns>0</ns><revision><text>{escape(t)}</text></revision></page>" for t in texts)
    dump = f"<mediawiki>{pages}</mediawiki>".encode()
    head = b"WARC/1.0\r\nWARC-Type: response\r\nContent-Length: %d\r\n\r\n"
    blocks = [b"HTTP/1.1 200 OK\r\nContent-Type: text/plain\r\n\r\n" + text.encode() for text in texts]
    entries = [head % len(block) + block + b"\r\n\r\n" for block in blocks]
    contents = {
        "rows.jsonl": lines,
        "escaped.jsonl": "".join(json.dumps(row) + "\n" for row in rows).encode(),
        "rows.jsonl.gz": gzip.compress(lines, 6),
        "rows.jsonl.zst": zstd.compress(lines),
        "rows.jsonl.xz": lzma.compress(lines, preset=1),
        "rows.jsonl.bz2": bz2.compress(lines),
        "array.json": json.dumps(rows, ensure_ascii=False, indent=2).encode(),
        "pages.warc": b"".join(entries),
        "pages.warc.gz": b"".join(gzip.compress(entry, 6) for entry in entries),
        "dump.xml": dump,
        "dump.xml.bz2": bz2.compress(dump),
    }
    for name, content in contents.items():
        (folder / name).write_bytes(content)
    pq.write_table(pa.Table.from_pylist(rows), folder / "rows.parquet", compression="zstd")
    with (folder / "rows.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([("id", "text"), *enumerate(texts)])
    with (
        zipfile.ZipFile(folder / "files.zip", "w", zipfile.ZIP_DEFLATED) as zipped,
        tarfile.open(folder / "files.tar", "w") as tarred,
    ):
        for number, text in enumerate(texts):
            member = tarfile.TarInfo(f"{number}.txt")
            member.size = len(text.encode())
            zipped.writestr(member.name, text)
            tarred.addfile(member, io.BytesIO(text.encode()))


def time_formats(texts: list[str], folder: Path) -> None:
    write_samples(texts, folder)
    megabytes = sum(len(text.encode()) for text in texts) / 1e6
    print(f"{len(texts):,} documents, {megabytes:.1f} MB")
    costs = {}
    for path in sorted(folder.iterdir()):
        if sum(record.reason is None for record in records_of(path)) != len(texts):
            raise SystemExit(f"{path.name} lost documents")
        costs[path.name] = 1000 * seconds_to_read(path) / megabytes
    for name, cost in sorted(costs.items(), key=lambda item: item[1]):
        print(f"{name:<16}{cost:6.1f} ms/MB")
    packed = (folder / "dump.xml.bz2").read_bytes()
    print(f"{'bz2 alone':<16}{1000 * best_seconds(lambda: bz2.decompress(packed)) / megabytes:6.1f} ms/MB")


def time_small_things(folder: Path) -> None:
    rows = folder / "tiny.jsonl"
    rows.write_text("".join(f'{{"id": {n}, "text": "第{n}条：收到"}}\n' for n in range(TINY_ROWS)), "utf-8")
    print(f"tiny rows       {1e6 * seconds_to_read(rows) / TINY_ROWS:6.1f} µs each")
    files = folder / "files"
    files.mkdir()
    for number in range(SMALL_FILES):
        (files / f"{number}.txt").write_text(f"第{number}条通知：请提前储水。\n" * 10, "utf-8")
    listing = best_seconds(lambda: find_batches(Input(path=str(files))))
    print(
        f"{SMALL_FILES:,} files: listed in {listing:.1f} s, listed and read in {seconds_to_read(files):.1f} s"
    )


def main(shared: Path) -> None:
    sources = ("news_en", "news_zh", "wiki_zh", "books_en")
    records = (record for source in sources for record in records_of(shared / "corpus" / source))
    texts = [record.content.decode() for record in records if not record.reason]
    texts = [
        "".join(filter(lambda c: c >= " " or c in "\n\t", text)) for text in texts
    ]  # XML forbids the rest
    with tempfile.TemporaryDirectory() as folder:
        time_formats(texts, Path(folder))
        time_small_things(Path(folder))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
