"""`prep run`."""

import math
import shlex
from argparse import Namespace
from contextlib import closing
from datetime import timedelta
from typing import TYPE_CHECKING

from prep_assets.cli.bars import Bars
from prep_assets.cli.terminal import print_json, print_table, reasons, say, size
from prep_assets.engines.children import start_arrow_without_pandas
from prep_assets.errors import PrepError
from prep_assets.insight.health import all_warnings
from prep_assets.pipeline.corpus import Corpus
from prep_assets.pipeline.funnel import funnel
from prep_assets.pipeline.graph import asset_named
from prep_assets.pipeline.reported import has_work

if TYPE_CHECKING:
    from prep_assets.pipeline.runner import Outcome

_MOST_WARNINGS, _MOST_FAILURES = 20, 10


def execute(options: Namespace) -> None:
    until = asset_named(options.until).name
    corpus = Corpus.open(options.project)
    if options.sample:
        _try_sample(corpus, until, options)
        return
    computed, failures = materialize(corpus, until, options.workers, new_crawls=options.crawl)
    if options.json:
        print_json({"computed": computed})
    _raise_for(failures)
    summarize(corpus, has_computed=bool(computed), stderr=options.json)


def _raise_for(failures: list["Outcome"]) -> None:
    if not failures:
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
    from prep_assets.engines.local import LocalEngine
    from prep_assets.pipeline.runner import open_runner

    with Bars() as bars, open_runner(corpus, bars, workers) as runner:
        if isinstance(runner.engine, LocalEngine):
            runner.engine.warm_up()
        start_arrow_without_pandas()
        from prep_assets.orchestration.in_process import run_update

        run_update(runner, until, new_crawls=new_crawls)
    return runner.computed, runner.failures


def _try_sample(corpus: Corpus, until: str, options: Namespace) -> None:
    from prep_assets.engines.capacity import default_workers
    from prep_assets.engines.local import LocalEngine
    from prep_assets.trial.running import run_trial

    workers = options.workers or corpus.settings.workers or default_workers()
    with Bars() as bars, closing(LocalEngine(workers)) as engine:
        runner, estimate = run_trial(corpus, options.sample, until, engine, bars)
    if options.json:
        print_json(
            {"computed": runner.computed, "estimate": estimate, "project": str(runner.corpus.project.path)}
        )
    _raise_for(runner.failures)
    summarize(runner.corpus, has_computed=True, stderr=options.json)
    lines = [
        f"\nThe full run, estimated: {estimate.documents:,} documents, {size(estimate.input_bytes)} unpacked."
    ]
    if estimate.available_tokens:
        available = ", ".join(f"{domain} {tokens:,}" for domain, tokens in estimate.available_tokens.items())
        time = timedelta(seconds=math.ceil(estimate.cpu_seconds / workers))
        lines += [
            f"  tokens: {estimate.tokens:,} in the mix, of {available}; fewer if there are many duplicates",
            f"  time: {time} with {workers} workers, start-up and tokenizer training aside",
            f"  disk: {size(estimate.disk_bytes)}",
            *([f"  It would stop at {estimate.shortfall}"] if estimate.shortfall else []),
        ]
    lines.append(
        f"To read the sample: prep show filtered_set -p {shlex.quote(str(runner.corpus.project.path))}"
    )
    say("\n".join(lines), stderr=options.json)


def summarize(corpus: Corpus, *, has_computed: bool, stderr: bool) -> None:
    rows = funnel(corpus, corpus.partitions).items()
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
