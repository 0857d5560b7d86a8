"""How much of any one benchmark item a document holds.

An item is looked for whole, by its question, and by each long field. Each of these is a probe, and its score
is the share of its units that lie in n-grams which the document has too.
"""

import re
from collections.abc import Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from prep_assets.config.screening import Decontamination
from prep_assets.stages.screening.rows import read_rows
from prep_assets.text.buffers import Texts
from prep_assets.text.compiled import I64, U8, U32, U64, kernel
from prep_assets.text.units import IS_IDEOGRAPH, Units, split_units

SCHEMA = pa.schema([("benchmark_overlap", pa.float32()), ("benchmark_item", pa.string())])

_QUESTION_FIELDS = (
    *("question", "prompt", "problem", "query", "instruction", "input", "text"),
    *("ctx", "sentence", "goal", "premise", "问题", "题目"),
)
_METADATA = re.compile(r"(?:.*_)?(?:id|idx|index|url|label|subject|category|source|split|type|level)", re.I)
_MOST_ITEMS, _MOST_PLACES = 3, 48
"""An n-gram in more items than this is a stock phrase, and one in more places a pattern. Neither counts."""
_SHORTEST_WORDS, _SHORTEST_IDEOGRAPHS = 15, 20
"""A shorter question is scored as if it had this length, since any text may say so little by chance."""
_QUESTION, _WHOLE, _OTHER_FIELD = 1.0, 0.7, 2.5
"""That length is scaled for each kind of probe. A question with its options is no accident, however short;
an answer alone is often a saying, a fact or an idiom of code."""
_COMPLETE = 0.55
"""Down to this share of that length, a probe that is found to the last unit still scores 1."""
_WIDEST_GAP = 32
"""Shared n-grams that lie further apart in the document are separate passages, and do not add up."""
_MOST_REPEATS = 8
"""Later occurrences of an n-gram in one document are passed over, which keeps the work linear."""
_WORTH_NAMING = 0.3


def _strings(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, list | dict):
        for part in value.values() if isinstance(value, dict) else value:
            yield from _strings(part)


def _read_items(path: Path, wanted: tuple[str, ...]) -> Iterator[tuple[str, list[str]]]:
    """The name of each item and its fields, the question first."""
    for line, question, row in read_rows(path, wanted[:1] or _QUESTION_FIELDS, "fields"):
        names = wanted[1:] if wanted else [name for name in row if not _METADATA.fullmatch(name)]
        yield f"{path.name}:{line}", [question, *("\n".join(_strings(row.get(name))) for name in names)]


@cache
def _option_labels() -> U32:
    """Passed over on both sides, since each copy of a multiple-choice item labels its options its own way."""
    return split_units(Texts.of(["a b c d e 1 2 3 4"])).hashes


def _ngrams(units: Units, length: int, sieve: U8) -> tuple[U64, I64, I64]:
    """The hash, text and place in that text of each n-gram that passes the sieve."""
    keys, (texts, places) = np.empty(len(units.hashes), np.uint64), np.empty((2, len(units.hashes)), np.int64)
    kept = np.empty(np.diff(units.bounds).max(initial=0), np.uint32)
    count = _sift(units.hashes, units.bounds, _option_labels(), length, sieve, kept, keys, texts, places)
    return keys[:count], texts[:count], places[:count]


def _covered(groups: I64, places: I64, length: int) -> tuple[I64, I64]:
    """Each group, and how many units the n-grams at its places cover."""
    order = np.lexsort((places, groups))
    names, firsts = np.unique(groups[order], return_index=True)
    added = np.minimum(np.diff(places[order], prepend=0), length)
    added[firsts] = length
    return names, np.add.reduceat(added, firsts)


def index_benchmarks(settings: Decontamination) -> dict[str, NDArray[Any]]:
    names: list[str] = []
    probes: dict[str, tuple[int, float]] = {}  # for each text, its item and its kind
    for path in settings.files:
        for name, (question, *others) in _read_items(path, settings.fields):
            probes.setdefault(question, (len(names), _QUESTION))
            probes.setdefault("\n".join((question, *others)), (len(names), _WHOLE))
            for text in others:
                probes.setdefault(text, (len(names), _OTHER_FIELD))
            names.append(name)
    items = np.array([item for item, _ in probes.values()], np.int64)
    kinds = np.array([kind for _, kind in probes.values()])
    units = split_units(Texts.of(list(probes)))
    lengths = np.diff(units.bounds)
    ideographs = np.diff(np.append(0, np.cumsum((units.flags & IS_IDEOGRAPH) > 0))[units.bounds])
    shortest = _SHORTEST_WORDS + (_SHORTEST_IDEOGRAPHS - _SHORTEST_WORDS) * ideographs / np.maximum(
        lengths, 1
    )
    shortest *= kinds

    keys, probe, place = _ngrams(units, settings.ngram, np.full(1, 0xFF, np.uint8))
    _, ngram, places_with = np.unique(keys, return_inverse=True, return_counts=True)
    items_with = np.bincount(np.unique(ngram << 32 | items[probe]) >> 32)
    is_kept = (items_with[ngram] <= _MOST_ITEMS) & (places_with[ngram] <= _MOST_PLACES)
    is_kept &= ((kinds != _OTHER_FIELD) | (lengths >= shortest))[probe]
    order = np.flatnonzero(is_kept)[np.argsort(keys[is_kept], kind="stable")]
    keys, probe, place = keys[order], probe[order], place[order]

    findable, size = _covered(probe, place, settings.ngram)
    sizes = shortest.copy()
    sizes[findable] = np.maximum(shortest[findable], size)
    sieve = np.zeros(1 << (4 * len(keys)).bit_length(), np.uint8)
    bits = (keys >> np.uint64(30)).astype(np.int64) % (8 * len(sieve))
    np.bitwise_or.at(sieve, bits >> 3, (1 << (bits & 7)).astype(np.uint8))
    return {
        "ngram": np.array(settings.ngram),
        "sieve": sieve,
        "keys": keys,
        "probes": probe.astype(np.int32),
        "places": place.astype(np.int32),
        "sizes": sizes.astype(np.float32),
        "complete": np.where(lengths >= _COMPLETE * shortest, lengths, -1),
        "items": items,
        "names": np.array([name.encode() for name in names], np.bytes_),
    }


def _shared(units: Units, index: Mapping[str, NDArray[Any]]) -> tuple[I64, I64, I64]:
    """The text, the place in it, and the entry of the index, for each n-gram that both have."""
    known = index["keys"]
    keys, texts, places = _ngrams(units, int(index["ngram"]), index["sieve"])
    first = np.searchsorted(known, keys)
    pairs = texts << 32 | first
    order = np.argsort(pairs, kind="stable")
    is_repeat = np.arange(len(order)) - np.searchsorted(pairs[order], pairs[order]) >= _MOST_REPEATS
    counts = np.searchsorted(known, keys, "right") - first
    counts[order[is_repeat]] = 0
    entries = np.repeat(first - (np.cumsum(counts) - counts), counts) + np.arange(counts.sum())
    return np.repeat(texts, counts), np.repeat(places, counts), entries


def benchmark_overlap(units: Units, index: Mapping[str, NDArray[Any]]) -> pa.Table:
    """For each text, the best score of any probe in any one passage, and the item that it belongs to."""
    length = int(index["ngram"])
    texts, places, entries = _shared(units, index)
    pairs = texts << 32 | index["probes"][entries]
    order = np.argsort(pairs, kind="stable")
    pairs, places, entries = pairs[order], places[order], entries[order]
    opens = (np.diff(pairs, prepend=-1) != 0) | (np.diff(places, prepend=0) > length + _WIDEST_GAP)
    _, covered = _covered(np.cumsum(opens), index["places"][entries].astype(np.int64), length)
    texts, probes = pairs[opens] >> 32, pairs[opens] & 0xFFFFFFFF
    shares = np.where(covered == index["complete"][probes], 1, covered / index["sizes"][probes])

    order = np.lexsort((-covered, -shares, texts))
    best = order[np.unique(texts[order], return_index=True)[1]]
    overlap = np.zeros(len(units.bounds) - 1, np.float32)
    overlap[texts[best]] = shares[best]
    named: list[bytes | None] = [None] * len(overlap)
    best = best[shares[best] >= _WORTH_NAMING]
    for text, name in zip(texts[best], index["names"][index["items"][probes[best]]].tolist(), strict=True):
        named[text] = name
    return pa.table([overlap, named], schema=SCHEMA)


@kernel
def _sift(
    hashes: U32,
    bounds: I64,
    skipped: U32,
    length: int,
    sieve: U8,
    kept: U32,
    keys: U64,
    texts: I64,
    places: I64,
) -> int:
    """A rolling hash, since each unit of the corpus pays for it. `kept` is room for one text's units."""
    base, leaving = np.uint64(0x9E3779B97F4A7C15), np.uint64(1)
    for _ in range(length):
        leaving *= base
    count, mask = 0, np.uint64(8 * sieve.size - 1)
    for text in range(bounds.size - 1):
        size = 0
        for index in range(bounds[text], bounds[text + 1]):
            unit, is_kept = hashes[np.uint64(index)], True
            for label in range(skipped.size):
                is_kept &= unit != skipped[label]
            kept[np.uint64(size)] = unit
            size += is_kept
        key = np.uint64(0)
        for last in range(size):
            key = (key + np.uint64(kept[last])) * base
            if last >= length:
                key -= np.uint64(kept[np.uint64(last - length)]) * base * leaving
            bit = key >> np.uint64(30) & mask
            if last >= length - 1 and sieve[bit >> np.uint64(3)] >> (bit & np.uint64(7)) & np.uint64(1):
                keys[count], texts[count], places[count] = key, text, last - length + 1
                count += 1
    return count
