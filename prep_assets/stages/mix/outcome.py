"""A plan against what was asked of it, as tables and warnings."""

from collections import Counter
from collections.abc import Mapping

from prep_assets.config.training import Mix
from prep_assets.stages.mix.cuts import Result
from prep_assets.stages.mix.quotas import CODE, Cell, Supply
from prep_assets.store.manifests import Row

SHARE_TOLERANCE = 0.001
_TARGET_TOLERANCE = 0.01


def describe_plan(
    supply: Mapping[Cell, Supply], quotas: Mapping[str, int], results: Mapping[Cell, Result], mix: Mix
) -> tuple[dict[str, list[Row]], list[str]]:
    available: Counter[str] = Counter()
    taken: Counter[str] = Counter()
    languages: Counter[object] = Counter()
    lengths: Counter[object] = Counter()
    for cell, result in results.items():
        available[cell.domain] += supply[cell].tokens
        taken[cell.domain] += result.tokens
        languages[cell.language] += result.tokens * (cell.language != CODE)
        lengths[cell.length] += result.tokens
    total, planned = max(taken.total(), 1), sum(quotas.values())
    domains: list[Row] = []
    warnings = []
    for domain, quota in quotas.items():
        share, wanted = taken[domain] / total, quota / planned
        domains.append(
            {
                "domain": domain,
                "available": available[domain],
                "planned": quota,
                "tokens": taken[domain],
                "planned share": round(wanted, 4),
                "share": round(share, 4),
                "epochs": round(taken[domain] / max(available[domain], 1), 3),
            }
        )
        if mix.shares and domain not in mix.shares and available[domain]:
            warnings.append(
                f"The domain `{domain}` has {available[domain]:,} tokens and no share, so none of it is used. "
                "Give it one in `mix.shares`, or 0 to say that this is meant."
            )
        if abs(share - wanted) > SHARE_TOLERANCE:
            warnings.append(
                f"`{domain}` has {share:.1%} for {wanted:.1%} planned: its documents are large for the budget."
            )
    targets: list[tuple[str, float, Counter[object], object]] = [
        (f"language {name}", share, languages, name) for name, share in mix.languages.items()
    ]
    targets += [
        (f"length up to {name:,}", share, lengths, number)
        for number, (name, share) in enumerate(mix.lengths.items())
    ]
    met: list[Row] = []
    for label, wanted, found, key in targets:
        share = found[key] / max(found.total(), 1)
        met.append({"target": label, "planned share": wanted, "share": round(share, 4)})
        if abs(share - wanted) > _TARGET_TOLERANCE:
            warnings.append(
                f"The target for {label} is {wanted:.1%}, and the data allows {share:.1%}. A smaller total may meet it."
            )
    return {"domains": domains} | ({"targets": met} if met else {}), warnings
