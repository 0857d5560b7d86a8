"""The gate: reads the written files back, a bucket at a time, and names the documents that are at fault."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from prep_assets.config.privacy import Privacy
from prep_assets.config.training import GateCheck
from prep_assets.exports.findings import Finding, Findings
from prep_assets.exports.formats import FORMATS
from prep_assets.exports.target import Bucket, Stream, Target, WrittenTexts, WrittenTokens
from prep_assets.stages.privacy.masking import mask_texts
from prep_assets.store.tables import column, numbers, rows_for
from prep_assets.text.buffers import Texts
from prep_assets.text.clutter import clutter_shares

# Above the filter's limit, since masking and defusing add a few symbols to what it measured.
MOST_CLUTTER = 0.7
_LONGEST_ROWS_COUNTED = 32
_DOCUMENTS_DECODED = 500

Fault = tuple[GateCheck, list[str]]


class Checked(NamedTuple):
    findings: Findings
    tokens_by_domain: Counter[str]
    documents: int


def check_bucket(stream: Stream, bucket: Bucket, privacy: Privacy) -> Checked:
    target, documents = stream.target, stream.documents(bucket)
    formats = [FORMATS[name] for name in dict.fromkeys(target.pack.formats)]
    readers = [own.read_texts for own in formats if own.read_texts]
    found: list[Fault] = []
    for read_tokens in filter(None, (own.read_tokens for own in formats)):
        if written := read_tokens(stream, bucket):
            covered = stream.documents_between(written.start, written.stop)
            found += check_tokens(written, covered, target)
            if not readers and not any(faults for _, faults in found):
                found += check_texts(_decoded(written, covered, target), covered, privacy)
    for read_texts in readers:
        texts = read_texts(target, bucket)
        found += check_texts(texts, documents, privacy)
        found += check_rows(texts, documents, target)
    faults: defaultdict[GateCheck, list[str]] = defaultdict(list)
    for check, own in found:
        faults[check] += own
    by_domain = documents.group_by("domain").aggregate([("tokens", "sum")]).to_pylist()
    tokens = Counter({own["domain"]: own["tokens_sum"] for own in by_domain})
    return Checked({check: Finding.of(own) for check, own in faults.items()}, tokens, len(documents))


def check_tokens(written: WrittenTokens, documents: pa.Table, target: Target) -> Iterator[Fault]:
    ids, tokenizer = written.ids, target.tokenizer
    ends = numbers(documents, "position") + numbers(documents, "tokens") - 1 - written.start

    def documents_at(places: np.typing.NDArray[np.intp]) -> list[str]:
        rows = np.unique(np.minimum(np.searchsorted(ends, places), ends.size - 1))
        return list(documents["id"].take(rows).to_pylist())

    in_range = ids.min(initial=0) >= 0 and ids.max(initial=0) <= tokenizer.largest_id
    yield (
        "token_ids",
        [] if in_range else documents_at(np.flatnonzero((ids < 0) | (ids > tokenizer.largest_id))),
    )
    expected = written.stop - written.start
    misplaced = np.setxor1d(np.flatnonzero(ids == tokenizer.eos_id), ends[(ends >= 0) & (ends < expected)])
    wrong_size = [f"{written.file} has {ids.size:,} ids for {expected:,}"] if ids.size != expected else []
    yield "eos_count", wrong_size + documents_at(misplaced)


def _decoded(written: WrittenTokens, documents: pa.Table, target: Target) -> WrittenTexts:
    """Where no format holds text, some documents are read back from their ids; all would double the run."""
    starts = numbers(documents, "position") - written.start
    ends = starts + numbers(documents, "tokens")
    rows = np.flatnonzero((starts >= 0) & (ends <= written.ids.size))[:_DOCUMENTS_DECODED]
    texts = [target.tokenizer.decode(written.ids[starts[row] : ends[row] - 1]) for row in rows]
    return WrittenTexts(written.file, documents["id"].take(rows).to_pylist(), texts)


def check_texts(written: WrittenTexts, documents: pa.Table, privacy: Privacy) -> Iterator[Fault]:
    # A document's rows are joined again: what is a string in code depends on all that came before.
    joined = [
        (key, "".join(map(itemgetter(1), rows)))
        for key, rows in groupby(zip(written.ids, written.texts, strict=True), itemgetter(0))
    ]
    ids = pa.array([key for key, _ in joined], pa.string())
    # Of several pieces with one id, a part stands first, and parts are not judged: a table may be all there is.
    about = (
        rows_for(documents.sort_by("is_whole"), ids)
        .select(["is_code", "is_whole", "path"])
        .append_column("id", ids)
    )
    is_code = np.asarray(about["is_code"].fill_null(False))
    for code in (False, True):
        own = about.filter(is_code == code)
        texts = pa.array(
            [joined[row][1] for row in np.flatnonzero(is_code == code).tolist()], pa.large_string()
        )
        if not code:
            cluttered = np.asarray(own["is_whole"].fill_null(True)) & (
                clutter_shares(Texts.of(texts)) > MOST_CLUTTER
            )
            yield "markup", own["id"].filter(cluttered).to_pylist()
        if privacy.action != "keep":
            changes = mask_texts(texts, privacy, is_code=code, paths=column(own, "path")).changes
            yield "personal_data", own["id"].filter(changes.is_valid()).to_pylist()


def check_rows(written: WrittenTexts, documents: pa.Table, target: Target) -> Iterator[Fault]:
    ids = pa.array(written.ids, pa.string())
    if written.faults is not None:
        missing = documents["id"].filter(pc.invert(pc.is_in(documents["id"], ids)))
        yield "valid_json", written.faults + missing.to_pylist()
    if written.fit_seq_len:
        # Counting every row would tokenize the corpus twice. Each row's length follows closely from its
        # document's rate, so those that may be too long are counted, and the longest few in any case.
        about = rows_for(documents, ids)
        rates = (numbers(about, "tokens") - 1) / np.maximum(
            numbers(about, "end") - numbers(about, "start"), 1
        )
        estimates = np.nan_to_num(rates, nan=np.inf) * np.fromiter(
            map(len, written.texts), np.int64, len(ids)
        )
        limit = target.pack.seq_len - 1
        suspects = np.argsort(-estimates, kind="stable")[
            : _LONGEST_ROWS_COUNTED + int((estimates > limit).sum())
        ]
        yield (
            "row_length",
            [
                written.ids[row]
                for row in suspects
                if len(target.tokenizer.encode(written.texts[row])) > limit
            ],
        )


def check_shares(tokens: Mapping[str, int], quotas: Mapping[str, int], leeway: Mapping[str, int]) -> Findings:
    """A domain may be off by 0.1% of the total or, where documents are large, by the one its quota ended in."""
    tolerance = sum(quotas.values()) / 1000
    missed = (
        f"{domain} has {tokens.get(domain, 0):,} for {quotas.get(domain, 0):,}"
        for domain in sorted({*tokens, *quotas})
        if abs(tokens.get(domain, 0) - quotas.get(domain, 0)) > tolerance + leeway.get(domain, 0)
    )
    return {"shares": Finding.of(missed)}
