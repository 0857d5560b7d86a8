"""`prep evaluate`."""

from argparse import Namespace
from importlib.util import find_spec
from pathlib import Path

from prep_assets.cli.bars import Bars
from prep_assets.cli.terminal import print_json, print_table, say
from prep_assets.errors import PrepError
from prep_assets.evaluation.choices import read_questions
from prep_assets.evaluation.packed import PackedSet
from prep_assets.evaluation.page import write_page
from prep_assets.evaluation.results import notes, tables
from prep_assets.evaluation.windows import BATCH, CONTEXT
from prep_assets.pipeline.corpus import Corpus
from prep_assets.store.pages import refuse_to_overwrite

# Models draw on so many tokens, unless they need more. All of them are searched for the held-out text.
_TOKENS_DRAWN_ON = 32_000_000


def execute(options: Namespace) -> None:
    if find_spec("torch") is None:
        raise PrepError(
            "`prep evaluate` needs PyTorch, which is missing. In prep's folder: pip install '.[evaluate]'"
        )
    corpora = [Corpus.open(own) for own in (options.project, options.other) if own is not None]
    page = Path(options.output or corpora[0].project.path.with_name("evaluation.html")).expanduser()
    refuse_to_overwrite(page, "evaluate")  # like all else that can be refused, before the minutes of training
    choices = {name: read_questions(Path(name)) for name in options.choices}
    most_tokens = max(_TOKENS_DRAWN_ON, options.steps * BATCH * CONTEXT + 1)
    projects = [PackedSet.open(name, own, most_tokens) for name, own in _named(corpora).items()]

    from prep_assets.evaluation.experiment import evaluate

    with Bars() as bars:
        results = evaluate(projects, choices, options.steps, options.seeds or (3 if corpora[1:] else 1), bars)
    if options.json:
        print_json(results)
    for table in tables(results):
        say(table.title, "bold", stderr=options.json)
        print_table(table.header, table.rows, stderr=options.json)
        say("", stderr=options.json)
    for note in notes(results):
        say(note, stderr=options.json)
    for warning in results.warnings:
        say(f"warning: {warning}", "yellow", stderr=options.json)
    write_page(page, results)
    say(f"Loss plot and results: {page}", "bold", stderr=options.json)


def _named(corpora: list[Corpus]) -> dict[str, Corpus]:
    """By as much of the ends of their paths as tells them apart."""
    for depth in range(1, max(len(own.project.path.parts) for own in corpora) + 1):
        named = {str(Path(*own.project.path.parts[-depth:])): own for own in corpora}
        if len(named) == len(corpora):
            return named
    raise PrepError(f"Both projects are {corpora[0].project.path}. Name another one to compare it with.")
