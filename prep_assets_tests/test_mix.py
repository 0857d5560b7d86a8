"""Quotas as arithmetic, and the mix as the written files have it."""

import random
from collections import Counter

import pytest

from prep_assets.config.training import Mix
from prep_assets.errors import PrepError
from prep_assets.stages.mix.quotas import Cell, Supply, domain_quotas
from prep_assets_tests.projects import Project, prose


def quotas(available, **mix):
    return domain_quotas(
        {Cell(domain): Supply(tokens, 0) for domain, tokens in available.items()}, Mix(**mix)
    )


@pytest.mark.parametrize(
    ("mix", "expected"),
    [
        ({}, (9000, 1000)),
        ({"max_epochs": 3}, (9000, 1000)),
        ({"total_tokens": 1000}, (900, 100)),
        ({"total_tokens": 1000, "shares": {"a": 0.5, "b": 0.5}}, (500, 500)),
        ({"shares": {"a": 0.75, "b": 0.25}}, (3000, 1000)),
        ({"shares": {"a": 0.75, "b": 0.25}, "max_epochs": 2}, (6000, 2000)),
        ({"shares": {"a": {}, "b": {"min": 0.2, "max": 0.3}}}, (4000, 1000)),
        ({"total_tokens": 2000, "shares": {"a": {"max": 0.6}, "b": {}}}, (1200, 800)),
        ({"total_tokens": 15_000, "max_epochs": 2}, (13_500, 1500)),
        ({"shares": {"a": 1}}, (9000, 0)),
    ],
)
def test_domain_quotas(mix, expected):
    assert tuple(quotas({"a": 9000, "b": 1000}, **mix).values()) == expected


def test_a_shortfall_says_what_is_there_and_what_would_fit():
    with pytest.raises(
        PrepError, match=r"(?s)b: 1,000 tokens available, 4,000 needed.*A total of 2,000 would fit"
    ):
        quotas({"a": 9000, "b": 1000}, total_tokens=8000, shares={"a": 0.5, "b": 0.5})


@pytest.fixture(scope="module")
def mixed(tmp_path_factory, engine):
    """Half of the web pages are from one site, and a third are Chinese."""
    project, rng = Project(tmp_path_factory.mktemp("mix"), engine), random.Random(1)
    for batch in range(2):
        rows = [
            {
                "url": f"https://{'big' if row % 2 else f'small{row % 14}'}.example/{row}",
                "timestamp": f"2026-0{1 + row % 5}-01",
                "text": prose((batch, row), "en" if row % 3 else "zh", rng.choice([2, 2, 4])),
            }
            for row in range(1500)
        ]
        project.add(f"web/{batch}", rows)
    project.add("chat/1", [prose(("chat", row), paragraphs=2) for row in range(200)], kind="dialogue")
    project.set("tokenizer.train.vocab_size", 2000).set(
        "pack", {"seq_len": 64, "validation": 0.05, "formats": ["packed"]}
    )
    project.run("token_counts")
    return project


def run_with(project, **mix):
    project.set("mix", mix).run()
    counted = {row["id"]: row for row in project.rows("token_counts")}
    return [counted[row["id"]] | row for split in ("train", "validation") for row in project.index(split)]


def shares_of(rows, key):
    tokens = Counter()
    for row in rows:
        tokens[key(row)] += row["tokens"]
    return {name: count / tokens.total() for name, count in tokens.items()}


def test_total_and_shares_are_met_strata_are_kept_and_a_larger_budget_keeps_the_smaller(mixed):
    small = run_with(mixed, total_tokens="150k", shares={"web": 0.9, "dialogue": 0.1})
    assert (
        sum(row["tokens"] for row in small)
        == mixed.manifest["total_tokens"]
        == pytest.approx(150_000, rel=0.001)
    )
    assert shares_of(small, lambda row: row["domain"]) == pytest.approx(
        {"web": 0.9, "dialogue": 0.1}, abs=0.001
    )
    everything = mixed.rows("token_counts", "web")
    for key in ("site", "month", "language"):
        taken = shares_of([row for row in small if row["domain"] == "web"], lambda row, key=key: row[key])
        assert taken == pytest.approx(shares_of(everything, lambda row, key=key: row[key]), abs=0.01)
    large = run_with(mixed, total_tokens="170k", shares={"web": 0.9, "dialogue": 0.1})
    assert {row["id"] for row in small} < {row["id"] for row in large}
    reseeded = run_with(mixed, total_tokens="170k", shares={"web": 0.9, "dialogue": 0.1}, seed=1)
    assert {row["id"] for row in reseeded} != {row["id"] for row in large}


def test_language_length_and_site_targets_hold_together(mixed):
    rows = run_with(
        mixed,
        total_tokens=80_000,
        shares={"web": 1, "dialogue": 0},
        languages={"zh": 0.7},
        lengths={200: 0.6},
        max_site_share=0.2,
    )
    assert shares_of(rows, lambda row: row["language"])["zh"] == pytest.approx(0.7, abs=0.01)
    assert shares_of(rows, lambda row: row["tokens"] <= 200)[True] == pytest.approx(0.6, abs=0.01)
    assert 0.19 < max(shares_of(rows, lambda row: row["site"]).values()) <= 0.2
    assert sum(row["tokens"] for row in rows) == pytest.approx(80_000, rel=0.001)
    assert mixed.corpus.need("mix_plan").warnings == []


def test_a_short_domain_is_repeated_only_up_to_max_epochs_and_never_its_validation(mixed):
    available = sum(row["tokens"] for row in mixed.rows("token_counts", "chat"))
    settings = {"total_tokens": 5 * available, "shares": {"web": 0.5, "dialogue": 0.5}}
    with pytest.raises(PrepError, match=f"A total of {2 * available:,} would fit"):
        run_with(mixed, **settings, max_epochs=1)
    rows = run_with(mixed, **settings, max_epochs=3)
    assert shares_of(rows, lambda row: row["domain"])["dialogue"] == pytest.approx(0.5, abs=0.001)
    train, validation = (
        Counter(row["id"] for row in mixed.index(split) if row["source"] == "chat")
        for split in ("train", "validation")
    )
    assert (set(train.values()), set(validation.values()), set(train) & set(validation)) == (
        {2, 3},
        {1},
        set(),
    )


def test_a_domain_with_no_share_is_named(mixed):
    run_with(mixed, total_tokens=50_000, shares={"web": 1})
    [warning] = (own for own in mixed.corpus.need("mix_plan").warnings if "`dialogue`" in own)
    assert "no share" in warning


def test_each_window_has_the_domain_shares_of_a_random_order(mixed):
    run_with(mixed)
    domains = [row["domain"] == "dialogue" for row in mixed.index()]
    share, size = sum(domains) / len(domains), 300
    windows = [sum(domains[start : start + size]) / size for start in range(0, len(domains) - size, size)]
    assert max(abs(own - share) for own in windows) < 4 * (share * (1 - share) / size) ** 0.5


def test_one_long_book_is_taken_in_parts_that_end_at_paragraphs(project):
    book = "\n\n".join(f"Part {number} begins. {prose(number, paragraphs=1)}" for number in range(4000))
    project.add("books/1", [book], kind="book").add("web/1", [prose(row) for row in range(900)])
    project.set("rules", dict.fromkeys(["max_repeated_ngram_share", "max_repeated_passage_share"]))
    rows = run_with(project, total_tokens=100_000, shares={"book": 0.6, "web": 0.4})
    assert project.manifest["tokens_by_domain"]["book"] == pytest.approx(60_000, abs=2500)
    [book] = project.texts("filtered_set", "books")
    for row in (row for row in rows if row["domain"] == "book"):
        assert not row["is_whole"]
        assert all(
            at in (0, len(book)) or "\n\n" in book[at - 2 : at + 2] for at in (row["start"], row["end"])
        )


def test_near_copies_that_are_kept_stay_out_of_validation(project):
    project.add("a/1", [prose(row) for row in range(60)]).add(
        "b/1", [prose(row) + " Indeed." for row in range(30)]
    )
    project.set("dedup.scope", "source").set("pack.validation", 0.5).run()
    held_out = {row["id"] for row in project.index("validation")}
    alone = {row["id"] for row in project.rows("filtered_set", "a")[30:]}
    assert held_out and held_out <= alone


def test_texts_that_become_equal_once_their_footers_are_gone_share_a_split(project):
    footers = {
        "a": "Published by the first of our papers, with all rights reserved. " * 2,
        "b": "这篇文章转载自合作伙伴的网站，观点不代表本站立场，如有问题请来信。" * 2,
    }
    rows = [
        {
            "url": f"https://{site}.example/{n}",
            "text": f"Report {n} says that {n * 3} boats and {n * 7} bicycles crossed in week {n}.\n\n{footer}",
        }
        for site, footer in footers.items()
        for n in range(20)
    ]
    project.add("a/1", rows).set("dedup.templates", True).set("pack.validation", 0.4).run()
    texts = {row["id"]: row["text"] for row in project.rows("filtered_set")}
    train, validation = (
        {texts[row["id"]] for row in project.index(split)} for split in ("train", "validation")
    )
    assert len(train) + len(validation) == 20 and train and validation
