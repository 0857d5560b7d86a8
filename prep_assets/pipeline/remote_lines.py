"""Where to cut a large remote JSONL file, found on the one pass that its digest takes anyway."""

import io
from typing import BinaryIO, cast

import xxhash

from prep_assets.config.inputs import Input
from prep_assets.sources.discovery import InputFile, open_input
from prep_assets.sources.readers import json_rows
from prep_assets.sources.reading import splitter_of
from prep_assets.sources.streams import HEAD_BYTES, Budget, Item, Tapped

_FETCH_BYTES = 16 << 20


def digest_and_cuts(file: InputFile, source: Input, span_bytes: int) -> tuple[str, list[tuple[int, ...]]]:
    """The cuts are those of `plan_spans` for a local copy, as tuples; none for a file of another kind."""
    with open_input(file.location) as remote:
        digest = xxhash.xxh3_128()
        stream = io.BufferedReader(Tapped(remote, digest.update), _FETCH_BYTES)
        head = stream.peek(HEAD_BYTES)[:HEAD_BYTES]
        item = Item(file.name, file.name, head, cast(BinaryIO, stream), source, Budget(0))
        spans = json_rows.split(item, span_bytes) if splitter_of(file, item) is json_rows.split else []
        while stream.read(_FETCH_BYTES):
            pass
    cuts: list[tuple[int, ...]] = [(span.start, span.stop or 0, span.first_position) for span in spans]
    return digest.hexdigest(), cuts if len(cuts) > 1 else []
