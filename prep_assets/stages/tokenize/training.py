"""Training a tokenizer, written in the file format that `transformers` reads. Both kinds round-trip any text."""

import io
from collections.abc import Sequence
from typing import Any

import orjson

from prep_assets.stages.tokenize.files import special_token

EOS = "<|endoftext|>"
# GPT-4's split, which tokenizers has a fast path for. Digits go in threes, and indentation stays together.
_SPLIT = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
# Training alone cuts long runs of letters, such as Chinese with no punctuation: each merge rescans its word.
_TRAINING_SPLIT = _SPLIT.replace(r"\p{L}+", r"\p{L}{1,48}")
_LONGEST_SENTENCE = 1000


def vocabulary_for(corpus_bytes: int) -> int:
    """About as many entries as the corpus can give a few hundred examples each."""
    sizes = ((1_000_000, 1024), (10_000_000, 8000), (50_000_000, 16_000), (1_000_000_000, 32_000))
    return next((size for below, size in sizes if corpus_bytes < below), 64_000)  # which still fits uint16


def train_bpe(texts: Sequence[str], vocab_size: int, eos: str) -> bytes:
    import rustbpe

    trainer = rustbpe.Tokenizer()
    trainer.train_from_iterator(iter(texts), vocab_size - 1, pattern=_TRAINING_SPLIT)
    ranks: dict[bytes, int] = {}
    for token, _ in sorted(trainer.get_mergeable_ranks(), key=lambda entry: entry[1]):
        ranks.setdefault(bytes(token), len(ranks))  # two merges can spell the same bytes
    # GPT-2's printable stand-ins for the bytes.
    printable = [*range(33, 127), *range(161, 173), *range(174, 256)]
    others = [byte for byte in range(256) if byte not in printable]
    alphabet = {byte: byte for byte in printable} | {byte: 256 + index for index, byte in enumerate(others)}

    def spell(token: bytes) -> str:
        return token.decode("latin-1").translate(alphabet)

    halves = (_last_merge(token, ranks) for token in ranks if len(token) > 1)
    byte_level = {"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": False, "use_regex": False}
    split = {"type": "Split", "pattern": {"Regex": _SPLIT}, "behavior": "Isolated", "invert": False}
    model = {
        "type": "BPE",
        "vocab": {spell(token): rank for token, rank in ranks.items()} | {eos: len(ranks)},
        "merges": [[spell(part) for part in parts] for parts in halves if len(parts) == 2],
    }
    return _file(
        model, eos, len(ranks), {"type": "Sequence", "pretokenizers": [split, byte_level]}, byte_level
    )


def _last_merge(token: bytes, ranks: dict[bytes, int]) -> list[bytes]:
    """The two tokens that this one is made of: what earlier merges leave of its bytes."""
    parts, own = [token[at : at + 1] for at in range(len(token))], ranks[token]
    while len(parts) > 2:
        rank, at = min((ranks.get(parts[at] + parts[at + 1], own), at) for at in range(len(parts) - 1))
        if rank >= own:
            break
        parts[at : at + 2] = [parts[at] + parts[at + 1]]
    return parts


def train_unigram(texts: Sequence[str], vocab_size: int, eos: str) -> bytes:
    import sentencepiece

    trained = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=(
            line[at : at + _LONGEST_SENTENCE]
            for text in texts
            for line in text.splitlines()
            for at in range(0, len(line), _LONGEST_SENTENCE)
        ),
        model_writer=trained,
        vocab_size=vocab_size - 2,
        hard_vocab_limit=False,
        byte_fallback=True,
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
    # So low a score keeps text that spells `<0x41>` or EOS from ever being read as that token.
    never = -10_000.0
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
    return _file(model, eos, len(scores) - 1, None, decoder)


def _file(model: dict[str, Any], eos: str, eos_id: int, pre_tokenizer: object, decoder: object) -> bytes:
    # Written by hand: tokenizers 1.0 saves a newer format, which transformers cannot read.
    unused = dict.fromkeys(("truncation", "padding", "normalizer", "post_processor"))
    parts = {"pre_tokenizer": pre_tokenizer, "decoder": decoder, "model": model}
    return orjson.dumps({"version": "1.0", **unused, "added_tokens": [special_token(eos, eos_id)], **parts})
