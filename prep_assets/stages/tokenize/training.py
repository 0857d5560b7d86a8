"""Training a tokenizer, in the file format that `transformers` reads. Both kinds round-trip any text."""

import io
from collections import Counter
from collections.abc import Sequence
from itertools import chain, count
from typing import Any

import numpy as np
import orjson
from numpy.typing import NDArray
from tokenizers import Tokenizer

from prep_assets.stages.tokenize.files import special_token
from prep_assets.stages.tokenize.merging import Ints, learn_merges
from prep_assets.text.ragged import from_binary, to_binary

EOS = "<|endoftext|>"
# GPT-4's split, which tokenizers has a fast path for. Digits go in threes, and indentation stays together.
_SPLIT = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}"
    r"| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)
_BYTE_LEVEL = {"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": False, "use_regex": False}
_PRE_TOKENIZER = {
    "type": "Sequence",
    "pretokenizers": [
        {"type": "Split", "pattern": {"Regex": _SPLIT}, "behavior": "Isolated", "invert": False},
        _BYTE_LEVEL,
    ],
}
_LONGEST_WORD = 144  # bytes; training alone cuts longer runs, so that no token grows without bound
_LONGEST_SENTENCE = 1000
_CHARACTER_SHARE = 0.8


def vocabulary_for(corpus_bytes: int) -> int:
    """About as many entries as the corpus can give a few hundred examples each."""
    sizes = ((1_000_000, 1024), (10_000_000, 8000), (50_000_000, 16_000), (1_000_000_000, 32_000))
    return next((size for below, size in sizes if corpus_bytes < below), 64_000)  # which still fits uint16


def train_bpe(texts: Sequence[str], vocab_size: int, eos: str) -> bytes:
    tokens, merges = _byte_alphabet(), []
    for left, right in learn_merges(*_count_words(texts), vocab_size - len(tokens) - 1):
        merges.append((tokens[left], tokens[right]))
        tokens.append(tokens[left] + tokens[right])
    # Two merges can spell the same bytes. And none may spell EOS, or text would end its document.
    vocab = {token: number for number, token in enumerate(dict.fromkeys([*tokens, eos]))}
    merges = [pair for pair in dict.fromkeys(merges) if "".join(pair) != eos]
    model = {"type": "BPE", "vocab": vocab, "merges": merges}
    return _file(model, special_token(eos, vocab[eos]), _PRE_TOKENIZER, _BYTE_LEVEL)


def _byte_alphabet() -> list[str]:
    """GPT-2's printable stand-in for each byte."""
    printable, others = {*range(33, 127), *range(161, 173), *range(174, 256)}, count(256)
    return [chr(byte if byte in printable else next(others)) for byte in range(256)]


def _count_words(texts: Sequence[str]) -> tuple[NDArray[np.uint8], Ints, Ints]:
    """The distinct words' bytes end to end, their sizes and their counts.

    tokenizers splits far faster than any regex engine, but gives no offsets. So the text goes through a BPE
    with no merges, whose ids are the bytes, plus 256 for a byte that continues a word.
    """
    alphabet = _byte_alphabet()
    vocab = {token: number for number, token in enumerate([*alphabet, *(f"##{own}" for own in alphabet)])}
    model = {"type": "BPE", "vocab": vocab, "merges": [], "continuing_subword_prefix": "##"}
    splitter = Tokenizer.from_str(_file(model, None, _PRE_TOKENIZER, None).decode()).compile()
    encoded = (np.from_dlpack(splitter.encode(text).ids_dlpack).astype(np.uint16) for text in texts)
    ids = np.concatenate([np.empty(0, np.uint16), *encoded])
    starts = np.append(np.flatnonzero(ids < 256), ids.size)
    for word in np.flatnonzero(np.diff(starts) > _LONGEST_WORD):
        ids[starts[word] : starts[word + 1] : _LONGEST_WORD] %= 256
    words = to_binary(ids.astype(np.uint8), np.append(np.flatnonzero(ids < 256), ids.size)).value_counts()
    data, bounds = from_binary(words.field("values"), np.uint8)
    return data, np.diff(bounds), words.field("counts").to_numpy()


def train_unigram(texts: Sequence[str], vocab_size: int, eos: str) -> bytes:
    import sentencepiece

    # Text that spells `<0x41>`, `<unk>` or EOS would be read as that token, if it had no other spelling.
    required = sorted(set(f"<0x123456789ABCDEFunk>{eos}") - set(" \t\n"))
    # sentencepiece wants an entry for nearly every character, and Chinese has more than a small vocabulary
    # has room for. The rarest are left to byte fallback, and cut out of the sample.
    room = max(1, int(_CHARACTER_SHARE * (vocab_size - 259 - len(required))))
    ranked = Counter(chain.from_iterable(texts)).most_common()
    rare = {ord(character): "\n" for character, _ in ranked[room:]}
    trained = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=(
            line[at : at + _LONGEST_SENTENCE]
            for text in texts
            for line in text.translate(rare).splitlines()
            for at in range(0, len(line), _LONGEST_SENTENCE)
        ),
        model_writer=trained,
        vocab_size=vocab_size - 2,
        hard_vocab_limit=False,
        byte_fallback=True,
        required_chars="".join(required),
        normalization_rule_name="identity",
        add_dummy_prefix=False,
        remove_extra_whitespaces=False,
        allow_whitespace_only_pieces=True,
        split_digits=True,
        bos_id=-1,
        eos_id=-1,
        num_threads=1,
        minloglevel=2,
    )
    pieces = sentencepiece.SentencePieceProcessor(model_proto=trained.getvalue())
    never = -10_000.0  # so low that any other spelling wins
    scores = {
        pieces.id_to_piece(index).replace("▁", " "): (
            never if pieces.is_byte(index) or pieces.is_unknown(index) else pieces.get_score(index)
        )
        for index in range(pieces.get_piece_size())
    }
    scores.setdefault("\n", -3.0)
    scores[eos] = never
    model = {
        "type": "Unigram",
        "unk_id": pieces.unk_id(),
        "vocab": list(scores.items()),
        "byte_fallback": True,
    }
    decoder = {"type": "Sequence", "decoders": [{"type": "ByteFallback"}, {"type": "Fuse"}]}
    return _file(model, special_token(eos, list(scores).index(eos)), None, decoder)


def _file(model: dict[str, Any], eos: object, pre_tokenizer: object, decoder: object) -> bytes:
    # Written by hand: tokenizers 1.0 saves a newer format, which transformers cannot read.
    unused = dict.fromkeys(("truncation", "padding", "normalizer", "post_processor"))
    parts = {"pre_tokenizer": pre_tokenizer, "decoder": decoder, "model": model}
    return orjson.dumps({"version": "1.0", **unused, "added_tokens": [eos] if eos else [], **parts})
