"""`signatures`."""

import threading

from prep_assets.errors import Damaged
from prep_assets.pipeline.job import Job
from prep_assets.pipeline.shards import ShardFiles
from prep_assets.stages.dedup.banding import band_rows
from prep_assets.stages.dedup.signatures import datasketch_permutations, sign
from prep_assets.store.manifests import Product, ShardReport
from prep_assets.store.schemas import SIGNATURES
from prep_assets.store.tables import conform, numbers, read_arrays, write_arrays
from prep_assets.text.buffers import Texts
from prep_assets.text.compiled import U32
from prep_assets.text.units import split_units

_one_at_a_time = threading.Lock()


def build(job: Job) -> Product:
    return job.map_shards(_sign, _permutations(job), band_rows(job.project.dedup.threshold))


def _permutations(job: Job) -> U32:
    """Kept in the store, so that all its signatures match whichever release of datasketch is installed."""
    path = job.corpus.store.root / "permutations.npz"
    with _one_at_a_time:
        try:
            return read_arrays(path)["permutations"]
        except Damaged:
            permutations = datasketch_permutations()
            write_arrays(path, {"permutations": permutations})
            return permutations


def _sign(shard: ShardFiles, permutations: U32, rows_in_band: int) -> ShardReport:
    rows, texts = shard.documents("cleaned_text")
    signed = sign(split_units(Texts.of(texts)), numbers(rows, "text_hash"), permutations, rows_in_band)
    table = conform(SIGNATURES, {"id": rows["id"], "text_hash": rows["text_hash"], **signed})
    return shard.write("signatures", table, read_later=["text_hash", "bands"], texts=texts)
