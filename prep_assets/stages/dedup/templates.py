"""Lines and closing sentences that many documents of a site share: footers, disclaimers, sign-offs.

Counting comes first, over a whole batch, and removal second. Both see a text as the sentences of its prose
lines, so code, tables, formulas and headings are never touched.
"""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from prep_assets.stages.dedup.template_cuts import Run, without_runs
from prep_assets.text.buffers import Texts
from prep_assets.text.compiled import I64, U8, U64, Bools, inlined, kernel, mix64
from prep_assets.text.markdown import PROSE, split_lines

LEAST_DOCUMENTS = 5
# Two lines from an edge may have a blank one between them.
_EDGE_LINES = 3
_SPACE, _STOP, _EXCLAMATION, _QUESTION = b" .!?"


class Sentences(NamedTuple):
    keys: U64
    """The hash of the sentence and its site."""
    starts: I64
    lines: I64
    """The index in `Lines` of the line that each sentence is in."""
    texts: I64


@inlined
def _ends_sentence(data: U8, at: int, end: int) -> bool:
    """Whether a sentence ends just before `at`."""
    last = data[at - 1]
    if last in (_STOP, _EXCLAMATION, _QUESTION):
        return bool(data[at] == _SPACE and at + 1 < end and not 97 <= data[at + 1] <= 122)
    if last not in (0x82, 0x81, 0x9F) or at < 3:
        return False
    code = (np.int64(data[at - 3]) << 16) | (np.int64(data[at - 2]) << 8) | np.int64(last)
    if code not in (0xE38082, 0xEFBC81, 0xEFBC9F) or at + 3 > end:  # 。！？
        return code in (0xE38082, 0xEFBC81, 0xEFBC9F)
    code = (np.int64(data[at]) << 16) | (np.int64(data[at + 1]) << 8) | np.int64(data[at + 2])
    return code not in (0xE2809D, 0xE28099, 0xE3808D, 0xE3808F, 0xEFBC89)  # not inside ”’」』）


@kernel
def _sentences(
    data: U8, starts: I64, ends: I64, kinds: U8, bounds: I64, sites: U64
) -> tuple[U64, I64, I64, I64]:
    most = data.size // 3 + starts.size
    keys, firsts = np.empty(most, np.uint64), np.empty(most, np.int64)
    lines, texts = np.empty(most, np.int64), np.empty(most, np.int64)
    count = 0
    for text in range(sites.size):
        for line in range(bounds[text], bounds[text + 1]):
            at, end = starts[line], ends[line]
            while at < end and kinds[line] == PROSE:
                first, state = at, sites[text]
                while at < end - 1 and data[at] == _SPACE:
                    at += 1
                while True:
                    byte = data[np.uint64(at)]
                    state = state * np.uint64(257) + np.uint64(byte)
                    at += 1
                    if at == end or (_may_end(byte) and _ends_sentence(data, at, end)):
                        break
                keys[count], firsts[count], lines[count], texts[count] = mix64(state), first, line, text
                count += 1
    return keys[:count], firsts[:count], lines[:count], texts[:count]


@inlined
def _may_end(byte: np.uint8) -> bool:
    """A test with one branch, that nearly every byte fails."""
    return bool(
        (byte == _STOP)
        | (byte == _EXCLAMATION)
        | (byte == _QUESTION)
        | (byte == 0x82)
        | (byte == 0x81)
        | (byte == 0x9F)
    )


def count_sentences(column: pa.Array, sites: U64) -> pa.Table:
    """In how many texts each sentence stands. A row whose key is its site counts that site's texts."""
    texts = Texts.of(column)
    found = Sentences(*_sentences(texts.data, *split_lines(texts), sites))
    _, once = np.unique(found.keys + found.texts.astype(np.uint64), return_index=True)
    keys, owners = (
        np.concatenate([found.keys[once], sites]),
        np.concatenate([sites[found.texts[once]], sites]),
    )
    keys, first, counts = np.unique(keys, return_index=True, return_counts=True)
    return pa.table({"key": keys, "site": owners[first], "documents": counts})


def recurring(counts: pa.Table) -> pa.Table:
    """Add up the counts of several shards, and leave out what is too rare to matter."""
    totals = counts.group_by(["key", "site"], use_threads=False).aggregate([("documents", "sum")])
    totals = totals.rename_columns({"documents_sum": "documents"})
    return totals.filter(pc.greater_equal(totals["documents"], LEAST_DOCUMENTS))


def template_keys(totals: pa.Table) -> U64:
    """The sentences in at least the square root of their site's documents, sorted.

    That is 10 of 100 and 1,000 of a million: a large batch needs more, since stock phrases recur in it by
    chance, yet a smaller share, since it holds many publishers' footers.
    """
    sites = totals.filter(pc.equal(totals["key"], totals["site"]))
    sentences = totals.filter(pc.not_equal(totals["key"], totals["site"]))
    sizes = sites["documents"].take(pc.index_in(sentences["site"], sites["site"].combine_chunks()))
    frequent = sentences["documents"].to_numpy() ** 2 >= sizes.to_numpy()
    return np.sort(sentences["key"].to_numpy()[frequent])


def remove_templates(column: pa.Array, sites: U64, templates: U64, *, is_dialogue: bool) -> pa.Array:
    """Each text without its template lines and closing sentences; null where it has none."""
    texts = Texts.of(column)
    lines = split_lines(texts)
    found = Sentences(*_sentences(texts.data, *lines, sites))
    cuts = _closing_runs(np.isin(found.keys, templates), found.lines)
    owners = found.texts[cuts]
    changes: list[str | None] = [None] * len(column)
    for group in np.split(cuts, np.flatnonzero(np.diff(owners)) + 1) if cuts.size else ():
        text, own_lines = found.texts[group[0]], found.lines[group]
        base = texts.offsets[text]
        spans = zip(
            (lines.starts[own_lines] - base).tolist(),
            (found.starts[group] - base).tolist(),
            (lines.ends[own_lines] - base).tolist(),
            (own_lines - lines.bounds[text] < _EDGE_LINES).tolist(),
            (lines.bounds[text + 1] - own_lines <= _EDGE_LINES).tolist(),
            strict=True,
        )
        content = texts.data[base : texts.offsets[text + 1]].tobytes()
        changes[text] = without_runs(content, [Run(*span) for span in spans], is_dialogue)
    return pa.array(changes, pa.large_string())


@kernel
def _closing_runs(is_template: Bools, lines: I64) -> I64:
    """The first sentence of each run of templates that reaches the end of its line."""
    firsts, count, reaches = np.empty(lines.size, np.int64), lines.size, False
    for index in range(lines.size - 1, -1, -1):
        is_last = index + 1 == lines.size or lines[index + 1] != lines[index]
        reaches = is_template[index] and (is_last or reaches)
        if reaches:
            count -= int(is_last)
            firsts[count] = index
    return firsts[count:]
