"""Quality and speed of HTML extraction, beside trafilatura and resiliparse in the same run.

    python -m benchmarks.extraction SHARED [--every N]

The shipped model has seen every set here but techblog_zh. For scores on unseen sites, run
`python -m training.extractor SHARED --cross-validate`.
"""

import argparse
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path

import trafilatura
from resiliparse.extract.html2text import extract_plain_text
from threadpoolctl import threadpool_limits

from benchmarks.extraction_gold import gold_pages, load_measure
from prep_assets.errors import Dropped
from prep_assets.stages.extract.html.page import main_text

SPEED_BAR = 5
_PAGES_PER_TURN = 50
"""Extractors take turns, so that a change in the machine's load falls on all alike."""


def ours(html: str) -> str:
    try:
        return main_text(html)
    except Dropped:
        return ""


EXTRACTORS: dict[str, Callable[[str], str]] = {
    "prep": ours,
    "trafilatura": lambda html: trafilatura.extract(html, include_comments=False) or "",
    "resiliparse": lambda html: extract_plain_text(html, main_content=True),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shared", type=Path)
    parser.add_argument("--every", type=int, default=1, help="use every Nth page")
    arguments = parser.parse_args()
    pages = gold_pages(arguments.shared)[:: arguments.every]
    texts: dict[str, dict[str, str]] = {name: {} for name in EXTRACTORS}
    threadpool_limits(1)  # as in a worker
    for extract in EXTRACTORS.values():  # loading is paid once in a process
        extract(pages[0]["html"])
    nanoseconds: Counter[str] = Counter()
    for at in range(0, len(pages), _PAGES_PER_TURN):
        for name, extract in EXTRACTORS.items():
            started = time.process_time_ns()
            texts[name] |= {page["url"]: extract(page["html"]) for page in pages[at : at + _PAGES_PER_TURN]}
            nanoseconds[name] += time.process_time_ns() - started

    megabytes = sum(len(page["html"].encode()) for page in pages) / 1e6
    measure = load_measure(arguments.shared)
    columns = {
        name: measure.score(pages, texts[name])
        | {
            "pages per CPU second": len(pages) / nanoseconds[name] * 1e9,
            "CPU ms per MB": nanoseconds[name] / 1e6 / megabytes,
            "times trafilatura": nanoseconds["trafilatura"] / nanoseconds[name],
        }
        for name in EXTRACTORS
    }
    print(f"{len(pages)} pages, {megabytes:.0f} MB".ljust(22), *(f"{name:>12}" for name in columns))
    for row in columns["prep"]:
        print(row.ljust(22), *(f"{column[row]:12.3f}" for column in columns.values()))
    if columns["prep"]["times trafilatura"] < SPEED_BAR:
        raise SystemExit(f"below the bar of {SPEED_BAR} times trafilatura's speed")


if __name__ == "__main__":
    main()
