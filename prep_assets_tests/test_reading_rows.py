"""JSONL, JSON, CSV and Parquet."""

import datetime
import io
import json
import random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from prep_assets.config.inputs import Input
from prep_assets.errors import PrepError
from prep_assets.sources.discovery import find_batches
from prep_assets.sources.names import place_in
from prep_assets.sources.reading import plan_spans, read_records
from prep_assets.sources.survey import survey

TEXTS = [
    "周三上午东区管道检修，请住户提前储水。",
    'She said "no", twice;\n  then left.',
    "图书馆下月整修，改在活动中心还书。",
]
ROWS = [{"text": text, "id": str(number)} for number, text in enumerate(TEXTS)]


def jsonl(rows):
    return "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)


def parquet(table, **options):
    stream = io.BytesIO()
    pq.write_table(table, stream, **options)
    return stream.getvalue()


def saved(folder, name, content, **settings):
    (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    source = Input(path=str(folder / name), **settings)
    return find_batches(source)["default"][0], source


def read(folder, name, content, **settings):
    return list(read_records(*saved(folder, name, content, **settings)))


def told(records):
    return [record.reason or record.content.decode() for record in records]


CLEAN = jsonl(ROWS)
SAVED_AS = {
    "windows.JSONL": "\ufeff" + CLEAN.replace("\n", "\r\n\r\n").rstrip(),
    "mac.jsonl": CLEAN.replace("\n", "\r"),
    "gbk.jsonl": CLEAN.encode("gbk"),
    "powershell.jsonl": CLEAN.encode("utf-16"),
    "joined.jsonl": CLEAN.replace("\n", "\ufeff", 1),
    "commas.jsonl": CLEAN.replace("\n", ",\n"),
    "lines.json": CLEAN,
    "lines.txt": CLEAN,
    "part-00000": CLEAN,
    "array.json": json.dumps(ROWS),
    "array.jsonl": "\ufeff" + json.dumps(ROWS, indent=2, ensure_ascii=False),
    "rows.json": "[" + CLEAN.strip().replace("\n", ",\n") + "]",
    "pretty.jsonl": "\n".join(json.dumps(row, indent=1) for row in ROWS),
    "wrapped.json": json.dumps({"count": 3, "data": ROWS}),
    "wrapped-pretty.json": json.dumps({"count": 3, "data": ROWS}, indent=1),
    "content.jsonl": CLEAN.replace('"text"', '"Content"'),
    "table.parquet": parquet(pa.Table.from_pylist(ROWS)),
}
QUOTED = [row["text"].replace('"', '""') for row in ROWS]
CSV = "text{0}id\r\n" + "".join(f'"{text}"{{0}}{number}\r\n' for number, text in enumerate(QUOTED))
SAVED_AS |= {
    "excel.csv": "\ufeff" + CSV.format(",") + ",\r\n,\r\n",
    "semicolons.csv": "sep=;\r\n" + CSV.format(";"),
    "trailing.csv": CSV.format(",").replace("\r\n", ",\r\n"),
    "spaced.csv": CSV.format(", "),
    "gbk.csv": CSV.format(",").encode("gbk"),
    "unicode.tsv": CSV.format("\t").encode("utf-16"),
    "heading.csv": CSV.format(",").replace("text,", " Text ,"),
}


@pytest.mark.parametrize("name", SAVED_AS)
def test_however_it_was_saved(tmp_path, name):
    records = read(tmp_path, name, SAVED_AS[name])
    assert told(records) == TEXTS
    assert [record.fields for record in records] == ['{"id":"0"}', '{"id":"1"}', '{"id":"2"}']


@pytest.mark.parametrize("text", [TEXTS[0], "It’s plain English."])
@pytest.mark.parametrize(
    ("line", "reason"),
    [(b'{"text": "cut', "invalid_json"), (jsonl(ROWS[:1]).strip().encode("gbk"), "invalid_encoding")],
)
@pytest.mark.parametrize("place", [0, 500])
def test_one_bad_line_among_a_thousand(tmp_path, text, line, reason, place):
    lines = [jsonl([{"text": text}]).strip().encode()] * 1000
    lines.insert(place, line)
    records = read(tmp_path, "a.jsonl", b"\n".join(lines))
    bad = records.pop(place)
    assert (bad.reason, bad.file, bad.position, bad.content) == (reason, "a.jsonl", place + 1, line + b"\n")
    assert told(records) == [text] * 1000


def test_bad_rows_are_dropped_and_mixed_types_are_carried(tmp_path):
    lines = r"""{"text": 5}
        {"text": null}
        {"year": 1}
        {"text": " "}
        {"text": "a\ud83d"}
        7
        {"text": "a", "year": 2020}
        {"text": "b", "year": "不详", "title": "\ud83d", "note": "\udc00", "score": NaN, "url": 5}
    """
    records = read(tmp_path, "a.jsonl", lines + "[" * 5000)
    reasons = ["not_text", "missing_text", "missing_text", "empty", "invalid_encoding", "not_a_row"]
    assert told(records) == [*reasons, "a", "b", "invalid_json"]
    assert json.loads(records[6].fields) == {"year": 2020}
    assert json.loads(records[7].fields) == {"year": "不详", "note": "?", "score": None, "url": 5}
    assert records[7].title == "?"


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.jsonl", '{"id": 1, "words": "x"}'),
        ("a.json", '[{"id": 1, "words": "x"}]'),
        ("a.csv", "id,words\n1,x\n"),
        ("a.parquet", parquet(pa.table({"id": [1], "words": ["x"]}))),
    ],
    ids=lambda value: str(value)[:9],
)
def test_no_text_field_is_an_error_that_says_what_to_set(tmp_path, name, content):
    with pytest.raises(PrepError, match=r"id, words.*fields: \{text: NAME\}"):
        read(tmp_path, name, content)
    assert told(read(tmp_path, name, content, fields={"text": "words"})) == ["x"]


def test_a_misspelt_field_is_not_replaced_by_a_usual_one(tmp_path):
    for fields in ({"text": "txet"}, {"text": ["text", "txet"]}):
        with pytest.raises(PrepError, match="text, id"):
            read(tmp_path, "a.jsonl", CLEAN, fields=fields)


@pytest.mark.parametrize("date", ["2026-01-05", "2026/1/5", "2026.01.05", "2026年1月5日", "20260105"])
def test_dates_that_can_be_read_one_way(tmp_path, date):
    (note, record) = read(tmp_path, "a.csv", f"Exported,today\n\ntext,date\na,{date}\n")
    assert (note.reason, record.timestamp) == ("not_a_row", "2026-01-05")


def test_pages_and_labels(tmp_path):
    rows = [
        {"raw_html": "<p>x</p>", "text": "x", "url": "u", "timestamp": 1700000000, "title": "t", "path": "p"},
        {"raw_html": None, "text": "y", "date": "01/02/2024"},
        {"text": "z", "timestamp": "2024-02-01 08:00:00Z"},
    ]
    page, text, dated = read(tmp_path, "a.jsonl", jsonl(rows))
    assert (page.format, page.content, page.fields) == ("html", b"<p>x</p>", None)
    assert (page.url, page.timestamp, page.title, page.path) == ("u", "2023-11-14T22:13:20+00:00", "t", "p")
    assert (text.format, text.timestamp, text.fields) == (
        "text",
        None,
        '{"raw_html":null,"date":"01/02/2024"}',
    )
    assert dated.timestamp == "2024-02-01T08:00:00+00:00"
    assert {record.format for record in read(tmp_path, "a.jsonl", jsonl(rows), kind="code")} == {"code"}
    assert told(read(tmp_path, "a.jsonl", jsonl(rows[:1]), fields={"text": ["title", "text"]})) == ["t\n\nx"]


@pytest.mark.parametrize(
    ("row", "text"),
    [
        (
            {
                "messages": [
                    {"role": "user", "content": "你好"},
                    {"role": "assistant", "content": "```\na\n```"},
                ]
            },
            "User: 你好\n\nAssistant:\n```\na\n```",
        ),
        (
            {"conversations": [{"from": "human", "value": "a"}, {"from": "gpt", "value": "b"}]},
            "User: a\n\nAssistant: b",
        ),
        (
            {
                "messages": [
                    {"role": "user", "content": [{"type": "image"}, {"text": "a"}]},
                    {"content": None},
                ]
            },
            "User: a",
        ),
        ({"dialog": ["a", "b"]}, "a\n\nb"),
        ({"question": "1+1?", "answer": 2}, "1+1?\n\n2"),
        (
            {"context": "c", "question": "q", "answers": {"text": ["a", "a"], "answer_start": [0]}},
            "c\n\nq\n\na",
        ),
        ({"instruction": "i", "input": "", "output": "o"}, "i\n\no"),
        ({"instruction": "i", "output": "o", "history": [["a", "b"]]}, "a\n\nb\n\ni\n\no"),
        ({"question": "q", "answer": "a", "content": "c"}, "c\n\nq\n\na"),
    ],
)
def test_chats_and_answers(tmp_path, row, text):
    assert told(read(tmp_path, "a.jsonl", jsonl([row]))) == [text]


def test_a_broken_or_cut_array_keeps_its_other_rows(tmp_path):
    broken = '[{"text": "a"}, {"text": oops, "x": {"y": 1}}, {"text": "c"}, {"text": "cu'
    assert told(read(tmp_path, "a.json", broken)) == ["a", "invalid_json", "c", "invalid_json"]
    assert told(read(tmp_path, "a.json", '[{"text": "a"},')) == ["a", "invalid_json"]


def test_a_long_array_is_read_in_pieces(tmp_path):
    generator = random.Random(1)
    rows = [{"text": "字\\" * generator.choice([1, 50, 40_000]), "n": -1.5e10, "ok": True} for _ in range(60)]
    assert told(read(tmp_path, "a.json", json.dumps(rows))) == [row["text"] for row in rows]


def test_bad_csv_rows_cost_only_themselves(tmp_path):
    content = 'Exported notes\n\nid,text\n1,"never closed\n2,b\n3,"c\nc"\n4,a comma, unquoted\n5,\n6,f\n'
    records = read(tmp_path, "a.csv", content)
    assert told(records) == ["not_a_row", "invalid_csv", "b", "c\nc", "invalid_csv", "empty", "f"]
    assert [record.position for record in records] == [1, 4, 5, 6, 8, 9, 10]


def test_tables_without_quoting(tmp_path):
    texts = ['"Stop," he said.', '"Never closed', "a, b; c", "x" * 200_000]
    assert told(read(tmp_path, "a.tsv", "id\ttext\n" + "".join(f"1\t{text}\n" for text in texts))) == texts
    assert told(read(tmp_path, "a.csv", "text\n" + "\n".join(texts))) == texts


def test_a_data_row_is_not_taken_for_the_header(tmp_path):
    with pytest.raises(PrepError, match="id, type, words"):
        read(tmp_path, "a.csv", "id,type,words\n1,text,x\n2,article,y\n")


@pytest.mark.parametrize("name", ["a.jsonl", "a.json", "a.csv"])
@pytest.mark.parametrize("size", [200, 300_000])
def test_a_row_over_the_limit_leaves_its_neighbours(tmp_path, name, size):
    rows = [{"text": text} for text in ("a", "x" * size, "c")]
    content = {"a.jsonl": jsonl(rows), "a.json": json.dumps(rows), "a.csv": f"text\na\n{'x' * size}\nc\n"}[
        name
    ]
    records = read(tmp_path, name, content, limits={"document_bytes": 100})
    assert told(records) == ["a", "too_large", "c"]
    assert len(records[1].content) <= 4096


def test_parquet_types(tmp_path):
    table = pa.table(
        {
            "text": pa.array(["文".encode(), None, b"\xff"]),
            "date": [datetime.datetime(2024, 2, 1)] * 3,
            "seen": pa.array([1] * 3, pa.timestamp("ns")),
            "image": [{"bytes": b"\x89PNG"}] * 3,
            "tags": [["a"]] * 3,
        }
    )
    records = read(tmp_path, "a.parquet", parquet(table))
    assert told(records) == ["文", "missing_text", "invalid_encoding"]
    assert records[0].timestamp == "2024-02-01T00:00:00"
    assert json.loads(records[0].fields).keys() == {"seen", "tags"}
    assert told(read(tmp_path, "a.parquet", parquet(table)[:-20])) == ["damaged_file"]


@pytest.mark.parametrize("name", ["a.jsonl", "a.parquet"])
@pytest.mark.parametrize("kind", ["web", "code"])
def test_spans_add_up_to_the_file(tmp_path, name, kind):
    generator = random.Random(2)
    rows = [{"text": None if 50 < n < 250 else "字" * generator.randrange(90), "n": n} for n in range(400)]
    lines = "\ufeff" + jsonl(rows).replace("\n", "\n\nbroken\n", 300).rstrip()
    content = lines if name == "a.jsonl" else parquet(pa.Table.from_pylist(rows), row_group_size=30)
    file, source = saved(tmp_path, name, content, kind=kind)
    spans = plan_spans(file, source, 1000)
    assert len(spans) > 3
    in_spans = [record for span in spans for record in read_records(file, source, span)]
    assert in_spans == list(read_records(file, source))


def test_spans_of_files_that_cannot_be_split_or_read(tmp_path):
    for name in ("gbk.jsonl", "powershell.jsonl", "array.jsonl", "excel.csv"):
        assert len(plan_spans(*saved(tmp_path, name, SAVED_AS[name]), 10)) == 1
    file, source = saved(tmp_path, "a.jsonl", '{"words": "x"}\n' * 100)
    with pytest.raises(PrepError, match="words"):
        list(read_records(file, source, plan_spans(file, source, 100)[1]))


def test_files_that_name_their_text_differently(tmp_path):
    files = {"a.csv": "Package,Description\nls,lists files\n", "b.csv": "标题,内容\n通知,周三停水\n"}
    for text in ("Description", ["Description", "内容"]):
        with pytest.raises(PrepError, match=r"names Description, which.*any_text: \[Description, 内容\]"):
            read(tmp_path, "b.csv", files["b.csv"], fields={"text": text})
    fields = {"any_text": ["Description", "内容"]}
    found = [told(read(tmp_path, name, content, fields=fields)) for name, content in files.items()]
    assert found == [["lists files"], ["周三停水"]]


@pytest.mark.parametrize(
    ("name", "place"),
    [("a.CSV.gz", "line"), ("a.zip!b.jsonl", "line"), ("a.parquet", "row"), ("a.warc", "record")],
)
def test_a_position_says_what_it_counts(name, place):
    assert place_in(name, 1506) == f"{place} 1,506"


def test_a_survey_gives_the_encoding_of_the_file(tmp_path):
    _, source = saved(tmp_path, "a.csv", f"内容\n{TEXTS[0]}\n{TEXTS[2]}\n".encode("gbk"))
    assert survey(source).encodings == {"gb18030": 2}


MAN_PAGE = ".TH FERRY 1\n.SH NAME\nferry \\- cross the water\n.TP\n\\fB\\-n\\fR\nat night\n"
MARKUP = {
    "roff": MAN_PAGE,
    "roff source": f"""\'\\" t\n.\\" A licence.\n{MAN_PAGE}""",
    "man page": ".so man1/ferry.1\n",
    "RTF": r"{\rtf1\ansi The ferry leaves at dawn.\par}",
    "PostScript": "%!PS-Adobe-3.0\n(The ferry) show\n",
    "XML": '<?xml version="1.0"?>\n<book><para>The ferry leaves at dawn.</para></book>\n',
    "gettext": '# Ferry\n#, fuzzy\nmsgid ""\nmsgstr ""\n\nmsgid "Ferry"\nmsgstr "渡船"\n',
}


@pytest.mark.parametrize(("name", "text"), MARKUP.items(), ids=list(MARKUP))
def test_unrendered_markup_is_dropped_with_a_remedy(tmp_path, name, text):
    for (record,) in (read(tmp_path, "ferry.1", text), read(tmp_path, "a.jsonl", jsonl([{"text": text}]))):
        assert (record.reason, record.content.decode()) == ("unrendered_markup", text)
        assert name in record.detail and "first" in record.detail
    assert told(read(tmp_path, "ferry.1", text, kind="code")) == [text]
    assert told(read(tmp_path, "ferry.1", text, format="text")) == [text]
    seen = survey(saved(tmp_path, "ferry.1", text)[1])
    assert seen.formats == {"other": 1} and name in seen.problems[0] and not seen.lacks_text_field


@pytest.mark.parametrize(
    "text",
    [
        f"A man page is written like this:\n\n{MAN_PAGE}",
        ".NET is a platform.\n.so files are libraries.",
        "\\documentclass{article}\n\\begin{document}\nThe ferry.\n\\end{document}",
        ".. _ferry:\n\nFerry\n=====\n",
        '<?xml version="1.0"?><a/> Why does this not parse?',
        '<?xml version="1.0"?>\n<html><body><p>The ferry.</p></body></html>',
        "<!DOCTYPE html><p>The ferry.</p>",
    ],
)
def test_text_that_only_resembles_markup_is_read(tmp_path, text):
    assert told(read(tmp_path, "a.jsonl", jsonl([{"text": text}]))) == [text]
