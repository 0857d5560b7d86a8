"""The definitions, materialized and watched in a real Dagster instance."""

import os
import subprocess
import sys
import time

import dagster as dg
import pytest

import prep_assets
from prep_assets.orchestration.automation import QUIET_SECONDS
from prep_assets.orchestration.instance import (
    PROCESS_TAG,
    close_dead_runs,
    open_instance,
    register_partitions,
    this_process,
)
from prep_assets.orchestration.names import Names
from prep_assets.pipeline.graph import ASSETS
from prep_assets.pipeline.progress import Progress
from prep_assets.pipeline.runner import Runner
from prep_assets_tests.projects import prose


@pytest.fixture
def instance(sample):
    with open_instance(sample.corpus) as opened:
        register_partitions(opened, Names(sample.file), sample.corpus)
        yield opened


def materialize(project, instance, assets, first=None, last=None):
    tags = {"dagster/asset_partition_range_start": first, "dagster/asset_partition_range_end": last or first}
    return dg.materialize(
        prep_assets.build_definitions(project.folder).assets,
        selection=assets,
        instance=instance,
        resources={
            "prep_runner": dg.ResourceDefinition.hardcoded_resource(
                Runner(project.corpus, project.engine, Progress())
            )
        },
        tags=tags if first else None,
        raise_on_error=False,
        run_config={"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}},
    )


def failure(result):
    return result.get_step_failure_events()[0].event_specific_data.error.message


def test_the_definitions_load_alone_and_in_another_deployment(sample):
    from prep_assets.definitions import defs

    dg.Definitions.validate_loadable(defs)

    @dg.asset(deps=[dg.AssetKey(["one", "training_set"])])
    def model(): ...

    sample.set("schedule", "0 3 * * mon-fri").set("timezone", "Asia/Shanghai")
    merged = dg.Definitions.merge(
        dg.Definitions([model]),
        *(prep_assets.build_definitions(sample.folder, own) for own in ("one", "two")),
    )
    dg.Definitions.validate_loadable(merged)
    assert len(merged.resolve_all_asset_specs()) == 2 * len(ASSETS) + 1
    schedule = merged.resolve_schedule_def("one_scheduled_update")
    [request] = schedule.evaluate_tick(dg.build_schedule_context()).run_requests
    assert (
        schedule.execution_timezone == "Asia/Shanghai"
        and request.run_config["ops"]["one_update_assets"]["config"]["new_crawls"]
    )


def test_one_asset_and_partition_works_or_names_what_is_missing(sample, instance):
    sample.set("sources.news.rules.min_chars", 300)
    assert "filtered_set of news/2026-11 is missing or out of date" in failure(
        materialize(sample, instance, ["token_counts"], "news/2026-11")
    )
    result = materialize(sample, instance, ["filtered_set", "token_counts"], "essays/zh", "news/2026-11")
    shown = {own.partition: own.metadata for own in result.asset_materializations_for_node("filtered_set")}
    assert result.success and {key: own["reused"].value for key, own in shown.items()} == {
        "essays/zh": True,
        "news/2026-11": False,
    }
    assert shown["news/2026-11"]["dropped.too_short"].value > 1


def test_a_failing_partition_leaves_the_others_of_its_range_recorded(sample, instance):
    sample.add("news/2027-01", [{"nothing": 1, "useful": 2}]).add("news/2027-02", [prose(1)])
    register_partitions(instance, Names(sample.file), sample.corpus)
    result = materialize(sample, instance, ["raw_snapshot"], "news/2027-01", "news/2027-02")
    assert "raw_snapshot of news/2027-01 failed" in failure(result)
    assert instance.get_materialized_partitions(dg.AssetKey("raw_snapshot")) == {"news/2027-02"}


def test_checks_name_partitions_and_the_gate_blocks(sample, instance):
    sample.add("copies/1", [prose(1)] * 5).run()
    register_partitions(instance, Names(sample.file), sample.corpus)
    checks = {
        own.check_name: own
        for own in materialize(sample, instance, ["deduped_set"], "copies/1").get_asset_check_evaluations()
    }
    assert not checks["duplicate_rate"].passed and checks["duplicate_rate"].metadata[
        "evidence"
    ].value.startswith("copies/1: 80%")
    assert all(
        own.passed for own in materialize(sample, instance, ["training_set"]).get_asset_check_evaluations()
    )
    sample.set(
        "rules",
        dict.fromkeys(name for name in sample.corpus.settings.rules.model_dump() if name.startswith("m")),
    )
    sample.run("packed_tokens")
    result = materialize(sample, instance, ["training_set"])
    [junk] = (row["id"] for row in sample.rows("filtered_set") if "★" in row["text"])
    failed = {
        own.check_name: own.metadata["evidence"].value
        for own in result.get_asset_check_evaluations()
        if not own.passed
    }
    assert not result.success and failed == {"markup": junk}


def test_the_sensor_asks_once_for_each_change_and_waits_for_files_being_copied(sample, instance):
    definitions, cursor = prep_assets.build_definitions(sample.folder), None

    def tick():
        nonlocal cursor
        context = dg.build_sensor_context(instance=instance, cursor=cursor, definitions=definitions)
        result = definitions.resolve_sensor_def("watch_project").evaluate_tick(context)
        cursor = result.cursor
        return (
            f"run: {result.run_requests[0].tags['prep/cause']}"
            if result.run_requests
            else result.skip_message
        )

    def age_inputs():
        for path in (sample.folder / "inputs").rglob("*"):
            os.utime(path, (time.time() - 2 * QUIET_SECONDS,) * 2)
        assert tick().startswith("Waiting")

    age_inputs()
    assert tick() == "Everything is up to date."
    sample.set("sources.chats.rules.min_chars", 60)
    assert tick() == "run: filtered_set is out of date: chats/default"
    assert tick().startswith("Already tried")
    sample.run()

    sample.add("extra/1", [{"nothing": 1, "useful": 2}])
    assert [tick()[:7], tick()[:7]] == ["Waiting"] * 2 and "extra/1" in instance.get_dynamic_partitions(
        "source_batch"
    )
    age_inputs()
    assert tick() == "run: raw_snapshot is out of date: extra/1"
    with pytest.raises(Exception, match="extra/1 failed"):
        sample.run()
    assert tick().startswith("Something failed")

    sample.set("rules.min_char", 5)
    assert tick().endswith("Did you mean `min_chars`?") and tick().startswith("Already tried")


def test_a_run_whose_process_is_gone_is_closed(instance):
    @dg.job
    def job(): ...

    ended = subprocess.Popen([sys.executable, "-c", ""])
    ended.wait()
    gone = {PROCESS_TAG: this_process()[PROCESS_TAG].replace(f" {os.getpid()}", f" {ended.pid}")}
    runs = [
        instance.create_run_for_job(job, status=dg.DagsterRunStatus.STARTED, tags=own)
        for own in (gone, this_process())
    ]
    close_dead_runs(instance)
    assert [instance.get_run_by_id(own.run_id).status.name for own in runs] == ["FAILURE", "STARTED"]
