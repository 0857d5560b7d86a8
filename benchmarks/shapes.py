"""The whole `prep run` on corpora of one extreme shape each, and each export format and tokenizer alone.

    python -m benchmarks.shapes SHARED [--mb 2 200] [--only tiny huge code chinese english tokens]

The code is that of the installed Python packages.
"""

import argparse
import json
import shutil
import sysconfig
import tempfile
from collections.abc import Callable, Iterable, Iterator
from itertools import count, islice
from pathlib import Path

from benchmarks.corpus_texts import short_texts, write_rows
from benchmarks.runs import GIVEN_TOKENIZER, accounts, make_load, prep, print_table
from prep_assets.exports.formats import FORMATS
from prep_assets.pipeline.corpus import Corpus
from prep_assets.pipeline.graph import ASSETS

SEED = 2027  # not the one that the speed benchmark, and so the tuning, uses
HUGE_BYTES = 40_000_000


def up_to(texts: Iterable[str], megabytes: float) -> Iterator[str]:
    left = megabytes * 1e6
    for text in texts:
        yield text
        if (left := left - len(text.encode())) <= 0:
            return


def generated(shared: Path, megabytes: float, languages: str) -> Iterator[str]:
    with tempfile.TemporaryDirectory() as folder:
        for path in sorted(make_load(shared, Path(folder), megabytes, SEED).glob(f"{languages}/*/*.jsonl")):
            with path.open() as lines:
                yield from (json.loads(line)["text"] for line in lines)


def tiny(shared: Path, megabytes: float, folder: Path) -> None:
    write_rows(folder / "all.jsonl", up_to(short_texts(shared), megabytes))


def huge(shared: Path, megabytes: float, folder: Path) -> None:
    # Without the generator's copies and junk, which would get a whole book dropped.
    texts = iter(dict.fromkeys(own for own in generated(shared, megabytes, "*") if own.count("\n\n") > 1))
    for number in count():
        if not (book := "\n\n".join(up_to(texts, min(HUGE_BYTES / 1e6, megabytes / 2)))):
            return
        (folder / f"{number}.txt").write_text(book)


def code(shared: Path, megabytes: float, folder: Path) -> None:
    packages, left = Path(sysconfig.get_path("purelib")), megabytes * 1e6
    for path in sorted(own for own in packages.rglob("*") if own.suffix in (".py", ".pyi", ".h", ".js")):
        (copy := folder / "packages" / path.relative_to(packages)).parent.mkdir(parents=True, exist_ok=True)
        if (left := left - copy.write_bytes(path.read_bytes())) <= 0:
            return


def one_language(language: str) -> Callable[[Path, float, Path], None]:
    return lambda shared, megabytes, folder: write_rows(
        folder / "all.jsonl", generated(shared, 2 * megabytes, language)
    )


SHAPES = {
    "tiny": (tiny, "web"),
    "huge": (huge, "book"),
    "code": (code, "code"),
    "chinese": (one_language("zh"), "web"),
    "english": (one_language("en"), "web"),
}


def run_shape(name: str, shared: Path, megabytes: float, project: Path) -> list[object]:
    write, kind = SHAPES[name]
    (project / name).mkdir(parents=True)
    write(shared, megabytes, project / name)
    (project / "prep.yaml").write_text(
        json.dumps({"sources": {name: {"path": name, "kind": kind}}, **GIVEN_TOKENIZER})
    )
    cost, own = prep(project, "run", "--workers", 2), accounts(project)
    slowest = sorted(own.cpu_by_asset.items(), key=lambda item: -item[1])[:5]
    figures = (own.megabytes, cost.wall, cost.cpu, own.megabytes / cost.cpu, cost.peak_bytes / 1e9)
    return [
        name,
        f"{own.documents:,}",
        *(f"{figure:.1f}" for figure in figures),
        f"{own.kept:.0%}",
        ", ".join(f"{asset} {1000 * seconds / own.megabytes:.0f}" for asset, seconds in slowest),
    ]


def time_tokens(shared: Path, megabytes: float, project: Path) -> None:
    """From filtered text through counting, mixing, packing and shuffling to each format, with a trained BPE."""
    path = make_load(shared, project, megabytes, SEED) / "own.yaml"

    def seconds_with(model: str, formats: list[str], until: str) -> dict[str, float]:
        tokenizer = {"train": {"vocab_size": 32000, "model": model}}
        path.write_text(
            json.dumps({"extends": "prep.yaml", "tokenizer": tokenizer, "pack": {"formats": formats}})
        )
        prep(path, "run", "--until", until)
        corpus = Corpus.open(path)
        found = {name: [corpus.fresh(name, own) for own in corpus.partitions_of(name)] for name in ASSETS}
        return {name: sum(each.cpu_seconds for each in own if each) for name, own in found.items()}

    rows = []
    for formats in [*([name] for name in FORMATS), ["packed", "llamafactory"]]:
        seconds, size = seconds_with("bpe", formats, "training_set"), accounts(path).filtered_megabytes
        spent = sum(islice(seconds.values(), list(seconds).index("token_counts"), None))
        rows.append(
            [", ".join(formats), f"{1000 * seconds['training_set'] / size:.1f}", f"{size / spent:.1f}"]
        )
    print_table(
        [f"Formats, on {megabytes:g} MB", "Shuffle, export and gate, ms per MB", "All, MB per CPU s"], rows
    )
    unigram = seconds_with("unigram", ["packed"], "tokenizer")["tokenizer"]
    print(f"Training 32,000 entries: BPE {seconds['tokenizer']:.1f} CPU s, Unigram {unigram:.1f}\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("shared", type=Path)
    parser.add_argument("--mb", type=float, nargs="+", default=[2, 200])
    parser.add_argument("--only", nargs="+", choices=[*SHAPES, "tokens"], default=[*SHAPES, "tokens"])
    options, rows = parser.parse_args(), []
    with tempfile.TemporaryDirectory() as folder:
        project = Path(folder) / "project"
        for name in options.only:
            for megabytes in options.mb:
                if name == "tokens":
                    time_tokens(options.shared, megabytes, project)
                else:
                    rows.append(run_shape(name, options.shared, megabytes, project))
                shutil.rmtree(project)
    header = [
        "Shape",
        "Documents",
        "MB",
        "Wall s",
        "CPU s",
        "MB per CPU s",
        "Peak GB",
        "Kept",
        "Most ms per MB",
    ]
    if rows:
        print_table(header, rows)


if __name__ == "__main__":
    main()
