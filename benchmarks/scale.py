"""Time, memory and disk as the data grows, in bytes, in documents, in partitions and in files.

python -m benchmarks.scale SHARED [--mb 500 5000] [--documents 10000000] [--partitions 1000] [--files 100000]

Only what is named is run.
"""

import argparse
import json
import shutil
import tempfile
from itertools import islice
from pathlib import Path

from benchmarks.corpus_texts import short_texts, write_rows
from benchmarks.runs import GIVEN_TOKENIZER, Cost, accounts, make_load, prep, print_table

PROJECT = {"sources": {"text": {"path": "text"}}, **GIVEN_TOKENIZER}


def report(work: str, project: Path, cost: Cost) -> None:
    own = accounts(project)
    output = sum(path.stat().st_size for path in (project / "out").rglob("*"))
    sizes = (f"{size / 1e9:.2f}" for size in (own.megabytes * 1e6, cost.peak_bytes, own.stored_bytes, output))
    print_table(
        ["Work", "Wall s", "CPU s", "Kept", "GB in", "Peak memory", "Store", "Output"],
        [[work, f"{cost.wall:.1f}", f"{cost.cpu:.1f}", f"{own.kept:.0%}", *sizes]],
    )
    print(
        "CPU s:",
        ", ".join(f"{asset} {seconds:.1f}" for asset, seconds in own.cpu_by_asset.items() if seconds),
        "\n",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("shared", type=Path)
    for name in ("mb", "documents", "partitions", "files"):
        parser.add_argument(f"--{name}", type=int, nargs="+", default=[])
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        project, texts = Path(temporary) / "project", short_texts(options.shared)

        def run(work: str) -> None:
            if not (project / "prep.yaml").exists():
                (project / "prep.yaml").write_text(json.dumps(PROJECT))
            report(work, project, prep(project, "run", "--workers", 2))

        for megabytes in options.mb:
            make_load(options.shared, project, megabytes)
            run(f"{megabytes:,} MB")
            shutil.rmtree(project)
        for count in options.documents:
            write_rows(project / "text" / "all.jsonl", islice(texts, count))
            run(f"{count:,} short documents in one file")
            shutil.rmtree(project)
        for count in options.files:
            (project / "text").mkdir(parents=True)
            for number, text in enumerate(islice(texts, count)):
                (project / "text" / f"{number}.txt").write_text(text)
            run(f"{count:,} files")
            print(f"With nothing to do: {prep(project, 'run').wall:.1f} s\n")
            shutil.rmtree(project)
        for count in options.partitions:
            for number in range(count):
                write_rows(project / "text" / f"{number:05}" / "part.jsonl", islice(texts, 50))
            run(f"{count:,} partitions")
            for command in ("status", "run"):
                seconds = (f"{prep(project, command).wall:.1f}" for _ in range(3))
                print(f"`{command}` with nothing to do: {', '.join(seconds)} s")
            write_rows(project / "text" / "new" / "part.jsonl", islice(texts, 50))
            before, export = prep(project, "run", "--until", "packed_tokens").wall, prep(project, "run").wall
            print(f"One more batch: {before:.1f} s, and {export:.1f} s for the training set\n")
            shutil.rmtree(project)


if __name__ == "__main__":
    main()
