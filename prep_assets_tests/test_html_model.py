"""The kernels under the extractor's model, each against plain Python."""

import random
from itertools import pairwise

import numpy as np
import pytest

from prep_assets.stages.extract.html import features, layout
from prep_assets.stages.extract.html.blocks import read_outline
from prep_assets.stages.extract.html.layout import GRAM_BITS, lay_out, marks_for
from prep_assets.stages.extract.html.model import load_model

WORDS = ["Pump", "water,", "level.", "2031", "水压。", "记录，", "wait...", "a|b", "é", "why?"]


def random_html(rng, depth=0):
    if depth > 5 or (depth and rng.random() < 0.3):
        return " ".join(rng.choices(WORDS, k=rng.choice([1, 2, 20])))
    tag = rng.choice(["div", "div", "section", "aside", "h1", "li", "a href=/"])
    names = rng.choice(["", " class=comments", " id=Side_bar-2", " class=entry", " hidden"])
    inner = "".join(random_html(rng, depth + 1) for _ in range(rng.randint(1, 3)))
    return f"<{tag}{names}>{inner}</{tag.split()[0]}>"


@pytest.fixture(params=range(12))
def outline(request):
    rng = random.Random(request.param)
    return read_outline(f"<title>Pump</title><p>Pump</p>{random_html(rng)}{random_html(rng)}", True)


def boxes_around(page, box):
    return [box, *boxes_around(page, page.parent[box])] if box else [0]


def test_grams_are_hashed_five_folded_bytes_at_a_time():
    grams = layout._grams(["Side_bar-27", "", "水"])
    data = ("  side bar 00   " + "     " + "  水   " + "    ").encode()
    numbers = [int.from_bytes(data[at : at + 5], "little") << 24 for at in range(len(data) - 4)]
    assert grams.hashes.tolist() == [n * 0x9E3779B97F4A7C15 % 2**64 >> 64 - GRAM_BITS for n in numbers]
    assert grams.starts.tolist() == [0, 16, 21, 29]


def test_a_strings_score_is_its_grams_weights_over_the_root_of_their_number(outline):
    grams, weights = lay_out(outline).words, load_model().weights.words
    wanted = [weights[grams.hashes[a:b]].sum() / (b - a) ** 0.5 for a, b in pairwise(grams.starts)]
    assert grams.scores(weights) == pytest.approx(wanted, abs=1e-5)


def test_stops_commas_digits_capitals_han_and_separators_are_counted(outline):
    groups = [".?。", ",，", "0123456789", "P", "水压记录", "|…"]
    texts = [block.text.replace("...", "…") for block in outline.blocks]
    wanted = [[sum(letter in group for letter in text) for text in texts] for group in groups]
    assert lay_out(outline).counts.tolist() == wanted


def test_marks_and_depth_follow_the_tree(outline):
    page = lay_out(outline)
    assert page.depth.tolist() == [len(boxes_around(page, box)) - 1 for box in range(page.parent.size)]
    for i, marks in enumerate(page.marks):
        names = " ".join(each.names for each in outline.elements if each.start <= i < each.end)
        assert bool(marks & marks_for("mment")) == ("comments" in names)
        assert bool(marks & marks_for("aside")) == ("aside" in names)


def test_amounts_are_summed_before_blocks_in_boxes_and_by_template(outline):
    page = lay_out(outline)
    units = page.units.astype(float)
    (before,), (in_box,), (in_template,) = features._sums(page, units[None])
    assert before.tolist() == [units[:i].sum() for i in range(units.size + 1)]
    assert in_box.tolist() == [units[a:b].sum() for a, b in zip(page.start, page.end, strict=True)]
    assert in_template[page.template].tolist() == [units[page.template == own].sum() for own in page.template]


def test_features_fill_their_rows_exactly_and_are_the_same_uncompiled(outline, monkeypatch):
    """Uncompiled, an index out of bounds is an error."""
    page, model = lay_out(outline), load_model()

    def both_looks():
        first = features.describe(page, model.weights.scores(page))
        return features.describe_context(page, first, model.first.chances(first))

    compiled, written, put = both_looks(), [], features._put.py_func
    for name in ("_first_look", "_second_look", "_add_up"):
        monkeypatch.setattr(features, name, getattr(features, name).py_func)
    monkeypatch.setattr(features, "_put", lambda row, at, *own: written.extend(own) or put(row, at, *own))
    assert both_looks().tolist() == compiled.tolist()
    assert len(written) == compiled.size


def test_a_network_is_one_hidden_layer():
    network = load_model().first
    rows = np.random.default_rng(0).integers(0, 8, (50, len(network.hidden_weights)), np.uint8)
    hidden = np.maximum(rows @ network.hidden_weights + network.hidden_bias, 0)
    odds = hidden @ network.output_weights + network.output_bias
    assert network.chances(rows) == pytest.approx(1 / (1 + np.exp(-odds)))
