"""`token_counts`: the one place where the corpus is tokenized."""

import pyarrow as pa
import pyarrow.compute as pc

from prep_assets.pipeline.builds.tokenizer import stored_tokenizer
from prep_assets.pipeline.job import Job
from prep_assets.pipeline.shards import ShardFiles
from prep_assets.stages.tokenize.encoding import TokenizerRef, encode_column, unrepresented
from prep_assets.store.manifests import Product, ShardReport
from prep_assets.store.schemas import TOKEN_COUNTS
from prep_assets.store.tables import column, conform
from prep_assets.text.sites import sites_of


def build(job: Job) -> Product:
    product = job.map_shards(_count, stored_tokenizer(job))
    if lost := product.tally.counts.get("unrepresented_chars"):
        product.warnings.append(
            f"The tokenizer cannot represent {lost:,} of {product.tally.counts['chars']:,} characters."
        )
    return product


def site_and_month(shard: ShardFiles, rows: pa.Table) -> dict[str, pa.Array]:
    origin = shard.lookup("raw_snapshot", rows, "url", "timestamp")
    return {
        "site": sites_of(column(origin, "url")),
        "month": pc.utf8_slice_codeunits(origin["timestamp"], 0, len("2027-01")),
    }


def _count(shard: ShardFiles, tokenizer: TokenizerRef) -> ShardReport:
    rows, texts = shard.documents("filtered_set", "language")
    encoded = encode_column(texts, tokenizer)
    strata = site_and_month(shard, rows) | {"language": rows["language"]}
    counts = {
        "tokens": pc.sum(encoded["tokens"], min_count=0).as_py(),
        "chars": pc.sum(rows["chars"], min_count=0).as_py(),
        "unrepresented_chars": unrepresented(texts, tokenizer),
    }
    return shard.write(
        "token_counts",
        conform(TOKEN_COUNTS, {"id": rows["id"], "text_hash": rows["text_hash"], **encoded, **strata}),
        read_later=["text_hash", "token_ids", "parts", "language"],
        texts=texts,
        counts=counts,
        spreads={"tokens": encoded["tokens"]},
    )
