"""Two runs, document by document. Only partitions whose versions differ are read, and none of their text."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any, Literal, NamedTuple

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from prep_assets.engines.exchange import grouped
from prep_assets.insight.changes import Change, changes
from prep_assets.insight.charts import against
from prep_assets.insight.excerpts import Excerpt, excerpts, texts_at
from prep_assets.insight.runs import Run
from prep_assets.pipeline.inventory import Partition
from prep_assets.pipeline.shards import ShardFiles
from prep_assets.store.texts import TEXT_ASSETS

Direction = Literal["gained", "lost", "changed"]
INPUT, SAMPLING, TEXT = "input", "sampling", "text"
"""In place of a rule: a document came or went with its file, moved in the mix, or was rewritten."""

_COMPARED = (*TEXT_ASSETS, "token_counts", "mixed_sample")
_TOKENS = ("tokens", "used", "held_out")
_ROWS_PER_PASS = 1_000_000
_MOST_EXAMPLES, _MOST_CHANGES, _EXAMPLE_CHARS = 2, 3, 200


@dataclass
class Movement:
    source: str
    rule: str
    gained_documents: int = 0
    gained_tokens: int = 0
    lost_documents: int = 0
    lost_tokens: int = 0


@dataclass
class Rewrite:
    source: str
    documents: int = 0
    tokens: int = 0
    """After, less before."""


@dataclass
class Example:
    direction: Direction
    rule: str
    document: Excerpt
    changes: list[Change] = field(default_factory=list)


@dataclass
class Comparison:
    totals: dict[str, tuple[int, int]]
    """Before and after."""
    filters: list[Movement]
    """Into and out of the documents that pass every filter."""
    rewritten: list[Rewrite]
    training_set: list[Movement]
    domains: dict[str, tuple[int, int]]
    examples: list[Example]

    @property
    def is_empty(self) -> bool:
        totals_differ = any(
            before != after for before, after in (*self.totals.values(), *self.domains.values())
        )
        return not (totals_differ or self.filters or self.rewritten or self.training_set)


class _Side(NamedTuple):
    partition: Partition
    shards: Sequence[ShardFiles]


class _Candidate(NamedTuple):
    row: dict[Any, Any]
    before: _Side
    after: _Side


def _fates(shard: ShardFiles, assets: Sequence[str], first_digits: tuple[str, str]) -> pa.Table:
    """For each document: why it was dropped, at which stage, and its tokens before and after the mix."""
    ids = shard.read("raw_snapshot", ["id"])
    low, high = first_digits
    ids = ids.filter(pc.and_(pc.greater_equal(ids["id"], low), pc.less(ids["id"], high)))
    stages = {
        asset: shard.lookup(
            asset, ids, "reason", "value", "limit", *["text_hash"] * (asset != "raw_snapshot")
        )
        for asset in TEXT_ASSETS
        if asset in assets
    }
    columns = {
        name: pc.coalesce(*(own[name] for own in stages.values())) for name in ("reason", "value", "limit")
    }
    # A text is shown as the last stage that holds one has it.
    holds = [pc.if_else(pc.is_valid(own["id"]), asset, None) for asset, own in reversed(stages.items())]
    hashes = [own["text_hash"] for own in reversed(stages.values()) if "text_hash" in own.column_names]
    columns |= {
        "stage": pc.coalesce(*holds),
        "text_hash": pc.coalesce(*hashes, pa.repeat(pa.scalar(0, pa.uint64()), len(ids))),
    }
    columns |= dict.fromkeys(_TOKENS, pa.repeat(0, len(ids)))
    if "token_counts" in assets:
        columns["tokens"] = shard.lookup("token_counts", ids, "tokens")["tokens"].fill_null(0)
    if "mixed_sample" in assets:
        mixed = shard.lookup("mixed_sample", ids, "tokens", "split")
        columns["used"] = mixed["tokens"].fill_null(0)
        columns["held_out"] = pc.if_else(
            pc.equal(mixed["split"], "validation"), mixed["tokens"], 0
        ).fill_null(0)
    return pa.table({"id": ids["id"], **columns})


def _joined(before: _Side, after: _Side, assets: Sequence[str], digits: tuple[str, str]) -> pd.DataFrame:
    """A row for each document of either side. Columns end in 0 for before, and 1 for after."""

    def frame(side: _Side) -> pd.DataFrame:
        tables = [_fates(shard, assets, digits) for shard in side.shards]
        numbered = (own.append_column("shard", pa.repeat(at, len(own))) for at, own in enumerate(tables))
        # Nullable integers, since the floats that a missing row would bring cannot hold a hash.
        own: pd.DataFrame = pa.concat_tables(numbered).to_pandas(
            types_mapper={pa.uint64(): pd.UInt64Dtype()}.get
        )
        return own

    some = frame(before if before.shards else after)
    old = some if before.shards else some[:0]
    new = some[:0] if not after.shards else frame(after) if before.shards else some
    joined = old.merge(new, "outer", "id", suffixes=("0", "1"))
    for end in "01":
        joined[f"kept{end}"] = joined[f"shard{end}"].notna() & joined[f"reason{end}"].isna()
    return joined.fillna({name + end: 0 for name in _TOKENS for end in "01"})


def _pairs(before: Run, after: Run, partition: Partition) -> Iterator[tuple[_Side, _Side, tuple[str, str]]]:
    """Groups of shards that hold the same documents, and the range of ids to compare in one go."""
    old, new = (run.shards(partition) if partition in run.partitions else [] for run in (before, after))
    if old == new:
        return
    snapshots = [run.need("raw_snapshot", partition) for run, own in ((before, old), (after, new)) if own]
    if len({own.version for own in snapshots}) == 1:
        rows = [shard.rows_in for shard in snapshots[0].shards]
        for group in grouped(range(len(rows)), rows.__getitem__, _ROWS_PER_PASS):
            own = slice(group[0], group[-1] + 1)
            yield _Side(partition, old[own]), _Side(partition, new[own]), ("", "g")
        return
    passes = min(256, 1 + max(own.tally.rows_in for own in snapshots) // _ROWS_PER_PASS)
    bounds = [*(f"{256 * number // passes:02x}" for number in range(passes)), "g"]
    for digits in pairwise(bounds):
        yield _Side(partition, old), _Side(partition, new), digits


class _Ledger:
    def __init__(self) -> None:
        self.filters: dict[tuple[str, str], Movement] = {}
        self.training_set: dict[str, Movement] = {}
        self.rewritten: dict[str, Rewrite] = {}
        self.net: Counter[str] = Counter()
        self.candidates: defaultdict[tuple[Direction, str], dict[str, _Candidate]] = defaultdict(dict)

    def add(self, rows: pd.DataFrame, before: _Side, after: _Side) -> None:
        source, more = before.partition.name, rows["used1"] - rows["used0"]
        self.net["documents after the filters"] += int(rows["kept1"].sum() - rows["kept0"].sum())
        self.net["tokens after the filters"] += int((rows["tokens1"] - rows["tokens0"]).sum())
        self.net["of them held out"] += int((rows["held_out1"] - rows["held_out0"]).sum())
        both = rows["kept0"] & rows["kept1"]

        def offer(direction: Direction, rule: str, own: pd.DataFrame) -> None:
            if len(own):
                candidate = _Candidate(own[:1].to_dict("records")[0], before, after)
                self.candidates[direction, rule].setdefault(source, candidate)

        sides: tuple[tuple[Direction, str, str], ...] = (("gained", "1", "0"), ("lost", "0", "1"))
        for direction, has, lacks in sides:
            moved = rows[rows[f"kept{has}"] & ~rows[f"kept{lacks}"]]
            for rule, own in moved.groupby(moved[f"reason{lacks}"].fillna(INPUT)):
                movement = self.filters.setdefault((source, str(rule)), Movement(source, str(rule)))
                _move(movement, direction, len(own), own[f"tokens{has}"].sum())
                offer(direction, str(rule), own)
            entered = (rows[f"used{has}"] > 0) & (rows[f"used{lacks}"] == 0)
            if tokens := (more if has == "1" else -more).clip(lower=0).sum():
                movement = self.training_set.setdefault(source, Movement(source, SAMPLING))
                _move(movement, direction, entered.sum(), tokens)
                offer(direction, SAMPLING, rows[entered & both])
        if len(changed := rows[both & (rows["text_hash0"] != rows["text_hash1"]).fillna(False)]):
            rewrite = self.rewritten.setdefault(source, Rewrite(source))
            rewrite.documents += len(changed)
            rewrite.tokens += int((changed["tokens1"] - changed["tokens0"]).sum())
            offer("changed", TEXT, changed)


def _move(movement: Movement, direction: Direction, documents: int, tokens: float) -> None:
    if direction == "gained":
        movement.gained_documents += int(documents)
        movement.gained_tokens += int(tokens)
    else:
        movement.lost_documents += int(documents)
        movement.lost_tokens += int(tokens)


def _example(direction: Direction, rule: str, candidate: _Candidate) -> Example:
    row, *sides = candidate

    def place(side: int) -> tuple[ShardFiles, str, list[str]]:
        shard, stage = sides[side].shards[int(row[f"shard{side}"])], row[f"stage{side}"]
        return shard, stage, [row["id"]]

    has, lacks = (0, 1) if direction == "lost" else (1, 0)
    document = excerpts(sides[has].partition, *place(has), _EXAMPLE_CHARS)[0]
    if pd.notna(value := row[f"value{lacks}"]) and pd.notna(limit := row[f"limit{lacks}"]):
        document.note = against(value, limit)
    edits = changes(texts_at(*place(0))[0], texts_at(*place(1))[0]) if direction == "changed" else []
    return Example(direction, rule, document, edits[:_MOST_CHANGES])


def _count(run: Run, asset: str, name: str | None = None) -> int:
    tallies = (run.need(asset, own).tally for own in run.reached(asset))
    return sum(tally.counts.get(name, 0) if name else tally.rows_out for tally in tallies)


def compare(before: Run, after: Run) -> Comparison:
    """As far as both runs went."""
    assets = [
        asset
        for asset in _COMPARED
        if all(len(run.reached(asset)) == len(run.reached("raw_snapshot")) for run in (before, after))
    ]
    ledger = _Ledger()
    for partition in dict.fromkeys([*after.partitions, *before.partitions]):
        for old, new, digits in _pairs(before, after, partition):
            ledger.add(_joined(old, new, assets, digits), old, new)
    moved = ledger.training_set.values()
    ledger.net["documents in the training set"] = sum(
        own.gained_documents - own.lost_documents for own in moved
    )
    ledger.net["tokens in the training set"] = sum(own.gained_tokens - own.lost_tokens for own in moved)
    counted = {
        "documents after the filters": ("filtered_set", None),
        "tokens after the filters": ("token_counts", "tokens"),
        "documents in the training set": ("mixed_sample", None),
        "tokens in the training set": ("mixed_sample", "tokens"),
    }
    totals = {name: _count(before, *how) for name, how in counted.items() if how[0] in assets}
    if "mixed_sample" in assets and before.reached("packed_tokens") == before.reached("mixed_sample"):
        totals["of them held out"] = _count(before, "packed_tokens", "tokens.validation")
    old_plan, new_plan = (
        {str(own["domain"]): int(own["tokens"] or 0) for own in run.need("mix_plan").tables["domains"]}
        if "mixed_sample" in assets and run.fresh("mix_plan")
        else {}
        for run in (before, after)
    )
    return Comparison(
        totals={name: (total, total + ledger.net[name]) for name, total in totals.items()},
        filters=sorted(ledger.filters.values(), key=lambda own: -own.gained_documents - own.lost_documents),
        rewritten=list(ledger.rewritten.values()),
        training_set=list(moved),
        domains={name: (old_plan.get(name, 0), new_plan.get(name, 0)) for name in {**old_plan, **new_plan}},
        examples=[
            _example(direction, rule, candidate)
            for (direction, rule), found in sorted(ledger.candidates.items(), key=_rules_first)
            for candidate in list(found.values())[:_MOST_EXAMPLES]
        ],
    )


def _rules_first(entry: tuple[tuple[Direction, str], object]) -> tuple[bool, str, str]:
    (direction, rule), _ = entry
    return rule == SAMPLING, rule, direction
