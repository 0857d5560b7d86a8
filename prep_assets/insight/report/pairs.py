"""Similar documents side by side, above and below the threshold, for choosing it."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from prep_assets.insight.changes import Marked, side_by_side
from prep_assets.insight.charts import distribution
from prep_assets.insight.copies import MOST_DOCUMENTS, Signed, copies_among
from prep_assets.insight.excerpts import label, origins
from prep_assets.insight.report.sampling import Sampled, texts_of
from prep_assets.insight.runs import Run

_EDGES = (1, 0.95, 0.9, 0.85, 0.8, 0.7, 0.6, 0.5)
_PAIRS_PER_BAND, _PAIR_CHARS = 2, 480
_LINK = ["id", "duplicate_of", "similarity"]


@dataclass
class Side:
    id: str
    partition: str
    origin: str
    text: Marked


@dataclass
class Pair:
    similarity: float
    is_dropped: bool
    first: Side
    second: Side


@dataclass
class Band:
    title: str
    dropped: int
    kept: int
    pairs: list[Pair]


@dataclass
class Duplicates:
    thresholds: dict[str, float]
    compared: int
    documents: int
    chart: str
    bands: list[Band]


def survey_duplicates(run: Run, sampled: Sequence[Sampled]) -> Duplicates | None:
    sampled = [own for own in sampled if "deduped_set" in own.shard.paths]
    if not sampled:
        return None
    index = run.need("duplicate_index")
    share = min(1, MOST_DOCUMENTS / sum(own.rows for own in sampled))
    signed = [Signed(own.partition, own.shard, int(own.rows * share)) for own in sampled]
    homes = pd.concat(
        pd.Series(number, own.shard.read("signatures", ["id"])[: own.rows]["id"].to_pandas(), int)
        for number, own in enumerate(signed)
    )
    stored = pd.concat(
        own.shard.read("duplicate_index", [*_LINK, "reason"]).to_pandas() for own in signed
    ).dropna()
    lower = copies_among(run, signed, min(_EDGES)).select(_LINK).to_pandas()
    lower = lower[~lower["id"].isin(stored["id"]) & ~lower["duplicate_of"].isin(stored["id"])]
    links = pd.concat([stored, lower], ignore_index=True).sort_values("id")
    links = links.assign(shard=links["id"].map(homes), first_shard=links["duplicate_of"].map(homes))
    links = links.dropna(subset=["shard", "first_shard"]).astype({"shard": int, "first_shard": int})

    is_exact = links["reason"] == "exact_duplicate"
    near = links[~is_exact]
    groups = {"Identical": links[is_exact]} | {
        f"{low:.2f} to {high:.2f}": near[
            near["similarity"].between(low, high, "both" if high == 1 else "left")
        ]
        for high, low in pairwise(_EDGES)
    }
    shown = {title: _varied(own) for title, own in groups.items() if len(own)}
    places = [
        place
        for own in shown.values()
        for names in (("shard", "id"), ("first_shard", "duplicate_of"))
        for place in zip(own[names[0]], own[names[1]], strict=True)
    ]
    texts = texts_of(sampled, "cleaned_text", places)
    bands = []
    for title, own in shown.items():
        dropped = int(groups[title]["reason"].count())
        pairs = [_pair(row, sampled, texts) for row in own.to_dict("records")]
        bands.append(Band(title, dropped, len(groups[title]) - dropped, pairs))
    thresholds = _thresholds(index.recipe.settings["thresholds"])
    similarities = near["similarity"].to_numpy(float)
    chart = (
        distribution(similarities, np.ones(len(near)), near["reason"].notna().to_numpy(), thresholds)
        if len(near)
        else ""
    )
    return Duplicates(thresholds, len(homes), index.tally.rows_in, chart, bands)


def _thresholds(by_source: dict[str, float]) -> dict[str, float]:
    usual = float(pd.Series(by_source).mode().min())
    others = {
        own: [name for name in by_source if by_source[name] == own]
        for own in set(by_source.values()) - {usual}
    }
    return {"threshold": usual} | {
        f"for {', '.join(names)}"[:28]: own for own, names in sorted(others.items())
    }


def _varied(links: pd.DataFrame) -> pd.DataFrame:
    """From different shards and clusters, as far as there are any."""
    repeats = links.groupby("shard").cumcount() + links.groupby("duplicate_of").cumcount()
    chosen = links.iloc[np.argsort(repeats.to_numpy(), kind="stable")[:_PAIRS_PER_BAND]]
    return chosen.sort_values("similarity", ascending=False)


def _pair(link: dict[Any, Any], sampled: Sequence[Sampled], texts: dict[str, str]) -> Pair:
    ids, homes = (link["duplicate_of"], link["id"]), (sampled[link["first_shard"]], sampled[link["shard"]])
    marked = side_by_side(texts[ids[0]], texts[ids[1]], _PAIR_CHARS)
    first, second = (
        Side(id, label(home.partition.key), origins(home.shard, [id])[0], text)
        for id, home, text in zip(ids, homes, marked, strict=True)
    )
    return Pair(link["similarity"], pd.notna(link["reason"]), first, second)
