"""CPU time of wrap-mending and cleaning: `python -m benchmarks.cleaning SHARED`."""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import ftfy
import pyarrow as pa
import pyarrow.compute as pc

from benchmarks.corpus_texts import read_rows
from prep_assets.config.cleaning import Cleaning
from prep_assets.stages.clean.cleaning import clean_texts
from prep_assets.stages.extract.wrapping import mend_wrapped_lines

BAR_MS_PER_MB = 7
SOURCES = ("books_en", "books_zh", "dialogue_zh", "forum_en", "legal_zh", "news_en", "news_zh", "wiki_zh")
REPEATS = 5


def measure(name: str, texts: list[str], is_code: bool = False) -> tuple[float, float]:
    """Prints a row. Gives the MB and the milliseconds of the fastest run."""
    column, settings = pa.array(texts, pa.large_string()), Cleaning()
    runs = []
    for _ in range(REPEATS):
        start = time.process_time()
        mended = column if is_code else pc.coalesce(mend_wrapped_lines(column), column)
        changes = clean_texts(mended, settings, is_code)
        runs.append(1000 * (time.process_time() - start))
    megabytes = sum(len(text.encode()) for text in texts) / 1e6
    changed = 1 - changes.null_count / len(texts)
    unsettled = len(texts) - clean_texts(pc.coalesce(changes, mended), settings, is_code).null_count
    print(f"{name:12} {megabytes:6.1f} {min(runs) / megabytes:7.1f} {changed:8.0%} {unsettled:14}")
    return megabytes, min(runs)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shared", type=Path)
    shared = parser.parse_args().shared
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([sys.executable, shared / "tools/make_load.py", folder, "--mb", "16"], check=True)
        load = [row["text"] for row in read_rows(Path(folder), "*/*/*.jsonl")]

    def texts(source: str) -> list[str]:
        return [row["text"] for row in read_rows(shared, f"corpus/{source}/*/*.jsonl.gz")]

    print(f"{'':12} {'MB':>6} {'ms/MB':>7} {'changed':>8} {'changed again':>14}")
    megabytes, milliseconds = measure("load", load)
    sizes, times = zip(*(measure(source, texts(source)) for source in SOURCES), strict=True)
    print(f"{'all prose':12} {sum(sizes):6.1f} {sum(times) / sum(sizes):7.1f}")
    measure("code", texts("code"), is_code=True)

    sample, start = load[::10], time.process_time()
    for text in sample:
        ftfy.fix_text(text)
    spent = 1000 * (time.process_time() - start)
    print(
        f"ftfy.fix_text on every text of the load: {spent / (len(''.join(sample).encode()) / 1e6):.0f} ms/MB"
    )
    return int(milliseconds / megabytes > BAR_MS_PER_MB)


if __name__ == "__main__":
    sys.exit(main())
