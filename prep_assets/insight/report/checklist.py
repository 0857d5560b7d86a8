"""The checklist before training. A line is ticked only by a check that ran and passed."""

from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import Literal, NamedTuple

from prep_assets.errors import PrepError
from prep_assets.exports.findings import CHECKS, merge
from prep_assets.insight.excerpts import masked
from prep_assets.insight.health import HEALTH_CHECKS
from prep_assets.insight.runs import Run
from prep_assets.pipeline.card import licence_concern
from prep_assets.pipeline.corpus import Corpus
from prep_assets.pipeline.graph import ASSETS
from prep_assets.pipeline.status import statuses
from prep_assets.store.manifests import Manifest

_MOST_FINDINGS, _FINDING_CHARS = 5, 400
_GATE_TITLES = {
    "markup": "No document is largely markup or symbols",
    "personal_data": "No personal data is left unmasked",
    "valid_json": "Every JSON line is valid, and no document is missing",
    "row_length": "No row is longer than seq_len",
    "token_ids": "Every token id is in the vocabulary",
    "eos_count": "Every document ends in exactly one EOS",
    "shares": "Each domain has its planned tokens",
}


class Item(NamedTuple):
    title: str
    state: Literal["passed", "warning", "unchecked"]
    findings: list[str]


def _checked(title: str, findings: Iterable[str]) -> Item:
    found = list(dict.fromkeys(findings))
    more = [f"And {len(found) - _MOST_FINDINGS:,} more."] if len(found) > _MOST_FINDINGS else []
    shown = [masked(own, _FINDING_CHARS) for own in found[:_MOST_FINDINGS]]
    return Item(title, "warning" if found else "passed", shown + more)


def _unchecked(title: str, why: str = "") -> Item:
    return Item(title, "unchecked", [why] if why else [])


def training_set(run: Run) -> Manifest | None:
    """None where the run did not get so far, even if an earlier one did."""
    return run.fresh("training_set") if run.history.published[-1:] == [run.versions] else None


def checklist(corpus: Corpus, run: Run) -> dict[str, list[Item]]:
    return {
        "The data": [*_health(run), *_choices(run)],
        "The training files": [*_state(corpus, run), *_gate(corpus, run)],
    }


def _health(run: Run) -> Iterator[Item]:
    for description, group in groupby(HEALTH_CHECKS, lambda check: check.description):
        checks, title = list(group), description.removesuffix(".").replace("The stage", "Each stage")
        found = [
            f"{check.asset}: " * (len(checks) > 1) + own for check in checks for own in check.warnings(run)
        ]
        has_run = all(len(run.reached(check.asset)) == len(run.partitions) for check in checks)
        yield _checked(title, found) if found or has_run else _unchecked(title)


def _choices(run: Run) -> Iterator[Item]:
    """Safeguards that are the user's to set up."""
    concerns: dict[str, dict[str, None]] = {}
    for own in run.partitions:
        if concern := licence_concern(own.source.licence):
            concerns.setdefault(concern, {})[own.name] = None
    found = (f"{', '.join(names)}: {concern}." for concern, names in concerns.items())
    yield _checked("Each source has a licence, and none is research-only or non-commercial", found)

    title, index = "Duplicates are removed across all sources", run.fresh("duplicate_index")
    scope = index and index.recipe.settings["dedup.scope"]
    is_done = len(run.reached("deduped_set")) == len(run.partitions)
    yield _checked(title, [f"dedup.scope is {scope}."] * (scope != "all")) if is_done else _unchecked(title)

    title, benchmarks = "Documents are checked against benchmarks", run.fresh("benchmark_index")
    if not (benchmarks and benchmarks.files):
        yield _unchecked(title, "None is named in decontamination.files.")
    else:
        yield (
            _checked(title, [])
            if len(run.reached("filtered_set")) == len(run.partitions)
            else _unchecked(title)
        )


def _state(corpus: Corpus, run: Run) -> Iterator[Item]:
    manifest = training_set(run)
    try:
        behind = [own for own in statuses(corpus) if own.state != "fresh"]
        causes = [
            f"{own.asset}: {own.why}" for own in behind if own.why and not own.why.startswith("waits for")
        ]
        found = causes or [f"{own.asset} is {own.state}." for own in behind[:1]]
    except PrepError as error:
        found = [str(error)]
    yield _checked("The training set is up to date with the project file and the inputs", found)

    warnings = (
        f"{asset}: {warning}"
        for asset in ASSETS
        for partition in run.partitions_of(asset)
        if asset != "training_set" and (own := run.fresh(asset, partition))
        for warning in own.warnings
    )
    yield _checked("No stage gave a warning of its own", warnings)

    title = "Some documents are held out for validation"
    held_out = manifest and manifest.tally.counts.get("validation.documents")
    yield (
        _checked(title, [] if held_out else ["None is. Raise pack.validation."])
        if manifest
        else _unchecked(title)
    )


def _gate(corpus: Corpus, run: Run) -> Iterator[Item]:
    manifest, refusal = training_set(run), corpus.history.failures.get("training_set", {}).get("")
    if refusal and refusal.version == corpus.wanted_version("training_set", None):
        findings = merge([refusal.checks])
    else:
        findings = merge([manifest.notes["checks"]] if manifest else [])
    for check, faults in CHECKS.items():
        title = _GATE_TITLES.get(check, f"No {faults}")
        if (own := findings.get(check)) is None:
            yield _unchecked(title, "The project's settings leave this check out." if findings else "")
        else:
            yield _checked(title, [f"{own.faults:,} at fault: {', '.join(own.examples)}"] * bool(own.faults))
