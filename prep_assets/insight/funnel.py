"""How many documents each stage kept, as a table."""

from collections.abc import Iterable

import pandas as pd

from prep_assets.pipeline.card import FUNNEL
from prep_assets.pipeline.corpus import Corpus
from prep_assets.pipeline.inventory import Partition
from prep_assets.store.tallies import add_up


def funnel(corpus: Corpus, partitions: Iterable[Partition] | None = None) -> pd.DataFrame:
    """A row for each stage and source that has fresh partitions: `rows_in`, `rows_out` and a Tally."""
    rows = [
        (asset, own.name, manifest.tally.rows_in, manifest.tally.rows_out, manifest.tally)
        for own in (corpus.partitions if partitions is None else partitions)
        for asset in FUNNEL
        if (manifest := corpus.fresh(asset, own))
    ]
    table = pd.DataFrame(rows, columns=["stage", "source", "rows_in", "rows_out", "tally"])
    return total_by(table, "stage", "source")


def total_by(table: pd.DataFrame, *keys: str) -> pd.DataFrame:
    groups = table.groupby(list(keys), sort=False, as_index=False)
    totals = groups.agg(rows_in=("rows_in", "sum"), rows_out=("rows_out", "sum"), tally=("tally", list))
    return totals.assign(tally=totals["tally"].map(add_up))
