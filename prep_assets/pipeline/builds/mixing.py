"""`mix_plan` and `mixed_sample`.

The plan reads token counts twice: for a histogram of each cell's priorities, and then for the few parts in the
bin where the cell's quota runs out. The driver holds histograms, never documents.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from prep_assets.engines.exchange import grouped
from prep_assets.pipeline.builds.duplicates import near_copy_slice
from prep_assets.pipeline.job import Job
from prep_assets.pipeline.shards import ShardFiles
from prep_assets.stages.mix.cuts import BINS, Margin, Result, bins_of, cut_within, histogram, margin_of
from prep_assets.stages.mix.outcome import describe_plan
from prep_assets.stages.mix.quotas import (
    Cell,
    Supply,
    cell_quotas,
    domain_quotas,
    make_up_rounding,
    sites_near_cap,
)
from prep_assets.stages.mix.selection import Choosing, Cut, Ints, Parts, choose, list_parts
from prep_assets.store.manifests import Product, ShardReport, Tally, fingerprint
from prep_assets.store.schemas import MIXED_SAMPLE
from prep_assets.store.tables import conform, numbers

_DOCUMENTS_PER_TASK = 500_000
_SITES_PER_TASK = 5000


class _Counted(NamedTuple):
    domain: str
    shard: ShardFiles
    rows: int


def build_plan(job: Job) -> Product:
    corpus, mix = job.corpus, job.project.mix
    shards = [
        _Counted(partition.source.mix_domain, shard, own.rows_out)
        for partition in corpus.partitions
        for shard, own in zip(
            job.shards(partition, "token_counts"), corpus.need("token_counts", partition).shards, strict=True
        )
    ]
    total = sum(own.rows for own in shards)
    groups = list(grouped(shards, lambda own: own.rows, min(_DOCUMENTS_PER_TASK, total / job.engine.workers)))
    how = Choosing(mix, job.project.pack.validation, _large_sites(job, shards) if mix.max_site_share else {})

    surveys = job.map(_survey, ((group, how) for group in groups))
    histograms, supply = _added_up((found for found, _ in surveys), how)
    quotas = domain_quotas(supply, mix)
    # Every cell costs a rounding, so a site stays a cell of its own only if it comes near its cap.
    how = how._replace(large_sites=sites_near_cap(cell_quotas(supply, quotas, mix), quotas, mix))
    histograms, supply = _added_up([histograms], how)

    def cut(wanted: dict[Cell, int]) -> dict[Cell, Result]:
        margins = {cell: margin_of(histograms[cell], quota) for cell, quota in wanted.items()}
        unsettled = {cell: margin for cell, margin in margins.items() if margin.wanted}
        found = job.map(_marginal_parts, ((group, how, unsettled) for group in groups if unsettled))
        parts = {cell: [part for own in found for part in own.get(cell, ())] for cell in wanted}
        return {cell: cut_within(margins[cell], parts[cell], never_over=bool(cell.site)) for cell in wanted}

    wanted = cell_quotas(supply, quotas, mix)
    results = cut(wanted)
    results |= cut(
        make_up_rounding(supply, quotas, wanted, {cell: own.tokens for cell, own in results.items()}, mix)
    )

    cuts = [[*cell, *result.cut] for cell, result in results.items()]
    index = corpus.need("duplicate_index")
    shared = (mix.seed, mix.weight_by, list(mix.languages), list(mix.lengths), how.validation)
    slices = {
        own.key: fingerprint(
            shared,
            [cut for cut in cuts if cut[0] == own.source.mix_domain],
            index.slices[near_copy_slice(own.key)],
            corpus.need("quality_scores", own).digest if mix.weight_by else None,
        )
        for own in corpus.partitions
    }
    tables, warnings = describe_plan(supply, quotas, results, mix)
    leeway = {
        domain: sum(own.step for cell, own in results.items() if cell.domain == domain) for domain in quotas
    }
    counts = {
        "tokens": sum(own.tokens for own in results.values()),
        "clusters_lost_to_filters": sum(lost for _, lost in surveys),
    }
    return Product(
        digest=fingerprint(quotas, leeway),
        tally=Tally(rows_in=total, rows_out=total, counts=counts),
        slices=slices,
        notes={"quotas": quotas, "leeway": leeway, "cuts": cuts, "large_sites": how.large_sites},
        tables=tables,
        warnings=warnings,
    )


def _added_up(
    parts: Iterable[dict[Cell, Ints]], how: Choosing
) -> tuple[dict[Cell, Ints], dict[Cell, Supply]]:
    histograms: dict[Cell, Ints] = {}
    for cell, own in (entry for part in parts for entry in part.items()):
        cell = cell if cell.site in how.large_sites.get(cell.domain, ()) else cell._replace(site="")
        histograms[cell] = own + histograms.get(cell, 0)
    supply = {
        cell: Supply(int(own[0].sum()), int((own[0] - own[1]).sum()))
        for cell, own in sorted(histograms.items())
    }
    return histograms, supply


def _parts(shard: ShardFiles, domain: str, how: Choosing) -> tuple[pa.Table, Parts]:
    counts = shard.read("token_counts", ["id", "text_hash", "tokens", "parts", "site", "month", "language"])
    near = shard.lookup("duplicate_index", counts, "has_near_copy")["has_near_copy"].fill_null(False)
    score = f"classifier.{how.mix.weight_by}"
    weights = numbers(shard.lookup("quality_scores", counts, score), score) if how.mix.weight_by else None
    return counts, list_parts(counts.append_column("has_near_copy", near), weights, domain, how)


def _by_cell(group: Sequence[_Counted], how: Choosing) -> Iterator[tuple[Cell, Ints, Ints, Ints]]:
    """Priorities, tokens, and the tokens that may be repeated."""
    for domain, shard, _ in group:
        parts = _parts(shard, domain, how)[1]
        for number, cell in enumerate(parts.cells):
            own = parts.cell == number
            yield cell, parts.priority[own], parts.tokens[own], (parts.tokens * ~parts.held_out)[own]


def _survey(group: Sequence[_Counted], how: Choosing) -> tuple[dict[Cell, Ints], int]:
    found: dict[Cell, Ints] = {}
    for cell, priority, *tokens in _by_cell(group, how):
        found[cell] = found.get(cell, np.zeros((2, BINS), np.int64)) + histogram(priority, tokens)
    return found, sum(_clusters_lost(own.shard) for own in group)


def _clusters_lost(shard: ShardFiles) -> int:
    """Clusters of copies of which nothing is left, since a filter dropped the one that was kept."""
    index = shard.read("duplicate_index", ["id", "cluster_size"])
    winners = index.filter(pc.greater(index["cluster_size"], 1))
    return int(shard.lookup("token_counts", winners, "tokens")["tokens"].null_count) if len(winners) else 0


def _marginal_parts(
    group: Sequence[_Counted], how: Choosing, margins: dict[Cell, Margin]
) -> dict[Cell, list[tuple[int, int]]]:
    found: dict[Cell, list[tuple[int, int]]] = {}
    for cell, priority, *tokens in _by_cell(group, how):
        if margin := margins.get(cell):
            own = bins_of(priority) == margin.bin
            sizes = tokens[margin.epochs > 0][own]
            found.setdefault(cell, []).extend(zip(priority[own].tolist(), sizes.tolist(), strict=True))
    return found


def _large_sites(job: Job, shards: Sequence[_Counted]) -> dict[str, list[str]]:
    """Only a domain's largest sites can reach the cap: for the next to, all of those would have to as well."""
    sizes: dict[str, Counter[str]] = {}
    for own, found in zip(shards, job.map(_site_sizes, ((own.shard,) for own in shards)), strict=True):
        sizes.setdefault(own.domain, Counter()).update(found)
        if len(sizes[own.domain]) > 100 * _SITES_PER_TASK:
            sizes[own.domain] = Counter(dict(sizes[own.domain].most_common(50 * _SITES_PER_TASK)))
    most = round(2 / (job.project.mix.max_site_share or 1))
    return {
        domain: sorted(sorted(own, key=lambda site: (-own[site], site))[:most])
        for domain, own in sizes.items()
    }


def _site_sizes(shard: ShardFiles) -> dict[str, int]:
    sizes = (
        shard.read("token_counts", ["site", "tokens"])
        .drop_null()
        .group_by("site")
        .aggregate([("tokens", "sum")])
    )
    largest = sizes.sort_by([("tokens_sum", "descending"), ("site", "ascending")])[:_SITES_PER_TASK]
    return dict(zip(largest["site"].to_pylist(), largest["tokens_sum"].to_pylist(), strict=True))


def build_sample(job: Job) -> Product:
    plan, domain = job.corpus.need("mix_plan").notes, job.partition.source.mix_domain
    cuts = {Cell(*own[:-2]): Cut(*own[-2:]) for own in plan["cuts"] if own[0] == domain}
    return job.map_shards(
        _choose, domain, Choosing(job.project.mix, job.project.pack.validation, plan["large_sites"]), cuts
    )


def _choose(shard: ShardFiles, domain: str, how: Choosing, cuts: dict[Cell, Cut]) -> ShardReport:
    counts, parts = _parts(shard, domain, how)
    table = conform(MIXED_SAMPLE, {"id": counts["id"], **choose(parts, cuts, len(counts))})
    by_language = (
        pa.table([counts["language"], table["tokens"]], ["language", "tokens"])
        .group_by("language")
        .aggregate([("tokens", "sum")])
    )
    tokens = {
        f"tokens.{own['language']}": own["tokens_sum"] for own in by_language.to_pylist() if own["tokens_sum"]
    }
    return shard.write(
        "mixed_sample",
        table,
        read_later=["split", "pieces"],
        counts=tokens | {"tokens": sum(tokens.values())},
    )
