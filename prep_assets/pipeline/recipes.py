"""Exactly what each asset reads. Whatever is not listed here must not affect its content."""

from collections.abc import Iterator, Sequence
from functools import cache
from importlib.util import find_spec
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pydantic import BaseModel

from prep_assets.config.inputs import Input
from prep_assets.config.loading import ProjectFile, similar_path
from prep_assets.config.project import Project
from prep_assets.config.training import TOKENIZER_CONFIG_FILES, TokenizerTraining
from prep_assets.pipeline.card import card_facts
from prep_assets.pipeline.graph import ASSETS, MODELS
from prep_assets.pipeline.inventory import Partition
from prep_assets.pipeline.user_code import code_files
from prep_assets.stages.dedup.banding import band_rows
from prep_assets.store.manifests import fingerprint

if TYPE_CHECKING:
    from prep_assets.pipeline.corpus import Corpus


_LIMITS = {"min_score", "max_score"}


def _named(prefix: str, settings: BaseModel, **selection: Any) -> dict[str, Any]:
    return {f"{prefix}{name}": value for name, value in settings.model_dump(mode="json", **selection).items()}


@cache
def _has_fast_detector() -> bool:
    return find_spec("pycld2") is not None


def tokenizer_training(project: Project) -> TokenizerTraining | None:
    choice = project.tokenizer
    return None if choice.name or choice.path else choice.train or TokenizerTraining()


def wants_templates_removed(project: Project, partition: Partition) -> bool:
    """The standard clauses of formulaic text recur by design."""
    source = partition.source
    by_default = project.dedup.templates and source.kind not in ("formulaic", "code")
    return by_default if source.templates is None else source.templates


def settings_read(corpus: "Corpus", asset: str, partition: Partition | None) -> dict[str, Any]:
    return (
        _partition_settings(corpus.settings, asset, partition)
        if partition
        else _corpus_settings(corpus, asset)
    )


def _partition_settings(project: Project, asset: str, partition: Partition) -> dict[str, Any]:
    source = partition.source
    match asset:
        case "raw_snapshot":
            # Of the kind, reading only asks whether it is code.
            reading = _named("", source, include=set(Input.model_fields) - {"path", "crawl", "kind"})
            return reading | {
                "kind: code": source.kind == "code",
                "reader": source.reader and source.reader.label,
            }
        case "extracted_text":
            return {"extractor": source.extractor or project.extractor}
        case "cleaned_text":
            cleaners = [[own.label, own.sources is not None] for own in project.cleaners_for(partition.name)]
            return _named("clean.", project.cleaning_for(source)) | {"extensions.cleaners": cleaners}
        case "signatures":
            return {"rows in a band": band_rows(project.dedup.threshold)}
        case "deduped_set":
            return {
                "dedup.templates": wants_templates_removed(project, partition),
                "kind: dialogue": source.kind == "dialogue",
            }
        case "quality_scores":
            own_rules = {
                f"extensions.rules.{name}": [own.label, own.sources is not None]
                for name, own in project.own_rules_for(partition.name).items()
            }
            return (
                own_rules
                | {"language_detector": project.language_detector if _has_fast_detector() else "langdetect"}
                | _named("harm.", project.harm, include={"terms", "domains"})
            )
        case "filtered_set":
            rules = _named("rules.", project.rules_for(source))
            # Code files in a source of another kind are held to the code preset.
            for_code = _named("rules.", project.rules_for(source, is_code=True))
            different = {f"{name} (code)": value for name, value in for_code.items() if rules[name] != value}
            limits = {f"range of {name}": own for name, own in project.score_ranges(partition.name).items()}
            return rules | different | limits | _named("privacy.", project.privacy)
        case "mixed_sample":
            return {"domain": source.mix_domain}
    return {}


def _corpus_settings(corpus: "Corpus", asset: str) -> dict[str, Any]:
    project = corpus.settings
    names = list(dict.fromkeys(partition.name for partition in corpus.partitions))
    domains = {name: project.sources[name].mix_domain for name in names}
    match asset:
        case "duplicate_index":
            thresholds = {name: project.threshold_for(project.sources[name]) for name in names}
            scope = _named("dedup.", project.dedup, include={"threshold", "scope"})
            return scope | {"order of sources": names, "thresholds": thresholds}
        case "classifiers":
            trained = (
                _named(f"classifiers.{name}.", own, exclude={"file", *_LIMITS})
                for name, own in project.classifiers.items()
            )
            return {key: value for own in trained for key, value in own.items()}
        case "benchmark_index":
            return _named("decontamination.", project.decontamination, exclude={"files"})
        case "tokenizer":
            given = _named("tokenizer.", project.tokenizer, include={"name", "eos", "compare"})
            if training := tokenizer_training(project):
                # Pinned to the project file: another file in the folder may describe quite another corpus.
                return given | _named("tokenizer.train.", training) | {"project": corpus.name}
            return given
        case "mix_plan":
            return _named("mix.", project.mix) | {
                "pack.validation": project.pack.validation,
                "domains": domains,
            }
        case "training_set":
            given = _named("pack.", project.pack, exclude={"validation"}) | _named(
                "privacy.", project.privacy
            )
            return given | {
                "mix.seed": project.mix.seed,
                "tokenizer.name": project.tokenizer.name,
                "domains": domains,
            }
    return {}


def upstream_read(
    corpus: "Corpus", asset: str, partition: Partition | None
) -> Iterator[tuple[str, Partition | None]]:
    if asset == "tokenizer":
        return  # new data never changes the ids under a checkpoint
    if asset in MODELS:  # a model reads its examples and nothing else
        project = corpus.settings
        examples = {
            "perplexity_models": {name for name, source in project.sources.items() if source.reference},
            "classifiers": {
                name for own in project.classifiers.values() for name in own.positive + own.negative
            },
        }.get(asset, ())
        yield from (("cleaned_text", own) for own in corpus.partitions if own.name in examples)
        return
    for name in ASSETS[asset].upstream:
        own = [partition] if partition and ASSETS[name].partitioned else corpus.partitions_of(name)
        yield from ((name, upstream) for upstream in own)
    if asset == "mix_plan" and corpus.settings.mix.weight_by:
        yield from (("quality_scores", own) for own in corpus.partitions)
    if asset == "training_set":
        yield from (("tokenizer", None), ("mix_plan", None))


def files_named(project: Project, asset: str, source: str | None) -> dict[tuple[str, ...], Sequence[Path]]:
    """The user's own files that an asset reads, by the setting that names them."""
    match asset:
        case "raw_snapshot" if source and (reader := project.sources[source].reader):
            return {("sources", source, "reader"): code_files(reader.file)}
        case "cleaned_text" if source:
            return {
                ("extensions", "cleaners"): [
                    path for own in project.cleaners_for(source) for path in code_files(own.file)
                ]
            }
        case "classifiers":
            return {
                ("classifiers", name, "file"): [own.file]
                for name, own in project.classifiers.items()
                if own.file
            }
        case "benchmark_index":
            return {("decontamination", "files"): project.decontamination.files}
        case "quality_scores" if source:
            return {
                ("harm", "term_files"): project.harm.term_files,
                ("harm", "domain_files"): project.harm.domain_files,
                **{
                    ("extensions", "rules", name): code_files(own.file)
                    for name, own in project.own_rules_for(source).items()
                },
            }
        case "tokenizer" if path := project.tokenizer.path:
            beside = (path.with_name(name) for name in TOKENIZER_CONFIG_FILES)
            return {("tokenizer", "path"): [path, *filter(Path.is_file, beside)]}
    return {}


def check_files_exist(project: ProjectFile) -> None:
    """Before any work, so that a misspelt path does not show only hours into a run."""
    for asset, source in product(ASSETS, project.settings.sources):
        for place, paths in files_named(project.settings, asset, source).items():
            for path in (path for path in paths if not path.is_file()):
                raise project.fault(place, f"there is no file at {path}. {similar_path(path)}")


def files_read(corpus: "Corpus", asset: str, partition: Partition | None) -> dict[str, str]:
    named = files_named(corpus.settings, asset, partition.name if partition else None)
    digests = {".".join(place): corpus.digests.of_files(paths) for place, paths in named.items() if paths}
    if asset == "raw_snapshot" and partition and partition.files:
        digests["input files"] = corpus.digests.of_batch(partition.files, partition.source)
    if asset == "training_set":
        digests["dataset card"] = fingerprint(card_facts(corpus))
    return digests
