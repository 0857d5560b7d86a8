"""Things break, and nothing is lost."""

import json
import os
import shutil
import signal
import subprocess
import sys
import time

import psutil
import pyarrow as pa
import pytest

from prep_assets.engines import exchange
from prep_assets.engines.capacity import default_workers
from prep_assets.engines.local import LocalEngine
from prep_assets.errors import Dropped, PrepError
from prep_assets.insight.health import all_warnings
from prep_assets.pipeline.builds import snapshot
from prep_assets.pipeline.graph import ASSETS
from prep_assets.pipeline.locking import exclusive
from prep_assets.pipeline.progress import Progress
from prep_assets.pipeline.runner import Runner
from prep_assets.pipeline.status import statuses
from prep_assets.stages.extract import watchdog
from prep_assets_tests import misbehaving
from prep_assets_tests.projects import Project, prose


def shard_of(project, asset, key="news/2026-11"):
    return next(project.folder.glob(f".prep/assets/{asset}/{key}/*/0*.parquet"))


@pytest.mark.parametrize(
    "asset", ["raw_snapshot", "cleaned_text", "quality_scores", "filtered_set", "token_counts"]
)
@pytest.mark.parametrize("damage", ["deleted", "cut short", "overwritten"])
def test_a_damaged_shard_is_noticed_and_rebuilt(sample, asset, damage):
    path = shard_of(sample, asset)
    good, texts = path.read_bytes(), sample.texts("filtered_set")
    path.unlink()
    if damage != "deleted":
        path.write_bytes(good[:-9] if damage == "cut short" else good[:60] + bytes(8) + good[68:])
    # A wrong size shows at once. Wrong bytes show when they are read, as they are to build what follows.
    for later in list(ASSETS)[list(ASSETS).index(asset) + 1 :]:
        shutil.rmtree(sample.folder / ".prep" / "assets" / later / "news", ignore_errors=True)
    sample.run()
    assert path.read_bytes() == good and sample.texts("filtered_set") == texts


def test_a_deleted_output_file_is_written_again(sample):
    before = sample.output_digests()
    (sample.out / "packed" / "train-00000.npy").unlink()
    assert sample.run() == {"training_set": []} and sample.output_digests() == before


def test_a_failed_partition_stops_no_other_and_nothing_is_published(sample):
    before = sample.output_digests()
    sample.add("news/2027-01", [{"headline": 1, "views": 2}]).add("news/2027-02", [prose(1)])
    with pytest.raises(PrepError, match=r"(?s)raw_snapshot of news/2027-01 failed.*headline"):
        sample.run()
    states = {(own.asset, own.partition): own.state for own in statuses(sample.corpus)}
    assert (states["raw_snapshot", "news/2027-01"], states["signatures", "news/2027-02"]) == (
        "failed",
        "fresh",
    )
    assert sample.output_digests() == before


def test_an_input_that_changes_during_the_run_is_refused_and_read_the_next_time(project):
    corpus = project.add("a/1", [prose(1)]).corpus
    corpus.recipe("raw_snapshot", corpus.partitions[0])
    project.add("a/1", [prose(1), prose(2)])
    [outcome] = Runner(corpus, project.engine, Progress()).materialize("raw_snapshot", corpus.partitions)
    assert "changed while it was being read" in outcome.message
    project.add("a/1", [prose(1)]).run("extracted_text")
    assert project.texts("extracted_text") == [prose(1)]


def test_identical_records_are_numbered_across_shards(project, monkeypatch):
    monkeypatch.setattr(snapshot, "SPAN_BYTES", 3000)
    project.add("a/1", [prose(row % 4) for row in range(24)]).run("deduped_set")
    rows = project.rows("raw_snapshot")
    assert len(project.corpus.need("raw_snapshot", project.corpus.partitions[0]).shards) > 3
    assert [own["id"][20:] for own in rows[::4]] == ["", "-2", "-3", "-4", "-5", "-6"]
    assert [own["position"] for own in rows] == list(range(1, 25)) and len(project.rows("deduped_set")) == 4


def test_the_users_files_in_the_output_folder_are_never_deleted_or_overwritten(sample):
    for name in ("notes.txt", "packed/mine.npy", "nanogpt/train.bin"):
        (sample.out / name).parent.mkdir(exist_ok=True)
        (sample.out / name).write_text("mine")
    sample.set("pack.formats", ["parquet"]).run()
    before = sample.output_digests()
    with pytest.raises(PrepError, match="would overwrite something that prep did not write"):
        sample.set("pack.formats", ["nanogpt"]).run()
    assert sample.output_digests() == before and {"notes.txt", "packed/mine.npy"} < set(before)
    assert (
        "packed/train-00000.npy" not in before
        and (sample.out / "nanogpt" / "train.bin").read_text() == "mine"
    )


def test_two_project_files_cannot_share_an_output(sample, engine):
    (sample.folder / "other.yaml").write_text("extends: prep.yaml\noutput: out\n")
    with pytest.raises(PrepError, match=r"belongs to .*prep.yaml"):
        Project(sample.folder, engine, "other.yaml").run()


def test_a_newer_store_is_refused(sample):
    (sample.folder / ".prep" / "format.json").write_text('{"format_version": 2}')
    with pytest.raises(PrepError, match="has format 2, and this prep reads up to 1"):
        sample.run()


def test_batch_names_stay_inside_the_store(project):
    for batch in ("..dots", "a b|c", "字" * 80, "a_b_c"):
        project.add(f"a/x{batch}", [prose(batch)])
    project.run("extracted_text")
    store = project.corpus.store
    assert len(set(project.texts("extracted_text"))) == 4
    assert (
        store.folder("raw_snapshot", "../../..", "v")
        .resolve()
        .is_relative_to(store.root / "assets" / "raw_snapshot")
    )


def test_a_second_run_waits_for_the_first(sample):
    command = [sys.executable, "-m", "prep_assets", "gc", "-p", sample.folder]
    with exclusive(sample.corpus, print):
        second = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
        assert second.stderr.readline().startswith("Another run is using") and second.poll() is None
    assert second.communicate()[0].startswith("Freed") and second.returncode == 0


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGINT])
def test_a_stopped_run_leaves_no_worker_and_the_next_reuses_its_shards(project, number):
    (project.folder / "slow.py").write_text(
        "import pathlib, time\n"
        "def clean(text):\n"
        "    while 'Last' in text and not pathlib.Path(__file__).with_name('go').exists():\n"
        "        pathlib.Path(__file__).with_name('waiting').touch()\n"
        "        time.sleep(0.1)\n"
        "    return text\n"
    )
    project.add("a/1", [{"raw_html": f"<p>{prose(1)}</p>"}]).set(
        "extensions.cleaners", [{"file": "slow.py", "function": "clean"}]
    )
    (project.folder / "inputs" / "a" / "1" / "z.jsonl").write_text(
        json.dumps({"text": prose(2) + " Last.", "pad": " " * 17_000_000})
    )
    run = psutil.Popen(
        [sys.executable, "-m", "prep_assets", "run", "--workers", "1", "-p", project.folder],
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    while not (project.folder / "waiting").exists():
        assert run.poll() is None, run.stderr.read()
        time.sleep(0.1)
    family = run.children(recursive=True)
    run.send_signal(number)
    message = run.communicate(timeout=60)[1].decode()
    assert [
        own for own in psutil.wait_procs(family, timeout=1)[1] if own.status() != psutil.STATUS_ZOMBIE
    ] == []
    assert number == signal.SIGKILL or (
        run.returncode == 130 and "Stopped." in message and "Traceback" not in message
    )
    finished = shard_of(project, "cleaned_text", "a/1")
    written = finished.stat().st_mtime_ns
    (project.folder / "go").touch()
    assert "extracted_text" not in project.run() and finished.stat().st_mtime_ns == written
    assert len(project.texts("filtered_set")) == 2


def test_the_tasks_of_a_worker_that_dies_run_again_but_not_for_ever(tmp_path):
    engine = LocalEngine(1)
    try:
        futures = [engine.submit(misbehaving.die_once, tmp_path / "died"), engine.submit(abs, -3)]
        assert [future.result(60) for future in futures] == ["survived", 3]
        with pytest.raises(PrepError, match="A worker died 3 times"):
            futures = [engine.submit(os._exit, 1), *(engine.submit(abs, -own) for own in range(5))]
            futures[0].result(60)
        assert [future.result(60) for future in futures[1:]] == list(range(5))
    finally:
        engine.close()


@pytest.mark.parametrize(
    ("parser", "reason"),
    [("spin", "parser_timeout"), ("crash", "parser_crash"), ("fail", "extraction_error")],
)
def test_a_parser_that_hangs_or_crashes_costs_one_document(parser, reason, monkeypatch):
    monkeypatch.setattr(watchdog, "SECONDS", 1)
    with pytest.raises(Dropped) as caught:
        watchdog.watched(getattr(misbehaving, parser), b"")
    assert caught.value.reason == reason
    for text in ("next", "large " * 1_000_000):
        assert watchdog.watched(bytes.decode, text.encode()) == text


def test_a_killed_document_is_remembered(project):
    project.add("a/1", [{"raw_html": f"<p>{prose(row)}</p>"} for row in range(2)]).run("raw_snapshot")
    first, second = (row["id"] for row in project.rows("raw_snapshot"))
    (killed := project.folder / ".prep" / "killed" / f"{ASSETS['extracted_text'].code_version}-auto").mkdir(
        parents=True
    )
    (killed / first).write_text('["parser_timeout", "not done after 30 CPU seconds"]')
    project.run("extracted_text")
    assert [row["id"] for row in project.rows("extracted_text")] == [second]
    assert "<p>" in project.rows("extracted_text", dropped=True)[0]["text"]


@pytest.mark.parametrize("buckets", [1, 128, 129, 20_000])
def test_an_exchange_brings_each_bucket_its_rows_in_order(tmp_path, buckets):
    def run_tasks(function, arguments):
        return [function(*own) for own in arguments]

    def numbered_rows(start, buckets):
        numbers = range(start, start + 200)
        return pa.table({"number": numbers, "bucket": [number * 7919 % buckets for number in numbers]})

    found = exchange.exchange(
        run_tasks, tmp_path, numbered_rows, [(start, buckets) for start in (0, 200)], buckets
    )
    rows = {bucket: exchange.gather(runs)["number"].to_pylist() for bucket, runs in enumerate(found) if runs}
    expected = {}
    for number in range(400):
        expected.setdefault(number * 7919 % buckets, []).append(number)
    assert len(found) == buckets and rows == expected


def test_a_bucket_too_large_for_memory_is_sifted_in_portions_after_the_rows_that_are_still_needed(tmp_path):
    def portions():
        for start in range(0, 1000, 100):
            yield pa.table({"number": range(start, start + 100), "bucket": [0] * 100})

    def step(table, is_last):
        return (len(table), table["number"][-1].as_py(), is_last), table[:2]

    [runs] = exchange.exchange(
        lambda function, tasks: [function(*own) for own in tasks], tmp_path, portions, [()], 1
    )
    found = list(exchange.sift(runs, 4 * runs[0].size, step))
    assert found == [(400, 399, False), (402, 799, False), (202, 999, True)]


@pytest.mark.parametrize(
    "limits",
    [
        {"cpu.max": "50000 100000"},
        {"job/memory.max": "1500000000"},
        {"cpu/cpu.cfs_quota_us": "100000", "cpu/cpu.cfs_period_us": "100000"},
    ],
)
def test_a_containers_limits_bound_the_workers(tmp_path, limits, monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(2))
    (tmp_path / "cgroup").write_text("0::/job/step\n")
    assert default_workers(tmp_path, tmp_path / "cgroup") == 2
    for name, value in limits.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(value)
    assert default_workers(tmp_path, tmp_path / "cgroup") == 1


def test_an_emptied_batch_is_warned_of_and_its_last_snapshot_serves_once_the_files_are_deleted(project):
    project.add("a/1", [prose(1)]).add("a/2", [prose(2)]).run("extracted_text")
    project.add("a/2", []).add("a/3", [{"text": None}]).run("extracted_text")
    assert [own[:35] for own in all_warnings(project.corpus) if "no documents" in own] == [
        f"raw_snapshot: a/{batch}: The batch has no" for batch in (2, 3)
    ]
    shutil.rmtree(project.folder / "inputs" / "a" / "2")
    project.run("extracted_text")
    assert project.texts("extracted_text") == [prose(1), prose(2)]


def test_namesakes_in_two_folders_cannot_share_a_store(tmp_path, engine):
    first, second = (
        Project(tmp_path / name, engine).add(f"a/{name}", [prose(name)]).set("store", "../store")
        for name in "12"
    )
    first.run("raw_snapshot")
    with pytest.raises(PrepError, match="uses this store under the same name"):
        second.run("raw_snapshot")
