"""CPU time of each document converter: `python -m benchmarks.documents SHARED [--profile FORMAT]`."""

import argparse
import bz2
import cProfile
import pstats
import time
from collections import Counter
from collections.abc import Callable
from functools import partial
from pathlib import Path

from lxml import etree

from prep_assets.errors import Dropped
from prep_assets.stages.extract.docx import docx_to_markdown
from prep_assets.stages.extract.epub import epub_to_markdown
from prep_assets.stages.extract.pdf import pdf_to_markdown
from prep_assets.stages.extract.wikitext import wikitext_to_markdown

Job = tuple[str, Callable[[], str]]
CONVERTERS = {"pdf": pdf_to_markdown, "docx": docx_to_markdown, "epub": epub_to_markdown}


def jobs_by_format(files: Path) -> dict[str, list[Job]]:
    jobs: dict[str, list[Job]] = {
        kind: [(path.name, partial(convert, path.read_bytes())) for path in sorted((files / kind).iterdir())]
        for kind, convert in CONVERTERS.items()
    }
    jobs["wikitext"] = []
    for path in sorted((files / "mediawiki").iterdir()):
        for page in etree.fromstring(bz2.decompress(path.read_bytes())).iter("{*}page"):
            title, text = page.findtext("{*}title") or "", page.findtext(".//{*}text") or ""
            jobs["wikitext"].append((title, partial(wikitext_to_markdown, text, title)))
    return jobs


def run(kind: str, jobs: list[Job]) -> None:
    size, seconds, dropped = 0, {}, Counter[str]()
    for name, convert in jobs:
        start = time.process_time()
        try:
            size += len(convert().encode())
        except Dropped as drop:
            dropped[drop.reason] += 1
        seconds[name] = time.process_time() - start
    total, slowest = sum(seconds.values()), max(seconds, key=seconds.__getitem__)
    print(f"{kind}: {len(jobs)} documents, {total:.2f} s, {size / 1e6 / total:.2f} MB of Markdown a second")
    print(f"  slowest: {slowest}, {seconds[slowest]:.2f} s; dropped: {dict(dropped)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shared", type=Path)
    parser.add_argument("--profile", choices=[*CONVERTERS, "wikitext"])
    arguments = parser.parse_args()
    jobs = jobs_by_format(arguments.shared / "files")
    for kind in jobs:
        run(kind, jobs[kind])
    if arguments.profile:
        with cProfile.Profile() as profile:
            run(arguments.profile, jobs[arguments.profile])
        pstats.Stats(profile).strip_dirs().sort_stats("cumulative").print_stats(25)


if __name__ == "__main__":
    main()
