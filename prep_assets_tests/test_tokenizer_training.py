"""Training tokenizers. The BPE trainer is held against a plain statement of what it computes."""

import random
from collections import Counter
from itertools import pairwise

import numpy as np
import orjson
import pytest
from tokenizers import Tokenizer

from prep_assets.stages.tokenize import merging
from prep_assets.stages.tokenize.training import EOS, train_bpe, train_unigram


def plain_merges(counts, most):
    words, merges = [(list(word), count) for word, count in counts.items()], []
    for token in range(256, 256 + most):
        pairs = Counter()
        for word, count in words:
            for pair in pairwise(word):
                pairs[pair] += count
        if not pairs:
            break
        merges.append(min(pairs, key=lambda pair: (-pairs[pair], pair)))
        for word, _ in words:
            for at in range(len(word)):
                if tuple(word[at : at + 2]) == merges[-1]:
                    word[at : at + 2] = [token]
    return merges


@pytest.mark.parametrize("shortlist", [2, 2000])
def test_merges_are_those_of_the_plain_algorithm(shortlist, monkeypatch):
    monkeypatch.setattr(merging, "_SHORTLIST", shortlist)
    rng = random.Random(shortlist)
    for _ in range(150):
        alphabet, most = rng.sample([0, 1, 97, 98, 255], rng.randint(1, 5)), rng.randint(1, 60)
        counts = {
            bytes(rng.choices(alphabet, k=rng.randint(1, 24))): rng.randint(1, 9)
            for _ in range(rng.randint(0, 12))
        }
        data, sizes = np.frombuffer(b"".join(counts), np.uint8), np.array([*map(len, counts)], np.int64)
        found = merging.learn_merges(data, sizes, np.array([*counts.values()], np.int64), most)
        assert list(found) == plain_merges(counts, most)


def test_tokens_stay_within_words_and_short():
    spec = orjson.loads(train_bpe(["one two " * 50, "", "z" * 5000], 400, EOS))
    vocab = spec["model"]["vocab"]
    assert {"Ġone", "Ġtwo"} <= set(vocab)
    assert not any("Ġ" in token[1:] for token in vocab)
    assert max(map(len, vocab)) == 144
    assert sorted(vocab.values()) == list(range(len(vocab)))


def test_text_never_encodes_to_an_eos_that_is_an_ordinary_word():
    tokenizer = Tokenizer.from_str(train_bpe(["END\n" * 99], 300, "END").decode()).compile()
    ids = tokenizer.encode("END", encode_special_tokens=True).ids
    assert tokenizer.token_to_id("END") not in ids
    assert tokenizer.decode(ids) == "END"


@pytest.mark.parametrize("entries", [300, 1024])
def test_a_unigram_model_of_more_characters_than_entries_round_trips(entries):
    rng = random.Random(0)
    texts = ["".join(chr(0x4E00 + rng.randrange(3000)) for _ in range(200)) for _ in range(40)]
    tokenizer = Tokenizer.from_str(train_unigram(texts, entries, EOS).decode()).compile()
    assert 0.7 * entries < len(tokenizer.get_vocab()) <= entries
    for text in (texts[0], f"<0x41> <0xE4><unk> {EOS} ▁\t\n"):
        ids = tokenizer.encode(text, encode_special_tokens=True).ids
        assert tokenizer.token_to_id(EOS) not in ids
        assert tokenizer.decode(ids, skip_special_tokens=False) == text
