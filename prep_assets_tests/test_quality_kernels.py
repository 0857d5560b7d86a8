"""Each kernel of the quality scores against a plain statement of what it computes."""

import re
import unicodedata
from collections import Counter
from itertools import pairwise
from random import Random

import numpy as np
import pytest

from prep_assets.stages.quality import census, code, repetition, sentences, tokens, word_order
from prep_assets.stages.quality.perplexity import shipped_models
from prep_assets.stages.quality.prose import find_prose
from prep_assets.text.buffers import Texts
from prep_assets.text.compiled import mix64
from prep_assets.text.markdown import split_lines
from prep_assets.text.units import split_units

UNIT = re.compile(r"[一-鿿]|[A-Za-z0-9]+")
WORDS = [
    "the ",
    "you ",
    "we ",
    "Boat ",
    "river ",
    "x ",
    "42 ",
    "桥",
    "河",
    "我",
    "桥河",
    "\n",
    ", ",
    "。",
    " → ",
]


def samples(pieces, longest=150):
    rng = Random(0)
    drawn = (rng.sample(pieces, rng.randint(2, len(pieces))) for _ in range(150))
    return ["", *("".join(rng.choices(some, k=rng.randrange(longest))) for some in drawn)]


def prose_of(texts):
    buffers = Texts.of(texts)
    return find_prose(buffers, split_lines(buffers), split_units(buffers))


def units_and_gaps(text):
    return list(zip(UNIT.findall(text), UNIT.split(text)[1:], strict=True))


def test_blanking():
    pieces = ["a ", "桥 ", "\n", "`f(x)` ", "$x^2$ ", "\\(y\\) ", "\\alpha_1 ", "http://a.example/b ", "c: "]
    taken_out = re.compile(r"(http://\S+)|`[^`]+`|\$[^$]+\$|\\\(.*?\\\)|\\[a-z]{2}\S*")
    texts = samples(pieces)
    expected = [taken_out.sub(lambda found: "\f\v"[bool(found[1])] * len(found[0]), text) for text in texts]
    prose = prose_of(texts)
    assert prose.texts.to_arrow().to_pylist() == expected
    assert prose.link_bytes.tolist() == [text.count("\v") for text in expected]
    assert np.diff(prose.units.bounds).tolist() == [len(UNIT.findall(text)) for text in expected]


def test_prices_are_no_formula():
    texts = ["It costs $5 here and US$6-US$7 there."]
    assert prose_of(texts).texts.to_arrow().to_pylist() == texts


def test_census():
    def plain(text):
        counts, before, visible = Counter(), census.SPACE, ""
        for character in text:
            sort = {"𠀀": census.RARE_HAN, "😀": census.SYMBOL}.get(character) or sorts[ord(character)]
            if sort >= census.PUNCTUATION and visible.endswith(character):
                continue
            visible += character * int(sort < census.SPACE)
            counts.update([sort, census.pair_table()[before, sort]])
            counts[census.RUN_LETTER] += int(sort < census.DIGIT and visible.endswith(character * 5))
            before = sort
        return [counts[column] for column in range(census.RUN_LETTER + 1)]

    sorts, texts = census.sort_table(), samples(list("atZ é©Ã桥橋7_.,│\ufffd𠀀😀\n"))
    assert census.take_census(Texts.of(texts)).tolist() == list(map(plain, texts))


def test_machine_bytes():
    def plain(text):
        encoded = minified = endless = all_hints = 0
        for line in text.split("\n"):
            for run in re.findall(r"[\w+/=-]{32,}", line):
                groups = [(c.isdigit(), c.isupper(), c.islower()) for c in run]
                if sum(a != b for a, b in pairwise(groups)) * 3 >= len(run) and re.search(r".\d", run):
                    encoded += len(run)
            syntax = len(re.findall(r'([{}=])\1*|(?<=\S)([(\[;:"])(?=\S)', line))
            hints = len(re.findall(r"([{}=#_$<])\1*|(?<=[\w+/=-])\(", line))
            size = len(line)
            is_squeezed = size >= 250 or (size >= 60 and line.count(" ") * 25 <= size)
            if (is_squeezed and syntax * 25 >= size) or (size >= 1000 and hints * 60 >= size):
                minified += size
            elif size >= 1000:
                endless += size
            all_hints += hints + line.startswith("  ")
        return encoded, minified, endless, all_hints

    texts = samples(["some words ", "aB3dE9", "f(x)", " (y)", "{", "==", "a;b", "__", "  ", "\n"], 400)
    buffers = Texts.of(texts)
    found = code.count_machine_bytes(buffers, buffers, split_lines(buffers))
    assert list(zip(*found, strict=True)) == list(map(plain, texts))


def plain_repeated_ngrams(text):
    units, last_end, covered = UNIT.findall(text), {}, set()
    for end in range(10, len(units) + 1):
        ngram = tuple(units[end - 10 : end])
        if end - last_end.get(ngram, -9999) <= 1000:
            covered.update(range(end - 10, end))
        last_end[ngram] = end
    return len(covered)


def plain_repeated_lines(text):
    count, at, last_end = 0, 0, {}
    for line in filter(None, (tuple(UNIT.findall(line)) for line in text.split("\n"))):
        count += len(line) * (at - last_end.get(line, -9999) < 1000)
        at = last_end[line] = at + len(line)
    return count


def plain_keywords(text):
    found = units_and_gaps(text)
    keys = [None, *((a, b) if b >= "一" else b for (a, _), (b, _) in pairwise(found))]
    covered = set()
    for at, (unit, gap) in enumerate(found):
        is_long = unit >= "一" or (len(unit + gap.encode().decode("latin-1")) > 3 and at + 1 < len(found))
        first = at - (unit >= "一")
        is_label = first <= 0 or "\n" in found[first - 1][1]
        is_content = is_long and not is_label and unit not in ("the", "you", "we", "我", "42")
        if is_content and keys[max(at - 100, 0) : at].count(keys[at]) >= 3:
            covered.update((first, at))
    return len(covered)


@pytest.mark.parametrize(
    ("compiled", "plain"),
    [
        (lambda prose: repetition.count_repeated_ngrams(prose.units), plain_repeated_ngrams),
        (lambda prose: repetition.count_repeated_lines(prose.units), plain_repeated_lines),
        (lambda prose: repetition.count_keywords(prose, sentences.word_roles(prose.units)), plain_keywords),
    ],
)
def test_repetition(compiled, plain):
    texts = samples(WORDS)
    found, expected = compiled(prose_of(texts)), np.array(list(map(plain, texts)))
    assert (found <= expected).all()
    assert found.sum() >= 0.99 * expected.sum() > 0  # a collision in the table loses a match


def test_list_items_and_function_words():
    def plain(text):
        found, listed, item, short, marks, size_before = units_and_gaps(text), 0, [], [], "", 0
        for at, (unit, gap) in enumerate(found):
            item.append(unit)
            is_last, own = at + 1 == len(found), gap.partition("\n")[0].strip(" ")
            if not (is_last or gap.strip(" ") or (gap and min(unit, found[at + 1][0]) >= "一")):
                continue
            size = sum(1 if word >= "一" else 2 for word in item)
            is_verse = size == size_before == len(item) and size in (5, 7)
            is_titles = item.count("Boat") * 5 >= len(item) * 4 and "。" not in own and len(unit.encode()) > 1
            if is_titles and unit != "42" if size > 10 else not is_verse and not {"you", "我"} & {*item}:
                short.append(len(item))
            item, size_before, marks = [], size, marks + own
            if "。" in own or is_last or ("\n" in gap and "," not in own):
                listed += sum(short) * (len(short) > 10 or not re.search("[。,]", marks))
                short, marks = [], ""
        words = Counter(unit for unit, _ in found)
        return [listed, words["the"] + words["you"] + words["we"], words["the"] + words["you"]]

    texts = samples([word for word in WORDS if word != "x "])
    prose = prose_of(texts)
    assert sentences.count_sentence_units(prose, sentences.word_roles(prose.units)).T.tolist() == list(
        map(plain, texts)
    )


def test_tokens():
    def plain(text):
        found, ids = units_and_gaps(text), []
        spare = len(found) - 128
        windows = [found] if spare <= 0 else [found[at : at + 64] for at in (spare // 4, spare * 3 // 4 + 64)]
        for window in windows:
            for at, (unit, gap) in enumerate(window):
                kind = tokens.IDEOGRAPH if unit >= "一" else tokens.NOTATION if unit == "x" else tokens.WORD
                ids.append(tokens.NUMBER if unit == "42" else (hashes[unit] << 2) % 2**32 | kind)
                marks = [c for c in gap.partition("\n")[0] if unicodedata.category(c)[0] == "P"]
                ids += [ord(mark) << 2 for before, mark in pairwise(["", *marks]) if before != mark][:3]
                ids += [tokens.BREAK] * ("\n" in gap or "→" in gap or at + 1 == len(window))
        return ids

    names = UNIT.findall("".join(WORDS))
    hashes = dict(zip(names, split_units(Texts.of(names)).hashes.tolist(), strict=True))
    texts = samples(WORDS, 400)
    ids, bounds = tokens.sample_tokens(prose_of(texts), np.arange(len(texts)), 128)
    assert [ids[start:end].tolist() for start, end in pairwise(bounds)] == list(map(plain, texts))


def test_sketch():
    def plain(hashes):
        runs = [hashes[max(end - 8, 0) : end] for end in range(min(len(hashes), 8) or 1, len(hashes) + 1)]
        states = (sum(value << 8 * age for age, value in enumerate(run[::-1])) % 2**64 for run in runs)
        return [*sorted({mix64(np.uint64(state)) % 2**32 for state in states}), *[tokens.NO_HASH] * 6][:6]

    units = split_units(Texts.of(samples(WORDS, 40)))
    assert tokens.sketch(units).tolist() == [
        plain(units.hashes[a:b].tolist()) for a, b in pairwise(units.bounds)
    ]


def test_word_order():
    def slot(family, left, right):
        key = ((left << 32 | right) * word_order.MULTIPLIER + family) % 2**64
        return (key ^ key >> 29) * word_order.MULTIPLIER % 2**64 >> 64 - word_order.SLOT_BITS

    def plain(own):
        total, pairs, clause, recent = np.zeros(2, int), 0, 0, {}
        for a, b, c in zip([tokens.BREAK, *own], own, own[1:], strict=False):
            clause += c % 4 == tokens.MARK and c not in (tokens.BREAK, tokens.NUMBER)
            if b and c and {b % 4, c % 4} <= {tokens.MARK, tokens.WORD}:
                x, y, z = (int(ranks[token % ranks.size]) for token in (a, b, c))
                keys = (b, c), (a, c), (x << 8 | y, z), (b, z * (z <= 20)), (y * (y <= 20), c)
                odds = weights[[slot(family, *key) for family, key in enumerate(keys)]].sum(0)
                place = slot(1, a, c) % word_order.TRIPLE_SLOTS
                if place not in recent or recent[place][0] != (a, b, c):
                    recent[place] = (a, b, c), clause
                total += abs(odds) if recent[place][1] < clause else odds
                pairs += 1
        return [*total, pairs]

    ranks, weights, texts = shipped_models()["en.ranks"], shipped_models()["en.order"], samples(WORDS, 60)
    texts += [f"{text}, {text}" for text in texts]
    ids, bounds = tokens.sample_tokens(prose_of(texts), np.arange(len(texts)), 128)
    found = word_order._weigh(ids, bounds, tokens.IDEOGRAPH, ranks, weights)
    assert found.T.tolist() == [plain(ids[start:end].tolist()) for start, end in pairwise(bounds)]
