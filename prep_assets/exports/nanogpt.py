"""`nanogpt`: `train.bin` and `val.bin`, in uint16, and the vocabulary size in `meta.pkl`."""

import pickle

from prep_assets.errors import PrepError
from prep_assets.exports.flat import read_flat, write_flat
from prep_assets.exports.target import Bucket, Stream, Target, WrittenTokens
from prep_assets.store.files import write_bytes

_NAMES = {"train": "nanogpt/train.bin", "validation": "nanogpt/val.bin"}
_GPT2_ENTRIES = 50_257


def accept(target: Target) -> None:
    if target.tokenizer.largest_id >= 2**16:
        raise PrepError(
            "pack.formats: nanogpt stores ids up to 65,535, and this tokenizer's reach "
            f"{target.tokenizer.largest_id:,}. Choose a smaller vocabulary, or another format."
        )


def write_split(stream: Stream) -> None:
    write_flat(stream, _NAMES[stream.split], "<u2")
    # With no such file nanoGPT assumes GPT-2's tokenizer, and with one its sampler no longer decodes that.
    if stream.split == "train" and (entries := stream.target.tokenizer.largest_id + 1) != _GPT2_ENTRIES:
        write_bytes(stream.target.folder / "nanogpt/meta.pkl", pickle.dumps({"vocab_size": entries}, 4))


def read_tokens(stream: Stream, bucket: Bucket) -> WrittenTokens:
    return read_flat(stream, bucket, _NAMES[stream.split], "<u2")
