"""All of `prep evaluate` that needs no torch. The rest is in trainers/test_tiny_model.py."""

import csv
import json
import random
import sys

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from prep_assets.cli.main import main
from prep_assets.errors import PrepError
from prep_assets.evaluation.choices import Question, accuracy, chance, read_questions
from prep_assets.evaluation.held_out import PASSAGE_BYTES, Passage, held_out
from prep_assets.evaluation.packed import PackedSet
from prep_assets.evaluation.page import write_page
from prep_assets.evaluation.results import Results, text_scores
from prep_assets.evaluation.windows import BATCH, CONTEXT, scoring_windows, training_batches
from prep_assets.store.pages import refuse_to_overwrite
from prep_assets_tests.projects import Project, sentences

CAPITAL = Question("Which?", ["Oslo", "Bern", "Rome"], 1)
LAYOUTS = [
    {"id": "x-1", "Question": "Which?", "A": "Oslo", "B": "Bern", "C": "Rome", "Answer": "B"},
    {"question": "Which?", "A": "Oslo", "B": "Bern", "C": "Rome", "D": None, "answer": "(b)"},
    {"question": "Which?", "choices": ["Oslo", "Bern", "Rome"], "answer": 1},
    {"question": "Which?", "options": ["Oslo", "", "Bern", "Rome"], "answer": "Bern"},
    {"question": "Which?", "options": {"A": "Oslo", "B": "Bern", "C": "Rome"}, "answer": "B"},
    {"question": "Which?", "choices": {"text": CAPITAL.options, "label": ["1", "2", "3"]}, "answerKey": "2"},
    {"ctx": "Which?", "endings": ["Oslo", "Bern", "Rome"], "label": "1"},
    {"问题": "Which?", "选项A": "Oslo", "选项B": "Bern", "选项C": "Rome", "答案": "B"},
]


def jsonl(folder, *rows):
    (folder / "quiz.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    return folder / "quiz.jsonl"


@pytest.mark.parametrize("row", LAYOUTS)
def test_layouts_of_questions(tmp_path, row):
    assert read_questions(jsonl(tmp_path, row)) == [CAPITAL]


def test_questions_in_csv_and_parquet(tmp_path):
    with (tmp_path / "quiz.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([["", "Question", "A", "B", "Answer"], [0, "一加一是", 0, "2.0", "B"]])
    pq.write_table(pa.Table.from_pylist([LAYOUTS[5]]), tmp_path / "quiz.parquet")
    assert read_questions(tmp_path / "quiz.csv") == [Question("一加一是", ["0", "2.0"], 1)]
    assert read_questions(tmp_path / "quiz.parquet") == [CAPITAL]


def test_one_reading_of_the_answers_holds_for_a_whole_file(tmp_path):
    rows = [{"question": "How many?", "choices": ["1", "7"], "answer": answer} for answer in ("1", "7")]
    assert [own.answer for own in read_questions(jsonl(tmp_path, *rows))] == [0, 1]


@pytest.mark.parametrize(
    ("row", "complaint"),
    [
        ({"question": "Q", "A": "x", "B": "y"}, "line 2: no answer"),
        ({"question": "Q", "answer": "4"}, "line 2: fewer than two options"),
        ({"question": "Q", "A": "x", "B": "y", "answer": "AB"}, "line 2: the answer `AB` is none"),
        ({"question": "Q", "A": "x", "B": "y", "C": "", "answer": "C"}, "line 2: .* an empty option"),
    ],
)
def test_a_bad_question_is_named(tmp_path, row, complaint):
    with pytest.raises(PrepError, match=complaint):
        read_questions(jsonl(tmp_path, LAYOUTS[0], row))


def test_a_file_without_questions_says_what_is_needed(tmp_path):
    with pytest.raises(PrepError, match="Each row needs `question`"):
        read_questions(jsonl(tmp_path, {"text": "x"}))


def test_options_are_judged_per_byte_and_ties_are_shared():
    questions = [Question("问", ["a", "bbbb"], 1), Question("问", ["a", "b", "c", "d"], 0)]
    assert accuracy(questions, np.array([3.0, 8, 1, 1, 2, 2])) == (1 + 0.5) / 2
    assert chance(questions)[0] == (0.5 + 0.25) / 2
    assert CAPITAL.continuations()[0] == " Oslo"


@pytest.mark.parametrize("given", [0, 3, 3 * CONTEXT])
@pytest.mark.parametrize("wanted", [0, 1, CONTEXT, CONTEXT + 1, 5 * CONTEXT - 7])
def test_each_token_is_scored_once_after_those_before_it(given, wanted):
    ids = list(range(1, 1 + given + wanted))
    windows = scoring_windows([(ids[:given], ids[given:])], 0)
    assert sorted(token for own in windows for token in own.ids[-own.scored :]) == ids[given:]
    assert all(own.scored < len(own.ids) <= CONTEXT + 1 and set(np.diff(own.ids)) == {1} for own in windows)


def test_batches_follow_the_seed_and_repeat_nothing_early():
    tokens = np.arange(2 * BATCH * CONTEXT + 1, dtype=np.uint16)
    first, again, other = (np.array([*training_batches(tokens, 3, seed)]) for seed in (0, 0, 1))
    assert first.shape == (3, BATCH, CONTEXT + 1)
    assert sorted(first[:2, :, 1:].ravel()) == list(tokens[1:])
    assert (first == again).all() and (first != other).any()
    assert next(training_batches(tokens[:9], 1, 0)).shape == (BATCH, 9)


def shuffled_words(seed, count=120):
    """Unlike `prose`, two of these share no sentence."""
    return " ".join(random.Random(seed).choices(" ".join(sentences("en")).split(), k=count))


def unfiltered(project, texts):
    return project.add("web/one", texts).set("rules", {"min_word_order": None, "min_chars": 10})


def opened(project):
    project.run()
    return PackedSet.open(project.file.name, project.corpus, 10**7)


def test_no_project_trained_on_the_held_out_text_or_a_near_copy(project):
    originals = [shuffled_words(seed) for seed in range(60)]
    copies = [text.replace(" the ", " this ", 2) + " More." for text in originals[:30]]
    unfiltered(project, [*originals, shuffled_words(-99, 2000)]).set("pack.validation", 0.5)
    other = Project(project.folder.with_name("other"), project.engine, "other.yaml")
    unfiltered(other, [*originals[30:], *copies]).set("pack.validation", 0.5).set("mix.seed", 5)
    both = [opened(project), opened(other)]

    passages, set_aside = held_out(both)
    trained = [
        row["text"]
        for own in (project, other)
        for row in own.rows("packed_tokens")
        if row["split"] == "train"
    ]
    assert len(passages) > 3 and set_aside["trained_on"] and set_aside["near_copy"]
    for own in passages:
        assert len(own.text.encode()) <= PASSAGE_BYTES
        assert not any(own.text[-60:-10] in text for text in trained)
    assert [own[:3] for own in held_out(both[::-1])[0]] == [own[:3] for own in passages]


def test_what_is_missing_is_said(project):
    unfiltered(project, [shuffled_words(seed) for seed in range(5)]).set("pack.validation", 0)
    with pytest.raises(PrepError, match="First: prep run"):
        PackedSet.open("a", project.corpus, 100)
    with pytest.raises(PrepError, match=r"no held-out text.*pack\.validation"):
        held_out([opened(project)])
    assert PackedSet.open("a", project.corpus, 100).tokens.tolist() == project.packed().ravel()[:100].tolist()
    with pytest.raises(PrepError, match=r"Add it to `pack\.formats`"):
        PackedSet.open("a", project.set("pack.formats", ["parquet"]).corpus, 100)


def test_without_torch_the_extra_is_named(monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "torch", None)
    assert main(["evaluate"]) == 1
    assert "pip install '.[evaluate]'" in capsys.readouterr().err


def two_projects(name):
    passages = [Passage("1", "web", "文字", ("a", name)), Passage("2", "code", "ab", (name,))]
    bits = {"a": np.array([[6.0, 2], [18, 6]]), name: np.array([[12.0, 4], [24, 8]])}
    return text_scores(passages, bits, {key: np.array([30.0, 10]) for key in bits})


def test_bits_are_divided_by_bytes_and_compared_seed_by_seed():
    scores = {own.text: own for own in two_projects("b")}
    assert list(scores) == ["all", "code", "web", "kept by both", "only b"]
    assert (scores["all"].bytes, scores["all"].frequencies_alone["a"]) == (8, 5)
    assert scores["web"].projects["a"].show(".2f") == "2.00 ± 1.41"
    assert scores["all"].difference.show("+.1f") == "+1.0 ± 0.0"


def test_the_page_stands_alone_and_replaces_only_itself(tmp_path):
    name, page = "<script>", tmp_path / "evaluation.html"
    losses = {"a": [[3.0, 2], [3, 1]], name: [[4.0, 2], [3, 2]]}
    results = Results(2, 2, 9, "cpu", two_projects(name), [], [], {}, [name], losses)
    for _ in range(2):
        write_page(page, results)
    html = page.read_text("utf-8")
    assert html.count("<polyline") == 4
    assert not any(part in html for part in (name, "http", "src="))
    (tmp_path / "link").symlink_to("nowhere")
    page.write_text("<!doctype html>mine")
    for taken in (page, tmp_path, tmp_path / "link"):
        with pytest.raises(PrepError, match="not a page that `prep evaluate` wrote"):
            refuse_to_overwrite(taken, "evaluate")
