"""Documents as they may be shown outside the store: short, and with personal data masked."""

import html
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any
from urllib.parse import unquote

import pyarrow as pa

from prep_assets.errors import Dropped
from prep_assets.pipeline.inventory import Partition
from prep_assets.pipeline.samples import preview
from prep_assets.pipeline.shards import ShardFiles
from prep_assets.sources.names import place_in
from prep_assets.stages.privacy.masking import mask_text
from prep_assets.text.decoding import decode_bytes

RAW_FIELDS = ("content", "format", "encoding", "declared_encoding")
_LABEL_CHARS = 300
_PAGE_BYTES = 2_000_000
_INVISIBLE = re.compile("[\x00-\x08\xad\u200b-\u200f\u202a-\u202e\u2060-\u2069\ufeff]")


@dataclass
class Excerpt:
    id: str
    partition: str
    origin: str
    text: str
    note: str = ""


def masked(text: str, chars: int) -> str:
    """The start of a text, masked also where escapes or invisible characters disguise an address."""
    lines = preview(text, chars + _LABEL_CHARS).split("\n")
    for number, line in enumerate(lines):
        plain = _INVISIBLE.sub("", html.unescape(unquote(line)))
        if plain != line and (hidden := mask_text(plain)) != plain:
            lines[number] = hidden
    return shortened("\n".join(lines), chars)


def shortened(text: str, chars: int) -> str:
    return text if len(text) <= chars else text[:chars] + "…"


def compact(text: str) -> str:
    """Blank lines would take most of a sample's room."""
    return re.sub(r"\n{2,}", "\n", text)


def label(text: str | None) -> str:
    """A URL, a title or a file's name, on one line."""
    return " ".join(masked(text, _LABEL_CHARS).split()) if text else ""


def origins(shard: ShardFiles, ids: Sequence[str]) -> list[str]:
    found = []
    for row in shard.lookup("raw_snapshot", with_ids(ids), "url", "file", "position").to_pylist():
        place = f", {place_in(row['file'], row['position'])}" if row["position"] else ""
        found.append(label(row["url"]) or label(row["file"]) + place)
    return found


def with_ids(ids: Sequence[str]) -> pa.Table:
    return pa.table({"id": pa.array(ids, pa.string())})


def raw_text(row: Mapping[str, Any]) -> str:
    """What a snapshot's row says, as far as that can be told without extracting it."""
    content: bytes = row["content"] or b""
    declared = row["encoding"] or row["declared_encoding"]
    if row["format"] in ("pdf", "docx", "epub"):
        return ""
    if row["format"] == "html":
        return _page_text(decode_bytes(content[:_PAGE_BYTES], declared))
    return content.decode(errors="replace") if row["encoding"] == "utf-8" else decode_bytes(content, declared)


def _page_text(page: str) -> str:
    """Each run of text that a browser would show, on a line of its own."""
    from prep_assets.stages.extract.html.tree import parse

    try:
        body = parse(page)
    except Dropped:
        return ""
    body.strip_tags(["script", "style", "noscript", "template", "svg"])
    runs = (" ".join(run.split()) for run in body.text(separator="\0").split("\0"))
    return "\n".join(filter(None, runs))


def texts_at(shard: ShardFiles, asset: str, ids: Sequence[str]) -> list[str]:
    """The texts as an asset has them, not yet masked. One that gave no text is shown as it was read."""
    texts = [""] * len(ids) if asset == "raw_snapshot" else shard.texts(asset, with_ids(ids)).to_pylist()
    if all(texts):
        return texts
    raw = shard.lookup("raw_snapshot", with_ids(ids), *RAW_FIELDS).to_pylist()
    return [text or " ".join(raw_text(row).split("\n")) for text, row in zip(texts, raw, strict=True)]


def excerpts(
    partition: Partition, shard: ShardFiles, asset: str, ids: Sequence[str], chars: int
) -> list[Excerpt]:
    return [
        Excerpt(id, label(partition.key), origin, masked(text, chars))
        for id, origin, text in zip(ids, origins(shard, ids), texts_at(shard, asset, ids), strict=True)
    ]
