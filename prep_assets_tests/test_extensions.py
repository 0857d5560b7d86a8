"""The user's own rules, cleaners, readers and models, as parts of a run."""

import json

import pytest

from prep_assets.errors import PrepError
from prep_assets_tests.projects import prose

CODE = """
from words import WORD

def mentions(text):
    return text.count(WORD)

def shout(text):
    return text.replace("river", "RIVER")

def read_cards(file, name):
    for number, card in enumerate(file.read().decode().split("\\f")):
        yield {"text": card, "url": f"https://cards.example/{name}/{number}", "shelf": 3}
"""


@pytest.fixture
def extended(project):
    (project.folder / "mine.py").write_text(CODE)
    (project.folder / "words.py").write_text("WORD = 'zebra'")
    return project.add("a/1", [prose(1) + " A zebra came.", prose(2) + " The river rose."]).add(
        "b/1", [prose(3) + " A zebra left."]
    )


def test_a_rule_is_measured_once_and_an_edit_to_its_code_or_imports_makes_its_sources_stale(extended):
    rule = {"file": "mine.py", "function": "mentions", "max_score": 0, "sources": ["a"]}
    extended.set("extensions.rules.animals", rule).run("filtered_set")
    [dropped] = extended.rows("filtered_set", dropped=True)
    assert (dropped["source"], dropped["reason"], dropped["value"], dropped["limit"]) == (
        "a",
        "animals",
        1,
        0,
    )
    assert extended.set("extensions.rules.animals.max_score", 1).run("filtered_set") == {
        "filtered_set": ["a/1"]
    }
    (extended.folder / "words.py").write_text("WORD = 'e'")
    assert extended.run("filtered_set") == {"quality_scores": ["a/1"], "filtered_set": ["a/1"]}
    assert extended.texts("filtered_set", "a") == []


def test_a_cleaner_runs_and_its_faults_name_the_line_and_the_document(extended):
    extended.set("extensions.cleaners", [{"file": "mine.py", "function": "shout"}]).run("cleaned_text")
    assert extended.texts("cleaned_text")[1].endswith("The RIVER rose.")
    (extended.folder / "mine.py").write_text("def shout(text):\n    return 1 / 0\n")
    with pytest.raises(PrepError, match=r"mine.py:2: shout failed on document \w{20}: ZeroDivisionError"):
        extended.run("cleaned_text")
    with pytest.raises(PrepError, match=r"no function `shuot`\. Did you mean `shout`"):
        extended.set("extensions.cleaners", [{"file": "mine.py", "function": "shuot"}]).run("cleaned_text")


def test_a_reader(extended):
    (extended.folder / "deck.cards").write_text(f"{prose(4)}\f{prose(5)}")
    extended.set(
        "sources.cards", {"path": "deck.cards", "reader": {"file": "mine.py", "function": "read_cards"}}
    ).run("extracted_text")
    second = extended.rows("extracted_text", "cards")[1]
    assert (second["text"], second["url"], second["fields"]) == (
        prose(5),
        "https://cards.example/deck.cards/1",
        '{"shelf":3}',
    )


def test_a_classifier_depends_on_its_examples_alone_and_filters_and_weights(project):
    project.add("wanted/1", [prose(row, "zh") for row in range(60)]).add(
        "unwanted/1", [prose(row) for row in range(60)]
    )
    project.set("classifiers.taste", {"positive": "wanted", "negative": "unwanted"}).run("filtered_set")
    [report] = project.corpus.need("classifiers").tables["on held-out examples"]
    assert (report["precision"], report["recall"]) == (1, 1)
    project.add("new/1", [prose(100 + row, language) for row in range(40) for language in ("en", "zh")])
    assert "classifiers" not in project.set("mix", {"total_tokens": 2000, "weight_by": "taste"}).run(
        "mixed_sample"
    )
    counts = project.corpus.need("mixed_sample", project.corpus.partitions[0]).tally.counts
    assert counts["tokens.zh"] > 5 * counts.get("tokens.en", 0)
    project.set("classifiers.taste", {"positive": "unwanted", "negative": "wanted"})
    assert "mix_plan" in project.run("mixed_sample")
    project.set("classifiers.taste", {"positive": "wanted", "negative": "unwanted"}).run("filtered_set")
    assert set(project.set("classifiers.taste.min_score", 0.5).run("filtered_set")) == {"filtered_set"}
    assert {row["language"] for row in project.rows("filtered_set")} == {"zh"}
    assert {row["reason"] for row in project.rows("filtered_set", dropped=True)} == {"taste"}


def test_benchmarks_terms_domains_and_personal_data_drop_with_their_evidence(project):
    question = (
        "A farmer has seventeen sheep and buys four more each week for three weeks. How many has she then?"
    )
    (project.folder / "test.jsonl").write_text(json.dumps({"question": question}))
    rows = [
        f"{prose(1)} {question}",
        f"{prose(2)} Zorblax and quuxify.",
        {"text": prose(3), "url": "https://a.bad.example/"},
    ]
    project.add("a/1", [*rows, f"{prose(4)} Call 13800138000.", prose(5)]).set(
        "decontamination.files", ["test.jsonl"]
    )
    project.add(
        "c/1",
        [
            {
                "text": "def double(value):\n    return value * 2  # twice as much\n",
                "url": "https://bad.example/a.py",
            }
        ],
        kind="code",
    )
    project.set("harm", {"terms": ["zorblax", "quuxify"], "domains": ["bad.example"]}).set(
        "privacy.action", "drop"
    ).run("filtered_set")
    dropped = project.rows("filtered_set", dropped=True)
    assert [row["reason"] for row in dropped] == [
        "blocked_domain",
        "benchmark",
        "blocked_terms",
        "blocked_domain",
        "personal_data",
    ]
    assert (
        "test.jsonl" in dropped[1]["detail"]
        and "zorblax" in dropped[2]["detail"]
        and dropped[4]["text"].endswith("[PHONE].")
    )
    assert project.texts("filtered_set") == [prose(5)]


def test_reference_sources_train_the_perplexity_models(project):
    project.add("good/1", [prose(row, paragraphs=6) for row in range(400)]).add("other/1", [prose(1000)]).run(
        "quality_scores"
    )
    [before] = project.rows("quality_scores", "other")
    assert "perplexity_models" in project.set("sources.good.reference", True).run("quality_scores")
    assert project.rows("quality_scores", "other")[0]["perplexity"] < before["perplexity"]
    assert "perplexity_models" not in project.add("other/2", [prose(1001)]).run("quality_scores")
