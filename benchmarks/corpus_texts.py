"""The texts of the shared corpus as the scores meet them: extracted, mended and cleaned."""

import json
import random
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from prep_assets.config.cleaning import Cleaning
from prep_assets.errors import Dropped
from prep_assets.stages.clean.cleaning import clean_texts
from prep_assets.stages.extract.wrapping import mend_wrapped_lines


def read_rows(shared: Path, pattern: str) -> list[dict[str, Any]]:
    rows: list[dict[str, Any]] = []
    for path in sorted(shared.glob(pattern)):
        with pa.input_stream(path) as stream:
            rows += map(json.loads, stream.read().splitlines())
    return rows


def write_rows(path: Path, texts: Iterable[str]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", encoding="utf-8") as file:
        file.writelines(json.dumps({"text": text}, ensure_ascii=False) + "\n" for text in texts)


def short_texts(shared: Path) -> Iterator[str]:
    """Two real sentences and a number: about 150 bytes, and nearly all distinct."""
    found = (
        own
        for row in read_rows(shared, "corpus/news_en/*/*.jsonl.gz")
        for own in row["text"].replace("\n", " ").split(". ")
    )
    pool, rng = sorted({own.strip() for own in found if 40 < len(own) < 100}), random.Random(1)
    while True:
        yield f"{rng.choice(pool)}. {rng.choice(pool)} in {rng.randrange(10**4)}."


def cleaned(texts: Sequence[str], is_code: bool = False, is_plain: bool = True) -> pa.Array:
    column = pa.array(texts, pa.large_string())
    if is_plain and not is_code:
        column = pc.coalesce(mend_wrapped_lines(column), column)
    return pc.coalesce(clean_texts(column, Cleaning(), is_code), column)


def source_texts(shared: Path, source: str) -> pa.Array:
    """`source` is a pattern for batch folders, such as `news_zh/*`."""
    rows = read_rows(shared, f"corpus/{source}/*.jsonl.*")
    if "raw_html" in rows[0]:
        return cleaned([_extracted(row["raw_html"]) for row in rows], is_plain=False)
    return cleaned([row["text"] for row in rows], is_code=source.startswith("code"))


def _extracted(html: str) -> str:
    from prep_assets.stages.extract.html.page import main_text  # training reads no HTML

    try:
        return main_text(html)
    except Dropped:
        return ""
