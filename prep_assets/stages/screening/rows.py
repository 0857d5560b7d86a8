"""The rows of a labelled file or a benchmark."""

import json
from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa


def read_rows(path: Path) -> Iterator[tuple[int, dict[str, object]]]:
    """Each row with its line number."""
    for number, line in enumerate(pa.input_stream(path).read().splitlines(), 1):
        if line.strip():
            yield number, json.loads(line)
