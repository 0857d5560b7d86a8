"""The state of each partition, and the reason where it is not fresh."""

from dataclasses import dataclass, field
from typing import Any, Literal

import orjson

from prep_assets.errors import PrepError
from prep_assets.pipeline.corpus import Corpus, NotReady, key_of
from prep_assets.pipeline.graph import ASSETS
from prep_assets.pipeline.inventory import Partition
from prep_assets.pipeline.recipes import settings_read
from prep_assets.store.manifests import Manifest, Recipe, Tally

_MOST_CAUSES = 4


@dataclass
class Status:
    asset: str
    partition: str | None
    state: Literal["fresh", "stale", "missing", "failed"]
    rows_in: int = 0
    rows_out: int = 0
    dropped: dict[str, int] = field(default_factory=dict)
    """These three are of the last materialization, where the partition is stale."""
    why: str | None = None
    path: str | None = None


def statuses(corpus: Corpus) -> list[Status]:
    return [
        status_of(corpus, asset, partition) for asset in ASSETS for partition in corpus.partitions_of(asset)
    ]


def status_of(corpus: Corpus, asset: str, partition: Partition | None) -> Status:
    manifest = corpus.fresh(asset, partition)
    status = Status(asset, key_of(partition), "fresh")
    if manifest is None:
        manifest = corpus.latest(asset, partition)
        if failure := standing_failure(corpus, asset, partition):
            status.state, status.why = "failed", failure
        elif manifest:
            status.state, status.why = "stale", _why_stale(corpus, manifest, partition)
        else:
            status.state = "missing"
    tally = manifest.tally if manifest else Tally()
    status.rows_in, status.rows_out, status.dropped = tally.rows_in, tally.rows_out, tally.dropped
    status.path = corpus.path_of(manifest) if manifest else None
    return status


def standing_failure(corpus: Corpus, asset: str, partition: Partition | None) -> str | None:
    """The message of the last attempt, unless something that the partition reads has changed since."""
    failure = corpus.history.failures.get(asset, {}).get(key_of(partition) or "")
    return failure.message if failure and failure.version == corpus.wanted_version(asset, partition) else None


def _why_stale(corpus: Corpus, last: Manifest, partition: Partition | None) -> str:
    asset, before = last.recipe.asset, last.recipe
    causes = setting_changes(
        before.settings,
        orjson.loads(orjson.dumps(settings_read(corpus, asset, partition), option=orjson.OPT_NON_STR_KEYS)),
    )
    if before.code_version != ASSETS[asset].code_version:
        causes.append("a new release of prep changed this stage")
    try:
        causes += _changed_inputs(before, corpus.recipe(asset, partition))
    except NotReady as waiting:
        causes = causes or [f"waits for {waiting.upstream}"]
    except PrepError as error:
        causes.append(str(error))
    if len(causes) > _MOST_CAUSES:
        causes[_MOST_CAUSES:] = [f"{len(causes) - _MOST_CAUSES} more"]
    return "; ".join(causes) or "its files are missing or damaged"


def setting_changes(before: dict[str, Any], now: dict[str, Any], prefix: str = "") -> list[str]:
    found = []
    for name in {**before, **now}:
        old, new = before.get(name), now.get(name)
        if isinstance(old, dict) and isinstance(new, dict):
            found += setting_changes(old, new, f"{prefix}{name}.")
        elif old != new:
            found.append(f"{prefix}{name} {orjson.dumps(old).decode()} → {orjson.dumps(new).decode()}")
    # A rule that changed for every language has been named once already.
    general = tuple(own.removeprefix("rules") for own in found if own.startswith("rules."))
    return [
        own
        for own in found
        if not (
            own.startswith("rules.by_language")
            and any(own.endswith(end) and own != f"rules{end}" for end in general)
        )
    ]


def _changed_inputs(before: Recipe, now: Recipe) -> list[str]:
    return [
        f"{name} {'is new' if name not in before.inputs else 'changed' if name in now.inputs else 'is gone'}"
        for name in {**before.inputs, **now.inputs}
        if before.inputs.get(name) != now.inputs.get(name)
    ]
