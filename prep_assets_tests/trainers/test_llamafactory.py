"""LLaMA-Factory trains from the written YAML, on the ids that prep counted."""

import json
import math
import re

import pytest
import yaml

from prep_assets.pipeline.builds import shuffling
from prep_assets_tests.projects import prose

HUB = {"name": "distilbert/distilgpt2"}


def train_two_steps(project, trainers):
    """The first row that the trainer made, and how many it made."""
    folder = project.out / "llamafactory"
    command = ("llamafactory-cli", "train", "train.yaml", "max_steps=2", "use_cpu=true")
    result = trainers.run(*command, folder=folder)
    state = json.loads(next(folder.glob("saves/*/trainer_state.json")).read_text())
    assert state["global_step"] == 2
    assert 0 < state["log_history"][-1]["train_loss"] < math.log(project.manifest["vocab_size"]) + 1
    rows = re.search(r"Num examples = ([\d,]+)", result.stderr)[1].replace(",", "")
    return json.loads(re.search(r"input_ids:\n(.*)", result.stdout)[1]), int(rows)


@pytest.mark.parametrize(
    ("tokenizer", "in_shards"),
    [({"train": {"model": "bpe"}}, False), ({"train": {"model": "unigram"}}, True), (HUB, True)],
    ids=["bpe, one file", "unigram, shards", "hub, shards"],
)
def test_two_steps(project, trainers, monkeypatch, tokenizer, in_shards):
    if in_shards:
        monkeypatch.setattr(shuffling, "BUCKET_BYTES", 30_000)
    texts = [prose(seed, language, 2) for seed in range(20) for language in ("en", "zh")]
    project.add("web/one", texts).set("tokenizer", tokenizer)
    project.set("pack", {"seq_len": 32, "validation": 0.04, "split_long_documents": False}).run()
    folder = project.out / "llamafactory"
    assert len(list(folder.glob("train/*.jsonl"))) > 1 if in_shards else (folder / "train.jsonl").is_file()

    first_row, rows = train_two_steps(project, trainers)
    # Its packed rows are one token short of `cutoff_len`, and it takes shards in the order of a listing.
    stream = project.packed().ravel().tolist()
    assert first_row in [stream[own["position"] : own["position"] + 31] for own in project.index()]
    assert rows == project.manifest["splits"]["train"]["tokens"] // 31
    assert json.loads(next(folder.glob("saves/*/all_results.json")).read_text())["eval_loss"] > 0


def test_rows_longer_than_the_model_can_take(project, trainers):
    project.add("web/one", [prose(seed) for seed in range(9)]).set("tokenizer", HUB)
    project.set("pack", {"seq_len": 1100, "validation": 0}).run()
    assert (project.out / "llamafactory" / "train.jsonl").is_file()
    first_row, _ = train_two_steps(project, trainers)
    assert first_row == project.packed()[0, :1023].tolist()


def test_short_documents_are_packed_in_batches_that_fill_many_rows(project):
    """The trainer packs each batch by itself, and throws the rest of each away."""
    project.add("web/one", [prose(seed, paragraphs=1) for seed in range(60)]).set("pack.seq_len", 2048).run()
    settings = yaml.safe_load((project.out / "llamafactory" / "train.yaml").read_text())
    train = project.manifest["splits"]["train"]
    assert settings["preprocessing_batch_size"] * train["tokens"] / train["documents"] >= 500 * 2048
