"""The text that models are measured on: passages of validation documents that no project trains on.

One project's validation document may be the other's training document, or a copy of one that was never
deduplicated. So each is checked by its id, and by its wording against all that a model can be shown.
Nothing here depends on which project is named first.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import xxhash

from prep_assets.errors import PrepError
from prep_assets.evaluation.packed import PackedSet
from prep_assets.insight.rows import stored_shards
from prep_assets.pipeline.builds.shuffling import piece_texts
from prep_assets.stages.dedup.signatures import SHINGLE_UNITS, shingles
from prep_assets.store.tables import column
from prep_assets.text.buffers import Texts
from prep_assets.text.compiled import I64, U64
from prep_assets.text.hashing import hash_strings
from prep_assets.text.units import split_units

PASSAGE_BYTES = 2048
PASSAGES_PER_DOMAIN = 100
MOST_OVERLAP = 0.2
"""Of a passage's runs of ten units. A copy with every fifteenth word changed still has a third of them."""
_CANDIDATES_PER_DOMAIN = 10 * PASSAGES_PER_DOMAIN
_TOKENS_AT_A_TIME = 2_000_000


class Passage(NamedTuple):
    id: str
    domain: str
    text: str
    kept_by: tuple[str, ...] = ()
    """The projects whose deduplication and filters keep the document."""


def held_out(projects: Sequence[PackedSet]) -> tuple[list[Passage], Counter[str]]:
    """The passages, and how many candidates were set aside for each reason."""
    found = sorted(
        (passage for own in projects for passage in _validation_passages(own)),
        key=lambda own: (_hash(own.id), _hash(own.text), own.domain),
    )
    # Where the projects cleaned a document differently, the hashes choose between the two texts.
    candidates = list({own.id: own for own in found}.values())
    ids = pa.array([own.id for own in candidates], pa.string())
    trained = {key for own in projects for rows in own.index("train") for key in _among(rows, ids)}
    overlaps = _overlaps([own.text for own in candidates], projects)
    kept = {
        own.name: {
            key
            for shard in stored_shards(own.corpus, "filtered_set")
            for key in _among(shard.files.kept("filtered_set"), ids)
        }
        for own in projects
    }
    passages, taken, set_aside = [], Counter[str](), Counter[str]()
    for passage, overlap in zip(candidates, overlaps, strict=True):
        if taken[passage.domain] == PASSAGES_PER_DOMAIN:
            continue
        if passage.id in trained:
            set_aside["trained_on"] += 1
        elif np.isnan(overlap):
            set_aside["too_short"] += 1
        elif overlap > MOST_OVERLAP:
            set_aside["near_copy"] += 1
        else:
            taken[passage.domain] += 1
            passages.append(
                passage._replace(kept_by=tuple(name for name in kept if passage.id in kept[name]))
            )
    if not passages:
        raise PrepError(
            f"There is no held-out text: of {len(candidates):,} validation documents, none is free of the "
            "training text. Raise `pack.validation`"
            + (", and give both projects the same value and the same `mix.seed`." if projects[1:] else ".")
        )
    return passages, set_aside


def _hash(text: str) -> int:
    return xxhash.xxh3_64_intdigest(text.encode())


def _among(rows: pa.Table, ids: pa.Array) -> list[str]:
    return list(rows["id"].filter(pc.is_in(rows["id"], ids)).to_pylist())


def _validation_passages(project: PackedSet) -> Iterator[Passage]:
    """From the stored text, since a user's tokenizer may not give all of it back from the ids."""
    if not (indexes := list(project.index("validation"))):
        return
    index = pa.concat_tables(indexes)
    index = index.take(np.argsort(hash_strings(column(index, "id"))))
    wanted = pa.concat_tables(
        index.filter(pc.equal(index["domain"], domain))[:_CANDIDATES_PER_DOMAIN]
        for domain in index["domain"].unique()
    )
    for shard in stored_shards(project.corpus, "packed_tokens"):
        pieces = shard.files.read("packed_tokens", ["id", "start", "end", "is_whole"])
        pieces = pieces.filter(pc.is_in(pieces["id"], column(wanted, "id")))
        for key, text in zip(pieces["id"].to_pylist(), piece_texts(shard.files, pieces), strict=True):
            # From anywhere in it: the starts of documents are titles, bylines and licence headers.
            content = text.as_py().encode()
            start = _hash(key) % max(1, len(content) - PASSAGE_BYTES + 1)
            passage = content[start : start + PASSAGE_BYTES].decode(errors="ignore")
            yield Passage(key, shard.partition.source.mix_domain, passage)


def _runs(texts: Sequence[str]) -> tuple[U64, I64]:
    """A key for each run of ten units, which is two shingles, and the text that it is in."""
    hashes, bounds = shingles(split_units(Texts.of(texts)))
    owners = np.repeat(np.arange(len(texts)), np.diff(bounds))
    first, second = slice(None, -SHINGLE_UNITS), slice(SHINGLE_UNITS, None)
    whole = owners[first] == owners[second]
    return (hashes[first].astype(np.uint64) << np.uint64(32) | hashes[second])[whole], owners[first][whole]


def _overlaps(texts: Sequence[str], projects: Sequence[PackedSet]) -> list[float]:
    """The share of each text's runs that occur anywhere in the training tokens; NaN where it has none."""
    keys, owners = _runs(texts)
    wanted, seen = pa.array(keys), np.zeros(keys.size, bool)
    for project in projects:
        for start in range(0, project.tokens.size, _TOKENS_AT_A_TIME):
            text = project.tokenizer.decode(project.tokens[start : start + _TOKENS_AT_A_TIME])
            trained = pa.array(_runs([text])[0])
            seen |= np.asarray(pc.is_in(wanted, trained.filter(pc.is_in(trained, wanted))))
    totals = np.bincount(owners, minlength=len(texts))
    return list(np.bincount(owners, seen, len(texts)) / np.where(totals, totals, np.nan))
