"""Dagster's web UI in Chromium, from an empty state. Set $SCREENSHOTS to a folder to keep what it saw."""

import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import time
import urllib.request
from contextlib import contextmanager, suppress
from pathlib import Path

import dagster as dg
import psutil
import pytest
from playwright.sync_api import expect, sync_playwright

from prep_assets_tests.projects import SAMPLE, Project, prose

QUIET = (
    "--disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync"
)
PATIENCE = 900


@pytest.fixture(scope="module")
def page():
    expect.set_options(timeout=90_000)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET.split())
        page = browser.new_page(viewport={"width": 1440, "height": 900})
        page.set_default_timeout(90_000)
        page.route(
            lambda url: url.startswith("http") and "//127.0.0.1:" not in url, lambda route: route.abort()
        )
        yield page
        browser.close()


@pytest.fixture
def unbuilt(tmp_path, engine):
    return Project(
        shutil.copytree(
            SAMPLE, tmp_path / "unbuilt" / "data", ignore=shutil.ignore_patterns(".prep", "out*")
        ),
        engine,
    )


def wait_until(holds):
    deadline = time.monotonic() + PATIENCE
    while time.monotonic() < deadline:
        with suppress(OSError):
            if result := holds():
                return result
        time.sleep(1)
    raise TimeoutError


@contextmanager
def serving(*command, cwd):
    with socket.create_server(("127.0.0.1", 0)) as trial:
        port = trial.getsockname()[1]
    environment = {
        name: value for name, value in os.environ.items() if name not in ("DAGSTER_HOME", "PREP_PROJECT")
    }
    # A job in a shell's background inherits "ignore" for SIGINT, which a handler here undoes.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    server = psutil.Popen(
        [sys.executable, "-m", *command, "--port", str(port)],
        cwd=cwd,
        env=environment,
        stdin=subprocess.DEVNULL,
    )
    try:
        wait_until(lambda: urllib.request.urlopen(f"http://127.0.0.1:{port}/server_info", timeout=30))
        yield f"http://127.0.0.1:{port}"
    finally:
        family = [server, *server.children(recursive=True)]
        server.send_signal(signal.SIGINT)
        alive = psutil.wait_procs(family, timeout=90)[1]
        for process in alive:
            process.kill()
    assert [own for own in alive if own.is_running() and own.status() != psutil.STATUS_ZOMBIE] == []


def keep_screenshot(page, name):
    if folder := os.environ.get("SCREENSHOTS"):
        page.wait_for_timeout(5000)
        page.screenshot(path=Path(folder) / f"{name}.png")


def materialize_all(page, url):
    page.goto(url)
    # At some window sizes Dagster fits so long a graph at a scale where it draws no nodes.
    page.get_by_role("button", name="zoom_in").click()
    expect(page.get_by_text("duplicate_index").first).to_be_visible()
    page.get_by_role("button", name="Materialize all").click()
    dialog = page.get_by_role("dialog")
    dialog.get_by_role("button", name="All", exact=True).click()
    expect(dialog.get_by_text("9 partitions selected")).to_be_visible()
    keep_screenshot(page, "launch")
    dialog.get_by_role("button", name=re.compile("Launch")).click()


def finished_runs(instance, count):
    def look():
        runs = instance.get_runs()
        return len(runs) >= count and all(run.is_finished for run in runs) and runs

    return wait_until(look)


def materialized_in(instance, run):
    records = instance.get_records_for_run(
        run.run_id, of_type=dg.DagsterEventType.ASSET_MATERIALIZATION
    ).records
    return [(own.asset_key.to_user_string(), own.partition_key) for own in records]


def test_materialize_inspect_edit_a_rule_and_see_only_that_source_run_again(page, unbuilt, built_sample):
    with (
        serving("prep_assets", "ui", "--no-browser", cwd=unbuilt.folder) as url,
        dg.DagsterInstance.from_config(str(unbuilt.corpus.dagster_home)) as instance,
    ):
        assert not instance.telemetry_enabled
        materialize_all(page, f"{url}/locations/prep_assets.definitions/jobs/pipeline")
        first = finished_runs(instance, 1)
        assert [run.is_success for run in first] == [
            True
        ] and unbuilt.output_digests() == built_sample.output_digests()
        page.goto(f"{url}/asset-groups")
        keep_screenshot(page, "lineage")

        page.goto(f"{url}/assets/filtered_set?view=partitions&partition=news%2F2026-11")
        for name, value in {"rows_in": 11, "rows_kept": 9, "dropped.too_short": 1}.items():
            expect(page.get_by_role("row").filter(has=page.get_by_text(name, exact=True))).to_contain_text(
                str(value)
            )
        expect(page.get_by_text("社区图书馆下月起延长开放时间").first).to_be_attached()
        keep_screenshot(page, "partition")

        unbuilt.set("sources.pages.rules.min_chars", 400)
        rerun = finished_runs(instance, len(first) + 1)[0]
        events = materialized_in(instance, rerun)
        assert rerun.is_success and (events[0][0], events[-1][0]) == ("filtered_set", "training_set")
        assert {key for _, key in events if key} == {"pages/garden", "pages/workshop"}
        page.goto(f"{url}/assets/filtered_set?view=partitions&partition=pages%2Fgarden")
        expect(
            page.get_by_role("row").filter(has=page.get_by_text("dropped.too_short", exact=True))
        ).to_contain_text("1")
        page.goto(f"{url}/asset-groups")
        keep_screenshot(page, "lineage-after-edit")
        page.goto(f"{url}/assets/training_set")
        keep_screenshot(page, "training-set")

        unbuilt.add("extra/1", [prose(1), prose(2, "zh")])
        assert ("raw_snapshot", "extra/1") in materialized_in(
            instance, finished_runs(instance, len(first) + 2)[0]
        )
        assert unbuilt.cli("run", "--json").stdout == '{"computed":{}}\n'


def test_dagster_dev_serves_the_workspace_file(page, unbuilt, built_sample):
    for name in ("workspace.yaml", "dagster.yaml"):
        shutil.copy(SAMPLE.parent / name, unbuilt.folder.parent)
    with serving("dagster", "dev", "-w", "workspace.yaml", cwd=unbuilt.folder.parent) as url:
        [home] = unbuilt.folder.parent.glob(".tmp_dagster_home*")
        with dg.DagsterInstance.from_config(str(home)) as instance:
            wait_until(lambda: instance.get_dynamic_partitions("source_batch"))
        materialize_all(page, f"{url}/asset-groups")
        wait_until(lambda: unbuilt.manifest)
        assert unbuilt.output_digests() == built_sample.output_digests()
