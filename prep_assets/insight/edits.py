"""What `prep diff` answers: the effect of an edit before it is run, or the difference between two runs."""

import re
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import orjson
import pyarrow.compute as pc

from prep_assets.errors import PrepError
from prep_assets.insight.changes import changes
from prep_assets.insight.comparison import TEXT, Comparison, Example, compare
from prep_assets.insight.excerpts import Excerpt, label, masked, origins
from prep_assets.insight.rehearsal import Patch, PatchedShard, Rehearsal
from prep_assets.insight.runs import Run, last_run
from prep_assets.pipeline.corpus import Corpus, key_of
from prep_assets.pipeline.graph import ASSETS
from prep_assets.pipeline.inventory import Partition
from prep_assets.pipeline.recipes import settings_read
from prep_assets.pipeline.status import setting_changes, status_of
from prep_assets.store.layout import Versions
from prep_assets.store.tables import column, numbers

_SHARDS_PER_SOURCE, _MOST_SHARDS = 4, 40
_DOCUMENTS_PER_SHARD, _BYTES_PER_SHARD = 300, 2_000_000
_MOST_CHANGES, _MOST_EXAMPLES, _CAUSE_CHARS = 3, 4, 400
_SPECIAL_CASE = re.compile(r"^(rules\.)by_language(?: \(code\))?\.[\w-]+\.")


@dataclass
class Rerun:
    asset: str
    sources: list[str]
    why: str | None
    """None for a stage that runs again only if what it reads turns out different."""


@dataclass
class CleaningTrial:
    source: str
    documents: int
    sampled: int = 0
    changed: int = 0
    emptied: int = 0
    chars_before: int = 0
    chars_after: int = 0


@dataclass
class Difference:
    before: str
    after: str
    edits: list[str] = field(default_factory=list)
    runs_again: list[Rerun] = field(default_factory=list)
    is_estimate: bool = False
    notes: list[str] = field(default_factory=list)
    comparison: Comparison | None = None
    cleaning: list[CleaningTrial] = field(default_factory=list)
    cleaning_examples: list[Example] = field(default_factory=list)


def against_previous(corpus: Corpus) -> Difference:
    if len(published := corpus.history.published) < 2:
        raise PrepError(
            f"There is no earlier run to compare with: {corpus.name} has made "
            f"{'one training set' if published else 'no training set'} so far."
        )
    before, after = (Run(corpus, versions) for versions in published[-2:])
    return _between(before, after, Difference("the run before the last", "the last run"))


def against_project(corpus: Corpus, other: Corpus) -> Difference:
    before, after = (
        f"the last run of {own.project.path if corpus.name == other.name else own.name}"
        for own in (corpus, other)
    )
    return _between(last_run(corpus), last_run(other), Difference(before, after))


def _erased(run: Run, name: str) -> list[str]:
    keys = [own.key for own in run.partitions if not run.fresh("raw_snapshot", own)]
    return [f"No longer stored, so left out of {name}: {label(', '.join(keys))}."] if keys else []


def _between(before: Run, after: Run, difference: Difference) -> Difference:
    for run, name in ((before, difference.before), (after, difference.after)):
        difference.notes += _erased(run, name)
        if len(run.reached("filtered_set")) < len(run.reached("raw_snapshot")):
            raise PrepError(f"Not all of {name} reached filtered_set. `prep run` takes it there.")
    if len({own.digest for run in (before, after) if (own := run.fresh("tokenizer"))}) > 1:
        difference.notes.append("The tokenizers differ, so the same text has another number of tokens.")
    difference.edits, difference.comparison = _edits_between(before, after), compare(before, after)
    return difference


def _edits_between(before: Run, after: Run) -> list[str]:
    found: dict[str, list[str]] = {}
    for asset in ASSETS:
        for partition in after.partitions_of(asset):
            if (old := before.fresh(asset, partition)) and (new := after.fresh(asset, partition)):
                for edit in _edits(old.recipe.settings, new.recipe.settings):
                    found.setdefault(edit, []).extend([partition.name] if partition else [])
    everywhere = {own.name for own in after.partitions}
    return [
        edit + (f" ({', '.join(dict.fromkeys(names))})" if set() < set(names) < everywhere else "")
        for edit, names in found.items()
    ]


def before_running(corpus: Corpus) -> Difference:
    last = last_run(corpus)
    difference = Difference("the last run", f"{corpus.name} as it is now", runs_again=_reruns(corpus))
    if all(corpus.fresh("mixed_sample", own) for own in corpus.partitions) and last.reached("filtered_set"):
        stored = Run(corpus, _fresh_versions(corpus))  # as when an edit is taken back
        if len(last.reached("filtered_set")) == len(last.reached("raw_snapshot")):
            return _between(last, stored, difference)
    if last.reached("filtered_set"):
        _foresee(corpus, last, difference)
    else:
        difference.notes.append(
            "The last run did not reach filtered_set, so there is nothing to compare with."
        )
    _try_cleaning(corpus, last, difference)
    return difference


def _fresh_versions(corpus: Corpus) -> Versions:
    return {
        asset: {
            key_of(own) or "": manifest.version
            for own in corpus.partitions_of(asset)
            if (manifest := corpus.fresh(asset, own))
        }
        for asset in ASSETS
    }


def _edits(before: dict[str, Any], after: dict[str, Any]) -> list[str]:
    """Less those that only repeat another, for one language or one source."""
    found = setting_changes(before, orjson.loads(orjson.dumps(after, option=orjson.OPT_NON_STR_KEYS)))
    general = (_SPECIAL_CASE.sub(r"\1", own) for own in found)
    return [
        masked(own, _CAUSE_CHARS)
        for own, echo in zip(found, general, strict=True)
        if (own == echo or echo not in found) and not (own.startswith("thresholds.") and own != found[0])
    ]


def _reruns(corpus: Corpus) -> list[Rerun]:
    found: dict[tuple[str, str | None], dict[str, None]] = {}
    for asset in ASSETS:
        for partition in (own for own in corpus.partitions_of(asset) if not corpus.fresh(asset, own)):
            if last := corpus.latest(asset, partition):
                causes = _edits(last.recipe.settings, settings_read(corpus, asset, partition))
            else:
                causes = ["new input"] if asset == "raw_snapshot" else []
            if not causes and not (why := status_of(corpus, asset, partition).why or "").startswith(
                "waits for"
            ):
                causes = [masked(why, _CAUSE_CHARS)]
            sources = found.setdefault((asset, "; ".join(causes) or None), {})
            sources |= {partition.name: None} if partition else {}
    return [Rerun(asset, list(sources), why) for (asset, why), sources in found.items()]


def _foresee(corpus: Corpus, last: Run, difference: Difference) -> None:
    from prep_assets.insight.foresight import (
        Foreseen,
    )  # it loads numba, which comparing two runs does without

    keys = {own.key for own in last.reached("filtered_set")}
    before = Run(
        corpus, last.versions | {"raw_snapshot": {key: last.versions["raw_snapshot"][key] for key in keys}}
    )
    after = Foreseen(corpus, last.versions)
    if not after.partitions:
        return

    def is_unchanged(asset: str, partition: Partition | None = None) -> bool:
        now, then = corpus.fresh(asset, partition), last.fresh(asset, partition)
        return bool(now and then and now.digest == then.digest)

    if len(after.partitions) < len(last.partitions) or after.edited_settings("duplicate_index", None):
        after.deduplicate()
    after.filter()
    is_scored = all(is_unchanged("quality_scores", own) for own in corpus.partitions)
    if len(after.reached("mixed_sample")) == len(after.partitions) and (
        is_scored or not corpus.settings.mix.weight_by
    ):
        after.mix()
    else:
        after.leave_out_mix()
    masks_alike = not any(
        name.startswith("privacy.")
        for own in after.partitions
        for name in after.edited_settings("filtered_set", own)
    )
    if not (is_scored and masks_alike and (is_unchanged("tokenizer") or not last.fresh("tokenizer"))):
        after.guesses.append(
            "Stored results answer for thresholds and the mix only. What else changes in the stages that run "
            "again is not counted."
        )
    difference.is_estimate, difference.notes = bool(after.guesses), after.guesses
    if after.mix_fault:
        lead = (
            "With the stored documents alone, the mix fails"
            if difference.is_estimate
            else "The run would fail"
        )
        difference.notes.append(f"{lead}. {after.mix_fault}")
    elif after.reached("mixed_sample"):
        difference.notes += after.need("mix_plan").warnings
    difference.notes += _erased(last, difference.before)
    difference.comparison = compare(before, after)


def _try_cleaning(corpus: Corpus, last: Run, difference: Difference) -> None:
    """Clean a few documents of each source whose cleaning was edited."""
    edited: dict[str, list[tuple[Partition, int]]] = {}
    for own in corpus.partitions:
        stored, wanted = last.fresh("cleaned_text", own), corpus.wanted_version("cleaned_text", own)
        text, now = last.fresh("extracted_text", own), corpus.fresh("extracted_text", own)
        if stored and text and now and text.digest == now.digest and wanted != stored.version:
            filled = ((own, number) for number, shard in enumerate(stored.shards) if shard.rows_in)
            edited.setdefault(own.name, []).extend(filled)
    most = max(1, min(_SHARDS_PER_SOURCE, _MOST_SHARDS // max(len(edited), 1)))
    for name, places in list(edited.items())[:_MOST_SHARDS]:
        documents = sum(last.need("cleaned_text", own).shards[number].rows_in for own, number in places)
        trial = CleaningTrial(name, documents)
        examples = [_clean(last, own, at, trial) for own, at in places[:: -(-len(places) // most) or 1]]
        difference.cleaning.append(trial)
        difference.cleaning_examples += [own for own in examples if own][:1]
    del difference.cleaning_examples[_MOST_EXAMPLES:]


def _clean(last: Run, partition: Partition, number: int, trial: CleaningTrial) -> Example | None:
    from prep_assets.pipeline.builds import cleaning

    shard = PatchedShard.of(last.shards(partition, [number])[0])
    rows = shard.kept("extracted_text", "bytes").sort_by(
        "id"
    )  # ids are hashes, so the first are a fair sample
    fitting = np.searchsorted(np.cumsum(numbers(rows, "bytes")), _BYTES_PER_SHARD)
    shard.patches["extracted_text"] = Patch(
        column(rows[int(np.clip(fitting, 1, _DOCUMENTS_PER_SHARD)) :], "id")
    )
    cleaning.build(Rehearsal.of(last, "cleaned_text", partition, {partition: [shard]}))
    table, texts = shard.build("cleaned_text")
    del shard.builders["cleaned_text"]
    stored = shard.lookup("cleaned_text", table, "reason")
    old, new = (
        pc.if_else(pc.is_null(own["reason"]), text, "").to_pylist()
        for own, text in ((stored, shard.texts("cleaned_text", table)), (table, texts))
    )
    changed = [row for row in range(len(table)) if old[row] != new[row]]
    trial.sampled, trial.changed = trial.sampled + len(table), trial.changed + len(changed)
    trial.emptied += sum(not new[row] for row in changed)
    trial.chars_before += sum(map(len, old))
    trial.chars_after += sum(map(len, new))
    if not changed:
        return None
    id = table["id"][changed[0]].as_py()
    document = Excerpt(id, label(partition.key), origins(shard, [id])[0], "")
    return Example("changed", TEXT, document, changes(old[changed[0]], new[changed[0]])[:_MOST_CHANGES])
