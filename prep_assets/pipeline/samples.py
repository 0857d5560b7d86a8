"""A few rows of a shard to show outside the store, so with personal data masked."""

from functools import lru_cache

import numpy as np
import pyarrow as pa

from prep_assets.stages.privacy.masking import mask_text
from prep_assets.store.manifests import Row
from prep_assets.text.decoding import decode_bytes

_KEPT, _DROPPED = 3, 5
_PREVIEW_CHARS = 240
# Masked before it is cut, and with room to spare, so that a cut never leaves half an address unrecognised.
_MASKED_CHARS, _MASKED_CHARS_WITH_KEY = 400, 8000
_START_BYTES = 100_000
_SHOWN = (
    *("id", "file", "position", "url", "language", "script", "perplexity", "tokens", "split", "repeats"),
    *("reason", "value", "limit", "detail", "duplicate_of"),
)

_masked = lru_cache(maxsize=1024)(mask_text)  # most stages show the same rows


def preview(text: str | bytes, chars: int = _PREVIEW_CHARS) -> str:
    if isinstance(text, bytes):
        if text.startswith((b"%PDF", b"PK\x03\x04")):
            return f"({len(text):,} bytes)"
        text = decode_bytes(text[: 3 * (chars + _MASKED_CHARS)])
    room = _MASKED_CHARS_WITH_KEY if "PRIVATE KEY" in text[: chars + _MASKED_CHARS] else _MASKED_CHARS
    masked = _masked(text[: chars + room])
    if len(text) > chars + room:  # placeholders may have drawn the cut end into view
        return masked[: min(chars, max(0, len(masked) - _MASKED_CHARS // 4))] + "…"
    return masked if len(masked) <= chars else masked[:chars] + "…"


def _start_of(value: pa.Scalar, is_utf8: bool) -> str | bytes:
    """More than a preview needs, without decoding a whole book."""
    if not (value.is_valid and is_utf8):
        return value.as_py() or ""
    return str(memoryview(value.as_buffer())[:_START_BYTES], "utf-8", "ignore")


def sample_rows(table: pa.Table, texts: pa.Array | None) -> list[Row]:
    """Kept rows from across the shard, and the first row dropped for each of a few reasons."""
    reasons = table["reason"].fill_null("") if "reason" in table.column_names else pa.repeat("", len(table))
    names = reasons.unique()
    codes = np.asarray(pa.compute.index_in(reasons, names))
    rows: list[int] = []
    for code, name in sorted(enumerate(names.to_pylist()), key=lambda entry: entry[1])[: 1 + _DROPPED]:
        own = np.flatnonzero(codes == code)
        rows += own[:1].tolist() if name else own[:: -(-own.size // _KEPT)].tolist()
    samples = (
        table.select([name for name in _SHOWN if name in table.column_names])
        .take(pa.array(rows, pa.int64()))
        .to_pylist()
    )
    for row, sample in zip(rows, samples, strict=True):
        for name, value in sample.items():
            if isinstance(value, str) and name in ("file", "url", "detail"):
                sample[name] = preview(value)
        if texts is not None:
            is_utf8 = "encoding" not in table.column_names or table["encoding"][row].as_py() == "utf-8"
            sample["text"] = preview(_start_of(texts[row], is_utf8))
    return list(samples)
