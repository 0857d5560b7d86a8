"""`prep diff`. What it foresees is held against what the run then does."""

import json
import shutil
from pathlib import Path

import pytest

from prep_assets.cli.main import main
from prep_assets.insight import comparison, foresight
from prep_assets.pipeline.builds import snapshot
from prep_assets_tests.projects import Project, prose

EMAIL = "lena.okoro@fernhill-mail.org"


@pytest.fixture
def diff(capsys):
    def run(project, *arguments, code=0, as_json=True):
        command = ["diff", *map(str, arguments), "-p", str(project.file)]
        assert main(command + ["--json"] * as_json) == code
        printed = capsys.readouterr()
        return json.loads(printed.out) if as_json and not code else printed.err + printed.out

    return run


@pytest.fixture(scope="module")
def built(tmp_path_factory, engine):
    project = Project(tmp_path_factory.mktemp("diff") / "project", engine)
    long = prose(100, paragraphs=5)
    web = [
        {"text": prose(seed, paragraphs=1 + seed % 3), "url": f"https://s{seed % 3}.org/{seed}"}
        for seed in range(24)
    ]
    project.add("web/a", [*web, long, f"Write to {EMAIL} today. " + prose(50, paragraphs=1)[:120]])
    project.add("web/b", [long + "\n\n" + prose(101, paragraphs=1)[:150], long[: len(long) * 4 // 5]])
    project.add("books/a", [prose(seed, "zh", 1 + seed % 3) for seed in range(12)], kind="book")
    project.set("rules.min_chars", 250).set("mix.total_tokens", 2400).set("dedup.threshold", 0.85).run()
    return project


@pytest.fixture
def edited(built, tmp_path, engine):
    return Project(shutil.copytree(built.folder, tmp_path / "project"), engine)


def figures(difference):
    return {name: own for name, own in difference["comparison"].items() if name != "examples"}


def ids(project, asset):
    return {row["id"] for row in project.rows(asset)}


def stamps(folder):
    return {path: path.stat().st_mtime_ns for path in folder.rglob("*") if "digests" not in path.parts}


@pytest.mark.parametrize(
    "edits",
    [
        {"rules.min_chars": 400},
        {"rules.min_chars": 50},
        {"sources.web.rules.min_chars": 50, "rules.languages": ["en"]},
        {"rules.max_perplexity_percentile": 60},
        {"mix.total_tokens": 2000, "mix.shares": {"web": 0.7, "book": 0.3}, "mix.max_epochs": 2},
        {"mix.seed": 7, "rules.min_chars": 100, "pack.validation": 0.3},
    ],
)
def test_thresholds_and_the_mix_are_foreseen_exactly_and_nothing_is_written(edited, diff, edits):
    before = {asset: ids(edited, asset) for asset in ("filtered_set", "mixed_sample")}
    for place, value in edits.items():
        edited.set(place, value)
    files = stamps(edited.folder)
    foreseen = diff(edited)
    assert stamps(edited.folder) == files
    edited.run()
    assert not foreseen["is_estimate"]
    assert figures(foreseen) == figures(diff(edited, "--previous"))
    for asset, table in (("filtered_set", "filters"), ("mixed_sample", "training_set")):
        moved, after = foreseen["comparison"][table], ids(edited, asset)
        assert sum(own["gained_documents"] for own in moved) == len(after - before[asset])
        assert sum(own["lost_documents"] for own in moved) == len(before[asset] - after)
    assert foreseen["comparison"]["training_set"]
    totals, held_out = foreseen["comparison"]["totals"], edited.manifest["splits"].get("validation", {})
    assert totals["tokens in the training set"][1] == edited.manifest["total_tokens"]
    assert totals["of them held out"][1] == held_out.get("tokens", 0)


def test_no_edit_is_no_change_and_an_edit_taken_back_is_answered_from_the_store(edited, diff):
    assert "No stored document is gained, lost or changed" in diff(edited, as_json=False)
    edited.set("clean.remove_patterns", [" the"]).run()
    edited.set("clean.remove_patterns", [])
    found = diff(edited)
    assert not found["is_estimate"] and found["comparison"]["rewritten"][0]["tokens"] > 0
    assert found["edits"] == ['clean.remove_patterns [" the"] → []']


def test_the_rule_and_the_source_are_named_with_masked_examples(edited, diff):
    edited.set("sources.web.rules.min_chars", 50)
    found = diff(edited)
    assert {(own["source"], own["rule"]) for own in found["comparison"]["filters"]} == {("web", "too_short")}
    assert found["runs_again"][0] == {
        "asset": "filtered_set",
        "sources": ["web"],
        "why": "rules.min_chars 250 → 50",
    }
    assert "gained: no longer dropped as too_short (" in diff(edited, as_json=False)
    edited.set("privacy.action", "keep").run()
    edited.set("privacy.action", "mask").run()
    printed = diff(edited, "--previous", as_json=False)
    assert "changed: its text" in printed and "[EMAIL]" in printed and "okoro" not in printed


def test_documents_with_personal_data_stay_out_where_they_are_dropped(edited, diff):
    edited.set("privacy.action", "drop").run()
    foreseen = diff(edited.set("rules.min_chars", 50))
    edited.run()
    assert [row["reason"] for row in edited.rows("filtered_set", "web", dropped=True)] == ["personal_data"]
    assert figures(foreseen) == figures(diff(edited, "--previous"))


def test_tokens_that_are_not_counted_are_marked_as_estimates(edited, diff, monkeypatch):
    counted = diff(edited.set("rules.min_chars", 50))["comparison"]["filters"]
    monkeypatch.setattr(foresight, "_MOST_CHARS_COUNTED", 0)
    guessed = diff(edited)
    assert guessed["is_estimate"] and "After the filters (estimated)" in diff(edited, as_json=False)
    for guess, count in zip(guessed["comparison"]["filters"], counted, strict=True):
        assert guess["gained_documents"] == count["gained_documents"]
        assert guess["gained_tokens"] == pytest.approx(count["gained_tokens"], rel=0.5)


@pytest.mark.parametrize(("threshold", "most"), [(0.76, 1000), (0.99, 1000), (0.99, 0)])
def test_the_threshold_for_duplicates_is_answered_from_signatures(edited, diff, monkeypatch, threshold, most):
    monkeypatch.setattr(foresight, "MOST_DOCUMENTS", most)
    foreseen = diff(edited.set("dedup.threshold", threshold))
    edited.run()
    assert [own["rule"] for own in foreseen["comparison"]["filters"]] == ["near_duplicate"]
    assert foreseen["is_estimate"]
    assert foreseen["comparison"]["filters"] == diff(edited, "--previous")["comparison"]["filters"]


def test_a_cleaning_edit_names_what_runs_again_and_is_tried_on_a_sample(edited, diff):
    edited.set("sources.web.clean.remove_patterns", ["Write to"])
    files, found = stamps(edited.folder), diff(edited)
    assert stamps(edited.folder) == files
    assert (found["runs_again"][0]["asset"], found["runs_again"][0]["sources"]) == ("cleaned_text", ["web"])
    (trial,) = found["cleaning"]
    assert (trial["source"], trial["sampled"], trial["changed"]) == ("web", 28, 1)
    assert found["cleaning_examples"][0]["changes"][0]["before"].startswith("Write to [EMAIL]")
    printed = diff(edited, as_json=False)
    assert (
        found["is_estimate"]
        and "No stored document is gained" not in printed
        and "- Write to [EMAIL]" in printed
    )


def test_new_and_removed_input(edited, diff, monkeypatch):
    books = ids(edited, "filtered_set") - {row["id"] for row in edited.rows("filtered_set", "web")}
    edited.set("mix.total_tokens", None).add("web/c", [prose(200)])
    settings = edited.file.read_text()
    edited.file.write_text(settings.replace("  books:\n    kind: book\n    path: inputs/books\n", ""))
    found = diff(edited)
    assert found["runs_again"][0] == {"asset": "raw_snapshot", "sources": ["web"], "why": "new input"}
    assert [(own["source"], own["lost_documents"]) for own in found["comparison"]["filters"]] == [
        ("books", len(books))
    ]
    edited.run()

    # A batch that changed is matched by id, however its shards were cut and in however many passes.
    monkeypatch.setattr(snapshot, "SPAN_BYTES", 1000)
    monkeypatch.setattr(comparison, "_ROWS_PER_PASS", 1)
    edited.add("web/c", [prose(201), prose(202), prose(200)]).run()
    (moved,) = diff(edited, "--previous")["comparison"]["filters"]
    assert (moved["rule"], moved["gained_documents"], moved["lost_documents"]) == ("input", 2, 0)


def test_two_project_files_are_compared(edited, diff, engine):
    (edited.folder / "strict.yaml").write_text("extends: prep.yaml\nrules: {min_chars: 600}\n")
    strict = Project(edited.folder, engine, "strict.yaml")
    assert "has not been run yet" in diff(edited, strict.file, code=1)
    strict.run("filtered_set")
    found = diff(edited, strict.file)
    assert found["edits"] == ["rules.min_chars 250 → 600"]
    assert found["comparison"]["totals"] == {
        "documents after the filters": [len(ids(own, "filtered_set")) for own in (edited, strict)]
    }


def test_a_mix_that_cannot_be_met_is_told_before_the_run(edited, diff):
    assert "no earlier run" in diff(edited, "--previous", code=1)
    printed = diff(edited.set("mix.total_tokens", "5M"), as_json=False)
    assert "The run would fail" in printed and "more than the data can give" in printed
    assert "No stored document is gained" not in printed


def test_a_rule_of_the_users_own_is_treated_like_any_other(project, diff, capsys):
    (project.folder / "rules.py").write_text("def paragraphs(text):\n    return text.count('\\n\\n') + 1\n")
    project.add("web/a", [prose(count, paragraphs=count) for count in (1, 2, 3, 4)])
    project.set("extensions.rules.long", {"file": "rules.py", "function": "paragraphs", "max_score": 2}).run()
    dropped = project.rows("filtered_set", dropped=True)[0]
    assert main(["explain", dropped["id"], "-p", str(project.file)]) == 0
    assert f"BROKEN: {dropped['reason']}" in capsys.readouterr().out
    assert main(["report", "-p", str(project.file)]) == 0
    page = Path(capsys.readouterr().out.strip()).read_text("utf-8")
    assert page.count(f"<h3>{dropped['reason']}</h3>") == 1 and "3, limit 2" in page

    found = diff(project.set("extensions.rules.long.max_score", 3))
    (moved,) = found["comparison"]["filters"]
    assert (moved["rule"], moved["gained_documents"], found["is_estimate"]) == (dropped["reason"], 1, False)
