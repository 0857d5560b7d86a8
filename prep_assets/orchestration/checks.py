"""Asset checks. They are unpartitioned, and name partitions and documents in their evidence."""

from collections.abc import Iterator, Sequence

import dagster as dg

from prep_assets.errors import GateClosed
from prep_assets.exports.findings import CHECKS, merge
from prep_assets.insight.health import HEALTH_CHECKS
from prep_assets.pipeline.corpus import Corpus
from prep_assets.pipeline.runner import Outcome


def check_specs(asset: str, key: dg.AssetKey) -> list[dg.AssetCheckSpec]:
    if asset == "training_set":
        return [
            dg.AssetCheckSpec(name, asset=key, description=f"No {faults}.", blocking=True)
            for name, faults in CHECKS.items()
        ]
    return [
        dg.AssetCheckSpec(own.name, asset=key, description=own.description)
        for own in HEALTH_CHECKS
        if own.asset == asset
    ]


def check_results(corpus: Corpus, asset: str, outcomes: Sequence[Outcome]) -> Iterator[dg.AssetCheckResult]:
    for check in (own for own in HEALTH_CHECKS if own.asset == asset):
        warnings = check.warnings(corpus)
        yield dg.AssetCheckResult(
            check_name=check.name,
            passed=not warnings,
            severity=dg.AssetCheckSeverity.WARN,
            metadata={
                "warnings": len(warnings),
                "evidence": dg.MetadataValue.text("\n".join(warnings[:100]) or "none"),
            },
        )
    if asset != "training_set":
        return
    manifest, error = outcomes[0].manifest, outcomes[0].error
    if manifest is None and not isinstance(error, GateClosed):
        return
    findings = merge([manifest.notes["checks"] if manifest else getattr(error, "findings", {})])
    for name in CHECKS:
        finding = findings.get(name)
        evidence = (", ".join(finding.examples) or "none") if finding else "does not apply to these settings"
        yield dg.AssetCheckResult(
            check_name=name,
            passed=not (finding and finding.faults),
            severity=dg.AssetCheckSeverity.WARN
            if name in corpus.settings.pack.skip_checks
            else dg.AssetCheckSeverity.ERROR,
            metadata={
                "faults": finding.faults if finding else 0,
                "evidence": dg.MetadataValue.text(evidence),
            },
        )
