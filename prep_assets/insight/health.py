"""Signs that a partition deserves a look. They warn, in Dagster and at the end of a run, and block nothing."""

from collections.abc import Callable, Iterator
from statistics import median
from typing import NamedTuple

from prep_assets.pipeline.corpus import Corpus
from prep_assets.pipeline.graph import ASSETS
from prep_assets.pipeline.inventory import Partition
from prep_assets.store.manifests import Tally
from prep_assets.store.tallies import add_up

_MOST_DUPLICATES, _MOST_SYMBOLS, _MOST_DROPPED = 0.30, 0.15, 0.5
_MOST_BY_ONE_RULE = 0.3
_LEAST_ROWS_TO_COMPARE = 30
_LENGTH_FACTOR, _SHARE_GAP = 5, 0.3
# Left out on purpose, or ordinary among web pages; the rest of a reader's or parser's reasons mean lost input.
_EXPECTED = (
    *("vendored", "version_control", "hidden_file", "binary_file", "link", "not_a_document", "not_text"),
    *("redirect", "revisit", "http_status", "not_an_article", "no_main_text", "empty", "no_documents"),
)

Tallies = list[tuple[Partition, Tally]]


class HealthCheck(NamedTuple):
    name: str
    asset: str
    description: str
    find: Callable[[Tallies], Iterator[str]]

    def warnings(self, corpus: Corpus) -> list[str]:
        fresh = ((own, corpus.fresh(self.asset, own)) for own in corpus.partitions)
        return list(self.find([(own, manifest.tally) for own, manifest in fresh if manifest]))


def duplicate_rate(tally: Tally) -> float:
    return sum(tally.dropped.get(reason, 0) for reason in ("exact_duplicate", "near_duplicate")) / max(
        tally.rows_in, 1
    )


def _duplicates(tallies: Tallies) -> Iterator[str]:
    for partition, tally in tallies:
        if (rate := duplicate_rate(tally)) > _MOST_DUPLICATES:
            yield f"{partition.key}: {rate:.0%} of its documents are duplicates."


def _symbols(tallies: Tallies) -> Iterator[str]:
    for partition, tally in tallies:
        if (spread := tally.spreads.get("symbol_share")) and spread.mean > _MOST_SYMBOLS:
            yield f"{partition.key}: the mean symbol share of its prose is {spread.mean:.0%}."


def _by_source(tallies: Tallies) -> Iterator[tuple[str, Tallies, Tally]]:
    by_source: dict[str, Tallies] = {}
    for entry in tallies:
        by_source.setdefault(entry[0].name, []).append(entry)
    return ((name, own, add_up([tally for _, tally in own])) for name, own in by_source.items())


def _most_dropped(tallies: Tallies) -> Iterator[str]:
    for name, own, total in _by_source(tallies):
        if total.rows_out < (1 - _MOST_DROPPED) * total.rows_in:
            worst, reason = (
                max(own, key=lambda entry: entry[1].rows_in - entry[1].rows_out)[0],
                next(iter(total.dropped)),
            )
            share = 1 - total.rows_out / total.rows_in
            yield f"{name}: {share:.0%} of its documents are dropped here, most as {reason}, and most in {worst.key}."


def _harsh_rules(tallies: Tallies) -> Iterator[str]:
    for name, _, total in _by_source(tallies):
        for reason, count in total.dropped.items():
            if total.rows_in >= _LEAST_ROWS_TO_COMPARE and count > _MOST_BY_ONE_RULE * total.rows_in:
                yield (
                    f"{name}: one rule, {reason}, drops {count / total.rows_in:.0%} of its documents. "
                    f"Read some with `prep show filtered_set --dropped --source {name}`."
                )


def _unreadable(tallies: Tallies) -> Iterator[str]:
    for partition, tally in tallies:
        if lost := [
            f"{count:,} {reason}" for reason, count in tally.dropped.items() if reason not in _EXPECTED
        ]:
            yield f"{partition.key}: some input could not be read ({', '.join(lost)})."


def _unusual(tallies: Tallies) -> Iterator[str]:
    def traits(tally: Tally) -> dict[str, float]:
        languages = {
            f"share of {key.partition('.')[2]}": count / tally.rows_out
            for key, count in tally.counts.items()
            if key.startswith("language.")
        }
        return {
            "share kept": tally.rows_out / tally.rows_in,
            "median length": tally.spreads["length"].percentiles[50],
            **languages,
        }

    # Batches may be months, languages or sites, so the warning names those that it compares with.
    seen: dict[str, list[tuple[str, dict[str, float]]]] = {}
    for partition, tally in tallies:
        if tally.rows_in < _LEAST_ROWS_TO_COMPARE or not tally.rows_out:
            continue
        own, before = traits(tally), seen.setdefault(partition.name, [])
        for trait, value in own.items() if before else ():
            usual = median(other.get(trait, 0) for _, other in before)
            others = before[0][0] + f" to {before[-1][0]} (their median)" * (len(before) > 1)
            if trait == "median length" and max(value, usual) > _LENGTH_FACTOR * min(value, usual):
                yield f"{partition.key}: its median length is {value:,.0f}, against {usual:,.0f} in {others}."
            elif trait != "median length" and abs(value - usual) > _SHARE_GAP:
                yield f"{partition.key}: its {trait} is {value:.0%}, against {usual:.0%} in {others}."
        before[:] = [*before[-11:], (partition.key, own)]


HEALTH_CHECKS = (
    *(
        HealthCheck("readable_input", asset, "All input could be read.", _unreadable)
        for asset in ("raw_snapshot", "extracted_text")
    ),
    HealthCheck(
        "duplicate_rate", "deduped_set", "At most 30% of each partition are duplicates.", _duplicates
    ),
    HealthCheck("symbol_share", "quality_scores", "The mean symbol share of prose is at most 15%.", _symbols),
    *(
        HealthCheck("keeps_most", asset, "The stage keeps at least half of each source.", _most_dropped)
        for asset in ("raw_snapshot", "extracted_text", "cleaned_text", "deduped_set", "filtered_set")
    ),
    HealthCheck("one_rule", "filtered_set", "No one rule drops over 30% of a source.", _harsh_rules),
    HealthCheck("usual_batch", "filtered_set", "The batches of a source are alike.", _unusual),
)


def all_warnings(corpus: Corpus) -> list[str]:
    found = list(corpus.warnings)
    for asset in ASSETS:
        found += (
            f"{asset}: {own}"
            for check in HEALTH_CHECKS
            if check.asset == asset
            for own in check.warnings(corpus)
        )
        for partition in corpus.partitions_of(asset):
            manifest, where = corpus.fresh(asset, partition), f"{partition.key}: " if partition else ""
            found += (f"{asset}: {where}{warning}" for warning in (manifest.warnings if manifest else ()))
    return found
