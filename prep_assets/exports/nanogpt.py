"""`nanogpt`: `train.bin` and `val.bin`, in uint16."""

from prep_assets.errors import PrepError
from prep_assets.exports.flat import read_flat, write_flat
from prep_assets.exports.target import Bucket, Stream, Target, WrittenTokens

_NAMES = {"train": "nanogpt/train.bin", "validation": "nanogpt/val.bin"}


def accept(target: Target) -> None:
    if target.tokenizer.largest_id >= 2**16:
        raise PrepError(
            f"pack.formats: nanogpt stores ids up to 65,535, and this tokenizer's reach {target.tokenizer.largest_id:,}. "
            "Choose a smaller vocabulary, or another format."
        )


def write_split(stream: Stream) -> None:
    write_flat(stream, _NAMES[stream.split], "<u2")


def read_tokens(stream: Stream, bucket: Bucket) -> WrittenTokens:
    return read_flat(stream, bucket, _NAMES[stream.split], "<u2")
