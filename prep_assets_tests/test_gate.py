"""Each check of the written files, proved by planting its fault between writing and checking."""

import json
from concurrent.futures import Future

import numpy as np
import pytest

from prep_assets.errors import PrepError
from prep_assets.exports.gate import check_bucket
from prep_assets_tests.projects import prose


class Tampering:
    """The real engine, with something done to the files just before the gate reads them."""

    def __init__(self, engine, tamper):
        self.engine, self.tamper, self.workers = engine, tamper, engine.workers

    def submit(self, function, *arguments) -> Future:
        if arguments[0] is check_bucket and arguments[2].split == "train":
            self.tamper(arguments[1])
        return self.engine.submit(function, *arguments)


def edit_first_row(edit):
    def tamper(stream):
        path = stream.target.folder / "llamafactory" / "train.jsonl"
        first, rest = path.read_text().split("\n", 1)
        row = json.loads(first)
        path.write_text((json.dumps(row | {"text": edit(row["text"])}) if edit else first[:-3]) + "\n" + rest)

    return tamper


def set_first_id(value):
    def tamper(stream):
        rows = np.load(stream.target.folder / "packed" / "train-00000.npy", mmap_mode="r+")
        rows[0, 0] = value or stream.target.tokenizer.eos_id
        rows.flush()

    return tamper


@pytest.fixture
def published(project):
    project.add("a/1", [prose(seed) for seed in range(12)]).set(
        "pack", {"seq_len": 512, "validation": 0}
    ).run()
    return project


@pytest.mark.parametrize(
    ("check", "tamper"),
    [
        ("markup", edit_first_row(lambda _: '<div class="a"><span>x</span></div>' * 5)),
        ("markup", edit_first_row(lambda _: "★☆ $#@! ok %^&* ◆◇" * 5)),
        ("personal_data", edit_first_row(lambda text: text + " Call 13800138000.")),
        ("valid_json", edit_first_row(None)),
        ("row_length", edit_first_row(lambda text: text * 9)),
        ("token_ids", set_first_id(60_000)),
        ("eos_count", set_first_id(None)),
    ],
)
def test_a_planted_fault_names_its_document_and_leaves_the_last_output(published, check, tamper):
    before, first = published.output_digests(), published.index()[0]["id"]
    published.engine = Tampering(published.engine, tamper)
    with pytest.raises(PrepError, match=rf"nothing was published:(?s:.*){check}: .*{first}"):
        published.set("pack.seq_len", 500).run()
    assert published.output_digests() == before


def test_missed_shares_block(published):
    corpus = published.corpus
    plan = corpus.need("mix_plan")
    plan.notes["quotas"]["web"] *= 2
    corpus.store.publish(plan)
    with pytest.raises(PrepError, match=r"shares: 1 domains .*: web has"):
        published.set("pack.seq_len", 500).run()


def test_token_files_alone_are_decoded_for_the_text_checks_and_a_skipped_check_only_warns(project):
    project.add("a/1", ["★☆ $#@! ok %^&* ◆◇ " * 9, *map(prose, range(4))]).set("pack.formats", ["packed"])
    project.set("pack.validation", 0).set("pack.seq_len", 8).run()
    assert len(project.rows("filtered_set", dropped=True)) == 1
    project.set(
        "rules",
        dict.fromkeys(name for name in project.corpus.settings.rules.model_dump() if name.startswith("m")),
    )
    with pytest.raises(PrepError, match="markup: 1 documents"):
        project.run()
    project.set("pack.skip_checks", ["markup"]).run()
    assert any(own.startswith("markup: 1") for own in project.corpus.need("training_set").warnings)
