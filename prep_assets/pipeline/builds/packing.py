"""`packed_tokens`: the chosen pieces' ids, cut from those that `token_counts` stored, with EOS after each."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from prep_assets.pipeline.builds.tokenizer import stored_tokenizer
from prep_assets.pipeline.job import Job
from prep_assets.pipeline.shards import ShardFiles
from prep_assets.stages.tokenize.encoding import TokenizerRef
from prep_assets.store.manifests import Product, ShardReport
from prep_assets.store.schemas import PACKED_TOKENS
from prep_assets.store.tables import column, conform, numbers
from prep_assets.text.ragged import bounds_of, from_binary, to_binary


def build(job: Job) -> Product:
    return job.map_shards(_pack, stored_tokenizer(job))


def _pack(shard: ShardFiles, tokenizer: TokenizerRef) -> ShardReport:
    chosen = shard.kept("mixed_sample", "split", "pieces")
    counted = shard.read("token_counts", ["id", "token_ids"])
    ids, bounds = from_binary(column(counted, "token_ids"), tokenizer.dtype)
    nested = column(chosen, "pieces")
    owners = chosen.select(["id", "split"]).take(pc.list_parent_indices(nested))
    pieces = pa.Table.from_struct_array(nested.flatten())
    rows = pc.index_in(owners["id"], column(counted, "id")).to_numpy()
    starts, ends = (bounds[rows] + numbers(pieces, name) for name in ("token_start", "token_end"))

    eos = np.array([tokenizer.eos_id], tokenizer.dtype)
    spans = zip(starts.tolist(), ends.tolist(), strict=True)
    joined = np.concatenate([eos[:0], *(own for start, end in spans for own in (ids[start:end], eos))])
    tokens = ends - starts + 1
    columns = {name: own[name] for own in (owners, pieces) for name in own.column_names} | {
        "is_whole": (starts == bounds[rows]) & (ends == bounds[rows + 1]),
        "tokens": tokens,
        "token_ids": to_binary(joined, bounds_of(tokens)),
    }
    splits, chars = numbers(owners, "split"), numbers(pieces, "end") - numbers(pieces, "start")
    counts = {"tokens": joined.size, "pieces": len(pieces), "chars": int(chars.sum())}
    counts |= {f"tokens.{split}": int(tokens[splits == split].sum()) for split in set(splits)}
    table = conform(PACKED_TOKENS, columns)
    return shard.write(
        "packed_tokens", table, read_later=table.column_names[1:], counts=counts, documents=len(chosen)
    )
