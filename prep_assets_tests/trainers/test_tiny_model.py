"""The parts of `prep evaluate` that need torch."""

import json
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from prep_assets.evaluation import training
from prep_assets.evaluation.model import TinyModel
from prep_assets.evaluation.windows import scoring_windows
from prep_assets_tests.projects import Project
from prep_assets_tests.test_evaluate import LAYOUTS, jsonl, shuffled_words, unfiltered


@pytest.fixture(autouse=True)
def one_thread(monkeypatch):
    """On a busy machine torch's threads spend most of their time waiting for each other."""
    torch.set_num_threads(1)
    monkeypatch.setenv("OMP_NUM_THREADS", "1")


@pytest.fixture
def model():
    torch.manual_seed(0)
    return TinyModel(np.random.default_rng(0).dirichlet(np.ones(1300)))


def cost(model, pairs):
    return training.bits(model, scoring_windows(pairs, 0), len(pairs))


def test_the_probabilities_of_all_next_tokens_add_up_to_one(model):
    assert np.exp2(-cost(model, [([5, 900], [token]) for token in range(1300)])).sum() == pytest.approx(
        1, 1e-4
    )


def test_a_cost_depends_on_no_later_token_and_no_padding(model):
    first, second, both, _ = cost(model, [([], [7]), ([7], [1200]), ([], [7, 1200]), ([], [3] * 99)])
    assert first + second == pytest.approx(both, 1e-5)
    assert cost(model, [([], [7])])[0] == pytest.approx(first, 1e-5)


def test_it_learns_an_order_and_the_seed_decides_all():
    cycle = np.random.default_rng(0).permutation(600)
    project = SimpleNamespace(tokens=np.tile(cycle, 9), frequencies=lambda: np.full(600, 1 / 600))
    trained, losses = training.train(project, 25, 0, lambda: None)
    assert losses[0] == pytest.approx(np.log(600), abs=0.5)
    forwards, backwards = cost(trained, [([], cycle[:99].tolist()), ([], cycle[99:0:-1].tolist())]) / 99
    assert forwards < np.log2(600) / 2 < backwards
    first, again, other = (training.train(project, 2, seed, lambda: None)[1] for seed in (1, 1, 2))
    assert first == again != other


def test_the_command_compares_projects_with_different_tokenizers(project):
    unfiltered(project, [shuffled_words(seed) for seed in range(80)]).set("pack.validation", 0.2).run()
    other = Project(project.folder, project.engine, "other.yaml")
    other.file.write_text("extends: prep.yaml\ntokenizer: {train: {vocab_size: 300}}\n")
    other.run()
    quiz = jsonl(project.folder, *LAYOUTS[:2])
    found = json.loads(project.cli("evaluate", other.file, "--steps", 3, "--choices", quiz, "--json").stdout)

    whole, (choices,) = found["bits_per_byte"][0], found["choices"]
    assert whole["passages"] == len(project.index("validation"))
    for name in ("prep.yaml", "other.yaml"):
        # So few steps leave each model near its token frequencies.
        assert whole["projects"][name]["mean"] == pytest.approx(whole["frequencies_alone"][name], 0.15)
        assert len(set(whole["projects"][name]["seeds"])) == 3
    assert (choices["questions"], choices["chance"]) == (2, pytest.approx(1 / 3))
    assert (project.folder / "evaluation.html").read_text("utf-8").count("<polyline") == 6

    assert "Bits per byte" in project.cli("evaluate", "--steps", 1).stdout
    assert "Both projects are" in project.cli("evaluate", project.file, check=False).stderr
    assert "is not a page" in project.cli("evaluate", "-o", quiz, check=False).stderr
