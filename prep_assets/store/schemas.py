"""The columns of each partitioned asset."""

import pyarrow as pa

_ID = pa.field("id", pa.string())
# Null in a kept row. `value` is what was measured, and `limit` what it was held against.
_VERDICT = [
    ("reason", pa.string()),
    ("value", pa.float64()),
    ("limit", pa.float64()),
    ("detail", pa.string()),
]
# `text` is null where the stage left it as it was; the other three always describe the row's text.
_TEXT = [
    ("text", pa.large_string()),
    ("text_hash", pa.uint64()),
    ("chars", pa.int64()),
    ("bytes", pa.int64()),
]

RAW_SNAPSHOT = pa.schema(
    [
        _ID,
        ("content", pa.large_binary()),
        *((name, pa.string()) for name in ("format", "encoding", "declared_encoding", "file")),
        ("position", pa.int64()),
        *((name, pa.string()) for name in ("url", "timestamp", "title", "path")),
        ("fields", pa.large_string()),
        *_VERDICT,
    ]
)
EXTRACTED_TEXT = CLEANED_TEXT = pa.schema([_ID, *_TEXT, *_VERDICT])
SIGNATURES = pa.schema(
    [
        _ID,
        *((name, pa.uint64()) for name in ("text_hash", "low_bits", "high_bits")),
        *((name, pa.large_binary()) for name in ("bands", "sketch")),
    ]
)
_COPY = [("duplicate_of", pa.string()), ("similarity", pa.float64())]
# What is known of a survivor stays in the index: a new batch changes it, and must not touch old partitions.
DUPLICATE_INDEX = pa.schema(
    [_ID, *_COPY, ("cluster_size", pa.int64()), ("has_near_copy", pa.bool_()), *_VERDICT]
)
DEDUPED_SET = pa.schema([_ID, *_TEXT, *_COPY, *_VERDICT])
FILTERED_SET = pa.schema([_ID, *_TEXT, ("language", pa.string()), *_VERDICT])

PART = pa.struct([("chars", pa.int64()), ("tokens", pa.int64())])
TOKEN_COUNTS = pa.schema(
    [
        _ID,
        ("text_hash", pa.uint64()),
        ("tokens", pa.int64()),
        ("token_ids", pa.large_binary()),
        ("parts", pa.list_(PART)),
        ("site", pa.string()),
        ("month", pa.string()),
        ("language", pa.string()),
    ]
)

_PIECE = [(name, pa.int64()) for name in ("epoch", "start", "end", "token_start", "token_end")]
PIECE = pa.struct(_PIECE)
MIXED_SAMPLE = pa.schema(
    [
        _ID,
        ("split", pa.string()),
        ("repeats", pa.int64()),
        ("tokens", pa.int64()),
        ("pieces", pa.list_(PIECE)),
        *_VERDICT,
    ]
)
PACKED_TOKENS = pa.schema(
    [
        _ID,
        ("split", pa.string()),
        *_PIECE[:3],
        ("is_whole", pa.bool_()),
        ("tokens", pa.int64()),
        ("token_ids", pa.large_binary()),
    ]
)
