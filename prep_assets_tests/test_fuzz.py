"""Damaged input gets records, a drop or a message, and never another exception.

$FUZZ_ROUNDS makes it run longer, and $FUZZ_SEEDS names a folder of more files to start from.
"""

import gzip
import io
import json
import os
import random
import tarfile
import zipfile
from contextlib import suppress
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from prep_assets.config.cleaning import Cleaning
from prep_assets.config.inputs import Input
from prep_assets.config.loading import load_project
from prep_assets.errors import Dropped, PrepError
from prep_assets.sources.discovery import local_file
from prep_assets.sources.reading import read_records
from prep_assets.stages.clean.cleaning import clean_texts
from prep_assets.stages.extract.dispatch import PLAIN_FORMATS, is_really_html, to_markdown
from prep_assets.stages.extract.wrapping import mend_wrapped_lines
from prep_assets.text.decoding import decode_bytes
from prep_assets_tests.archives import zipped
from prep_assets_tests.projects import SAMPLE

ROUNDS = int(os.environ.get("FUZZ_ROUNDS", 40))
TROUBLE = [
    *(bytes([own]) for own in b"\0\xff\n\r\"'<>{}[]|,:&*\\"),
    b"9" * 30,
    b"-1",
    b"</",
    b"null",
    b"\\ud800",
    b"1e999",
]
PAGE = (SAMPLE / "inputs" / "pages" / "garden" / "compost.html").read_bytes()
WORD = 'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main"'


def seeds():
    rows = (SAMPLE / "inputs" / "news" / "2026-11" / "articles.jsonl").read_bytes()
    with tarfile.open(fileobj=(tar := io.BytesIO()), mode="w") as archive:
        (member := tarfile.TarInfo("a.html")).size = len(PAGE)
        archive.addfile(member, io.BytesIO(PAGE))
    pq.write_table(
        pa.Table.from_pylist([json.loads(line) for line in rows.splitlines()]), table := io.BytesIO()
    )
    response = b"HTTP/1.1 200 OK\r\nContent-Type: text/html; charset=utf-8\r\n\r\n" + PAGE
    warc = b"WARC/1.0\r\nWARC-Type: response\r\nWARC-Date: 2026-01-01T00:00:00Z\r\nWARC-Target-URI: http://a.example/\r\n"
    wiki = "== H ==\n* [[a|b]] {{c|d=1}} <math>x</math>\n{|\n! a !! b\n|-\n| colspan=2 | 1\n|}".replace(
        "<", "&lt;"
    )
    numbered = '<w:numPr><w:ilvl w:val="0"/><w:numId w:val="1"/></w:numPr>'
    paragraph = f"<w:p><w:pPr>{numbered}</w:pPr><w:r><w:t>A</w:t></w:r></w:p>"
    cell = f'<w:tbl><w:tr><w:tc><w:tcPr><w:gridSpan w:val="2"/></w:tcPr>{paragraph}</w:tc></w:tr></w:tbl>'
    revision = f"<revision><text>{wiki}</text></revision>"
    found = {
        "a.jsonl": rows,
        "chat.jsonl": (SAMPLE / "inputs" / "chats" / "support.jsonl").read_bytes(),
        "a.json": b"[" + b",".join(rows.splitlines()) + b"]",
        "a.jsonl.gz": gzip.compress(rows, mtime=0),
        "a.csv": 'url,date,text\nhttp://a.example,2026-01-02,"one, ""two""\n三"\n,1700000000,four\n'.encode(),
        "a.parquet": table.getvalue(),
        "a.html": PAGE,
        "code.html": (SAMPLE / "inputs" / "pages" / "workshop" / "generators.html").read_bytes(),
        "math.html": b'<ol start="3"><li><math><mfrac><mi>a</mi><msup><mi>b</mi><mn>2</mn></msup></mfrac></math></ol>',
        "a.txt": (SAMPLE / "inputs" / "essays" / "en" / "bread.txt").read_bytes(),
        "a.warc": warc
        + b"Content-Type: application/http\r\nContent-Length: %d\r\n\r\n%b\r\n\r\n"
        % (len(response), response),
        "a.xml": f"<mediawiki><page><title>T</title><ns>0</ns>{revision}</page></mediawiki>".encode(),
        "a.zip": zipped({"a.jsonl": rows, "b/c.html": PAGE}, zipfile.ZIP_STORED),
        "a.tar": tar.getvalue(),
        "a.docx": zipped(
            {"word/document.xml": f"<w:document {WORD}><w:body>{paragraph}{cell}</w:body></w:document>"}
        ),
    }
    more = Path(os.environ["FUZZ_SEEDS"]).rglob("*.*") if "FUZZ_SEEDS" in os.environ else ()
    return found | {
        path.name: path.read_bytes() for path in more if path.is_file() and path.stat().st_size < 60_000
    }


def mutated(content, rng):
    for _ in range(rng.randint(1, 4)):
        at, other = rng.randrange(len(content) + 1), rng.randrange(len(content) + 1)
        added = rng.choice(
            [b"", rng.choice(TROUBLE), rng.choice(TROUBLE), rng.randbytes(2), content[other : other + 40]]
        )
        content = content[:at] + added + content[at + rng.choice([0, 1, len(added), 20, 20, len(content)]) :]
    return content


def damaged(name, content, rng):
    """A document in a zip is damaged inside it, where a checksum does not give it away first."""
    if not name.endswith((".docx", ".epub")) or rng.random() < 0.2:
        return mutated(content, rng)
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        members = {own: archive.read(own) for own in archive.namelist()}
    target = rng.choice([own for own in members if own.endswith(("ml", ".opf", ".rels"))])
    return zipped(members | {target: mutated(members[target], rng)})


@pytest.mark.parametrize(("name", "content"), seeds().items(), ids=seeds())
def test_readers_converters_and_cleaning(name, content, tmp_path):
    rng, path, texts = random.Random(name), tmp_path / name, []
    for number in range(ROUNDS):
        path.write_bytes(damaged(name, content, rng) if number else content)
        with suppress(PrepError):
            records = list(read_records(local_file(path), Input(path=str(path))))
            assert records, "a file yields at least one record"
            pa.array(
                [
                    own
                    for record in records
                    for own in (record.url, record.title, record.fields, record.detail)
                ],
                pa.string(),
            )
            for own in (own for own in records if not own.reason):
                text = own.content.decode() if own.encoding == "utf-8" else None
                with suppress(Dropped):
                    if own.format in PLAIN_FORMATS:
                        is_really_html(text := text or decode_bytes(own.content, own.declared_encoding))
                    else:
                        text = to_markdown(
                            own.content,
                            own.format,
                            text is not None,
                            own.declared_encoding,
                            own.title,
                            "auto",
                        )
                    texts.append(text)
    column = pa.array(texts, pa.large_string())
    for changes in (mend_wrapped_lines(column), clean_texts(column, Cleaning(), False)):
        changes.validate(full=True)
    assert texts or "FUZZ_SEEDS" in os.environ


def test_project_files(tmp_path):
    rng, loaded = random.Random(1), 0
    content = (SAMPLE / "prep.yaml").read_bytes() + (
        b"mix: {total_tokens: 8M, shares: {web: 65%, book: {min: 0.1}}, lengths: {512: 0.2}}\nschedule: 0 3 * * *\n"
        b"tokenizer: &t {path: ~/a.json}\nclassifiers: {c: {positive: [news], negative: code}}\nextends:\noutput: ~/o\n"
    )
    for number in range(10 * ROUNDS):
        (tmp_path / "prep.yaml").write_bytes(mutated(content, rng) if number else content)
        with suppress(PrepError):
            loaded += bool(load_project(tmp_path))
    assert 0 < loaded < 10 * ROUNDS
