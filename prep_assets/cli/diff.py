"""`prep diff`."""

from argparse import Namespace
from collections.abc import Sequence

from prep_assets.cli.quoting import heading, print_changes, quote
from prep_assets.cli.terminal import print_json, print_table, say
from prep_assets.insight.comparison import INPUT, SAMPLING, Comparison, Example, Movement
from prep_assets.insight.edits import Difference, against_previous, against_project, before_running
from prep_assets.pipeline.corpus import Corpus

_MOST_NAMED = 8
_MOVED = ["documents gained", "tokens gained", "documents lost", "tokens lost"]
_CAUSES = {
    ("gained", INPUT): "new input",
    ("lost", INPUT): "no longer input",
    ("gained", SAMPLING): "newly sampled",
    ("lost", SAMPLING): "no longer sampled",
}


def execute(options: Namespace) -> None:
    corpus = Corpus.open(options.project)
    if options.other:
        difference = against_project(corpus, Corpus.open(options.other))
    else:
        difference = (against_previous if options.previous else before_running)(corpus)
    if options.json:
        print_json(difference)
        return
    say(f"From {difference.before} to {difference.after}", "bold")
    for edit in difference.edits:
        say(f"  {edit}")
    _print_reruns(difference)
    comparison = difference.comparison
    if comparison and not comparison.is_empty:
        _print_comparison(comparison, " (estimated)" * difference.is_estimate)
    elif comparison and not difference.is_estimate:
        is_mixed = bool(comparison.domains)
        say(
            "\nNo stored document is gained, lost or changed."
            if is_mixed
            else "\nThe same documents pass the filters."
        )
    _print_cleaning(difference)
    for note in difference.notes:
        say(f"\n{note}", "yellow")


def _named(sources: Sequence[str]) -> str:
    more = f" and {len(sources) - _MOST_NAMED} more" if len(sources) > _MOST_NAMED else ""
    return f" of {', '.join(sources[:_MOST_NAMED])}{more}" if sources else ""


def _print_reruns(difference: Difference) -> None:
    if difference.runs_again:
        heading("Runs again")
    for own in (own for own in difference.runs_again if own.why):
        say(f"  {own.asset}{_named(own.sources)}: {own.why}")
    if later := [own.asset for own in difference.runs_again if not own.why]:
        say(f"  then, where what they read has changed: {', '.join(later)}")


def _before_and_after(title: str, counts: dict[str, tuple[int, int]]) -> None:
    rows = ([name, before, after, after - before] for name, (before, after) in counts.items())
    print_table([title, "before", "after", "change"], rows)


def _counts(own: Movement) -> list[int]:
    return [own.gained_documents, own.gained_tokens, own.lost_documents, own.lost_tokens]


def _print_comparison(comparison: Comparison, caveat: str) -> None:
    heading(f"Totals{caveat}")
    _before_and_after("", comparison.totals)
    if comparison.filters:
        heading(f"After the filters{caveat}")
        print_table(
            ["source", "rule", *_MOVED], ([own.source, own.rule, *_counts(own)] for own in comparison.filters)
        )
    if comparison.rewritten:
        heading("Kept, with another text")
        rows = ([own.source, own.documents, own.tokens] for own in comparison.rewritten)
        print_table(["source", "documents", "change in tokens"], rows)
    if comparison.training_set:
        heading(f"In the training set{caveat}")
        print_table(["source", *_MOVED], ([own.source, *_counts(own)] for own in comparison.training_set))
    if any(before != after for before, after in comparison.domains.values()):
        heading(f"Tokens by domain{caveat}")
        _before_and_after("domain", comparison.domains)
    _print_examples(comparison.examples)


def _print_examples(examples: Sequence[Example]) -> None:
    if examples:
        heading("Examples")
    for own in examples:
        document = own.document
        by_rule = {
            "gained": f"no longer dropped as {own.rule}",
            "lost": f"now dropped as {own.rule}",
            "changed": "its text",
        }
        cause = _CAUSES.get((own.direction, own.rule), by_rule[own.direction])
        style = {"gained": "green", "lost": "red"}.get(own.direction, "")
        say(f"{own.direction}: {cause}" + (f" ({document.note})" if document.note else ""), style)
        say(f"  {document.id}  {document.partition}  {document.origin}")
        if own.changes:
            print_changes(own.changes)
        elif document.text:
            quote(" ".join(document.text.split()))


def _print_cleaning(difference: Difference) -> None:
    if difference.cleaning:
        heading("The new cleaning, tried on a sample")
        print_table(
            ["source", "documents", "sampled", "changed", "emptied", "characters before", "after"],
            (list(vars(own).values()) for own in difference.cleaning),
        )
        _print_examples(difference.cleaning_examples)
