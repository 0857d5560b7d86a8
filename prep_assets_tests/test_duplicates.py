import random

import pytest

from prep_assets.pipeline.builds import duplicates
from prep_assets.pipeline.housekeeping import forget
from prep_assets_tests.projects import Project, prose


def han(seed, size):
    rng = random.Random(seed)
    return "".join(chr(0x4E00 + rng.randrange(3000)) for _ in range(size))


def deduped(project, texts):
    project.add("a/1", texts).run("deduped_set")
    return project.texts("deduped_set")


def test_a_chinese_copy_with_three_characters_changed_names_the_original(project):
    article = han(1, 1000)
    copy = f"{article[:200]}甲{article[201:500]}乙{article[501:800]}丙{article[801:]}"
    assert deduped(project, [article, copy]) == [article]
    [kept], [dropped] = project.rows("deduped_set"), project.rows("deduped_set", dropped=True)
    assert (dropped["reason"], dropped["duplicate_of"], dropped["text"]) == (
        "near_duplicate",
        kept["id"],
        copy,
    )
    assert dropped["similarity"] == pytest.approx(0.97, abs=0.03) and dropped["limit"] == 0.8
    assert kept["cluster_size"] == 2


@pytest.mark.parametrize(
    ("texts", "kept"),
    [
        ([han(1, 80), han(2, 80), han(3, 80)], [0, 1, 2]),
        (["收到", "再见", "收到", "收到。"], [0, 1, 3]),
        (
            [
                "\n".join(
                    f"| item {row} | {row * scale + 100} | {row * scale * 7 + 5} |" for row in range(1, 40)
                )
                for scale in (3, 11)
            ],
            [0, 1],
        ),
        (["Fee is 3.75 today. Tax is 1.75 today."], [0]),
        # The middle one is near both others, which are far from each other.
        ([han(4, 230)[start : start + 190] for start in (0, 14, 28)], [0, 2]),
    ],
)
def test_what_is_kept(project, texts, kept):
    assert deduped(project, texts) == [texts[row] for row in kept]


def test_identical_records_get_two_ids_and_one_names_the_other(project):
    deduped(project, [prose(1), prose(1)])
    [kept], [dropped] = project.rows("deduped_set"), project.rows("deduped_set", dropped=True)
    assert (dropped["id"], dropped["duplicate_of"], dropped["reason"]) == (
        f"{kept['id']}-2",
        kept["id"],
        "exact_duplicate",
    )


def test_notices_that_differ_in_a_serial_number_leave_one_survivor(project):
    body = han(5, 120)
    assert len(deduped(project, [f"{body[:60]} {number:06} {body[60:]}" for number in range(50_000)])) == 1


def test_the_winner_follows_priority_and_never_arrival(tmp_path, engine):
    winners = []
    for order in (("web", "books"), ("books", "web")):
        project = Project(tmp_path / order[0], engine)
        for name in order:
            project.add(f"{name}/1", [prose(1)], kind={"web": "web", "books": "book"}[name]).run(
                "deduped_set"
            )
        [kept], [dropped] = project.rows("deduped_set"), project.rows("deduped_set", dropped=True)
        assert dropped["duplicate_of"] == kept["id"]
        winners.append((kept["source"], kept["id"]))
    assert winners[0] == winners[1] and winners[0][0] == "books"
    project.set("sources.web.priority", 1).run("deduped_set")
    assert [row["source"] for row in project.rows("deduped_set")] == ["web"]


def test_a_new_batch_leaves_old_text_unread_and_forgetting_the_winner_brings_the_copy_back(project):
    project.add("a/1", [prose(1), prose(2)]).run("deduped_set")
    computed = project.add("a/2", [prose(1), prose(3)]).run("deduped_set")
    assert {key for keys in computed.values() for key in keys} == {"a/2"}
    assert [row["cluster_size"] for row in project.rows("deduped_set")] == [2, 1, 1]
    forget(project.corpus, ["a/1"])
    project.run("deduped_set")
    assert project.texts("deduped_set") == [prose(1), prose(3)]


@pytest.mark.parametrize(("scope", "survivors"), [("all", 1), ("source", 2), ("batch", 3), ("none", 4)])
def test_scopes(project, scope, survivors):
    project.add("a/1", [prose(1)] * 2).add("a/2", [prose(1)]).add("b/1", [prose(1)])
    project.set("dedup.scope", scope).run("deduped_set")
    assert len(project.rows("deduped_set")) == survivors


def test_formulaic_text_and_a_threshold_of_one_keep_closer_pairs(project):
    pair = [han(6, 230)[start : start + 190] for start in (0, 14)]
    assert len(deduped(project, pair)) == 1
    project.set("sources.a.kind", "formulaic").run("deduped_set")
    assert len(project.rows("deduped_set")) == 2
    project.set("sources.a.kind", "web").set("dedup.threshold", 1.0)
    assert deduped(project, [*pair, pair[0] + "。"]) == pair


def test_equal_texts_are_found_among_hundreds_that_are_almost_equal(project):
    texts = [han(7, 400) + han(100 + row, 6) for row in range(400)]
    kept = deduped(project.set("dedup.threshold", 1.0), texts * 2)
    assert len(kept) == len(set(kept)) > 350


def test_verdicts_do_not_depend_on_how_the_work_is_cut(tmp_path, engine, monkeypatch):
    def verdicts(name):
        project = Project(tmp_path / name, engine)
        for batch in range(4):
            project.add(f"a/{batch}", [han(row % 25, 260)[batch * row % 17 :] for row in range(batch, 60, 2)])
        project.run("deduped_set")
        return project.rows("deduped_set"), project.rows("deduped_set", dropped=True)

    whole = verdicts("whole")
    monkeypatch.setattr(duplicates, "_DOCUMENTS_PER_TASK", 10)
    monkeypatch.setattr(duplicates, "_CANDIDATES_PER_BUCKET", 7)
    assert verdicts("cut") == whole and len(whole[0]) == 25
    monkeypatch.setattr(duplicates, "_PORTION_BYTES", 1)
    assert verdicts("in portions") == whole


def test_clusters_whose_winner_is_filtered_out_are_counted(project):
    project.add("a/1", ["short", "short", prose(1), prose(1)]).run("mix_plan")
    assert project.corpus.need("mix_plan").tally.counts["clusters_lost_to_filters"] == 1
