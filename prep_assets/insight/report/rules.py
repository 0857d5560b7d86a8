"""Each limit's distribution, with documents on both sides of it, and examples of each other reason."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from prep_assets.insight.charts import Floats, against, distribution, figure
from prep_assets.insight.excerpts import Excerpt, excerpts, label
from prep_assets.insight.report.sampling import Sampled, by_shard
from prep_assets.insight.runs import Run
from prep_assets.pipeline.judging import Judge, judges
from prep_assets.stages.quality.verdicts import Limit
from prep_assets.store.tables import column, numbers
from prep_assets.store.tallies import add_up
from prep_assets.store.texts import TEXT_ASSETS
from prep_assets.text.hashing import hash_strings, rehash, uniform

_EXCERPT_CHARS = 360
_VALUES_PER_SHARD, _MOST_LINES = 5000, 3
# Borderline documents are chosen first, so that a rule which dropped few shows those as such.
_SHOWN = {"barely_dropped": 2, "barely_kept": 2, "dropped": 3, "kept": 3}
_SHOWN_AS_PAIRS = ("exact_duplicate", "near_duplicate")


@dataclass
class Rule:
    reason: str
    stage: str
    dropped: int
    judged: int
    description: str = ""
    limit: Limit | None = None
    bounds: dict[str, str] = field(default_factory=dict)
    """Each value that the limit has, and where."""
    chart: str = ""
    quantiles: dict[str, float] = field(default_factory=dict)
    samples: dict[str, list[Excerpt]] = field(default_factory=dict)


class _Pick(NamedTuple):
    rule: int
    group: str
    order: float
    source: str
    shard: int
    id: str
    note: str


@dataclass
class _Measured:
    rule: int
    values: list[Floats] = field(default_factory=list)
    """For each shard, rows of a value, its weight, and its margin within the limit."""
    rows: Counter[float] = field(default_factory=Counter)
    """By the value of the limit."""
    users: dict[float, dict[str, set[str]]] = field(default_factory=dict)
    """By that value, the languages that it holds for in each source."""


def survey_rules(run: Run, sampled: Sequence[Sampled]) -> list[Rule]:
    """Those that dropped most come first."""
    tallies = {
        asset: add_up([run.need(asset, own).tally for own in run.reached(asset)]) for asset in TEXT_ASSETS
    }
    filtered, rules, picks = tallies["filtered_set"], list[Rule](), list[_Pick]()
    measured: dict[Limit, _Measured] = {}
    for number, own, judge in _judged(run, sampled):
        scores = own.shard.read("quality_scores")
        verdicts = own.shard.lookup("filtered_set", scores, "reason", "value", "limit", "detail")
        hashes = hash_strings(column(scores, "id"))
        for limit, bounds in judge.limits(scores):
            values = np.asarray(scores[limit.score].cast(pa.float64()).fill_null(np.nan))
            if not np.isfinite(values).any():
                continue
            if limit not in measured:
                measured[limit] = _Measured(len(rules))
                count = filtered.dropped.get(limit.reason, 0)
                rules.append(
                    Rule(limit.reason, "filtered_set", count, filtered.rows_in, limit.description, limit)
                )
            margins = (values - bounds) * (1 if limit.direction == "min" else -1)
            _measure(measured[limit], own, numbers(scores, "language"), values, bounds, margins)
            luck = uniform(rehash(hashes, measured[limit].rule))
            for group, row, order in _around(limit, verdicts, values, margins, luck):
                note = figure(values[row]) if np.isnan(bounds[row]) else against(values[row], bounds[row])
                if (evidence := verdicts["detail"][row].as_py()) not in (None, limit.description):
                    note += f": {label(evidence)}"
                place = (own.partition.name, number, scores["id"][row].as_py())
                picks.append(_Pick(measured[limit].rule, group, order, *place, note))
    for limit, own_values in measured.items():
        _summarize(rules[own_values.rule], limit, own_values)
    explained = {(rule.stage, rule.reason) for rule in rules}
    for stage, tally in tallies.items():
        others = [
            own for own in tally.dropped if (stage, own) not in explained and own not in _SHOWN_AS_PAIRS
        ]
        picks += _dropped_as({own: len(rules) + at for at, own in enumerate(others)}, stage, sampled)
        rules += (Rule(own, stage, tally.dropped[own], tally.rows_in) for own in others)
    _attach(rules, _choose(picks), sampled)
    return sorted(rules, key=lambda rule: -rule.dropped)


def _judged(run: Run, sampled: Sequence[Sampled]) -> Iterator[tuple[int, Sampled, Judge]]:
    known: dict[str, dict[bool, Judge]] = {}
    for number, own in enumerate(sampled):
        if "filtered_set" in own.shard.paths and run.has_source(partition := own.partition):
            if partition.key not in known:
                known[partition.key] = judges(run, partition, run.shards(partition))
            yield number, own, known[partition.key][own.shard.is_code]


def _measure(
    into: _Measured,
    own: Sampled,
    languages: NDArray[np.str_],
    values: Floats,
    bounds: Floats,
    margins: Floats,
) -> None:
    rows = np.flatnonzero(np.isfinite(values))
    taken = rows[:: 1 + rows.size // _VALUES_PER_SHARD]
    weight = own.weight * rows.size / taken.size
    into.values.append(np.column_stack([values[taken], np.full(taken.size, weight), margins[taken]]))
    limited = rows[~np.isnan(bounds[rows])]
    for bound, count in zip(*np.unique(bounds[limited], return_counts=True), strict=True):
        into.rows[bound] += count
        users = into.users.setdefault(bound, {}).setdefault(own.partition.name, set())
        users.update(pd.unique(languages[limited[bounds[limited] == bound]]))


def _around(
    limit: Limit, verdicts: pa.Table, values: Floats, margins: Floats, luck: Floats
) -> Iterator[tuple[str, int, float]]:
    """A shard's best rows for each group of samples, and what to order them by."""
    reasons = numbers(verdicts, "reason")
    is_low = numbers(verdicts, "value") < numbers(verdicts, "limit")
    dropped = (reasons == limit.reason) & (is_low == (limit.direction == "min"))
    kept = pd.isna(reasons) & np.isfinite(values)
    # Where the limit is off, the documents that it would drop first.
    nearness = (
        np.abs(margins) if (~np.isnan(margins)).any() else values * (1 if limit.direction == "min" else -1)
    )
    groups = ((dropped, nearness), (kept, nearness), (dropped, luck), (kept, luck))
    for group, (among, order) in zip(_SHOWN, groups, strict=True):
        rows = np.flatnonzero(among & ~np.isnan(order))
        best = rows[np.lexsort((luck[rows], order[rows]))[: sum(_SHOWN.values())]]
        is_off = order is nearness and np.isnan(margins).all()
        # Sorted after any document that is near a real limit.
        yield from ((group, row, order[row] + 1e12 * is_off) for row in best.tolist())


def _summarize(rule: Rule, limit: Limit, measured: _Measured) -> None:
    table = pd.DataFrame(np.concatenate(measured.values), columns=["value", "weight", "margin"])
    table = table[table["weight"] > 0]
    commonest = [bound for bound, _ in measured.rows.most_common(_MOST_LINES)]
    for bound in commonest:
        rule.bounds[figure(bound)] = _users(bound, measured.users)
    if len(measured.rows) > _MOST_LINES:
        rule.bounds["other values"] = "elsewhere"
    if len(table):
        values, weights, margins = (table[name].to_numpy() for name in table)
        # Labels must differ, and trailing spaces do not show.
        lines = {limit.direction + " " * at: bound for at, bound in enumerate(commonest)}
        rule.chart = distribution(values, weights, margins < 0, lines)
        points = np.quantile(values, [0.01, 0.5, 0.9, 0.99], weights=weights, method="inverted_cdf")
        rule.quantiles = dict(zip(("P1", "P50", "P90", "P99"), points.tolist(), strict=True))


def _users(bound: float, users: dict[float, dict[str, set[str]]]) -> str:
    """The languages or else the sources that set this value of a limit apart from its others."""
    if len(users) == 1:
        return ""
    own = set().union(*users[bound].values())
    others = set().union(*(found for other in users if other != bound for found in users[other].values()))
    names = sorted(users[bound] if own & others else own)
    return (
        ", ".join(names) if len(names) <= 4 else f"{len(names)} {'sources' if own & others else 'languages'}"
    )


def _dropped_as(rules: dict[str, int], stage: str, sampled: Sequence[Sampled]) -> Iterator[_Pick]:
    for number, own in enumerate(sampled):
        if rules and stage in own.shard.paths:
            table = own.shard.read(stage, ["id", "reason", "detail"])
            rows = table.filter(table["reason"].is_valid()).to_pandas().sort_values("id").fillna("")
            for id, reason, detail in rows.groupby("reason").head(_SHOWN["dropped"]).to_numpy():
                if reason in rules:
                    place = (own.partition.name, number, id)
                    yield _Pick(rules[reason], "dropped", int(id[:8], 16), *place, label(detail))


def _choose(picks: list[_Pick]) -> list[_Pick]:
    """No document is shown twice for one rule."""
    groups: dict[tuple[int, int], list[_Pick]] = {}
    for pick in sorted(picks, key=lambda own: (own.order, own.id)):
        groups.setdefault((pick.rule, list(_SHOWN).index(pick.group)), []).append(pick)
    chosen: dict[tuple[int, str], _Pick] = {}
    for _, group in sorted(groups.items()):
        left, name = [own for own in group if (own.rule, own.id) not in chosen], group[0].group
        if name in ("dropped", "kept"):  # one from each source, before a second from any
            firsts = {own.source: own for own in reversed(left)}
            left.sort(key=lambda own: firsts[own.source] is not own)
        chosen |= {(own.rule, own.id): own for own in left[: _SHOWN[name]]}
    return list(chosen.values())


def _attach(rules: list[Rule], chosen: list[_Pick], sampled: Sequence[Sampled]) -> None:
    found: dict[tuple[str, str], Excerpt] = {}
    for stage in TEXT_ASSETS:
        places = ((own.shard, own.id) for own in chosen if rules[own.rule].stage == stage)
        for number, ids in by_shard(places).items():
            shown = excerpts(sampled[number].partition, sampled[number].shard, stage, ids, _EXCERPT_CHARS)
            found |= {(stage, own.id): own for own in shown}
    for pick in chosen:
        rule = rules[pick.rule]
        rule.samples.setdefault(pick.group, []).append(replace(found[rule.stage, pick.id], note=pick.note))
