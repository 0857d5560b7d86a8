"""`prep explain`."""

from argparse import Namespace

from prep_assets.cli.quoting import heading, print_changes, quote
from prep_assets.cli.terminal import note, print_json, print_table, say, size
from prep_assets.engines.children import start_arrow_without_pandas
from prep_assets.errors import PrepError
from prep_assets.insight.charts import against, beside_limit, figure
from prep_assets.insight.positions import Place, Published, TrainingRow
from prep_assets.insight.runs import last_run
from prep_assets.insight.story import MOST_FROM_FILE, Copy, Fate, Step, Story, fate_of, find, tell
from prep_assets.pipeline.corpus import Corpus
from prep_assets.sources.names import place_in

_MOST_STORIES, _MOST_LISTED = 5, 50
_STEPS = {
    "extracted_text": "extracted",
    "cleaned_text": "cleaned",
    "deduped_set": "template lines removed",
    "filtered_set": "personal data masked",
}


def execute(options: Namespace) -> None:
    start_arrow_without_pandas()
    corpus = Corpus.open(options.project)
    (_explain_document if options.row is None else _explain_row)(corpus, options)


def _explain_row(corpus: Corpus, options: Namespace) -> None:
    if (published := Published.of(corpus)) is None:
        raise PrepError(f"There is no training set in {corpus.output.folder}. `prep run` writes it.")
    (print_json if options.json else _print_row)(published.row(options.split, options.row))


def _explain_document(corpus: Corpus, options: Namespace) -> None:
    run = last_run(corpus)
    found = find(run, options.document)
    if len(found) > 1:
        note(f"{'At least ' * (len(found) == MOST_FROM_FILE)}{len(found):,} documents match.")
    for number, own in enumerate(found[:_MOST_LISTED]):
        if options.json:
            print_json(tell(run, own))
        elif number < _MOST_STORIES:
            _print_story(tell(run, own))
        else:
            say(f"{own.id}  {_fate(fate_of(own))}")
    if len(found) > _MOST_LISTED:
        note(f"Only the first {_MOST_LISTED} are shown.")


def _fate(fate: Fate) -> str:
    if fate.reason is None:
        return "kept, and sampled" if fate.stage == "mixed_sample" else f"kept through {fate.stage}"
    if fate.stage == "mixed_sample":
        return f"passed every filter, and was left out of the mix ({fate.reason})"
    measured = "" if fate.value is None or fate.limit is None else against(fate.value, fate.limit)
    why = ": ".join(filter(None, (fate.detail, measured)))
    return f"dropped at {fate.stage} as {fate.reason}" + (f" ({why})" if why else "")


def _print_story(story: Story) -> None:
    say(f"{story.id}  {story.source}/{story.batch}", "bold")
    say(_fate(story.fate), "yellow" if story.fate.reason else "green")
    heading("Origin")
    for name, value in (story.origin | {"bytes": size(story.origin["bytes"])}).items():
        if value:
            value = place_in(story.origin["file"], int(value)) if name == "position" else value
            say(f"  {'size' if name == 'bytes' else name:<10} {value}")
    if story.steps:
        heading("Stages")
    for before, step in zip([None, *story.steps], story.steps, strict=False):
        _print_step(step, before)
    _print_copies(story)
    if story.scores:
        _print_scores(story)
    _print_mix(story)
    if story.text:
        heading("Text")
        quote(story.text)
    for own in story.notes:
        say(f"\n{own}", "yellow")
    say("")


def _print_step(step: Step, before: Step | None) -> None:
    length = f"{before.chars:,} → {step.chars:,}" if before and step.changed else f"{step.chars:,}"
    say(f"  {step.stage:<15} {_STEPS[step.stage] if step.changed else 'text unchanged'}, {length} characters")
    if step.left_out:
        say("    left out of the page", "dim")
        quote(step.left_out, "    - ", "red")
    print_changes(step.changes)
    if step.more_changes:
        say("    and more", "dim")


def _copy(copy: Copy) -> str:
    return f"{copy.id}  similarity {copy.similarity:.2f}  {copy.partition}  {copy.origin}"


def _print_copies(story: Story) -> None:
    if winner := story.duplicate_of:
        heading("A copy of")
        say(f"  {_copy(winner)}")
        if winner.fate:
            say(f"  That one {'' if winner.fate.reason == 'not_sampled' else 'was '}{_fate(winner.fate)}.")
        if story.differences:
            say("  From that one to this:")
            print_changes(story.differences)
    elif story.copies:
        heading(f"Copies dropped in its favour: {story.copy_count:,}")
        say("\n".join(f"  {_copy(copy)}" for copy in story.copies))
    elif any(step.stage == "deduped_set" for step in story.steps):
        heading("Copies: none")


def _print_scores(story: Story) -> None:
    heading(f"Scores (language: {story.language})")
    rows = [
        [
            own.score,
            figure(own.value) if own.limit is None else beside_limit(own.value, own.limit),
            "" if own.limit is None else f"{'≥' if own.direction == 'min' else '≤'} {figure(own.limit)}",
            own.setting,
            "" if own.limit is None else "ok" if own.within else f"BROKEN: {own.rule}",
        ]
        for own in story.scores
    ]
    print_table(["score", "value", "limit", "setting", "verdict"], rows)


def _print_mix(story: Story) -> None:
    if story.tokens is not None:
        heading(f"Tokens: {story.tokens:,}, with EOS")
    if mix := story.mix:
        times = "once" if mix["repeats"] == 1 else f"{mix['repeats']} times"
        own = (
            f"Sampled {times} for {mix['split']}, giving {mix['tokens']:,}."
            if mix["sampled"]
            else "Not sampled."
        )
        say("  {} The mix takes {domain_tokens:,} of {domain}'s {domain_available:,}.".format(own, **mix))
    for place in story.places:
        say(f"  {_place(place)}")


def _place(place: Place) -> str:
    if place.first_row is None:
        rows = "after the last full row, so in no packed row"
    elif place.first_row == place.last_row:
        rows = f"row {place.first_row}, from column {place.column}"
    else:
        rows = f"rows {place.first_row} to {place.last_row}, from column {place.column}"
    part = "" if place.is_whole else f" (characters {place.start:,} to {place.end:,})"
    return f"{place.split} {rows}: {place.tokens:,} tokens at position {place.position:,}{part}"


def _print_row(row: TrainingRow) -> None:
    file = f" (row {row.row_in_file} of {row.file})" if row.file else ""
    count = len(row.documents)
    say(f"{row.split} row {row.row}{file} holds {count:,} document{'s' * (count != 1)}", "bold")
    for own in row.documents:
        tokens = own.last_column + 1 - own.first_column
        share = "all" if tokens == own.document_tokens else f"{tokens:,} of"
        say(f"\ncolumns {own.first_column} to {own.last_column}: {own.id}", "bold")
        say(f"  {share} its {own.document_tokens:,} tokens  {own.partition} ({own.domain})  {own.origin}")
        quote(own.text)
