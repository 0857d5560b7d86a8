"""Inputs that trip tools of this kind, followed from the file to the training set."""

import json
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from prep_assets.pipeline.inventory import start_new_crawls
from prep_assets.stages.extract.dispatch import is_really_html
from prep_assets_tests.projects import prose

CODE = "for 行 in 表:\n    if 行:\n        yield List<int>"


def page(body):
    return f"<html><body><nav><a href='/'>Home</a></nav><article>{body}</article></body></html>"


def paragraphs(text):
    return "".join(f"<p>{own}</p>" for own in text.split("\n\n"))


def exported(project):
    project.set("pack", {"seq_len": 16, "validation": 0, "split_long_documents": False}).run()
    lines = (project.out / "llamafactory" / "train.jsonl").read_text().split("\n")[:-1]
    return [json.loads(line)["text"] for line in lines]


def test_what_must_stay_as_it_is_reaches_the_export(project):
    unchanged = [
        "10²，第１章，！（）👨‍👩‍👧",
        "a[0] + b[1], List<String>, x < y && y > z",
        "Name | Size\n" + "-" * 40 + "\nbolt | 4",
        "甲方：________ 乙方：________ 日期：________",
        "Wrap it in a `<div>`, then use <b> or <span> for emphasis.",
        "升级到 4.2.1.7 版，见第3.2.1.4节。ts = 1700000000, 0.9468822170900693, git@example.org:a/b.git, @property",
        "```python\ndef f():\n\tif x:\n\t\treturn  1\n```",
    ]
    rows = [f"{prose(number)}\n\n{text}" for number, text in enumerate(unchanged)]
    listing = f"<pre><code>{CODE.replace('<', '&lt;')}</code></pre>"
    project.add(
        "a/1",
        [*rows, {"raw_html": page(paragraphs(prose(50, "zh")) + listing + paragraphs(prose(51, "zh")))}],
    )
    written = "\n\n".join(exported(project))
    assert [own for own in (*unchanged, f"```\n{CODE}\n```") if own not in written] == []


def test_a_text_field_that_is_really_html_is_extracted_even_among_books(project):
    first, second = prose(1, "zh"), prose(2, "zh")
    project.add("a/1", [page(paragraphs(first)), paragraphs(second)], kind="book")
    assert sorted(exported(project)) == sorted([first, second])


@pytest.mark.parametrize(
    "text",
    [
        "Use <p>one</p> and <p>two</p> for paragraphs.",
        '<div align="center"><b>Name</b></div>\n\n# Title\n\nText <br>',
        "```\n" + "<li>a</li>" * 30 + "\n```",
    ],
)
def test_text_that_quotes_tags_is_not_a_page(text):
    assert not is_really_html(text)


@pytest.mark.parametrize(("encoding", "declared"), [("gbk", "gb2312"), ("big5", "big5"), ("utf-8", "gbk")])
def test_a_saved_page_in_any_encoding_and_cut_short(project, encoding, declared):
    text = "陶喆在會議上發言" if encoding != "big5" else "主席在會議上發言"
    (project.folder / "a.HTML").write_bytes(f'<meta charset="{declared}"><p>{text}。'.encode(encoding)[:-1])
    project.set("sources.a.path", "a.HTML").run("cleaned_text")
    assert [own.rstrip("\ufffd") for own in project.texts("cleaned_text")] == [text]


def test_monstrous_pages_leave_their_neighbours_unharmed(project):
    monsters = [
        "<table>" + "<tr><td>1</td></tr>" * 300_000,
        '<table><tr><td colspan="4000000000">wide</td></tr></table>',
        f'<p>An image <img src="data:image/png;base64,{"QUJD" * 500_000}"></p>',
        "<div>" * 10_000 + "deep",
    ]
    project.add("a/1", [{"raw_html": page(own)} for own in (*monsters, paragraphs(prose(1, "zh")))])
    assert exported(project) == [prose(1, "zh")]
    assert [own["reason"] for own in project.rows("extracted_text", dropped=True)] == ["too_many_tags"]


def test_batches_of_one_document_of_only_bad_ones_and_of_none_all_go_through(project):
    project.add("a/one", [prose(1)]).add("a/none", []).add("a/short", ["no", "\u200b"]).add(
        "a/copy", [prose(1)]
    )
    project.add("a/figures", ["2031-04-05 ++ 88% ..."]).add("c/short", ["x = 1"], kind="code")
    (project.folder / "inputs" / "a" / "bad").mkdir()
    (project.folder / "inputs" / "a" / "bad" / "cut.pdf").write_bytes(b"%PDF-1.7 and no more")
    assert len(exported(project)) == 1
    assert [own["language"] for own in project.rows("quality_scores", "a/figures")] == ["unknown"]


def test_each_crawl_is_a_batch_and_a_rule_change_crawls_nothing(project, tmp_path):
    requests = []

    class Handler(SimpleHTTPRequestHandler):
        def log_message(self, *_):
            requests.append(self.path)

    (site := tmp_path / "site").mkdir()
    (site / "index.html").write_text(page(paragraphs(prose(1))))
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=site)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/"
        project.set("sources.site.crawl", {"urls": [url], "delay": 0}).run("filtered_set")
        before = len(requests)
        assert (
            list(project.set("rules.min_chars", 60).run("filtered_set")) == ["filtered_set"]
            and len(requests) == before
        )
        (site / "index.html").write_text(page(paragraphs(prose(2))))
        start_new_crawls(project.corpus.project, project.corpus.crawls)
        project.run("filtered_set")
        server.shutdown()
    assert [(own["batch"], own["url"]) for own in project.rows("filtered_set")] == [
        ("crawl-0001", url),
        ("crawl-0002", url),
    ]
