"""The kernels under the extractor's model, each against plain Python."""

import math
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


def test_boxes_have_the_sums_of_their_names_grams(outline):
    """Equal sums are how boxes are known to have the same names."""
    page = lay_out(outline)
    sums = [sum(page.names.hashes[a:b].tolist()) for a, b in pairwise(page.names.starts)]
    families = [(parent * 7919 + own) % 4093 for parent, own in zip(page.parent, sums, strict=True)]
    assert page.twins.tolist() == [families.count(family) for family in families]


def test_a_blocks_units_and_its_last_letter_are_known(outline):
    page, texts = lay_out(outline), [block.text for block in outline.blocks]
    assert page.units.tolist() == [1 + sum(letter in " \n水压记录" for letter in text) for text in texts]
    ends_sentence = [text[-1] in ".?。" and not text.endswith("...") for text in texts]
    assert (page.last_byte == 1).tolist() == ends_sentence


def test_amounts_are_summed_before_blocks_in_boxes_and_by_template(outline):
    page = lay_out(outline)
    units = page.units.astype(float)
    (before,), (in_box,), (in_template,) = features._sums(page, units[None])
    assert before.tolist() == [units[:i].sum() for i in range(units.size + 1)]
    assert in_box.tolist() == [units[a:b].sum() for a, b in zip(page.start, page.end, strict=True)]
    assert in_template[page.template].tolist() == [units[page.template == own].sum() for own in page.template]


def level(share):
    return round(min(max(share, 0), 1) * (features.LEVELS - 1))


def log(count):
    return math.log2(count + 1) / 12


def side(i, start, end):
    return 0.5 - 0.7 * log(start - i) if i < start else 0.5 + 0.7 * log(max(i - end + 1, 0))


def assert_columns(row, wanted):
    """`wanted` has the shares that stand from each column on. One level is allowed for rounding."""
    for at, shares in wanted.items():
        assert row[at : at + len(shares)].tolist() == pytest.approx(list(map(level, shares)), abs=1), at


def in_box(page, amounts, box):
    return sum(amounts[page.start[box] : page.end[box]])


def test_the_first_look_tells_of_a_block_its_boxes_its_neighbours_and_the_page(outline):
    page = lay_out(outline)
    scores, size = load_model().weights.scores(page), len(outline.blocks)
    share, exactness = scores.names
    plain = [units * (1 - linked) for units, linked in zip(page.units, page.link_share, strict=True)]
    prose = [own * (own >= (12 if page.counts[:2, i].any() else 30)) for i, own in enumerate(plain)]
    all_prose = sum(prose) + 1
    title = max(range(size), key=lambda i: page.title_share[i] + bool(page.marks[i] & marks_for("h1")) / 2)
    for i, row in enumerate(features.describe(page, scores)):
        above = boxes_around(page, page.box[i])[:-1]
        three = [*boxes_around(page, page.around[i]), 0, 0][:3]
        heading = max((j for j in range(i + 1) if page.marks[j] & marks_for("h1", "h2", "h3")), default=0)
        alike = [j for j in range(size) if page.template[j] == page.template[i]]
        beside = [
            (page.link_share[j], scores.words[j], log(page.units[j])) if 0 <= j < size else (0, 0, 0)
            for j in (i - 1, i + 1)
        ]
        wanted = {
            0: [page.link_share[i], *page.counts[2:, i] / page.chars[i], page.title_share[i]],
            9: [i / size, sum(prose[:i]) / all_prose],
            12: [(plain[i] / (sum(plain) + 1)) ** 0.5, scores.words[i], scores.inline_names[i]],
            16: [min([1, *share[above]]), max([0, *share[above]]), max([0, *exactness[above]])],
            19: [in_box(page, plain, box) / in_box(page, page.units, box) for box in three],
            22: [in_box(page, prose, box) / in_box(page, page.units, box) for box in three],
            25: [in_box(page, prose, box) / all_prose for box in three],
            31: [*share[three], *exactness[three], *beside[0], *beside[1]],
            45: [scores.words[heading], page.link_share[heading]],
            55: [side(i, title, title + 1), sum(prose[j] for j in alike) / all_prose],
            58: [log(page.units[i]), *map(log, page.counts[:2, i]), log(page.copies[i]), log(i - heading)],
            63: [log(len(above)), log(len(alike))],
            72: [page.marks[i] >> bit & 1 for bit in range(len(layout.MARKS))],
            110: [sum(plain) / sum(page.units), sum(prose) / sum(page.units)],
            113: [max(exactness), log(size), log(all_prose)],
            117: page.genres,
        }
        assert_columns(row, wanted)


def test_the_second_look_tells_where_the_first_found_content(outline):
    page, size = lay_out(outline), len(outline.blocks)
    chance = np.random.default_rng(size).random(size) ** 2
    content = chance * page.units
    total, sure = sum(content), [i for i in range(size) if chance[i] > 0.5]
    boxes = range(page.parent.size)
    fits = [2 * in_box(page, content, box) / (in_box(page, page.units, box) + total) for box in boxes]
    best = fits.index(max(fits))
    for i, row in enumerate(features.describe_context(page, np.empty((size, 0), np.uint8), chance)):
        three = [*boxes_around(page, page.around[i]), 0, 0][:3]
        alike = page.template == page.template[i]
        windows = slice(max(i - 5, 0), i), slice(i + 1, i + 6)
        wanted = [
            *(chance[j] if 0 <= j < size else 0 for j in (i, i - 1, i + 1, i - 2, i + 2)),
            *(sum(content[window]) / (sum(page.units[window]) + 1) for window in windows),
            *(sum(content[:i]) / total, sum(content[i + 1 :]) / total),
            *(np.mean(chance[page.start[box] : page.end[box]]) for box in three),
            *(in_box(page, content, box) / in_box(page, page.units, box) for box in three),
            *(in_box(page, content, box) / total for box in three),
            *(sum(content[alike]) / sum(page.units[alike]), sum(content[alike]) / total),
            side(i, page.start[best], page.end[best]),
            log(min((i - j for j in sure if j <= i), default=4096)),
            log(min((j - i for j in sure if j >= i), default=4096)),
            *(max(fits), sum(content * chance) / total, total / sum(page.units), log(total)),
        ]
        assert len(wanted) == row.size
        assert_columns(row, {0: wanted})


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
