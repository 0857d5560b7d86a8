"""`tokenizer`, and the balanced sample that one is trained on and measured with."""

import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
import xxhash

from prep_assets.config.training import TokenizerTraining
from prep_assets.errors import PrepError
from prep_assets.pipeline.job import Job
from prep_assets.pipeline.recipes import tokenizer_training
from prep_assets.pipeline.shards import ShardFiles
from prep_assets.stages.mix.quotas import fill
from prep_assets.stages.tokenize import files, training
from prep_assets.stages.tokenize.encoding import TokenizerRef
from prep_assets.store.files import write_bytes
from prep_assets.store.manifests import Product, Row, fingerprint
from prep_assets.store.tables import column, numbers
from prep_assets.text.hashing import hash_strings

FILE_NAME = "tokenizer.json"
_SAMPLE = pa.schema([("domain", pa.string()), ("language", pa.string()), ("text", pa.large_string())])
_BYTES_PER_ENTRY = 1000
_SHARDS_PER_DOMAIN = 24
_MEASURED_BYTES, _SHARDS_MEASURED = 1_000_000, 6
_LONGEST_EXCERPT = 100_000  # characters, so that one book does not make up a domain's sample


def stored_tokenizer(job: Job) -> TokenizerRef:
    manifest = job.corpus.need("tokenizer")
    notes = manifest.notes
    return TokenizerRef(
        job.corpus.store.folder_of(manifest) / FILE_NAME,
        notes["eos"],
        notes["eos_id"],
        notes["vocab_size"] - 1,
    )


def build(job: Job) -> Product:
    choice = job.project.tokenizer
    if settings := tokenizer_training(job.project):
        found = _pinned(job, settings)
    else:
        found = (
            job.call(files.from_path, choice.path, choice.eos)
            if choice.path
            else job.call(files.from_hub, choice.name, choice.eos)
        )
    write_bytes(job.folder / FILE_NAME, found.content)
    notes = {
        "eos": found.eos,
        "eos_id": found.eos_id,
        "vocab_size": found.largest_id + 1,
        "positions": found.positions,
    }
    own = TokenizerRef(job.folder / FILE_NAME, found.eos, found.eos_id, found.largest_id)
    # From the other end of the hashes' order, so that it is not the training text unless that is all there is.
    sample = balanced_sample(job, _MEASURED_BYTES, _SHARDS_MEASURED, order=-1)
    return Product(
        digest=fingerprint(xxhash.xxh3_128_hexdigest(found.content), notes),
        notes=notes,
        tables={"characters per token": job.call(_compare, sample, own, choice.compare)},
        warnings=found.warnings,
    )


def _pinned(job: Job, settings: TokenizerTraining) -> files.TokenizerFile:
    """Kept apart from the asset's versions, so that nothing but these settings ever trains it again."""
    eos = job.project.tokenizer.eos or training.EOS
    path = (
        job.corpus.store.root
        / "tokenizers"
        / f"{fingerprint(job.corpus.name, settings.model_dump(), eos)}.json"
    )
    if path.exists():
        return files.from_path(path, eos)
    found = _train(job, settings)
    write_bytes(path, found.content)
    return found


def _train(job: Job, settings: TokenizerTraining) -> files.TokenizerFile:
    size = sum(
        job.corpus.need("filtered_set", own).tally.counts.get("bytes", 0) for own in job.corpus.partitions
    )
    if not size:
        raise PrepError(
            "No document passed the filters, so there is nothing to train on. `prep status` shows why."
        )
    vocab_size = settings.vocab_size or training.vocabulary_for(size)
    sample = balanced_sample(
        job,
        settings.sample_mb * 1e6 if settings.sample_mb else vocab_size * _BYTES_PER_ENTRY,
        _SHARDS_PER_DOMAIN,
    )
    return job.call(_train_on, sample["text"], settings.model, vocab_size, job.project.tokenizer.eos)


def _train_on(texts: pa.ChunkedArray, model: str, vocab_size: int, eos: str | None) -> files.TokenizerFile:
    train = training.train_bpe if model == "bpe" else training.train_unigram
    eos = eos or training.EOS
    found = files.settle(
        train(texts.to_pylist(), vocab_size, eos), eos, lambda _: None, "the trained tokenizer"
    )
    if found.largest_id + 1 < 0.9 * vocab_size:
        found.warnings.append(
            f"The corpus gave only {found.largest_id + 1:,} of the {vocab_size:,} entries asked for."
        )
    return found


def balanced_sample(job: Job, size: float, most_shards: int, order: int = 1) -> pa.Table:
    """About `size` bytes of filtered text, from at most so many shards of each domain.

    Each pair of a domain and a language gives in proportion to the square root of its size, which keeps a large
    one from crowding out the rest and a stray one from taking an equal part.
    """
    by_domain: dict[str, list[ShardFiles]] = {}
    for partition in job.corpus.partitions:
        by_domain.setdefault(partition.source.mix_domain, []).extend(job.shards(partition, "filtered_set"))
    shards = [
        (domain, shard)
        for domain, own in by_domain.items()
        for shard in own[:: math.ceil(len(own) / most_shards) or 1]
    ]
    supply: dict[tuple[str, str], float] = {}
    for (domain, _), sizes in zip(
        shards, job.map(_bytes_by_language, ((shard,) for _, shard in shards)), strict=True
    ):
        for language, own in sizes.items():
            supply[domain, language] = supply.get((domain, language), 0) + own
    room = np.array(list(supply.values()))
    rates = dict(zip(supply, fill(size, np.sqrt(room), room * 0, room) / np.maximum(room, 1), strict=True))
    tasks = (
        (shard, domain, {key[1]: rate for key, rate in rates.items() if key[0] == domain}, order)
        for domain, shard in shards
    )
    return pa.concat_tables([_SAMPLE.empty_table(), *job.map(_excerpts, tasks)])


def _excerpt_bytes(rows: pa.Table) -> np.typing.NDArray[np.float64]:
    return np.asarray(
        numbers(rows, "bytes") * np.minimum(1, _LONGEST_EXCERPT / np.maximum(numbers(rows, "chars"), 1))
    )


def _bytes_by_language(shard: ShardFiles) -> dict[str, float]:
    rows = shard.kept("filtered_set", "language", "bytes", "chars")
    languages, sizes = numbers(rows, "language"), _excerpt_bytes(rows)
    return {language: float(sizes[languages == language].sum()) for language in sorted(set(languages))}


def _excerpts(shard: ShardFiles, domain: str, rates: dict[str, float], order: int) -> pa.Table:
    rows = shard.kept("filtered_set", "language", "bytes", "chars")
    rows = rows.take(np.argsort(hash_strings(column(rows, "id")))[::order].copy())
    languages, sizes, chosen = numbers(rows, "language"), _excerpt_bytes(rows), np.zeros(len(rows), bool)
    for language, rate in rates.items():
        own = languages == language
        chosen[own] = np.cumsum(sizes[own]) - sizes[own] < rate * sizes[own].sum()
    rows = rows.filter(chosen)
    texts = pa.compute.utf8_slice_codeunits(shard.texts("filtered_set", rows), 0, _LONGEST_EXCERPT)
    return pa.table({"domain": pa.repeat(domain, len(rows)), "language": rows["language"], "text": texts})


def _compare(sample: pa.Table, own: TokenizerRef, names: Sequence[str]) -> list[Row]:
    """Characters per token on the same text, by domain and language."""
    tokenizers = {"this tokenizer": own} | {
        name: TokenizerRef(Path(files.download(name, FILE_NAME)), "", 0, 0) for name in names
    }
    groups = (
        sample.group_by(["domain", "language"], use_threads=False).aggregate([("text", "list")]).to_pylist()
    )
    rows: list[Row] = [{"domain": group["domain"], "language": group["language"]} for group in groups]
    for name, tokenizer in tokenizers.items():
        for row, group in zip(rows, groups, strict=True):
            tokens = sum(len(tokenizer.encode(text)) for text in group["text_list"])
            row[name] = round(sum(map(len, group["text_list"])) / max(tokens, 1), 2)
    return rows
