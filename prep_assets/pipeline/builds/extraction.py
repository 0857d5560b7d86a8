"""`extracted_text`: pages and documents are parsed under a watchdog, and text that is ready passes through."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from prep_assets.config.project import Extractor
from prep_assets.errors import Dropped, Incomplete
from prep_assets.pipeline.job import Job
from prep_assets.pipeline.shards import ShardFiles
from prep_assets.stages.extract.dispatch import PLAIN_FORMATS, is_really_html, to_markdown
from prep_assets.stages.extract.watchdog import Document, Killed, watched_each
from prep_assets.stages.extract.wrapping import mend_wrapped_lines
from prep_assets.store.files import file_sizes, read_json, write_json
from prep_assets.store.manifests import Product, ShardReport
from prep_assets.store.schemas import EXTRACTED_TEXT
from prep_assets.store.tables import column, conform
from prep_assets.store.texts import text_columns, with_changes
from prep_assets.text.decoding import decode_bytes


def build(job: Job) -> Product:
    extractor = job.recipe.settings["extractor"]
    product = job.map_shards(
        _extract, extractor, job.corpus.store.root / "killed" / f"{job.recipe.code_version}-{extractor}"
    )
    if count := product.tally.counts.get("incomplete"):
        product.warnings.append(
            f"{count:,} of its documents are kept without their scanned pages. "
            "The `detail` column and `prep explain` name the pages."
        )
    return product


def _extract(shard: ShardFiles, extractor: Extractor, killed: Path) -> ShardReport:
    rows = shard.kept("raw_snapshot", "content", "format", "encoding", "declared_encoding", "title")
    content = column(rows, "content")
    is_plain = pc.is_in(column(rows, "format"), pa.array(PLAIN_FORMATS)).to_numpy(zero_copy_only=False)
    is_ready = is_plain & np.asarray(pc.equal(rows["encoding"], "utf-8").fill_null(False))
    if not shard.is_code and is_ready.any():
        ready = content if is_ready.all() else content.filter(is_ready)
        is_ready[is_ready] = ~pc.match_substring_regex(ready, "</[a-zA-Z]|<br").to_numpy(zero_copy_only=False)

    answers: dict[int, str | Dropped] = {}
    to_parse: dict[int, Document] = {}
    remembered, is_plain = file_sizes(killed), is_plain.copy()
    others = np.flatnonzero(~is_ready)
    for row, own in zip(others.tolist(), rows.drop_columns("content").take(others).to_pylist(), strict=True):
        raw = memoryview(content[row].as_buffer()).cast("B")
        form, is_utf8 = own["format"], own["encoding"] == "utf-8"
        declared = own["encoding"] or own["declared_encoding"]
        if own["id"] in remembered:  # so that the result does not depend on how busy the machine is
            answers[row] = Dropped(*read_json(killed / own["id"]))
            continue
        if is_plain[row]:
            text = str(raw, "utf-8") if is_utf8 else decode_bytes(bytes(raw), declared)
            if shard.is_code or not is_really_html(text):
                if not is_utf8:
                    answers[row] = text
                continue
            raw, form, is_utf8, is_plain[row] = memoryview(text.encode()), "html", True, False
        to_parse[row] = Document(raw, (form, is_utf8, declared, own["title"], extractor))
    for row, answer in zip(to_parse, watched_each(to_markdown, to_parse.values()), strict=True):
        if isinstance(answer, Killed):
            write_json(killed / rows["id"][row].as_py(), [answer.reason, answer.detail])
        answers[row] = answer

    made: list[str | None] = [None] * len(rows)
    reasons: list[str | None] = [None] * len(rows)
    details: list[str | None] = [None] * len(rows)
    for row, answer in answers.items():
        if isinstance(answer, Incomplete):
            made[row], details[row] = answer.text, answer.detail
        elif isinstance(answer, Dropped):
            made[row], reasons[row], details[row] = "", answer.reason, answer.detail or None
        else:
            made[row] = answer
    changes = pa.array(made, pa.large_string())
    texts = with_changes(content.view(pa.large_string()), changes)
    if not shard.is_code and is_plain.any():
        mended = mend_wrapped_lines(texts if is_plain.all() else pc.if_else(is_plain, texts, ""))
        texts, changes = with_changes(texts, mended), with_changes(changes, mended)
    table = conform(
        EXTRACTED_TEXT,
        {"id": rows["id"], **text_columns(texts, changes), "reason": reasons, "detail": details},
    )
    incomplete = sum(isinstance(answer, Incomplete) for answer in answers.values())
    return shard.write(
        "extracted_text", table, texts=texts, counts={"incomplete": incomplete} if incomplete else {}
    )
