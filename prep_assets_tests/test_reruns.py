"""Only what changed runs again, and a run that follows edits equals a run from nothing."""

import random
import shutil
from itertools import pairwise

import pytest

from prep_assets.engines.local import LocalEngine
from prep_assets.errors import PrepError
from prep_assets.pipeline.housekeeping import erase, forget, remove, unused_folders
from prep_assets.pipeline.status import statuses
from prep_assets.stages.tokenize.training import EOS, train_bpe
from prep_assets_tests.projects import Project, prose


def why(project):
    return {(own.asset, own.partition): own.why for own in statuses(project.corpus) if own.state != "fresh"}


def test_a_second_run_computes_nothing_even_in_another_folder_or_after_a_touch(sample):
    (sample.folder / "inputs" / "chats" / "support.jsonl").touch()
    assert sample.run() == {} and why(sample) == {}


def test_one_sources_threshold_reruns_its_filter_and_going_back_costs_only_the_export(sample):
    before = sample.output_digests()
    sample.set("sources.pages.rules.min_chars", 400)
    assert why(sample)["filtered_set", "pages/garden"].startswith("rules.min_chars 50 → 400")
    assert sample.texts("filtered_set", "pages")  # the last version can still be read
    computed = sample.run()
    assert next(iter(computed)) == "filtered_set"
    assert computed["filtered_set"] == computed["token_counts"] == ["pages/garden", "pages/workshop"]
    assert sample.set("sources.pages.rules.min_chars", 50).run() == {"training_set": []}
    assert sample.output_digests() == before


def test_an_edit_that_changes_no_document_rewrites_only_the_card(sample):
    rows = (sample.out / "packed" / "train-00000.npy").stat()
    computed = (
        sample.set("sources.essays.clean.remove_patterns", ["never occurs"])
        .set("sources.news.licence", "CC BY-NC 4.0")
        .run()
    )
    assert computed == {"cleaned_text": ["essays/en", "essays/zh"], "training_set": []}
    assert (sample.out / "packed" / "train-00000.npy").stat().st_mtime_ns == rows.st_mtime_ns
    assert "- news: the licence is research-only or non-commercial." in (sample.out / "README.md").read_text()


def test_every_document_is_accounted_for(built_sample):
    by_asset = {}
    for own in statuses(built_sample.corpus):
        assert own.rows_in == own.rows_out + sum(own.dropped.values())
        by_asset.setdefault(own.asset, []).append(own)
    chain = [
        "raw_snapshot",
        "extracted_text",
        "cleaned_text",
        "deduped_set",
        "filtered_set",
        "mixed_sample",
        "packed_tokens",
    ]
    for earlier, later in pairwise(chain):
        assert [own.rows_out for own in by_asset[earlier]] == [own.rows_in for own in by_asset[later]]


def test_a_vanished_batch_keeps_its_snapshot_and_can_be_extracted_again(sample):
    texts = sample.texts("extracted_text", "pages")
    shutil.rmtree(sample.folder / "inputs" / "pages")
    assert sample.run() == {} and "pages/garden: its files are gone" in sample.corpus.warnings[0]
    shutil.rmtree(sample.folder / ".prep" / "assets" / "extracted_text")
    sample.run()
    assert sample.texts("extracted_text", "pages") == texts
    with pytest.raises(PrepError, match=r"sources\.pages\.path: .*No such file"):
        sample.set("sources.pages.path", "inputs/elsewhere").run()


def test_forget_withdraws_a_batch_and_deletes_only_when_asked(sample):
    before, folder = (
        sample.output_digests(),
        sample.folder / ".prep" / "assets" / "raw_snapshot" / "news" / "2026-12",
    )
    forget(sample.corpus, ["news/2026-12"])
    sample.run()
    assert "2026-12" not in {row["batch"] for row in sample.index()} and any(folder.iterdir())
    forget(sample.corpus, ["news/2026-12"], undo=True)
    assert sample.run() == {"training_set": []} and sample.output_digests() == before
    forget(sample.corpus, ["news/2026-12"])
    assert erase(sample.corpus, ["news/2026-12"]) and not any(folder.iterdir())
    with pytest.raises(PrepError, match="Did you mean `news/2026-11`"):
        forget(sample.corpus, ["new/2026-11"])


def test_gc_spares_snapshots_and_what_any_project_file_uses(sample, engine):
    (sample.folder / "strict.yaml").write_text("extends: prep.yaml\nrules: {min_chars: 300}\n")
    strict = Project(sample.folder, engine, "strict.yaml")
    assert "cleaned_text" not in strict.run()  # the two share their work, and not their output
    assert strict.out != sample.out
    for length in (100, 150, 200):
        sample.add("chats/default2", [prose(length)]).set("rules.min_chars", length).run()
    strict.run()
    snapshots = set(sample.folder.glob(".prep/assets/raw_snapshot/**/*.parquet"))
    assert remove(unused_folders(sample.corpus)) > 0 and unused_folders(sample.corpus) == []
    assert set(sample.folder.glob(".prep/assets/raw_snapshot/**/*.parquet")) == snapshots
    assert sample.run() == strict.run() == {}


@pytest.mark.parametrize("seed", range(3))
def test_any_sequence_of_edits_ends_in_the_bytes_of_a_run_from_nothing(seed, tmp_path, engine):
    rng, project = random.Random(seed), Project(tmp_path / "edited", engine)

    def write_batch():
        name = rng.choice("abc")
        texts = [
            prose(rng.randrange(40), rng.choice(["en", "zh"]), rng.randint(1, 3))
            + rng.choice(["", " a@b.example.org"])
            for _ in range(14)
        ]
        project.add(f"{name}/{rng.randrange(3)}", texts, kind={"a": "web", "b": "book", "c": "web"}[name])

    def write_tokenizer():
        (project.folder / "tokenizer.json").write_bytes(
            train_bpe([prose(1), prose(1, "zh")], rng.randrange(300, 400), EOS)
        )

    def some_source():
        return rng.choice(sorted(project.corpus.settings.sources))

    def withdraw_batch():
        if len(keys := [own.key for own in project.corpus.partitions if own.name == "a"]) > 1:
            forget(project.corpus, [key := rng.choice(keys)])
            erase(project.corpus, [key])
            shutil.rmtree(project.folder / "inputs" / key)
            forget(project.corpus, [key], undo=True)

    edits = [
        write_batch,
        write_batch,
        write_tokenizer,
        withdraw_batch,
        lambda: project.set(f"sources.{some_source()}.rules.min_chars", rng.choice([50, 150, 300])),
        lambda: project.set(f"sources.{some_source()}.priority", rng.randrange(3)),
        lambda: project.set(f"sources.{some_source()}.domain", rng.choice(["x", "y"])),
        lambda: project.set("clean.remove_patterns", rng.choice([[], ["the "], ["，"]])),
        lambda: project.set("dedup.threshold", rng.choice([0.5, 0.8, 1.0])),
        lambda: project.set("dedup.scope", rng.choice(["all", "source", "batch"])),
        lambda: project.set("dedup.templates", rng.random() < 0.5),
        lambda: project.set("privacy.action", rng.choice(["mask", "drop"])),
        lambda: project.set("mix", {"total_tokens": rng.choice([None, 900]), "seed": rng.randrange(2)}),
        lambda: project.set("pack.validation", rng.choice([0, 0.2])),
    ]
    write_tokenizer()
    project.add("a/0", [prose(100 + row) for row in range(12)]).set("tokenizer.path", "tokenizer.json").run()
    for edit in rng.sample(edits, len(edits)):
        edit()
        if rng.random() < 0.5:
            project.run(rng.choice(["filtered_set", "training_set", "training_set"]))
    project.run()
    anew = Project(
        shutil.copytree(project.folder, tmp_path / "anew", ignore=shutil.ignore_patterns(".prep", "out")),
        engine,
    )
    anew.run()
    assert anew.output_digests() == project.output_digests()


def test_one_worker_writes_the_same_bytes_as_two(sample, built_sample):
    shutil.rmtree(sample.folder / ".prep")
    shutil.rmtree(sample.folder / "out")
    sample.engine = LocalEngine(1)
    try:
        sample.run()
    finally:
        sample.engine.close()
    assert sample.output_digests() == built_sample.output_digests()
