"""Signatures and tokenizing beside the libraries made for each: `python -m benchmarks.libraries SHARED`.

Figures are MB of text for each CPU second on one core, the best of three runs.
"""

import os
import re
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pyarrow as pa
from rensa import RMinHash

from benchmarks.corpus_texts import source_texts
from benchmarks.duplicates import UNIT
from benchmarks.runs import best_seconds, print_table
from prep_assets.engines.engine import WORKER_ENVIRONMENT
from prep_assets.stages.dedup.signatures import datasketch_permutations, minhashes, shingles, sign
from prep_assets.stages.tokenize.encoding import TokenizerRef, encode_column
from prep_assets.stages.tokenize.files import from_hub
from prep_assets.text.buffers import Texts
from prep_assets.text.units import split_units

SOURCES = {"Chinese": "news_zh/*", "English": "news_en/*", "code": "code/*"}


def python_shingles(text: str, unit: re.Pattern[str] = UNIT) -> list[str]:
    units = unit.findall(text.lower())
    return list(map(" ".join, zip(*(units[start:] for start in range(5)), strict=False)))


def works(column: pa.Array, tokenizer: TokenizerRef) -> dict[str, Callable[[], object]]:
    texts, strings, permutations = Texts.of(column), column.to_pylist(), datasketch_permutations()
    hashes, bounds = shingles(split_units(texts))
    wide, offsets = hashes.astype(np.uint64), bounds.astype(np.uint64)
    return {
        "Text to signature: prep": lambda: sign(
            split_units(texts), np.zeros(len(column), np.uint64), permutations, 6
        ),
        "Text to signature: rensa, on shingles made in Python": lambda: (
            RMinHash.digest_matrix_from_token_sets(map(python_shingles, strings), 128, 1)
        ),
        "Hashed shingles to MinHash: prep": lambda: minhashes(hashes, bounds, permutations),
        "Hashed shingles to MinHash: rensa": lambda: RMinHash.digest_matrix_from_flat_token_hashes(
            wide, offsets, 128, 1
        ),
        "Text to ids: prep": lambda: encode_column(column, tokenizer),
        "Text to ids: tokenizers alone": lambda: tokenizer.compiled.encode_batch(
            strings, add_special_tokens=False
        ),
    }


def main(shared: Path) -> None:
    os.environ.update(WORKER_ENVIRONMENT)
    rates: dict[str, list[str]] = {}
    with tempfile.TemporaryDirectory() as folder:
        found, path = from_hub("openai-community/gpt2", None), Path(folder) / "tokenizer.json"
        path.write_bytes(found.content)
        tokenizer = TokenizerRef(path, found.eos, found.eos_id, found.largest_id)
        for source in SOURCES.values():
            column = pa.concat_arrays([source_texts(shared, source)])
            for name, work in works(column, tokenizer).items():
                rates.setdefault(name, []).append(
                    f"{Texts.of(column).data.size / 1e6 / best_seconds(work):.0f}"
                )
    print_table(["MB per CPU s", *SOURCES], [[name, *own] for name, own in rates.items()])


if __name__ == "__main__":
    main(Path(sys.argv[1]))
