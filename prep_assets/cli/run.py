"""`prep run`."""

from argparse import Namespace
from typing import TYPE_CHECKING

from prep_assets.cli.bars import Bars
from prep_assets.cli.terminal import print_json, print_table, reasons, say
from prep_assets.errors import PrepError
from prep_assets.insight.health import all_warnings
from prep_assets.pipeline.corpus import Corpus
from prep_assets.pipeline.graph import asset_named
from prep_assets.pipeline.reported import has_work

if TYPE_CHECKING:
    from prep_assets.pipeline.runner import Outcome

_MOST_WARNINGS, _MOST_FAILURES = 20, 10


def execute(options: Namespace) -> None:
    until = asset_named(options.until).name
    corpus = Corpus.open(options.project)
    computed, failures = materialize(corpus, until, options.workers, new_crawls=options.crawl)
    if options.json:
        print_json({"computed": computed})
    if not failures:
        summarize(corpus, has_computed=bool(computed), stderr=options.json)
        return
    lines = list(dict.fromkeys(own.summary for own in failures))
    more = (
        [f"And {len(lines) - _MOST_FAILURES} more; `prep status` lists them."]
        if len(lines) > _MOST_FAILURES
        else []
    )
    raise PrepError("\n".join(lines[:_MOST_FAILURES] + more))


def materialize(
    corpus: Corpus, until: str, workers: int | None, *, new_crawls: bool = False
) -> tuple[dict[str, list[str]], list["Outcome"]]:
    """What was computed, and what failed. With nothing to do, neither Dagster nor a worker is started."""
    if not new_crawls and not has_work(corpus, until):
        return {}, []
    from prep_assets.pipeline.runner import open_runner

    with Bars() as bars, open_runner(corpus, bars, workers) as runner:
        from prep_assets.orchestration.in_process import run_update

        run_update(runner, until, new_crawls=new_crawls)
    return runner.computed, runner.failures


def summarize(corpus: Corpus, *, has_computed: bool, stderr: bool) -> None:
    from prep_assets.insight.funnel import funnel, total_by

    stages = total_by(funnel(corpus), "stage")
    rows = zip(stages["stage"], stages["tally"], strict=True)
    print_table(
        ["stage", "in", "kept", "dropped"],
        ([stage, own.rows_in, own.rows_out, reasons(own.dropped)] for stage, own in rows),
        stderr=stderr,
    )
    say("", stderr=stderr)
    warnings = all_warnings(corpus)
    for warning in warnings[:_MOST_WARNINGS]:
        say(f"warning: {warning}", "yellow", stderr=stderr)
    if len(warnings) > _MOST_WARNINGS:
        say(
            f"And {len(warnings) - _MOST_WARNINGS} more warnings; `prep status` lists them.",
            "yellow",
            stderr=stderr,
        )
    if not has_computed:
        say("Everything is up to date.", stderr=stderr)
    if manifest := corpus.fresh("training_set"):
        counts, by_domain = manifest.tally.counts, manifest.notes["tokens_by_domain"]
        shares = ", ".join(
            f"{domain} {tokens / counts['tokens']:.1%}" for domain, tokens in by_domain.items()
        )
        rows_of = f"{counts['train.rows']:,} training rows of {corpus.settings.pack.seq_len:,}"
        say(f"{counts['tokens']:,} tokens ({shares}); {rows_of}.", stderr=stderr)
        say(f"Training set: {corpus.output.folder}", "bold", stderr=stderr)
