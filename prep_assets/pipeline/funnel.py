"""The stages that drop documents, and what each of them kept."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from prep_assets.pipeline.inventory import Partition
from prep_assets.store.manifests import Tally
from prep_assets.store.tallies import add_up

if TYPE_CHECKING:
    from prep_assets.pipeline.corpus import Corpus

FUNNEL = ("raw_snapshot", "extracted_text", "cleaned_text", "deduped_set", "filtered_set", "mixed_sample")


def funnel(corpus: "Corpus", partitions: Sequence[Partition], until: str = FUNNEL[-1]) -> dict[str, Tally]:
    """The accounts of each stage in which any of the partitions is fresh."""
    found = {
        stage: [manifest.tally for own in partitions if (manifest := corpus.fresh(stage, own))]
        for stage in FUNNEL[: FUNNEL.index(until) + 1]
    }
    return {stage: add_up(tallies) for stage, tallies in found.items() if tallies}
