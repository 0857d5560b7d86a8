"""The dataset card: where the training set came from, under which licences and rules."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from prep_assets.pipeline.funnel import FUNNEL, funnel
from prep_assets.store.tallies import add_up

if TYPE_CHECKING:
    from prep_assets.pipeline.corpus import Corpus

_RULED_BY_SOURCE = ("extracted_text", "cleaned_text", "deduped_set", "quality_scores", "filtered_set")
_RESTRICTED = re.compile(
    r"\bnc\b|\bbync|non[- ]?commercial|not for commercial|research|academic|educational (use|purpose)|personal use|"
    r"非商[业業用]|(禁止|不得|不可|不能).{0,4}商[业業用]|研究|学术|學術|科研",
    re.IGNORECASE,
)
_UNSTATED = ("", "none", "unknown", "none stated", "n/a", "未知", "无")


def licence_concern(licence: str | None) -> str | None:
    if (licence or "").strip().lower() in _UNSTATED:
        return "no licence is recorded"
    return (
        "the licence is research-only or non-commercial"
        if _RESTRICTED.search(str(licence).replace("_", "-"))
        else None
    )


def card_facts(corpus: "Corpus") -> dict[str, Any]:
    """All that the card says of the pipeline. Nothing in it depends on when or where that ran."""
    sources = {}
    for name in dict.fromkeys(partition.name for partition in corpus.partitions):
        source, own = corpus.settings.sources[name], [own for own in corpus.partitions if own.name == name]
        for partition in own:
            corpus.need(FUNNEL[-1], partition)
        tallies = funnel(corpus, own)
        rules = {
            key: value
            for asset in _RULED_BY_SOURCE
            for key, value in corpus.need(asset, own[0]).recipe.settings.items()
        }
        sources[name] = {
            **source.model_dump(include={"kind", "licence", "version", "collected"}),
            "domain": source.mix_domain,
            "snapshots": {
                partition.batch: corpus.need("raw_snapshot", partition).digest for partition in own
            },
            "documents": {"input": tallies["raw_snapshot"].rows_in}
            | {key: own.rows_out for key, own in tallies.items()},
            "dropped": add_up(list(tallies.values())).dropped,
            "tokens": tallies["mixed_sample"].counts.get("tokens", 0),
            "rules": {key: value for key, value in rules.items() if re.fullmatch(r"[\w.]+", key)},
        }
    shared = corpus.settings.model_dump(mode="json", include={"dedup", "mix", "pack"})
    return {
        "sources": sources,
        "settings": {f"{group}.{key}": value for group in shared for key, value in shared[group].items()},
    }


def _cell(value: object) -> str:
    """Names and licences are the user's text, and must not be read as Markdown or HTML."""
    if isinstance(value, int) and not isinstance(value, bool):
        return f"{value:,}"
    return re.sub(r"[\\`*\[\]<>|&]", r"\\\g<0>", " ".join(str("-" if value is None else value).split()))


def _table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [[*map(_cell, header)], ["---"] * len(header), *([*map(_cell, row)] for row in rows)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def render_card(facts: Mapping[str, Any], manifest: Mapping[str, Any]) -> str:
    sources, total = facts["sources"], manifest["total_tokens"]
    concerns = [
        f"- {_cell(name)}: {concern}."
        for name, own in sources.items()
        if (concern := licence_concern(own["licence"]))
    ]
    rule_values: dict[str, dict[str, list[str]]] = {}
    for name, own in sources.items():
        for key, value in own["rules"].items():
            rule_values.setdefault(key, {}).setdefault("off" if value is None else str(value), []).append(
                name
            )
    described = ("kind", "domain", "licence", "version", "collected", "tokens")
    counted = ("documents", "tokens", "rows", "leftover_tokens")
    sections = [
        "# Dataset card",
        f"{total:,} tokens in rows of {manifest['seq_len']:,}, as {manifest['dtype']}, "
        f"with EOS id {manifest['eos_id']}. "
        f"Made by prep {manifest['prep_version']}; version `{manifest['version']}`.",
        _table(
            ["split", *counted],
            ([split, *map(own.get, counted)] for split, own in manifest["splits"].items()),
        ),
        _table(
            ["domain", "tokens", "share"],
            (
                [domain, tokens, f"{tokens / total:.2%}"]
                for domain, tokens in manifest["tokens_by_domain"].items()
            ),
        ),
        "## Sources",
        _table(["source", *described], ([name, *map(own.get, described)] for name, own in sources.items())),
        *(["Check these before you train or publish:", "\n".join(concerns)] if concerns else []),
        _table(
            ["source", "batch", "snapshot"],
            ([name, *entry] for name, own in sources.items() for entry in own["snapshots"].items()),
        ),
        "## Documents after each stage",
        _table(
            ["source", "input", *FUNNEL],
            ([name, *own["documents"].values()] for name, own in sources.items()),
        ),
        _table(
            ["source", "dropped as", "documents"],
            ([name, *entry] for name, own in sources.items() for entry in own["dropped"].items()),
        ),
        "## Rules",
        _table(
            ["setting", "value", "sources"],
            [
                *(
                    [key, value, "all" if len(names) == len(sources) else ", ".join(names)]
                    for key, values in rule_values.items()
                    for value, names in values.items()
                ),
                *([key, value, "all"] for key, value in facts["settings"].items()),
            ],
        ),
        "## Files",
        _table(
            ["file", "bytes", "SHA-256"],
            ([name, *entry.values()] for name, entry in manifest["files"].items()),
        ),
    ]
    return "\n\n".join(sections) + "\n"
