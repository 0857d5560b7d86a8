"""Sources, store and output as s3:// URLs, against a real server."""

import json
import subprocess
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest

from prep_assets.config.inputs import Input
from prep_assets.errors import Damaged, PrepError
from prep_assets.orchestration.automation import define_sensor
from prep_assets.pipeline.inventory import SPAN_BYTES
from prep_assets.pipeline.status import statuses
from prep_assets.store import lease
from prep_assets.store.files import file_sizes, location, remove_tree, s3, writing
from prep_assets.store.tables import read_table
from prep_assets_tests.cluster.buckets import files_in, with_keys
from prep_assets_tests.cluster.servers import KEY, LOOPBACK, SECRET, free_ports
from prep_assets_tests.projects import Project, prose


def lines(seeds):
    return "".join(json.dumps({"text": prose(seed)}) + "\n" for seed in seeds).encode()


@pytest.fixture
def small(project, bucket):
    """A project of one batch, run once, with everything in the bucket."""
    bucket.take_in(project.add("news/a", map(prose, range(20)))).run()
    return project


def shard_of(project, asset):
    corpus = project.corpus
    manifest = corpus.need(asset, corpus.partitions[0])
    return corpus.store.folder_of(manifest) / manifest.shards[0].name


def test_the_commands_on_a_project_in_s3(bucket, copy_of_sample, reference, relay):
    project, printed = bucket.take_in(copy_of_sample()), []

    def cli(*arguments):
        result = project.cli(*arguments)
        printed.append(result.stdout + result.stderr)
        return result.stdout

    cli("run")
    assert bucket.output_digests() == reference.output_digests()

    relay.requests.clear()
    assert json.loads(cli("run", "--json")) == {"computed": {}}
    assert {method for method, _, _ in relay.requests} <= {"GET", "HEAD"}
    assert max(Counter(relay.requests).values()) == 1
    assert not [
        path for method, path, _ in relay.requests if method == "GET" and "/inputs/" in path.split("?")[0]
    ]

    assert {own["state"] for own in json.loads(cli("status", "--json"))} == {"fresh"}
    rows = [json.loads(line) for line in cli("show", "filtered_set", "--all").splitlines()]
    assert [row["text"] for row in rows] == reference.texts("filtered_set")
    assert rows[0]["id"] in cli("explain", rows[0]["id"])
    cli("report")

    key = project.corpus.partitions[0].key
    assert bucket.files(f"store/assets/raw_snapshot/{key}")
    cli("forget", key, "--delete")
    assert not bucket.files(f"store/assets/raw_snapshot/{key}")

    everything = files_in(project.folder) | bucket.files("store") | bucket.files("out")
    assert any(name.endswith("runs.db") for name in everything)
    assert not with_keys(everything | {"terminal": "".join(printed).encode()})


def lease_for(bucket, folder, said):
    return lease.leased(bucket.root / "lease", folder / "lease.json", said.append)


def test_runs_from_different_folders_hold_a_store_in_turn(bucket, tmp_path, monkeypatch):
    monkeypatch.setattr(lease, "RENEW_SECONDS", 0.1)
    monkeypatch.setattr(lease, "_POLL_SECONDS", 0.05)
    # As users have it: SeaweedFS now and then answers racing writes with a fault that a retry gets past.
    monkeypatch.setenv("AWS_MAX_ATTEMPTS", "10")
    patient = type(bucket.fs)(use_listings_cache=False, skip_instance_cache=True)
    patient.connect()
    monkeypatch.setattr(s3(), "filesystem", lambda: patient)
    order = []

    def hold(name):
        with lease_for(bucket, tmp_path / name, []):
            order.append(name)
            time.sleep(0.5)
            order.append(name)

    with ThreadPoolExecutor(4) as threads:
        list(threads.map(hold, "abcd"))
    assert order[::2] == order[1::2] and sorted(order[::2]) == list("abcd")
    assert not (bucket.root / "lease").is_file()


def holding(bucket, folder, then):
    """Another process, which takes the lease and then runs a statement."""
    script = (
        "import os, sys, pathlib, time; from prep_assets.store import files, lease; lease.RENEW_SECONDS = 0.1\n"
        "path, say = files.location(sys.argv[1]), lambda message: print(message, flush=True)\n"
        f"with lease.leased(path, pathlib.Path(sys.argv[2]), say): {then}"
    )
    command = [sys.executable, "-c", script, f"{bucket.root}/lease", folder / "lease.json"]
    return subprocess.run(command, capture_output=True, text=True)


def test_a_killed_runs_lease_serves_its_own_folder_at_once_and_runs_out_for_others(
    bucket, tmp_path, monkeypatch
):
    monkeypatch.setattr(lease, "EXPIRY_SECONDS", 0.5)
    for folder, waits in (("a", 0), ("b", 1)):
        holding(bucket, tmp_path / "a", "os._exit(0)")
        assert (bucket.root / "lease").is_file()
        with lease_for(bucket, tmp_path / folder, said := []):
            assert [own.startswith("A run elsewhere is using s3://") for own in said] == [True] * waits


@pytest.mark.parametrize("loss", ["path.write_bytes(b'taken')", "path.unlink()"])
def test_a_run_that_has_lost_its_lease_stops(bucket, tmp_path, loss):
    ended = holding(bucket, tmp_path, f"{loss}; time.sleep(60)")
    assert ended.returncode == 1 and "this one stops" in ended.stdout


def test_new_and_changed_files_are_seen_by_processes_that_have_listed_before(small, bucket):
    bucket.put("inputs/news/b/part.jsonl", lines(range(20, 30)))
    assert small.run()["extracted_text"] == ["news/b"]
    bucket.put("inputs/news/a/part.jsonl", lines(range(40, 45)))
    bucket.put("inputs/news/b/more.jsonl", lines(range(30, 35)))
    assert small.run()["raw_snapshot"] == ["news/a", "news/b"]
    assert sorted(small.texts("extracted_text")) == sorted(map(prose, [*range(20, 35), *range(40, 45)]))
    assert small.run() == {}


def test_the_sensor_sees_what_others_do_to_the_bucket(small, bucket, monkeypatch):
    import dagster as dg

    from prep_assets.orchestration import automation
    from prep_assets.orchestration.names import Names
    from prep_assets.orchestration.update import define_update_job

    monkeypatch.setattr(automation, "QUIET_SECONDS", 0)
    names = Names(small.file)
    sensor = define_sensor(names, define_update_job(names))
    context = dg.build_sensor_context(dg.DagsterInstance.ephemeral())

    def verdict():
        found = [sensor(context), sensor(context)]
        return next((own.tags["prep/cause"] for own in found if isinstance(own, dg.RunRequest)), None)

    assert verdict() is None
    bucket.put("inputs/news/b/part.jsonl", lines(range(20, 30)))
    assert verdict() == "raw_snapshot is out of date: news/b"
    small.run()
    assert verdict() is None
    bucket.fs.rm_file(str(shard_of(small, "cleaned_text")))
    assert verdict() == "cleaned_text is out of date: news/a"


def test_a_deleted_or_damaged_file_is_built_again(small, bucket):
    before, shard = bucket.output_digests(), shard_of(small, "extracted_text")
    bucket.fs.rm_file(str(shard))
    bucket.fs.rm_file(f"{bucket.root}/out/tokenizer.json")
    assert small.run() == {"extracted_text": ["news/a"], "training_set": []}

    shard = shard_of(small, "raw_snapshot")
    good = shard.read_bytes()
    bucket.fs.pipe_file(str(shard), good[:900] + bytes(50) + good[950:])
    with pytest.raises(Damaged):
        read_table(shard)
    bucket.fs.rm_file(str(shard_of(small, "cleaned_text")))
    assert small.run()["raw_snapshot"] == ["news/a"]
    assert shard.read_bytes() == good
    assert bucket.output_digests() == before

    remove_tree(bucket.root / "out")
    assert small.run() == {"training_set": []}
    assert bucket.output_digests() == before


def test_gc_frees_old_versions_and_nothing_else(small, bucket):
    bucket.put("out/notes.txt", b"mine")
    bucket.put("store-of-another/assets/file", b"theirs")
    for least in (21, 22):
        small.add("news/a", map(prose, range(least)))
        bucket.take_in(small).run()
    before = bucket.files("store")
    assert "Freed" in small.cli("gc").stdout
    gone = before.keys() - bucket.files("store").keys()
    assert {name.split("/")[1] for name in gone} >= {"extracted_text", "mix_plan"}
    assert not [name for name in gone if "raw_snapshot" in name]
    assert small.run() == {}
    assert bucket.files("out")["notes.txt"] == b"mine"
    assert bucket.files("store-of-another") == {"assets/file": b"theirs"}


def test_a_wrong_key_or_a_dead_endpoint_is_named(project, bucket, monkeypatch):
    bucket.take_in(project.add("news/a", [prose(1)]))
    only_source = Project(project.folder, project.engine, "local.yaml")
    only_source.set("sources.news.path", f"{bucket.root}/inputs/news")
    dead = f"{LOOPBACK}:{free_ports(1)[0]}"
    for name, value, message in [
        ("AWS_SECRET_ACCESS_KEY", SECRET + "x", "access is refused"),
        ("AWS_ACCESS_KEY_ID", KEY + "X", "access is refused"),
        ("AWS_ENDPOINT_URL", f"http://{dead}", f"{dead} cannot be reached"),
        ("AWS_PROFILE", "absent", "there are no keys to use (ProfileNotFound)"),
    ]:
        with monkeypatch.context() as patch:
            patch.setenv(name, value)
            for result in (own.cli("run", check=False) for own in (project, only_source)):
                assert result.returncode == 1
                assert message in result.stderr
                assert not with_keys({"terminal": result.stderr.encode()})
    with pytest.raises(PrepError, match="there is no such bucket"):
        project.set("store", "s3://absent/store").run()


@pytest.mark.parametrize("fault", [403, 500, "cut"])
def test_a_failed_request_is_not_taken_for_damage_or_for_an_absent_file(small, bucket, relay, fault):
    before, raw = bucket.output_digests(), shard_of(small, "raw_snapshot")
    bucket.fs.rm_file(str(shard_of(small, "cleaned_text")))
    relay.fault = lambda method, path: fault if method == "GET" and path.endswith(raw.path) else None
    with pytest.raises(PrepError, match=f"cleaned_text of news/a failed: {raw}: "):
        small.run()
    store = bucket.files("store/projects")
    assert not with_keys(store)

    relay.fault = lambda method, path: fault if "prefix=" in path and "assets" in path else None
    with pytest.raises(PrepError, match=f"{bucket.root}/store/assets"):
        statuses(small.corpus)

    relay.fault = lambda method, path: None
    assert small.run() == {"cleaned_text": ["news/a"]}
    assert bucket.output_digests() == before


def test_snapshots_serve_for_a_source_that_is_refused(small, relay):
    relay.fault = lambda method, path: 403 if "inputs" in path else None
    assert small.run() == {}
    assert "access is refused" in "".join(small.corpus.warnings)


def test_a_failed_upload_keeps_the_last_output(small, bucket, relay):
    before = bucket.output_digests()
    relay.fault = lambda method, path: 500 if method == "PUT" and path.endswith(".npy") else None
    with pytest.raises(PrepError, match=r"training_set failed: .* the server answered"):
        small.set("pack.seq_len", 16).run()
    assert bucket.output_digests() == before


@pytest.mark.parametrize("size", [0, 100, 60 << 20])
def test_a_file_appears_whole_or_not_at_all(bucket, size):
    with pytest.raises(KeyboardInterrupt), writing(bucket.root / "file") as file:
        file.write(bytes(size))
        raise KeyboardInterrupt
    del file
    assert file_sizes(bucket.root) == {}
    assert not bucket.fs.list_multipart_uploads("tests")
    with writing(bucket.root / "file") as file:
        file.write(bytes(size))
        file.write(bytes(size and 1))
        assert file_sizes(bucket.root) == {}
    assert file_sizes(bucket.root) == {"file": size + bool(size)}
    remove_tree(bucket.root)
    assert file_sizes(bucket.root) == {}


def test_one_large_file_is_split_as_a_local_one_is(project, bucket, relay, tmp_path):
    texts = [f"{number} {prose(number % 50, paragraphs=10)}" for number in range(12_000)]
    local = Project(tmp_path / "local", project.engine).add("news/a", texts)
    size = (local.folder / "inputs/news/a/part.jsonl").stat().st_size
    bucket.take_in(project.add("news/a", texts))
    relay.requests.clear()
    for own in (local, project):
        own.run("raw_snapshot")
    fetched = sum(size for method, path, size in relay.requests if path.endswith("part.jsonl"))
    assert (
        fetched < 2.6 * size
    )  # once for its digest and once for its rows, and each task's look at its start
    here, there = (own.corpus.need("raw_snapshot", own.corpus.partitions[0]) for own in (local, project))
    assert len(there.shards) > size / SPAN_BYTES > 2
    assert there.shards == here.shards
    assert shard_of(project, "raw_snapshot").with_name(there.shards[-1].name).read_bytes() == (
        shard_of(local, "raw_snapshot").with_name(here.shards[-1].name).read_bytes()
    )


@pytest.mark.parametrize("place", ["store", "output", "sources.news.path", "sources.news.crawl.urls"])
@pytest.mark.parametrize(
    "url",
    [
        f"s3://{KEY}:{SECRET}@tests/x",
        f"s3://{KEY}:with/slash{SECRET}@tests/x",
        f"s3://{KEY}@tests/x",
        f"s3://tests/x?key={KEY}&secret={SECRET}",
        f"http://{LOOPBACK}/x?X-Amz-Credential={KEY}",
    ],
)
def test_a_url_with_credentials_is_refused_and_not_repeated(project, place, url):
    with pytest.raises(PrepError, match=f"{place}: a URL must not hold credentials") as refusal:
        project.add("news/a", [prose(1)]).set(place, url).run()
    assert not with_keys({"message": str(refusal.value).encode()})


@pytest.mark.parametrize("url", ["hf://datasets/org/set@main/data", "https://example.org:8443/@name?page=2"])
def test_an_at_sign_in_a_path_is_no_credential(url):
    assert Input(path=url).path == url


def test_other_urls_and_a_missing_extra_are_explained(monkeypatch):
    for url in ("memory://store", "s3://", "s3://tests/run-*"):
        with pytest.raises(PrepError, match="expected a folder, or s3://bucket/prefix"):
            location(url)
    monkeypatch.delitem(sys.modules, "prep_assets.store.s3", raising=False)
    monkeypatch.setitem(sys.modules, "s3fs", None)
    with pytest.raises(PrepError, match="Install prep with its `s3` extra"):
        location("s3://tests/store")
