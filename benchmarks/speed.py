"""The whole `prep run` from an empty store, and each of its stages, beside datatrove in the same go.

    python -m benchmarks.speed SHARED PEER_PYTHON [--mb 200] [--only load text html workers daily sample ui]

PEER_PYTHON is the interpreter of an environment made from SHARED/tools/peer-requirements.txt.
"""

import argparse
import gzip
import json
import os
import random
import shutil
import sys
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from benchmarks.runs import GIVEN_TOKENIZER, Cost, accounts, make_load, measure, prep, print_table
from benchmarks.ui import materialize_all

SAMPLE = Path(__file__).parents[1] / "data"
SLICE_BYTES = 5_000_000
TEXT_SOURCES = {
    "en": {"news_en": "web", "books_en": "book", "forum_en": "dialogue", "code": "code"},
    "zh": {
        "news_zh": "web",
        "wiki_zh": "book",
        "books_zh": "book",
        "legal_zh": "formulaic",
        "dialogue_zh": "dialogue",
    },
}


class Bench:
    def __init__(self, shared: Path, peer_python: Path, megabytes: float, folder: Path) -> None:
        self.shared, self.peer_python, self.megabytes, self.folder = shared, peer_python, megabytes, folder
        self.rows: list[list[object]] = []
        self.stages: dict[str, dict[str, float]] = {}

    def peer(self, inputs: Path, *options: str) -> dict[str, Any]:
        output = Path(tempfile.mkdtemp(dir=self.folder))
        cost = measure(
            [self.peer_python, self.shared / "tools" / "peer_datatrove.py", inputs, output, *options]
        )
        return dict(json.loads(cost.stdout))

    def peer_on_slice(self, lines: Iterable[bytes], language: str) -> dict[str, Any]:
        inputs = Path(tempfile.mkdtemp(dir=self.folder))
        with (inputs / "slice.jsonl").open("wb") as file:
            for line in lines:
                file.write(line)
                if file.tell() > SLICE_BYTES:
                    break
        return self.peer(inputs, "--lang", language)

    def project(self, name: str, sources: dict[str, str]) -> Path:
        listed = {
            own: {"path": str(self.shared / "corpus" / own), "kind": kind} for own, kind in sources.items()
        }
        (self.folder / name).mkdir()
        (self.folder / name / "prep.yaml").write_text(json.dumps({"sources": listed, **GIVEN_TOKENIZER}))
        return self.folder / name

    def compare(
        self, work: str, project: Path, cost: Cost, peers: list[dict[str, Any]], start_up: float | None = None
    ) -> None:
        """`start_up` is ours, where it is to be left out on both sides."""
        ours, totals = accounts(project), [own["total"] for own in peers]
        megabytes = sum(own["mb_in"] for own in totals)
        theirs = megabytes / sum(
            own["cpu_s"] - (0 if start_up is None else own["startup_cpu_s"]) for own in totals
        )
        rate = ours.megabytes / (cost.cpu - (start_up or 0))
        kept = sum(own["docs_out"] for own in totals) / sum(own["docs_in"] for own in totals)
        figures = (
            f"{ours.megabytes:.0f}",
            f"{cost.cpu:.1f}",
            f"{rate:.1f}",
            f"{ours.kept:.0%}",
            f"{theirs:.2f}",
            f"{kept:.0%}",
        )
        self.rows.append([work, *figures, f"{rate / theirs:.1f}×"])
        print(*self.rows[-1], sep=" | ", file=sys.stderr)  # early, since the table comes minutes later
        stages = ours.cpu_by_asset | {"start-up, Dagster": cost.cpu - sum(ours.cpu_by_asset.values())}
        self.stages[work] = {name: 1000 * seconds / ours.megabytes for name, seconds in stages.items()}
        names = dict.fromkeys(name for own in peers for name in own["stages"])
        spent = {name: sum(own["stages"].get(name, {"cpu_s": 0})["cpu_s"] for own in peers) for name in names}
        print(
            f"datatrove on {work}, ms per MB:",
            ", ".join(f"{name} {1000 * own / megabytes:.0f}" for name, own in spent.items()),
            "\n",
        )

    def load(self) -> None:
        project = make_load(self.shared, self.folder / "load", self.megabytes)
        peers = []
        for language in ("en", "zh"):
            with (project / language / "batch-1" / "part.jsonl").open("rb") as lines:
                peers.append(self.peer_on_slice(lines, language))
        self.compare("generated text", project, prep(project, "run"), peers)
        shutil.rmtree(project)

    def text(self) -> None:
        def shuffled(sources: Iterable[str]) -> Iterator[bytes]:
            paths = (
                path
                for own in sources
                for path in sorted((self.shared / "corpus" / own).glob("*/*.jsonl.gz"))
            )
            # The peer's word splitter refuses a text of over a million characters, and one book would fill the slice.
            lines = [
                line
                for path in paths
                for line in gzip.decompress(path.read_bytes()).splitlines(True)
                if len(line) < 500_000
            ]
            yield from random.Random(1).sample(lines, len(lines))

        project = self.project("text", TEXT_SOURCES["en"] | TEXT_SOURCES["zh"])
        peers = [
            self.peer_on_slice(shuffled(sources), language) for language, sources in TEXT_SOURCES.items()
        ]
        # Start-up is what a run costs on next to no data: the sample's text sources, with the same tokenizer.
        tiny = self.fresh_sample("tiny")
        (tiny / "tiny.yaml").write_text(
            json.dumps({"extends": "prep.yaml", "sources": {"pages": None}, **GIVEN_TOKENIZER})
        )
        self.compare(
            "corpus text, start-up aside",
            project,
            prep(project, "run"),
            peers,
            prep(tiny / "tiny.yaml", "run").cpu,
        )

    def html(self) -> None:
        project = self.project("html", {"web_en": "web"})
        peer = self.peer(self.shared / "corpus" / "web_en" / "batch-1", "--html")
        self.compare("corpus HTML", project, prep(project, "run"), [peer])

    def workers(self) -> None:
        project, costs = make_load(self.shared, self.folder / "workers", self.megabytes), []
        for count in (1, 2):
            os.sync()  # or the kernel would write the last step's files during this one
            costs.append(prep(project, "run", "--workers", count))
            for made in (".prep", "out"):
                shutil.rmtree(project / made)
        one, two = (f"{own.wall:.1f} s ({own.cpu:.1f} of CPU)" for own in costs)
        print(f"One worker {one}, two {two}: {costs[0].wall / costs[1].wall:.2f}×\n")
        shutil.rmtree(project)

    def daily(self) -> None:
        """The commands of a working day, on the whole corpus."""
        (project := self.folder / "daily").mkdir()
        settings: dict[str, Any] = {"extends": str(self.shared / "corpus" / "prep.yaml")}
        rows = []

        def time(label: str, *arguments: object) -> str:
            (project / "prep.yaml").write_text(json.dumps(settings))
            cost = prep(project, *arguments)
            rows.append([label, f"{cost.wall:.1f}", f"{cost.cpu:.1f}"])
            return cost.stdout

        time("--help", "--help")
        time("run --sample 1000", "run", "--sample", 1000)
        time("first run", "run")
        time("run with nothing to do", "run")
        time("status", "status")
        shown = time("show", "show", "filtered_set")
        time("explain", "explain", json.loads(shown.partition("\n")[0])["id"])
        time("report", "report")
        settings["sources"] = {"news_zh": {"rules": {"min_chars": 200}}}
        time("diff of one source's threshold", "diff")
        computed = json.loads(time("run after it", "run", "--json"))["computed"]
        print_table(["prep", "Wall s", "CPU s"], rows)
        print("That run computed:", {asset: len(keys) or "all" for asset, keys in computed.items()}, "\n")

    def sample(self) -> None:
        print(f"The sample project: {prep(self.fresh_sample('sample'), 'run').wall:.1f} s\n")

    def ui(self) -> None:
        (corpus := self.folder / "ui").mkdir()
        (corpus / "prep.yaml").write_text(json.dumps({"extends": str(self.shared / "corpus" / "prep.yaml")}))
        for name, project in {"sample": self.fresh_sample("ui-sample"), "corpus": corpus}.items():
            started, ran = materialize_all(project)
            print(f"The UI on the {name}: up in {started:.1f} s, and Materialize all takes {ran:.1f} s\n")

    def fresh_sample(self, name: str) -> Path:
        return Path(
            shutil.copytree(SAMPLE, self.folder / name, ignore=shutil.ignore_patterns(".prep", "out*"))
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("shared", type=Path)
    parser.add_argument("peer_python", type=Path)
    parser.add_argument("--mb", type=float, default=200, help="of generated text")
    works = ["load", "text", "html", "workers", "daily", "sample", "ui"]
    parser.add_argument("--only", nargs="+", choices=works, default=works)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(options.shared.absolute(), options.peer_python.absolute(), options.mb, Path(folder))
        prep(bench.fresh_sample("compile"), "run")  # kernels are compiled once for each installation
        for work in options.only:
            getattr(bench, work)()
    if bench.rows:
        print_table(
            ["Work", "MB", "CPU s", "MB per CPU s", "Kept", "datatrove", "It kept", "Ratio"], bench.rows
        )
        names = next(iter(bench.stages.values()))
        print_table(
            ["ms per MB", *bench.stages],
            [[name, *(f"{own[name]:.1f}" for own in bench.stages.values())] for name in names],
        )


if __name__ == "__main__":
    main()
