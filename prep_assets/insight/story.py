"""One document's way through a run. Everything in a story is masked."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

import pyarrow.compute as pc

from prep_assets.errors import PrepError
from prep_assets.insight.changes import Change, changes, placeholders
from prep_assets.insight.excerpts import RAW_FIELDS, label, masked, origins, raw_text, with_ids
from prep_assets.insight.lookup import Found, files_holding, from_file, search, spellings
from prep_assets.insight.positions import Place, Published
from prep_assets.insight.runs import Run
from prep_assets.pipeline.funnel import FUNNEL
from prep_assets.pipeline.judging import judges
from prep_assets.store.tables import read_table
from prep_assets.store.texts import TEXT_ASSETS

MOST_FROM_FILE = 1000
_MOST_CHANGES, _MOST_COPIES, _MOST_CANDIDATES = 8, 10, 10
_TEXT_CHARS = 600
_VERDICT = ("reason", "value", "limit", "detail")
_ORIGIN = ("url", "file", "path", "position", "title", "timestamp", "format", "encoding")
_ID = re.compile(r"[0-9a-f]{4,}(-\d+)?")


@dataclass
class Fate:
    stage: str
    """The stage that dropped the document, or else the last one that was run."""
    reason: str | None = None
    value: float | None = None
    limit: float | None = None
    detail: str | None = None


@dataclass
class Step:
    stage: str
    chars: int
    changed: bool
    changes: list[Change] = field(default_factory=list)
    more_changes: bool = False
    left_out: str = ""
    """Of a page: the start of the visible text that is not in the main text."""


@dataclass
class Score:
    score: str
    value: float
    rule: str | None = None
    setting: str | None = None
    direction: str | None = None
    limit: float | None = None
    within: bool = True


@dataclass
class Copy:
    id: str
    similarity: float
    partition: str = ""
    origin: str = ""
    fate: Fate | None = None


@dataclass
class Story:
    id: str
    source: str
    batch: str
    origin: dict[str, Any]
    fate: Fate
    steps: list[Step] = field(default_factory=list)
    language: str | None = None
    scores: list[Score] = field(default_factory=list)
    duplicate_of: Copy | None = None
    differences: list[Change] = field(default_factory=list)
    """From the document that it duplicates to this one."""
    copies: list[Copy] = field(default_factory=list)
    copy_count: int = 0
    tokens: int | None = None
    mix: dict[str, Any] | None = None
    places: list[Place] = field(default_factory=list)
    text: str = ""
    notes: list[str] = field(default_factory=list)


def find(run: Run, wanted: str) -> list[Found]:
    """The document with this id or the only one whose id starts so, or those with this URL or from this file."""
    wanted, found = wanted.strip(), []
    if is_id := _ID.fullmatch(wanted.lower()):
        for own in search(run, "id", [is_id[0]], as_start=True):
            if own.id == is_id[0]:
                return [own]
            found.append(own)
        if len(found) > 1:
            named = ", ".join(own.id for own in found[:_MOST_CANDIDATES])
            raise PrepError(f"{len(found):,} ids start with {wanted}, such as {named}. Give more of it.")
    if wanted and not found:
        found = list(search(run, "url", [wanted])) or list(search(run, "url", spellings(wanted)))
        found = found or list(islice(from_file(run, wanted), MOST_FROM_FILE))
    if not found:
        what = "an id that starts with" if is_id else "the id, URL or file"
        raise PrepError(f"No document of the last run has {what} `{label(wanted)}`. `prep show` prints them.")
    return found


def _row(found: Found, asset: str, *columns: str) -> dict[str, Any]:
    row: dict[str, Any] = found.shard.lookup(asset, with_ids([found.id]), *columns).to_pylist()[0]
    return row


def fate_of(found: Found) -> Fate:
    stages = [asset for asset in FUNNEL if asset in found.shard.paths]
    for stage in stages:
        if (row := _row(found, stage, *_VERDICT))["reason"]:
            return Fate(stage, row["reason"], row["value"], row["limit"], label(row["detail"]) or None)
    return Fate(stages[-1])


def tell(run: Run, found: Found) -> Story:
    raw, partition, fate = (
        _row(found, "raw_snapshot", *{*_ORIGIN, *RAW_FIELDS}),
        found.partition,
        fate_of(found),
    )
    origin = {name: label(raw[name]) if isinstance(raw[name], str) else raw[name] for name in _ORIGIN}
    origin |= {"bytes": len(raw["content"] or b""), "licence": partition.source.licence}
    story = Story(found.id, partition.name, label(partition.batch), origin, fate)
    reached = FUNNEL[: FUNNEL.index(fate.stage) + 1]
    texts = _add_steps(story, found, raw, reached)
    if "cleaned_text" in reached and (lost := _row(found, "extracted_text", "detail")["detail"]):
        story.notes.append(f"Not all of it was read: {label(lost)}.")
    if "deduped_set" in reached:
        _add_copies(story, run, found, texts["cleaned_text"])
    if "quality_scores" in found.shard.paths and "deduped_set" in (reached[:-1] if fate.reason else reached):
        _add_scores(story, run, found)
    if "token_counts" in found.shard.paths:
        story.tokens = _row(found, "token_counts", "tokens")["tokens"]
    if "mixed_sample" in reached:
        _add_mix(story, run, found)
    elif not fate.reason:
        story.notes.append(f"The last run went no further than {fate.stage} for this batch.")
    return story


def _add_steps(story: Story, found: Found, raw: dict[str, Any], reached: tuple[str, ...]) -> dict[str, str]:
    text, last_hash = raw_text(raw), None
    texts: dict[str, str] = {}
    for stage in (stage for stage in TEXT_ASSETS[1:] if stage in reached):
        row, before = _row(found, stage, "text_hash", "chars"), text
        if row["text_hash"] != last_hash:
            text = found.shard.texts(stage, with_ids([found.id]))[0].as_py()
        step = Step(stage, row["chars"], text != before)
        if stage == "extracted_text" and raw["format"] == "html":
            step.changed, step.left_out = True, masked(_left_out(before, text), _TEXT_CHARS)
        elif step.changed and before and text:
            edits = (placeholders if stage == "filtered_set" else changes)(before, text)
            step.changes, step.more_changes = edits[:_MOST_CHANGES], len(edits) > _MOST_CHANGES
        story.steps.append(step)
        texts[stage], last_hash = text, row["text_hash"]
    story.text = masked(text, _TEXT_CHARS) if raw["format"] != "html" or texts else ""
    return texts


def _left_out(page: str, main: str) -> str:
    """Spaces and Markdown's marks are ignored. Few runs are tried, since each may cost a whole pass."""

    def bare(text: str) -> str:
        return re.sub(r"\W+", "", text)

    kept = bare(main)
    missing = (run for run in page.split("\n")[:5000] if bare(run) not in kept)
    return " ".join(islice(missing, _TEXT_CHARS))


def _add_copies(story: Story, run: Run, found: Found, text: str) -> None:
    row = _row(found, "duplicate_index", "duplicate_of", "similarity", "cluster_size")
    if row["duplicate_of"]:
        story.duplicate_of = Copy(row["duplicate_of"], row["similarity"])
        if winner := next(search(run, "id", [row["duplicate_of"]]), None):
            _describe(story.duplicate_of, winner)
            story.duplicate_of.fate = fate_of(winner)
            if story.fate.reason != "exact_duplicate" and "cleaned_text" in winner.shard.paths:
                original = winner.shard.texts("cleaned_text", with_ids([winner.id]))[0].as_py()
                story.differences = changes(original, text)[:_MOST_CHANGES]
    elif (count := (row["cluster_size"] or 1) - 1) > 0:
        shown = {own.id: own for own in islice(_copies_of(run, found.id), min(count, _MOST_COPIES))}
        for own in islice(search(run, "id", list(shown)), len(shown)):
            _describe(shown[own.id], own)
        story.copies, story.copy_count = list(shown.values()), count


def _describe(copy: Copy, found: Found) -> None:
    copy.partition, copy.origin = label(found.partition.key), origins(found.shard, [found.id])[0]


def _copies_of(run: Run, id: str) -> Iterator[Copy]:
    index = run.need("duplicate_index")
    folder, names = run.store.folder_of(index), sorted(index.files)
    for number in files_holding(folder, names, "duplicate_of", [id], folder):
        rows = read_table(folder / names[number], ["id", "similarity", "duplicate_of"])
        for own in rows.filter(pc.equal(rows["duplicate_of"], id))[:_MOST_COPIES].to_pylist():
            yield Copy(own["id"], own["similarity"])


def _add_scores(story: Story, run: Run, found: Found) -> None:
    table, partition = found.shard.read("quality_scores"), found.partition
    table = table.filter(pc.equal(table["id"], found.id))
    row = table.to_pylist()[0]
    story.language = "-".join(filter(None, (row["language"], row.get("script"))))
    values = {
        name: value for name, value in row.items() if isinstance(value, int | float) and not math.isnan(value)
    }
    if run.has_source(partition):
        judge = judges(run, partition, run.shards(partition))[found.shard.is_code]
        for limit, (bound,) in judge.limits(table):
            if (value := values.get(limit.score)) is not None and not math.isnan(bound):
                within = bool(value >= bound if limit.direction == "min" else value <= bound)
                about = (limit.reason, limit.setting, limit.direction, float(bound), within)
                story.scores.append(Score(limit.score, value, *about))
        if "filtered_set" in found.shard.paths and (edited := run.edited_settings("filtered_set", partition)):
            reason = judge.verdicts(table)["reason"][0].as_py()
            story.notes.append(
                f"Edited since the run: {', '.join(edited)}. The limits shown are the new ones. Now it "
                + (f"would be dropped as {reason}." if reason else "would pass.")
            )
    else:
        story.notes.append(f"`{partition.name}` is no longer a source, so its limits are not known.")
    limited = {own.score for own in story.scores}
    story.scores += (Score(name, value) for name, value in values.items() if name not in limited)


def _add_mix(story: Story, run: Run, found: Found) -> None:
    domain = run.need("mixed_sample", found.partition).recipe.settings["domain"]
    plan = next((own for own in run.need("mix_plan").tables["domains"] if own["domain"] == domain), {})
    row = _row(found, "mixed_sample", "split", "repeats", "tokens")
    story.mix = {
        "sampled": not story.fate.reason,
        **{name: row[name] for name in ("split", "repeats", "tokens")},
        "domain": domain,
        "domain_available": plan.get("available", 0),
        "domain_tokens": plan.get("tokens", 0),
    }
    if story.fate.reason:
        return
    if (published := Published.of(run)) is None:
        story.notes.append(f"There is no training set in {run.output.folder}. `prep run` writes it.")
        return
    story.places = published.places(found.id)
    if published.run.versions.get("mixed_sample") != run.versions["mixed_sample"]:
        story.notes.append(
            "The published training set is from an earlier run, and the rows named are its rows."
        )
