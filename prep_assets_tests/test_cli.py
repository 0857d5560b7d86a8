"""The commands, as a user runs them."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import dagster as dg
import pytest
import yaml

import prep_assets
from prep_assets.cli.main import main
from prep_assets.cli.terminal import inert
from prep_assets.pipeline.graph import ASSETS
from prep_assets_tests.projects import SAMPLE, Project, prose

PERSONAL = (
    "13800138000",
    "market@example.org",
    "202-555-0143",
    "110101190001011236",
    "maintainer@example.org",
)


@pytest.fixture
def prep(capfd):
    """Runs a command in this process, which saves starting Python, and returns what it printed."""

    def run(project, *arguments, code=0):
        assert main([*map(str, arguments), "-p", str(project.file)]) == code
        return capfd.readouterr()

    return run


def test_help_imports_nothing_heavy():
    script = (
        "import sys; from prep_assets.cli.main import _parser; _parser().format_help(); print(*sys.modules)"
    )
    loaded = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    ).stdout.split()
    assert "argparse" in loaded and not {"dagster", "numba", "numpy", "pyarrow", "pydantic", "rich"} & set(
        loaded
    )


def test_a_run_reports_to_dagster_and_the_next_computes_nothing(sample):
    before = sample.output_digests()
    for made in (".prep", "out"):
        shutil.rmtree(sample.folder / made)
    first = sample.cli("run", "--json")
    computed = json.loads(first.stdout)["computed"]
    assert (
        list(computed) == list(ASSETS) and computed["tokenizer"] == [] and len(computed["filtered_set"]) == 9
    )
    assert (
        re.search(r"filtered_set +\[#+\] 9/9", first.stderr)
        and "could not be read (1 invalid_json)" in first.stderr
    )
    assert sample.output_digests() == before
    second = sample.cli("run")
    assert re.search(r"deduped_set +34 +32 +exact_duplicate 1, near_duplicate 1", second.stdout)
    assert second.stdout.endswith(f"Training set: {sample.out}\n") and "up to date" in second.stdout

    with dg.DagsterInstance.from_config(str(sample.corpus.dagster_home)) as instance:
        [run] = instance.get_runs()
        records = instance.get_records_for_run(
            run.run_id, of_type=dg.DagsterEventType.ASSET_MATERIALIZATION
        ).records
        everything = str(instance.all_logs(run.run_id))
        assert run.is_success and not instance.telemetry_enabled
    shown = {
        (own.asset_key.path[0], own.partition_key): own.asset_materialization.metadata for own in records
    }
    assert set(shown) == {(asset, key) for asset, keys in computed.items() for key in keys or [None]}
    news = shown["filtered_set", "news/2026-11"]
    assert [news[name].value for name in ("rows_in", "rows_kept", "dropped.too_short")] == [11, 9, 1]
    assert {"bytes", "seconds", "version", "path", "sample", "length.p90", "funnel", "language.zh"} <= set(
        news
    )
    assert "[EMAIL]" in everything and not any(own in everything for own in PERSONAL)


def test_the_sample_catches_what_it_was_written_to(built_sample):
    kept = "\n".join(built_sample.texts("filtered_set"))
    written = (built_sample.out / "llamafactory" / "train.jsonl").read_text()
    assert not any(
        own in kept + written
        for own in (*PERSONAL, "转载请注明出处", "garden sheds", "newsletter", "★", "\u200b")
    )
    assert all(
        own in kept
        for own in ("café next door", "鎮上的舊碾米廠", "\n\tint items[CAPACITY];", "        for 行 in 文件:")
    )


def test_status_as_json_and_as_a_table(sample, prep):
    sample.set("sources.news.rules.min_chars", 200)
    rows = {(own["asset"], own["partition"]): own for own in json.loads(prep(sample, "status", "--json").out)}
    assert (
        rows["raw_snapshot", "news/2026-12"].items()
        >= {"state": "fresh", "rows_in": 8, "rows_out": 7, "dropped": {"invalid_json": 1}}.items()
    )
    assert [
        rows[key]["state"]
        for key in (("filtered_set", "news/2026-11"), ("filtered_set", "code/web"), ("training_set", None))
    ] == ["stale", "fresh", "stale"]
    assert (
        "stale: filtered_set of news/2026-11, news/2026-12: rules.min_chars 50 → 200\n"
        in prep(sample, "status").out
    )


def test_show_prints_json_lines_when_piped(built_sample, prep):
    def show(*arguments):
        return [json.loads(line) for line in prep(built_sample, "show", *arguments).out.split("\n")[:-1]]

    assert len(show("filtered_set", "--limit", 3)) == 3
    assert {own["source"] for own in show("cleaned_text", "--source", "chats", "--all")} == {"chats"}
    kept = {own["id"] for own in show("deduped_set", "--all")}
    copies = show("deduped_set", "--dropped")
    assert len(copies) == 2 and all(
        own["duplicate_of"] in kept and own["similarity"] > 0.8 and own["text"] for own in copies
    )
    [bad] = show("raw_snapshot", "--dropped")
    assert (bad["file"], bad["position"], bad["reason"]) == (
        "articles.jsonl",
        8,
        "invalid_json",
    ) and "cut off" in bad["text"]
    page = show("raw_snapshot", "--source", "pages/garden", "--all")[0]
    assert page["raw_html"].startswith("<!doctype html>") and page["text"].startswith("# Making compost")
    for asset in (own.name for own in ASSETS.values() if own.partitioned):
        assert all({"id", "source", "batch", "url", "text"} <= set(own) for own in show(asset, "--limit", 2))


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (["show", "filterd_set"], "Did you mean `filtered_set`?"),
        (["show", "filtered_set", "--source", "new"], "Did you mean `news`?"),
        (["run", "--until", "dedup_set"], "Did you mean `deduped_set`?"),
        (["init"], "exists already"),
    ],
)
def test_a_slip_gets_one_line_and_a_failing_exit(built_sample, prep, arguments, expected):
    out, err = prep(built_sample, *arguments, code=1)
    assert out == "" and expected in err and err.count("\n") == 1


def test_a_project_named_without_p_or_left_in_the_folder_above_is_pointed_to(built_sample, capfd):
    with pytest.raises(SystemExit):
        main(["run", str(built_sample.folder)])
    assert f"-p {built_sample.folder}" in capfd.readouterr().err
    assert main(["status", "-p", str(built_sample.folder / "inputs" / "news")]) == 1
    assert f"-p {built_sample.file}" in capfd.readouterr().err


def test_the_trainer_never_resumes_from_another_training_sets_checkpoints(sample):
    def folder():
        return yaml.safe_load((sample.out / "llamafactory" / "train.yaml").read_text())["output_dir"]

    before = folder()
    sample.set("mix.seed", 7).run()
    assert folder() != before


def test_text_cannot_steer_the_terminal():
    assert inert("a\x1b[2Jb\u202e\tc\n中") == "a\\x1b[2Jb\\u202e\tc\n中"


@pytest.mark.parametrize("recipe", [[], ["--recipe", "general"], ["--recipe", "continued"]])
def test_init_writes_a_project_that_runs_and_never_reads_its_own_files(tmp_path, engine, capfd, recipe):
    folder = shutil.copytree(SAMPLE / "inputs", tmp_path / "my files [1]")
    (folder / "loose note.txt").write_bytes(prose(1, "zh").encode("gb18030"))
    assert main(["init", str(folder), *recipe]) == 0
    assert re.search(r"files +web +1 +1 .*text 1 +gb\w+ 1 +zh 1", capfd.readouterr().out, re.IGNORECASE)
    project = Project(folder, engine)
    kinds = {name: source.kind for name, source in project.corpus.settings.sources.items()}
    assert kinds == {
        "chats": "dialogue",
        "code": "code",
        "essays": "book",
        "news": "web",
        "pages": "web",
        "files": "web",
    }
    project.run()
    (folder / "other.yaml").write_text("extends: prep.yaml")
    assert project.run() == {} and project.texts("filtered_set", "files") == [prose(1, "zh")]
    assert set(project.manifest["tokens_by_domain"]) == (
        {"target", "general"} if "continued" in recipe else {"web", "book", "code", "dialogue"}
    )


def test_a_trial_estimates_the_full_run_and_leaves_it_alone(project):
    project.add("a/1", [prose(row) for row in range(900)]).add(
        "b/1", [prose(row, "zh") for row in range(100)], kind="book"
    )
    project.set("mix", {"total_tokens": 20_000, "shares": {"web": 0.8, "book": 0.2}}).run("token_counts")
    stored = set(project.folder.glob(".prep/assets/**/*"))
    result = json.loads(project.cli("run", "--sample", 100, "--json").stdout)
    trial, estimate = Project(Path(result["project"]).parent, None), result["estimate"]
    assert set(project.folder.glob(".prep/assets/**/*")) == stored and not project.out.exists()
    drawn = {own["id"] for own in trial.rows("raw_snapshot")}
    assert len(drawn) == 100 and drawn < {own["id"] for own in project.rows("raw_snapshot")}
    available = sum(own["tokens"] for own in project.rows("token_counts"))
    assert (estimate["documents"], estimate["tokens"]) == (1000, 20_000) and estimate["disk_bytes"] > 0
    assert sum(estimate["available_tokens"].values()) == pytest.approx(available, rel=0.1)
    assert trial.manifest["total_tokens"] == pytest.approx(2000, rel=0.15)


def test_any_stage_opens_from_python(built_sample):
    frame = prep_assets.load_table("quality_scores", built_sample.folder).to_pandas()
    assert len(frame) == 32 and frame.loc[frame["text"].str.contains("明日は"), "language"].tolist() == ["ja"]
    assert set(frame["code_language"].dropna()) == {"python", "c", "javascript"}
    assert prep_assets.load_table("cleaned_text", built_sample.folder, dropped=True).num_rows == 0
