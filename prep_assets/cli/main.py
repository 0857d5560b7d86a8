"""The command line. Each command's module is imported only when it runs, so that `--help` answers at once."""

import argparse
import gc
import os
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import NoReturn

from prep_assets import __version__
from prep_assets.engines.children import collect_garbage_rarely
from prep_assets.errors import Damaged, PrepError

_INTERRUPTED = 130


def _positive(text: str) -> int:
    if not text.isdecimal() or not int(text):
        raise argparse.ArgumentTypeError(f"expected a whole number from 1 up, not {text!r}")
    return int(text)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="prep", description="Turn raw web pages, documents and code into pre-training data."
    )
    project = {"metavar": "FILE_OR_FOLDER", "help": "the project file (default: ./prep.yaml)"}
    parser.add_argument("-p", "--project", default=".", **project)  # type: ignore[arg-type]
    parser.add_argument("--version", action="version", version=f"prep {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, description: str) -> argparse.ArgumentParser:
        own = commands.add_parser(name, help=description, description=description)
        own.add_argument("-p", "--project", default=argparse.SUPPRESS, **project)  # type: ignore[arg-type]
        return own

    init = command("init", "write a commented prep.yaml for the files in a folder")
    init.add_argument("folder", nargs="?", help="the folder to look at (default: the project's)")
    init.add_argument(
        "--recipe", choices=["general", "continued"], help="mix for general or continued pre-training"
    )

    run = command("run", "materialize what is out of date")
    run.add_argument("--until", metavar="ASSET", default="training_set", help="stop after this asset")
    run.add_argument(
        "--workers", metavar="N", type=_positive, help="processes (default: as cores and memory allow)"
    )
    run.add_argument(
        "--sample", metavar="N", type=_positive, help="try N random documents, and estimate the full run"
    )
    run.add_argument(
        "--crawl", action="store_true", help="crawl again, as a new batch of each crawled source"
    )
    run.add_argument("--json", action="store_true", help="print what was computed as JSON")

    ui = command("ui", "start Dagster's web UI and daemon for this project, on loopback")
    ui.add_argument("--port", type=_positive, help="default: 3000, or a free one if that is taken")
    ui.add_argument("--no-browser", action="store_true", help="do not open a browser")

    status = command("status", "show each partition's state and row counts, and why it is stale")
    status.add_argument("--json", action="store_true", help="print every partition as JSON")

    show = command("show", "print a random sample of an asset's rows; as JSON lines when piped")
    show.add_argument("asset", metavar="ASSET")
    show.add_argument("--source", metavar="S", help="one source, or one partition as source/batch")
    show.add_argument("--dropped", action="store_true", help="the rows that this asset dropped")
    show.add_argument("--seed", type=_positive, help="to get the same sample again")
    amount = show.add_mutually_exclusive_group()
    amount.add_argument("--limit", metavar="N", type=_positive, default=20, help="default: 20")
    amount.add_argument("--all", action="store_true", help="every row, in order")

    explain = command("explain", "tell one document's story, or which documents a training row holds")
    subject = explain.add_mutually_exclusive_group(required=True)
    subject.add_argument(
        "document", metavar="ID | URL | FILE", nargs="?", help="an id or its start, a URL, or an input file"
    )
    subject.add_argument("--row", metavar="N", type=int, help="a row of the training set, from 0")
    explain.add_argument("--split", choices=["train", "validation"], default="train", help="of --row")
    explain.add_argument("--json", action="store_true", help="print the story as JSON")

    diff = command("diff", "show what the edited project file would change, or compare two runs")
    against = diff.add_mutually_exclusive_group()
    against.add_argument("other", metavar="FILE_OR_FOLDER", nargs="?", help="compare with this project's run")
    against.add_argument("--previous", action="store_true", help="compare the last run with the one before")
    diff.add_argument("--json", action="store_true", help="print the differences as JSON")

    report = command("report", "write one self-contained HTML page about the last run")
    report.add_argument("-o", "--output", metavar="FILE", help="default: report.html beside the project file")

    evaluate = command("evaluate", "train a tiny model on the training set, and measure it on held-out text")
    evaluate.add_argument(
        "other", metavar="FILE_OR_FOLDER", nargs="?", help="a second project to compare with"
    )
    evaluate.add_argument("--steps", metavar="N", type=_positive, default=300, help="default: 300")
    evaluate.add_argument("--seeds", metavar="N", type=_positive, help="default: 1, or 3 when comparing")
    evaluate.add_argument("--choices", metavar="FILE", nargs="+", default=[], help="multiple-choice files")
    evaluate.add_argument(
        "-o", "--output", metavar="FILE", help="default: evaluation.html beside the project file"
    )
    evaluate.add_argument("--json", action="store_true", help="print the results as JSON")

    forget = command("forget", "withdraw batches from the corpus")
    forget.add_argument("partitions", metavar="SOURCE/BATCH", nargs="+")
    how = forget.add_mutually_exclusive_group()
    how.add_argument("--undo", action="store_true", help="take them back in")
    how.add_argument(
        "--delete", action="store_true", help="also delete their snapshots and all made from them"
    )

    gc = command("gc", "delete stored versions that no project file uses; never a snapshot")
    gc.add_argument("--dry-run", action="store_true", help="only say how much would be freed")
    return parser


def program() -> NoReturn:
    """The `prep` command: `main`, in a process that is prep's own."""
    collect_garbage_rarely()
    code = main()
    gc.freeze()  # nothing is gained by collecting on the way out
    sys.exit(code)


def main(arguments: Sequence[str] | None = None) -> int:
    options, unknown = (parser := _parser()).parse_known_args(arguments)
    if unknown:
        hint = f". To name the project: -p {unknown[0]}" if os.path.exists(unknown[0]) else ""  # noqa: PTH110 (it never raises)
        parser.error(f"unrecognized arguments: {' '.join(unknown)}{hint}")
    # The driver does no linear algebra, and OpenBLAS's idle threads would spin.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    try:
        import_module(f"prep_assets.cli.{options.command}").execute(options)
        sys.stdout.flush()
    except KeyboardInterrupt:
        print("Stopped. Finished work is kept, and the next run goes on from it.", file=sys.stderr)
        return _INTERRUPTED
    except BrokenPipeError:  # as after `prep show | head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except (PrepError, Damaged, OSError) as error:
        from prep_assets.cli.terminal import inert
        from prep_assets.errors import describe

        print(f"prep: {inert(describe(error))}", file=sys.stderr)
        return 1
    return 0
