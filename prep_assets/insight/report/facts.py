"""Everything that the report's template shows."""

from itertools import groupby
from typing import Any

import pandas as pd

from prep_assets.insight.charts import bars
from prep_assets.insight.report.checklist import checklist, training_set
from prep_assets.insight.report.pairs import survey_duplicates
from prep_assets.insight.report.rules import survey_rules
from prep_assets.insight.report.sampling import sample_shards
from prep_assets.insight.runs import Run, last_run
from prep_assets.pipeline.corpus import Corpus
from prep_assets.pipeline.funnel import funnel
from prep_assets.store.tallies import add_up

_MOST_BARS = 8


def report_facts(corpus: Corpus) -> dict[str, Any]:
    run = last_run(corpus)
    tallies, sampled, manifest = funnel(run, run.partitions), sample_shards(run), training_set(run)
    is_mixed = len(run.reached("mixed_sample")) == len(run.partitions)
    edited = {
        name: None
        for own in run.reached("filtered_set")
        if run.has_source(own)
        for name in run.edited_settings("filtered_set", own)
    }
    return {
        "folder": corpus.project.path.parent.name,
        "file": corpus.name,
        "training_set": manifest,
        "edited": list(edited),
        "batches": len(run.partitions),
        "stages": tallies,
        "sources": _sources(run),
        "plan": run.need("mix_plan").tables if is_mixed else None,
        "languages": _largest(tallies["mixed_sample"].counts, "tokens.") if is_mixed else "",
        "masked": _largest(tallies["filtered_set"].counts, "masked.") if "filtered_set" in tallies else "",
        "checklist": checklist(corpus, run),
        "rules": survey_rules(run, sampled),
        "documents_read": sum(own.rows for own in sampled if own.weight),
        "duplicates": survey_duplicates(run, sampled),
    }


def _sources(run: Run) -> list[dict[str, Any]]:
    rows = []
    for (name, source), partitions in groupby(run.partitions, lambda own: (own.name, own.source)):
        if not (tallies := funnel(run, list(partitions))):
            continue
        rows.append(
            {
                "name": name,
                "kind": source.kind,
                "licence": source.licence,
                "stages": tallies,
                "dropped": add_up([tallies[stage] for stage in tallies if stage != "mixed_sample"]).dropped,
            }
        )
    return rows


def _largest(counts: dict[str, int], prefix: str) -> str:
    """A chart of the counts with this prefix, or nothing where all are zero."""
    own = pd.Series(
        {key.removeprefix(prefix): count for key, count in counts.items() if key.startswith(prefix)}
    )
    own = own[own > 0].sort_values(ascending=False, kind="stable")
    shown = {str(name): float(count) for name, count in own[:_MOST_BARS].items()}
    return (
        bars(shown | ({"others": own[_MOST_BARS:].sum()} if len(own) > _MOST_BARS else {})) if shown else ""
    )
