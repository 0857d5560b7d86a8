"""`training_set`: shuffle, write each format beside the last good output, check the files, and publish."""

import hashlib
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from prep_assets import __version__
from prep_assets.errors import GateClosed, PrepError
from prep_assets.exports.findings import Findings, merge
from prep_assets.exports.formats import FORMATS
from prep_assets.exports.gate import check_bucket, check_shares
from prep_assets.exports.target import Bucket, Stream, Target
from prep_assets.exports.tokenizer_files import write_tokenizer_files
from prep_assets.pipeline.builds.shuffling import shuffle
from prep_assets.pipeline.builds.tokenizer import stored_tokenizer
from prep_assets.pipeline.card import card_facts, licence_concern, render_card
from prep_assets.pipeline.job import Job
from prep_assets.store.files import read_json, write_bytes, write_json
from prep_assets.store.manifests import Product, Tally, fingerprint
from prep_assets.store.output import MANIFEST
from prep_assets.store.tables import write_table
from prep_assets.store.tallies import add_up

CARD = "README.md"
_INDEX_COLUMNS = [
    "position",
    "tokens",
    "id",
    "source",
    "batch",
    "domain",
    "epoch",
    "start",
    "end",
    "is_whole",
]


def build(job: Job) -> Product:
    corpus, output = job.corpus, job.corpus.output
    packed = add_up([corpus.need("packed_tokens", own).tally for own in corpus.partitions])
    if (tokens := packed.counts.get("tokens.train", 0)) < job.project.pack.seq_len:
        raise PrepError(
            f"The mix has {tokens:,} tokens to train on, which do not fill one row of {job.project.pack.seq_len:,}. "
            "Add data, lower `pack.seq_len`, or see with `prep status` what was dropped."
        )
    inputs = {name: digest for name, digest in job.recipe.inputs.items() if name != "dataset card"}
    data_version = fingerprint(job.recipe.code_version, job.recipe.settings, inputs)
    facts = card_facts(corpus)
    output.begin()
    try:
        manifest = read_json(output.folder / MANIFEST)
        # An edit that changes only the card, such as a licence, leaves the data where it is.
        reused = (
            isinstance(manifest, dict)
            and manifest.get("data_version") == data_version
            and output.holds(manifest["version"])
        )
        manifest = (manifest if reused else _write_data(job, data_version)) | {
            "version": job.recipe.version,
            "data_version": data_version,
        }
        manifest["prep_version"] = __version__
        manifest["files"].pop(CARD, None)
        kept = list(manifest["files"]) if reused else []
        write_bytes(output.staging / CARD, render_card(facts, manifest).encode())
        manifest["files"][CARD] = _checksum(output.staging / CARD)
        write_json(output.staging / MANIFEST, manifest)
        output.publish([name for name in (*manifest["files"], MANIFEST) if name not in kept], kept)
    finally:
        output.discard()
    counts = {
        "tokens": manifest["total_tokens"],
        "bytes": sum(own["bytes"] for own in manifest["files"].values()),
    }
    counts |= {
        f"{split}.{name}": count for split, own in manifest["splits"].items() for name, count in own.items()
    }
    counts |= {f"tokens.{name}": own["tokens"] for name, own in facts["sources"].items()}
    return Product(
        digest=data_version,
        tally=Tally(rows_in=packed.rows_out, rows_out=packed.rows_out, counts=counts | manifest["counts"]),
        notes={name: manifest[name] for name in ("checks", "tokens_by_domain")},
        warnings=[
            *_licence_warnings(job),
            *(own.describe(name) for name, own in merge([manifest["checks"]]).items() if own.faults),
        ],
    )


def _licence_warnings(job: Job) -> list[str]:
    names: dict[str, list[str]] = {}
    for name, source in job.project.sources.items():
        if concern := licence_concern(source.licence):
            names.setdefault(concern, []).append(name)
    return [f"{', '.join(own)}: {concern}." for concern, own in names.items()]


def _write_data(job: Job, data_version: str) -> dict[str, Any]:
    project, pack = job.project, job.project.pack
    target = Target(
        job.corpus.output.staging,
        job.scratch,
        data_version,
        stored_tokenizer(job),
        pack,
        project.tokenizer.name,
        job.corpus.need("tokenizer").notes.get("positions"),
    )
    formats = [FORMATS[name] for name in dict.fromkeys(pack.formats)]
    for accept in filter(None, (own.accept for own in formats)):
        accept(target)
    streams, counts = shuffle(job, target)
    buckets = [(stream, bucket) for stream in streams for bucket in stream.buckets]
    steps: list[tuple[Any, ...]] = [(own.write_split, stream) for own in formats for stream in streams]
    steps += [
        (write, *entry)
        for write in (_write_index, *(own.write_tokens for own in formats))
        for entry in buckets
    ]
    steps += [(own.write_extras, target, streams) for own in formats]
    job.map(
        _step,
        [(write_tokenizer_files, target.folder, target.tokenizer), *(step for step in steps if step[0])],
    )

    checked = job.map(check_bucket, ((*entry, project.privacy) for entry in buckets))
    by_domain = sum((own.tokens_by_domain for own in checked), Counter[str]())
    plan = job.corpus.need("mix_plan").notes
    findings = merge(
        [*(own.findings for own in checked), check_shares(by_domain, plan["quotas"], plan["leeway"])]
    )
    _refuse_if_faulty(findings, pack.skip_checks)

    names = sorted(
        path.relative_to(target.folder).as_posix() for path in target.folder.rglob("*") if path.is_file()
    )
    documents = Counter[str]()
    for (stream, _), own in zip(buckets, checked, strict=True):
        documents[stream.split] += own.documents
    return {
        "eos_id": target.tokenizer.eos_id,
        "eos_token": target.tokenizer.eos,
        "vocab_size": target.tokenizer.largest_id + 1,
        "seq_len": pack.seq_len,
        "dtype": target.tokenizer.dtype.name,
        "formats": list(pack.formats),
        "total_tokens": by_domain.total(),
        "tokens_by_domain": dict(sorted(by_domain.items())),
        "splits": {
            own.split: {
                "documents": documents[own.split],
                "tokens": own.tokens,
                "rows": own.tokens // pack.seq_len,
                "leftover_tokens": own.tokens % pack.seq_len,
            }
            for own in streams
        },
        "counts": dict(sorted(counts.items())),
        "checks": {name: list(own) for name, own in findings.items()},
        "files": dict(
            zip(names, job.map(_checksum, ((target.folder / name,) for name in names)), strict=True)
        ),
    }


def _refuse_if_faulty(findings: Findings, skipped: Sequence[str]) -> None:
    if faults := [own.describe(name) for name, own in findings.items() if own.faults and name not in skipped]:
        message = "\n  ".join(["The written files failed their checks, so nothing was published:", *faults])
        raise GateClosed(message, {name: list(own) for name, own in findings.items()})


def _step(write: Callable[..., None], *arguments: Any) -> None:
    write(*arguments)


def _write_index(stream: Stream, bucket: Bucket) -> None:
    write_table(
        stream.target.folder / "index" / f"{bucket.stem}.parquet",
        stream.documents(bucket).select(_INDEX_COLUMNS),
    )


def _checksum(path: Path) -> dict[str, Any]:
    with path.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256").hexdigest()
        return {"bytes": file.tell(), "sha256": digest}
