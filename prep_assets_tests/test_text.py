"""The shared kernels, each against a plain statement of what it computes."""

import random
import re
import unicodedata

import numpy as np
import pyarrow as pa
import pytest

from prep_assets.text import markdown
from prep_assets.text.buffers import Texts
from prep_assets.text.clutter import clutter_shares
from prep_assets.text.sites import sites_of
from prep_assets.text.units import split_units


def plain_units(text):
    units = re.findall(
        r"[\u4e00-\u9fff\u3041-\u30fa\U00020000]|[^\W_\u4e00-\u9fff\u3041-\u30fa\U00020000]+", text
    )
    return [unicodedata.normalize("NFKC", unit).lower() for unit in units]


def test_units_are_words_and_single_han_whatever_their_case_or_width():
    rng = random.Random(1)
    texts = ["".join(rng.choices("abABａ1１é 中文の𠀀_，.\n😀", k=rng.randrange(30))) for _ in range(300)]
    units = split_units(Texts.of(texts))
    expected = [plain_units(text) for text in texts]
    assert np.diff(units.bounds).tolist() == [len(own) for own in expected]
    pairs = set(zip((unit for own in expected for unit in own), units.hashes.tolist(), strict=True))
    assert len(pairs) == len({unit for unit, _ in pairs}) == len({key for _, key in pairs})


def test_the_second_plane_has_letters_digits_and_ideographs_too():
    texts = ["𞤀𞤣𞥄𞤤 𞤀𞤣𞥄𞤥", "𝐚𝐛𝟏", "𗀀𗀁𛀁", "😀𝄞🫩", "葛\U000e0100"]
    units = split_units(Texts.of(texts))
    assert np.diff(units.bounds).tolist() == [2, 1, 3, 0, 1]
    assert units.hashes[0] != units.hashes[1]
    assert clutter_shares(Texts.of(texts)).tolist() == [0, 0, 0, 1, 0]


def test_a_slice_of_a_column_is_read_from_its_own_start():
    texts = Texts.of(pa.array(["one", "二", "", "three"]).slice(1, 2))
    assert (texts.data.tobytes().decode(), texts.offsets.tolist()) == ("二", [0, 3, 3])


@pytest.mark.parametrize(
    ("text", "kinds"),
    [
        ("# Title\n\nText\n#hashtag", "HEADING BLANK PROSE PROSE"),
        ("```py\n# no heading\n\n```\nafter", "CODE CODE CODE CODE PROSE"),
        ("````\n```\n````\n| a |", "CODE CODE CODE TABLE"),
        ("```a``` is inline\nnext", "PROSE PROSE"),
        ("$$\nx^2\n$$\n$$y$$\n$$5 off\n\nend $$", "FORMULA FORMULA FORMULA FORMULA PROSE BLANK PROSE"),
        ("~~~~~~\na divider that nothing closes", "PROSE PROSE"),
    ],
)
def test_line_kinds(text, kinds):
    assert markdown.split_lines(Texts.of([text])).kinds.tolist() == [
        getattr(markdown, own) for own in kinds.split()
    ]


def plain_clutter(text):
    clutter = visible = 0
    for match in re.finditer(r"(<[a-z/!][^<>\n]*>)|(\w)|(\S)\3*", text):
        size = len(match[1].encode()) if match[1] else 1
        visible, clutter = visible + size, clutter + size * (not match[2])
    return clutter / max(visible, 1)


def test_clutter_is_tags_and_symbols_with_a_run_counted_once():
    rng = random.Random(2)
    pieces = ["word", "中文", " ", "\n", "<p>", "</div>", '<a href="x">', "★", "----", ",", "。", " < "]
    texts = ["".join(rng.choices(pieces, k=rng.randrange(25))) for _ in range(300)]
    assert clutter_shares(Texts.of(texts)) == pytest.approx([plain_clutter(text) for text in texts], abs=1e-6)
    assert clutter_shares(Texts.of(["```html\n<div><br/></div>\n```", "┌─┬─┐\n│甲│乙│"])).tolist() == [0, 0]


def test_sites():
    urls = [
        "https://WWW.Example.org:8080/a",
        "http://me:pw@b.example/?x",
        "c.example/page",
        "no url",
        "",
        None,
    ]
    assert sites_of(pa.array(urls)).to_pylist() == ["example.org", "b.example", "c.example", None, None, None]
