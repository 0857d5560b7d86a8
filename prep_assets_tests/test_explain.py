"""`prep explain`."""

import json
import shutil
import subprocess
import sys

import numpy as np
import pytest

from prep_assets.cli.main import main
from prep_assets.insight import lookup
from prep_assets.insight.changes import changes, first_difference, side_by_side
from prep_assets.insight.charts import against
from prep_assets.insight.excerpts import label, masked
from prep_assets.insight.positions import Published
from prep_assets.pipeline.builds import shuffling, snapshot
from prep_assets.pipeline.funnel import FUNNEL
from prep_assets_tests.archives import zipped
from prep_assets_tests.projects import prose

EMAIL, PHONE = "lena.okoro@fernhill-mail.org", "13812345678"


@pytest.fixture
def explain(capsys):
    def run(project, *arguments, code=0):
        assert main(["explain", *map(str, arguments), "-p", str(project.file)]) == code
        printed = capsys.readouterr()
        if code:
            return printed.err
        return (
            [json.loads(line) for line in printed.out.splitlines()] if "--json" in arguments else printed.out
        )

    return run


def test_every_document_has_a_story_that_ends_as_its_row_does(built_sample, explain):
    dropped = {
        row["id"]: (asset, row["reason"])
        for asset in FUNNEL
        for row in built_sample.rows(asset, dropped=True)
    }
    kept = {row["id"]: ("mixed_sample", None) for row in built_sample.rows("mixed_sample")}
    assert len({stage for stage, _ in dropped.values()}) > 1
    for id, fate in (dropped | kept).items():
        (story,) = explain(built_sample, id, "--json")
        assert (story["fate"]["stage"], story["fate"]["reason"]) == fate
        assert bool(story["places"]) == (id in kept)
        assert all(score["within"] for score in story["scores"]) or fate[0] == "filtered_set"
    for (_, reason), id in {fate: id for id, fate in (dropped | kept).items()}.items():
        assert (reason or "kept, and sampled") in explain(built_sample, id)


def test_documents_dropped_before_they_had_text(project, explain):
    project.add("web/a", [prose(1), "<html><body><script>go()</script></body></html>", "\u200b\u200b"])
    with (project.folder / "inputs/web/a/part.jsonl").open("a") as file:
        file.write('{"text": "cut sh\n')
    project.run()
    for asset in FUNNEL[:3]:
        (row,) = project.rows(asset, dropped=True)
        assert f"dropped at {asset} as {row['reason']}" in explain(project, row["id"])


def test_scores_stand_against_their_limits_and_an_edit_is_told(project, explain):
    project.add("web/a", [prose(1), "Far too short to keep."]).run()
    (row,) = project.rows("filtered_set", dropped=True)
    (story,) = explain(project, row["id"][:8], "--json")
    score = next(own for own in story["scores"] if own["setting"] == "min_chars")
    assert (score["value"], score["limit"], score["within"], story["notes"]) == (22, 50, False, [])

    project.set("rules.min_chars", 5000)
    (story,) = explain(project, project.rows("filtered_set")[0]["id"], "--json")
    assert story["fate"]["reason"] is None
    assert "rules.min_chars" in story["notes"][0] and "would be dropped as too_short" in story["notes"][0]


def test_copies_point_both_ways_and_several_documents_may_share_a_url(project, explain):
    text, url = prose(1, paragraphs=6), "https://www.example.org/story/"
    project.add("web/a", [{"text": text, "url": url}, prose(2)])
    project.add("web/b", [{"text": text + "\n\nReprinted with thanks.", "url": url}]).run()
    first, second = explain(project, url, "--json")
    assert [own["id"] for own in first["copies"]] == [second["id"]]
    assert second["duplicate_of"]["id"] == first["id"]
    assert second["duplicate_of"]["fate"]["reason"] is None
    assert [own["after"] for own in second["differences"]] == ["Reprinted with thanks."]
    assert len(explain(project, "http://example.org/story#top", "--json")) == 2


def test_an_input_file_is_found_by_its_name_or_path_and_an_archive_by_its_own(project, explain, monkeypatch):
    monkeypatch.setattr(lookup, "_FEW_FILES", 0)
    project.add("web/a", [prose(1), prose(2)])
    (project.folder / "inputs/web/a/说明.txt").write_text(prose(3))
    (project.folder / "inputs/web/a/more.zip").write_bytes(zipped({"x.txt": prose(4), "y.txt": prose(5)}))
    project.run()
    ids = {}
    for row in project.rows("filtered_set"):
        ids.setdefault(row["file"].partition("!")[0], []).append(row["id"])
    assert [len(own) for own in ids.values()] == [2, 2, 1]
    for name, own in ids.items():
        for path in (name, f"web/a/{name}", project.folder / "inputs/web/a" / name):
            assert [story["id"] for story in explain(project, path, "--json")] == own


def test_what_a_stage_changed_is_shown_masked_and_inert(project, explain):
    disguised = EMAIL.replace("@", "&#64;"), EMAIL.replace("@", "<b>@</b>"), PHONE[:5] + "\u200b" + PHONE[5:]
    text = "\n\n".join([f"Caf&eacute; \x1b[31mnews, from {EMAIL} today.", *disguised, prose(1)])
    row = {"text": text, "url": f"https://example.org/?to={EMAIL}", "title": f"\x1b]0;hi\x07 电话{PHONE}"}
    project.add("web/a", [row]).set("privacy.action", "keep")
    (project.folder / "inputs/web/a/part.jsonl").rename(project.folder / f"inputs/web/a/{EMAIL}.jsonl")
    project.run()
    id = project.rows("filtered_set")[0]["id"]
    story = explain(project, id)
    assert "- Caf&eacute; \\x1b[31mnews" in story and "+ Café news, from [EMAIL]" in story
    rows = [explain(project, "--row", number) for number in range(3)]
    for printed in (story, json.dumps(explain(project, id, "--json")), *rows):
        assert not any(secret in printed for secret in ("okoro", "fernhill", PHONE[5:], "\x1b", "\x07"))


def test_rows_and_documents_agree_with_the_packed_files(project, explain, monkeypatch):
    monkeypatch.setattr(shuffling, "BUCKET_BYTES", 2000)
    project.add("web/a", [prose(seed, ["en", "zh"][seed % 2], 1) for seed in range(40)])
    project.set("pack.validation", 0.2).set("pack.seq_len", 256).run()
    assert len(list(project.out.glob("index/train-*"))) > 8
    published, eos = Published.of(project.corpus), project.manifest["eos_id"]
    texts = {row["id"]: row["text"] for row in project.rows("filtered_set")}
    for split in ("train", "validation"):
        for number, ids in enumerate(project.packed(split)):
            row = published.row(split, number)
            assert np.array_equal(np.load(project.out / row.file)[row.row_in_file], ids)
            ends = [own.last_column for own in row.documents]
            assert sorted({*np.flatnonzero(ids == eos), 255}) == ends
            for own in row.documents:
                assert own.text.strip("…\ufffd").removesuffix("<|endoftext|>") in texts[own.id]
                (place,) = published.places(own.id)
                assert place.split == split and place.first_row <= number <= place.last_row
    assert published.row("train", 0).documents[0].text[:20] in explain(project, "--row", 0)
    assert "its rows are 0 to" in explain(project, "--row", -1, code=1)


def test_among_many_shards_only_the_right_one_is_opened(project, explain, monkeypatch):
    monkeypatch.setattr(snapshot, "SPAN_BYTES", 1000)
    project.add("web/a", [{"text": prose(seed), "url": f"https://example.org/{seed}"} for seed in range(14)])
    project.run("extracted_text")
    assert len(project.corpus.need("raw_snapshot", project.corpus.partitions[0]).shards) > 8
    row = project.rows("extracted_text")[-1]
    for wanted in (row["id"], row["id"][:9], row["url"]):
        explain(project, wanted)
        with monkeypatch.context() as patch:
            opened, read = [], lookup.read_table
            patch.setattr(
                lookup, "read_table", lambda *own, to=opened, read=read: to.append(own) or read(*own)
            )
            assert [story["id"] for story in explain(project, wanted, "--json")] == [row["id"]]
        assert len(opened) == 1
    assert project.run("extracted_text") == {}


def test_the_story_is_that_of_the_last_run_however_far_it_went(sample, explain):
    id = sample.rows("mixed_sample", "news")[0]["id"]
    sample.set("clean.remove_patterns", ["e|的"]).run("cleaned_text")
    shutil.rmtree(sample.folder / "inputs")
    (story,) = explain(sample, id, "--json")
    assert story["fate"]["stage"] == "cleaned_text" and story["steps"][-1]["changes"]
    assert "no further than cleaned_text" in story["notes"][0]
    assert explain(sample, "--row", 0, "--json")[0]["documents"][0]["text"]


def test_what_cannot_be_found_is_said_plainly(built_sample, project, explain):
    assert "No document" in explain(built_sample, "0123456789abcdef", code=1)
    assert "No document" in explain(built_sample, "", code=1)
    project.add("web/a", [prose(1)] * 2)
    assert "has not been run yet" in explain(project, "abcd", code=1)
    assert "no training set" in explain(project, "--row", 0, code=1)
    project.run("cleaned_text")
    first, second = (row["id"] for row in project.rows("cleaned_text"))
    assert second in explain(project, first[:10], code=1)
    assert [own["id"] for own in explain(project, first, "--json")] == [first]


def test_it_loads_none_of_the_slow_libraries(built_sample):
    id = built_sample.rows("mixed_sample", "pages")[0]["id"]
    program = (
        "import sys; from prep_assets.cli.main import main;"
        f"codes = [main(['explain', *own]) for own in ([{id!r}], ['--row', '0'])];"
        "print(codes, {'numba', 'pandas', 'dagster'} & set(sys.modules))"
    )
    done = subprocess.run(
        [sys.executable, "-c", program], cwd=built_sample.folder, capture_output=True, check=True
    )
    assert done.stdout.splitlines()[-1] == b"[0, 0] set()"


def test_a_change_deep_in_a_long_text_is_found():
    lines = [f"Line {number} of a long book." for number in range(20_000)]
    edited = [*lines[:15_000], "Another line.", *lines[15_001:]]
    (change,) = changes("\n".join(lines), "\n".join(edited))
    assert (change.line, change.before, change.after) == (15_001, lines[15_000], "Another line.")
    left, right = side_by_side("\n".join(lines), "\n".join(edited), 200)
    assert "15000" in "".join(text for text, differs in left if differs)
    assert "Another" in "".join(text for text, differs in right if differs)
    assert [first_difference("a" * 5000, "a" * size) for size in (0, 4097, 6000)] == [0, 4097, 5000]


def test_a_change_inside_a_key_shows_none_of_it():
    body = ["MIIEowIBAAKCAQEA7bq" + str(number) * 45 for number in range(9)]
    key = "\n".join(["-----BEGIN RSA PRIVATE KEY-----", *body, "-----END RSA PRIVATE KEY-----"])
    assert "MIIE" not in str(changes(key.replace("555\n", "555 \n"), key))


def test_masking_comes_before_cutting_and_sees_through_escapes():
    assert "okoro" not in masked("x " * 45 + EMAIL, 100)
    assert label("https://example.org/%E7%94%B5%E8%AF%9D%31" + PHONE[1:]) == "https://example.org/电话[PHONE]"
    assert label("https://example.org/a%20b?c=1&amp=2") == "https://example.org/a%20b?c=1&amp=2"


def test_a_value_never_reads_the_same_as_the_limit_that_it_misses():
    assert [against(value, 0.5) for value in (0.50004, 0.5, 0.7123)] == [
        "0.50004, limit 0.5",
        "0.5, limit 0.5",
        "0.712, limit 0.5",
    ]
