"""The assets, in an order in which each comes after all that it reads."""

from typing import NamedTuple

from prep_assets.config.project import suggestion
from prep_assets.errors import PrepError


class Asset(NamedTuple):
    name: str
    partitioned: bool
    upstream: tuple[str, ...]
    code_version: str
    """Raise it with any change that alters the asset's content, so that stored results go out of date."""
    builder: str
    """The function in `builds`, named so that `prep status` need not import it."""
    description: str


MODELS = ("perplexity_models", "classifiers", "benchmark_index")

_GRAPH = (
    Asset("raw_snapshot", True, (), "2", "snapshot:build",
          "The original bytes of each document, with its URL, timestamp and place in the input."),
    Asset("extracted_text", True, ("raw_snapshot",), "2", "extraction:build",
          "The main text, as Markdown."),
    Asset("cleaned_text", True, ("extracted_text",), "2", "cleaning:build",
          "Text with its encoding faults, leftover markup and stray spaces mended."),
    Asset("signatures", True, ("cleaned_text",), "2", "signatures:build",
          "A content hash, MinHash bands and a sketch for each document."),
    Asset("duplicate_index", False, ("signatures",), "2", "duplicates:build",
          "Which documents are copies, and of which, across all sources and batches."),
    Asset("deduped_set", True, ("cleaned_text", "duplicate_index"), "2", "deduped:build",
          "The documents that are no copies, less the template lines of their site."),
    Asset("perplexity_models", False, ("cleaned_text",), "2", "models:build_perplexity",
          "An n-gram model for each language of the sources marked `reference`, if any are."),
    Asset("classifiers", False, ("cleaned_text",), "2", "models:build_classifiers",
          "The classifiers that the project trains from its own examples, if any."),
    Asset("benchmark_index", False, (), "2", "models:build_benchmarks",
          "The n-grams of the benchmarks that must stay out of training, if any are named."),
    Asset("quality_scores", True, ("deduped_set", *MODELS), "2", "scoring:build",
          "Language, rule measurements, perplexity and classifier scores. No verdicts."),
    Asset("filtered_set", True, ("deduped_set", "quality_scores"), "2", "filtering:build",
          "The documents within every limit, with personal data masked."),
    Asset("tokenizer", False, ("filtered_set",), "1", "tokenizer:build",
          "The tokenizer: downloaded, read from a file, or trained once and then pinned."),
    Asset("token_counts", True, ("filtered_set", "tokenizer"), "1", "counting:build",
          "The token ids of each document, and how many they are."),
    Asset("mix_plan", False, ("token_counts", "duplicate_index"), "1", "mixing:build_plan",
          "The token quota of each domain, and the cut that meets it."),
    Asset("mixed_sample", True, ("token_counts", "mix_plan"), "1", "mixing:build_sample",
          "The chosen documents, with their repeats and split."),
    Asset("packed_tokens", True, ("mixed_sample", "token_counts", "tokenizer"), "1", "packing:build",
          "The chosen documents' ids end to end, with EOS after each."),
    Asset("training_set", False, ("packed_tokens",), "2", "training_set:build",
          "All of it shuffled, cut to `seq_len`, written in each format, checked and published."),
)  # fmt: skip

ASSETS = {asset.name: asset for asset in _GRAPH}


def asset_named(name: str) -> Asset:
    if name not in ASSETS:
        raise PrepError(f"There is no asset `{name}`. {suggestion(name, ASSETS)}")
    return ASSETS[name]


def with_ancestors(name: str) -> list[Asset]:
    wanted = {asset_named(name).name}
    for asset in reversed(_GRAPH):
        if asset.name in wanted:
            wanted.update(asset.upstream)
    return [asset for asset in _GRAPH if asset.name in wanted]
