import json
import random

import numpy as np
import pytest

from prep_assets.config.screening import MAX_BENCHMARK_OVERLAP, Decontamination
from prep_assets.errors import PrepError
from prep_assets.stages.screening import decontamination
from prep_assets.stages.screening.decontamination import benchmark_overlap, index_benchmarks
from prep_assets.text.buffers import Texts
from prep_assets.text.units import split_units

STOCK = "Read the following problem carefully and then answer with one number and no other words at all. "
WORD_PROBLEM = (
    "A ferry leaves the north quay with 48 crates of pears, drops 13 of them at the island, and takes on 7 "
    "crates of smoked eel before it turns for home. How many crates are on board when it "
    "ties up again that evening?"
)
ITEMS = [
    {"id": "m-0", "question": WORD_PROBLEM, "answer": "It is 42, as you can see by counting them up."},
    {
        "Question": "下列说法正确的是",
        "A": "海豚用鳃呼吸",
        "B": "蝙蝠属于鸟类",
        "C": "鲸是胎生动物",
        "Answer": "C",
    },
    {"question": "渡船离开北码头时装着多少箱梨", "choices": ["四十八箱", "十三箱"], "answer": 0},
    *({"question": f"{STOCK}Count the {thing}?"} for thing in ("gulls", "ropes", "masts", "buoys")),
]
FILLER = "The tide was out and nobody was about. " * 20


@pytest.fixture(scope="module")
def index(tmp_path_factory):
    folder = tmp_path_factory.mktemp("benchmarks")
    (folder / "exam.jsonl").write_text("\n".join(map(json.dumps, ITEMS)))
    np.savez(folder / "index.npz", **index_benchmarks(Decontamination(files=[folder / "exam.jsonl"] * 4)))
    return dict(np.load(folder / "index.npz"))


def overlap(texts, index):
    return [tuple(row.values()) for row in benchmark_overlap(split_units(Texts.of(texts)), index).to_pylist()]


@pytest.mark.parametrize(
    ("planted", "line"),
    [
        (WORD_PROBLEM, 1),
        (f"**Q:** {WORD_PROBLEM.upper().replace(' ', chr(10)).replace(',', '')}", 1),
        (WORD_PROBLEM.replace("island", "lighthouse").replace("evening", "night"), 1),
        ("12、下列说法正确的是（ ）\nＡ．海豚用鳃呼吸 Ｂ．蝙蝠属于鸟类 Ｃ．鲸是胎生动物", 2),
        ("下列说法正确的是：(1)海豚用鳃呼吸 (2)蝙蝠属于鸟类 (3)鲸是胎生动物", 2),
        ("渡船离开北码头时装着多少箱梨？", 3),
    ],
)
def test_a_planted_item_is_found_and_named(index, planted, line):
    ((score, item),) = overlap([f"{FILLER}\n{planted}\n{FILLER}"], index)
    assert score > MAX_BENCHMARK_OVERLAP
    assert item == f"exam.jsonl:{line}"


@pytest.mark.parametrize(
    "text",
    [
        "",
        STOCK,
        "下列说法正确的是：水往低处流。",
        "It is 42, as you can see by counting them up.",
        WORD_PROBLEM[:70],
        FILLER.join(WORD_PROBLEM.split(",")),
    ],
)
def test_common_phrases_and_scattered_pieces_do_not_condemn(index, text):
    assert overlap([text], index)[0][0] < MAX_BENCHMARK_OVERLAP


def test_no_texts_and_no_benchmarks(index):
    assert overlap([], index) == []
    assert overlap([FILLER], index_benchmarks(Decontamination())) == [(0, None)]


def test_fields_can_be_named(tmp_path):
    path = tmp_path / "exam.csv"
    path.write_text(f'stem,notes\n"{WORD_PROBLEM}","{FILLER}"\n')
    with pytest.raises(PrepError, match=r"stem, notes.*`fields`"):
        index_benchmarks(Decontamination(files=[path]))
    index = index_benchmarks(Decontamination(files=[path], fields=["stem"]))
    assert overlap([WORD_PROBLEM, FILLER], index) == [(1, "exam.csv:2"), (0, None)]


def test_a_missing_file_or_a_broken_row_is_refused(tmp_path):
    path = tmp_path / "exam.jsonl"
    with pytest.raises(PrepError, match="not a file"):
        index_benchmarks(Decontamination(files=[path]))
    path.write_text('{"question": "a"}\n{"question": \n{"question": "b"}\n')
    with pytest.raises(PrepError, match="line 2"):
        index_benchmarks(Decontamination(files=[path]))


def test_the_kernel_hashes_each_ngram_that_passes_the_sieve():
    rng = random.Random(4)
    texts = [rng.choices(["a", "2", "x", "y", "海", "z9"], k=rng.randrange(30)) for _ in range(100)]
    sieve, expected = np.frombuffer(rng.randbytes(16), np.uint8).copy(), []
    for row, words in enumerate(texts):
        hashes = split_units(Texts.of([word for word in words if word not in ("a", "2")])).hashes.tolist()
        for place in range(len(hashes) - 3):
            key = sum(hashes[place + at] * 0x9E3779B97F4A7C15 ** (4 - at) for at in range(4)) % 2**64
            byte, bit = divmod((key >> 30) % 128, 8)
            expected += [(key, row, place)] if sieve[byte] >> bit & 1 else []
    found = decontamination._ngrams(split_units(Texts.of(list(map(" ".join, texts)))), 4, sieve)
    assert list(zip(*(part.tolist() for part in found), strict=True)) == expected
