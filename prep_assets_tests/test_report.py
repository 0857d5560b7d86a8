"""`prep report`."""

import base64
import hashlib
import re

import pytest
from selectolax.lexbor import LexborHTMLParser

from prep_assets.cli.main import main
from prep_assets.errors import PrepError
from prep_assets.insight.report import sampling
from prep_assets.pipeline.builds import snapshot
from prep_assets.pipeline.funnel import FUNNEL
from prep_assets_tests.projects import prose
from prep_assets_tests.test_gate import Tampering, set_first_id

EMAIL, PHONE = "lena.okoro@fernhill-mail.org", "13812345678"


def report(project, path=None):
    path = path or project.folder / "report.html"
    assert main(["report", "-p", str(project.file), "-o", str(path)]) == 0
    return LexborHTMLParser(path.read_text("utf-8"))


def words(node):
    return " ".join(node.text(separator=" ").split())


def card(page, title):
    return next(own for own in page.css("article") if own.css_first("h3").text() == title)


def state(page, start):
    return next(own.attributes["class"] for own in page.css(".checks li") if start in words(own))


@pytest.fixture(scope="module")
def page(built_sample, tmp_path_factory):
    return report(built_sample, tmp_path_factory.mktemp("report") / "report.html")


def test_the_page_loads_nothing_and_allows_only_its_own_style(page):
    assert not page.css("script, link, img, iframe, object, form, [src], [style]")
    assert all(link.attributes["href"].startswith("#") for link in page.css("[href]"))
    style = page.css_first("style").text()
    assert "url(" not in style and "@import" not in style and "prefers-color-scheme: dark" in style
    digest = base64.b64encode(hashlib.sha256(style.encode()).digest()).decode()
    policy = page.css_first("meta[http-equiv=Content-Security-Policy]").attributes["content"]
    assert policy.startswith(f"default-src 'none'; style-src 'sha256-{digest}';")


def test_the_funnel_and_the_mix_are_the_runs(page, built_sample):
    rows = [[words(cell) for cell in row.css("td")] for row in page.css_first("#funnel table").css("tr")[1:]]
    assert [(row[0], int(row[3])) for row in rows] == [(own, len(built_sample.rows(own))) for own in FUNNEL]
    rows = [[words(cell) for cell in row.css("td")] for row in page.css("#mix tr")[1:]]
    assert {row[0]: int(row[5].replace(",", "")) for row in rows} == built_sample.manifest["tokens_by_domain"]


def test_every_reason_has_a_sample_that_was_dropped_for_it(page, built_sample):
    for asset in ("raw_snapshot", "extracted_text", "cleaned_text", "filtered_set"):
        rows = built_sample.rows(asset, dropped=True)
        for reason in {row["reason"] for row in rows}:
            shown = {own.text() for own in card(page, reason).css(".sample.dropped code")}
            assert shown and shown <= {row["id"] for row in rows if row["reason"] == reason}


def test_borderline_samples_are_the_nearest_on_each_side(project):
    lengths = [120, 150, 190, 198, 199, 200, 201, 260, 300, 330]
    project.add("web/a", [prose(length).replace("\n\n", " ")[: length - 2] + "s." for length in lengths])
    project.set("rules.min_chars", 200).run("filtered_set")
    rule = card(report(project), "too_short")
    dropped, borderline, kept = (
        [int(words(own).split()[1].rstrip(",")) for own in column.css(".verdict")]
        for column in rule.css(".columns > div")
    )
    assert borderline == [198, 199, 200, 201]
    assert len(dropped) == 3 and max(dropped) < 198
    assert len(kept) == 3 and min(kept) > 201
    assert "min 200" in words(rule.css_first("svg")) and "5 dropped (50.0%)" in words(rule)


def test_pairs_stand_on_both_sides_of_the_threshold(project):
    first, second = prose(1, paragraphs=6), prose(2, "zh", 5)
    project.add("web/a", [first, first, first + " Reprinted by request.", second, prose(2, "zh", 4)])
    project.set("dedup.threshold", 0.9).run("deduped_set")
    pairs = report(project).css(".pair")
    assert [[own.text() for own in pair.css(".tag")] for pair in pairs] == [["kept", "dropped"]] * 2 + [
        ["kept"] * 2
    ]
    assert [[own.text() for own in pair.css("mark")] for pair in pairs[:2]] == [
        [],
        [" Reprinted by request."],
    ]


def test_corpus_text_is_inert_and_masked(project):
    attack = (
        f'</pre><script>alert(1)</script><img src=x onerror="alert(2)"> {{{{ 7*7 }}}} {EMAIL} 电话{PHONE}'
    )
    text = f"```\n{attack}\n```\n\n{prose(1, paragraphs=6)}"
    rows = [
        {"text": own, "url": f"javascript:\u202e\x1b{attack}"} for own in (text, text, text + " More.", EMAIL)
    ]
    project.add("web/a", [*rows, prose(2)], licence="<script>alert(3)</script>").set("privacy.action", "keep")
    (project.folder / "inputs/web/a/part.jsonl").rename(project.folder / f"inputs/web/a/{EMAIL}.jsonl")
    project.run()
    page = report(project)
    assert (
        not page.css("script, img")
        and "<script>alert(1)</script>" in page.css_first("#duplicates pre").text()
    )
    assert "{{ 7*7 }} [EMAIL]" in page.html
    assert not re.search(f"okoro|fernhill|{PHONE}|\u202e|\x1b", page.html)
    assert state(page, "No personal data") == "unchecked"


def test_the_checklist_follows_real_checks(page, sample):
    ticked = ("up to date", "has a licence", "exactly one EOS", "symbol share")
    assert [state(page, own) for own in (*ticked, "benchmarks")] == ["passed"] * 4 + ["unchecked"]

    sample.set("sources.news.licence", "CC-BY-NC-4.0").set("rules.min_chars", 60)
    stale = report(sample)
    assert [state(stale, own) for own in ticked] == ["warning", "warning", "passed", "passed"]
    assert "rules.min_chars" in stale.css_first(".banner").text()

    with pytest.raises(PrepError):
        sample.set("rules.min_chars", 100_000).set("mix.total_tokens", 5000).run()
    failed = report(sample)
    assert [state(failed, own) for own in ("up to date", "keeps at least half", "exactly one EOS")] == [
        "warning",
        "warning",
        "unchecked",
    ]
    assert "This run made no training set" in words(failed.body)


def test_the_checklist_shows_what_the_gate_refused(project):
    project.add("a/1", map(prose, range(12))).set("pack", {"seq_len": 512, "validation": 0})
    project.engine = Tampering(project.engine, set_first_id(None))
    with pytest.raises(PrepError, match="failed their checks"):
        project.run()
    page = report(project)
    assert [state(page, own) for own in ("exactly one EOS", "in the vocabulary")] == ["warning", "passed"]


def test_of_many_shards_few_are_read_and_counts_stay_exact(project, monkeypatch):
    monkeypatch.setattr(snapshot, "SPAN_BYTES", 1000)
    monkeypatch.setattr(sampling, "MOST_SHARDS", 3)
    project.add("web/a", [*map(prose, range(5)), "Too short.", *map(prose, range(5, 19))]).run("filtered_set")
    page = report(project)
    assert re.search(r"charts and samples are from \d of 20 documents", words(page.body))
    assert "1 dropped (5.0%)" in words(card(page, "too_short")) and "Too short." in words(
        card(page, "too_short")
    )


def test_a_run_that_stopped_at_once_has_a_report(project):
    project.add("web/a", [prose(1)]).run("raw_snapshot")
    assert "did not reach the mix" in words(report(project).body)


def test_only_its_own_reports_are_overwritten(sample, capsys):
    command, path = ["report", "-p", str(sample.file)], sample.folder / "report.html"
    assert main(command) == 0
    first = path.read_bytes()
    assert main(command) == 0 and path.read_bytes() == first
    (sample.folder / "link.html").symlink_to(sample.folder / "nothing")
    path.write_text("<p>Mine.</p>")
    for other in (path, sample.file, sample.folder / "link.html", sample.folder):
        assert main([*command, "-o", str(other)]) == 1
        assert "not a page that `prep report` wrote" in capsys.readouterr().err
    assert path.read_text() == "<p>Mine.</p>"
