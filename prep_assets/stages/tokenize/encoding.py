"""Text to token ids. Long texts are encoded in parts that end at paragraphs, which bounds memory and gives
the mix places to cut at."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import cast

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from tokenizers import CompiledTokenizer, Encoding, Tokenizer

from prep_assets.store.schemas import PART
from prep_assets.text.buffers import Texts
from prep_assets.text.characters import decode
from prep_assets.text.compiled import I64, U8, kernel
from prep_assets.text.ragged import bounds_of, to_binary

_PART_BYTES = 8192
_LONGEST_PART = 1 << 18  # characters; only a text with no line end in so many is cut elsewhere
_CONTEXT = 64


@dataclass(frozen=True)
class TokenizerRef:
    """A stored tokenizer. It is light to send to a worker, which compiles it once."""

    path: Path
    eos: str
    eos_id: int
    largest_id: int

    @property
    def dtype(self) -> np.dtype[np.unsignedinteger]:
        return np.dtype("<u2" if self.largest_id < 2**16 else "<u4")

    @cached_property
    def compiled(self) -> CompiledTokenizer:
        return _compile(self.path)

    def __getstate__(self) -> dict[str, object]:
        return {name: value for name, value in vars(self).items() if name != "compiled"}

    def encode(self, text: str) -> Encoding:
        """No BOS or template is added, and text that spells a special token stays text."""
        return self.compiled.encode(
            text, add_special_tokens=False, encode_special_tokens=True, padding=None, truncation=None
        )

    def ids(self, text: str) -> I64:
        ids = cast(I64, np.from_dlpack(self.encode(text).ids_dlpack))
        if len(self.eos) > 1 and self.eos in text and self.eos_id in ids:
            # In some vocabularies EOS is an ordinary piece too. Cut after its first character, it cannot form.
            first, *others = text.split(self.eos)
            pieces = [first, *(self.eos[1:] + own for own in others)]
            return np.concatenate(
                [self.ids(own + self.eos[0]) for own in pieces[:-1]] + [self.ids(pieces[-1])]
            )
        return ids

    def decode(self, ids: NDArray[np.integer]) -> str:
        return self.compiled.decode(ids.tolist(), skip_special_tokens=False)


@lru_cache(maxsize=2)
def _compile(path: Path) -> CompiledTokenizer:
    return Tokenizer.from_str(path.read_text("utf-8")).compile()


def encode_column(column: pa.Array, tokenizer: TokenizerRef) -> dict[str, pa.Array]:
    """Each text's ids with no EOS, their number with EOS, and the size of each part."""
    dtype, ids, part_chars, part_counts = tokenizer.dtype, [np.empty(0, tokenizer.dtype)], [], []
    for text, size in zip(column.to_pylist(), np.diff(Texts.of(column).offsets).tolist(), strict=True):
        parts = 0
        for chars, own in _parts(text, max(1, _PART_BYTES * len(text) // max(1, size)), tokenizer):
            ids.append(own.astype(dtype))
            part_chars.append(chars)
            parts += 1
        part_counts.append(parts)
    part_tokens = np.fromiter(map(len, ids[1:]), np.int64, len(part_chars))
    part_bounds = bounds_of(part_counts)
    bounds = bounds_of(part_tokens)[part_bounds]
    sizes = pa.StructArray.from_arrays(
        [pa.array(part_chars, pa.int64()), pa.array(part_tokens)], fields=list(PART)
    )
    return {
        "tokens": pa.array(np.diff(bounds) + 1),
        "token_ids": to_binary(np.concatenate(ids), bounds),
        "parts": pa.ListArray.from_arrays(part_bounds.astype(np.int32), sizes),
    }


def _parts(text: str, target: int, tokenizer: TokenizerRef) -> Iterator[tuple[int, NDArray[np.int64]]]:
    start = 0
    while True:
        end = len(text) if len(text) - start <= 2 * target else _next_cut(text, start, target, tokenizer)
        ids = _continuation(text, start, end, tokenizer) if start else None
        yield (
            end - start,
            tokenizer.ids(text[start:end]) if ids is None else ids,
        )
        if (start := end) == len(text):
            return


def _continuation(text: str, start: int, end: int, tokenizer: TokenizerRef) -> NDArray[np.int64] | None:
    """The ids that `text[start:end]` has within the text, or None where a token straddles `start`."""
    lead = max(0, start - _CONTEXT)
    before = tokenizer.encode(text[lead:start]).ids
    ids = tokenizer.ids(text[lead:end])
    return ids[len(before) :] if ids[: len(before)].tolist() == before else None


def _next_cut(text: str, start: int, target: int, tokenizer: TokenizerRef) -> int:
    """A paragraph's end, else a line's, at which the parts' ids add up to those of the whole text."""
    earliest, latest = start + target // 2, start + _LONGEST_PART
    fallback = None
    for mark, until in (("\n\n", start + 2 * target), ("\n", latest), (" ", latest), ("。", latest)):
        if mark == " " and len(text) <= latest:
            return len(text)
        at = text.find(mark, earliest + target // 2, until)
        for found in (at, text.rfind(mark, earliest, at if at >= 0 else until)):
            # Some tokenizers join newlines to what comes before them, and others to what follows.
            for cut in (found + len(mark), found) if found >= 0 else ():
                if _continuation(text, cut, cut + _CONTEXT, tokenizer) is not None:
                    return cut
                fallback = fallback or cut
    return fallback or min(latest, len(text))


@kernel
def _count_characters(data: U8) -> I64:
    counts, at = np.zeros(0x110000, np.int64), 0
    while at < data.size:
        point, at = decode(data, at)
        counts[np.uint64(point)] += 1
    return counts


def unrepresented(column: pa.Array, tokenizer: TokenizerRef) -> int:
    """How many characters of these texts do not come back from the tokenizer's ids."""
    counts = _count_characters(Texts.of(column).data)
    lost, doubtful = 0, [np.flatnonzero(counts).tolist()]
    while doubtful:  # halving, so that the usual case is a single call
        points = doubtful.pop()
        text = "".join(map(chr, points))
        if text in tokenizer.compiled.decode(tokenizer.encode(f"a{text}a"), skip_special_tokens=False):
            continue
        if half := len(points) // 2:
            doubtful += points[:half], points[half:]
        else:
            lost += int(counts[points[0]])
    return lost
