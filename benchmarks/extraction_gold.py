"""The labelled pages and their measure, for the extractor's benchmark and its training."""

import gzip
import importlib.util
import json
from pathlib import Path
from types import ModuleType
from typing import Any

import pyarrow as pa

GoldPage = dict[str, Any]
"""`url`, `set`, `html`, the wanted `text`, and for some pages the wanted `code` blocks."""


def gold_pages(shared: Path) -> list[GoldPage]:
    html_by_url = {}
    for path in sorted(shared.glob("corpus/web_*/batch-*/pages.jsonl.zst")):
        with pa.input_stream(path) as stream:
            rows = map(json.loads, stream.read().splitlines())
            html_by_url |= {row["url"]: row["raw_html"] for row in rows}
    with gzip.open(shared / "gold" / "extraction.jsonl.gz") as lines:
        return [page | {"html": html_by_url[page["url"]]} for page in map(json.loads, lines)]


def load_measure(shared: Path) -> ModuleType:
    """The scoring script that comes with the pages."""
    path = shared / "tools" / "score_extraction.py"
    spec = importlib.util.spec_from_file_location(path.stem, path)
    if spec is None or spec.loader is None:
        raise FileNotFoundError(path)
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
