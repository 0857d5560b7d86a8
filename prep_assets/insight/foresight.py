"""The run that the edited project file would make, as far as stored results can tell."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from prep_assets.errors import PrepError
from prep_assets.insight.copies import MOST_DOCUMENTS, Signed, copies_among
from prep_assets.insight.excerpts import with_ids
from prep_assets.insight.rehearsal import Patch, PatchedShard, Rehearsal, patched
from prep_assets.insight.runs import Run
from prep_assets.pipeline.builds.counting import site_and_month
from prep_assets.pipeline.builds.mixing import build_plan, build_sample
from prep_assets.pipeline.builds.tokenizer import stored_tokenizer
from prep_assets.pipeline.corpus import Corpus
from prep_assets.pipeline.inventory import Partition
from prep_assets.pipeline.judging import Judge, judges
from prep_assets.pipeline.shards import ShardFiles
from prep_assets.stages.tokenize.encoding import encode_column
from prep_assets.store.layout import Versions
from prep_assets.store.schemas import PART
from prep_assets.store.tables import column, numbers, rows_for
from prep_assets.store.tallies import add_up

# Newly admitted documents have no stored count. So much of them is tokenized, and the rest estimated.
_MOST_CHARS_COUNTED, _MOST_SHARDS_COUNTED = 32_000_000, 64
_TOKENS_PER_CHAR = 0.4
_VERDICT = ["id", "reason", "value", "limit"]


class Foreseen(Run):
    """Stored versions, with the verdicts and the mix that the project file now calls for laid over them."""

    def __init__(self, corpus: Corpus, versions: Versions) -> None:
        super().__init__(corpus, versions)
        self._wanted = corpus.partitions
        self.guesses: list[str] = []
        """Why the figures are estimates, if they are."""
        self.mix_fault: str | None = None
        self._chars_left, self._shards_left = _MOST_CHARS_COUNTED, _MOST_SHARDS_COUNTED
        self._patched = {own: patched(Run.shards(self, own)) for own in self.partitions}

    @cached_property
    def _inventory(self) -> tuple[list[Partition], list[str]]:
        return [own for own in self._wanted if self.fresh("filtered_set", own)], []

    def shards(self, partition: Partition, numbers: Sequence[int] | None = None) -> list[ShardFiles]:
        own = self._patched[partition]
        return list(own) if numbers is None else [own[number] for number in numbers]

    def _guess(self, reason: str) -> None:
        if reason not in self.guesses:
            self.guesses.append(reason)

    def deduplicate(self) -> None:
        """A document is only ever dropped for one that ranks before it, so the first of them stand alone."""
        signed, rest, rows = list[Signed](), list[Signed](), 0
        for partition, shards in self._patched.items():
            for own, listed in zip(shards, self.need("signatures", partition).shards, strict=True):
                rows += listed.rows_out
                (signed if rows <= MOST_DOCUMENTS else rest).append(Signed(partition, own))
        found = copies_among(self, signed)
        for number, (partition, shard, _) in enumerate([*signed, *rest]):
            stored = shard.read("duplicate_index", _VERDICT).drop_null()
            if number < len(signed):
                now = found.filter(pc.equal(found["shard"], number)).select(_VERDICT)
            else:
                least = (
                    self.settings.threshold_for(partition.source)
                    if self.settings.dedup.scope != "none"
                    else 2
                )
                now = stored.filter(pc.greater_equal(stored["value"], least))
            released = _without(stored, now).select(["id"])
            flipped = pa.concat_tables([_without(now, stored), released], promote_options="default")
            if len(flipped) and isinstance(shard, PatchedShard):
                shard.patches["deduped_set"] = Patch(column(flipped, "id"), flipped)
            if len(released):
                self._guess(
                    "Documents that are no longer duplicates have no scores yet, and are counted as passing."
                )
        if rest:
            self._guess(
                f"New duplicates were sought in at most the first {MOST_DOCUMENTS:,} of {rows:,} documents."
            )

    def filter(self) -> None:
        for partition, shards in self._patched.items():
            is_edited = self.edited_settings("filtered_set", partition)
            by_kind = judges(self, partition, shards) if is_edited else None
            for shard in shards:
                if by_kind:
                    self._judge(shard, by_kind[shard.is_code])
                if shard.patches and "token_counts" in shard.paths:
                    self._count(partition, shard)

    def _judge(self, shard: PatchedShard, judge: Judge) -> None:
        stored = shard.read("filtered_set", ["id", "reason", "text_hash", "language"])
        verdicts = judge.verdicts(rows_for(shard.read("quality_scores"), column(stored, "id")))
        columns = {name: stored[name] for name in stored.column_names}
        columns |= {name: verdicts[name] for name in _VERDICT[1:]}
        if self.settings.privacy.action == "drop":  # whatever masking changed holds personal data
            was_masked = pc.not_equal(
                stored["text_hash"], shard.lookup("deduped_set", stored, "text_hash")["text_hash"]
            )
            columns["reason"] = pc.coalesce(columns["reason"], pc.if_else(was_masked, "personal_data", None))
        flips = pc.not_equal(pc.is_valid(columns["reason"]), pc.is_valid(stored["reason"]))
        if len(flipped := pa.table(columns).filter(flips)):
            shard.patches["filtered_set"] = Patch(column(flipped, "id"), flipped)

    def _count(self, partition: Partition, shard: PatchedShard) -> None:
        ids = with_ids(
            pa.concat_arrays([patch.removed for patch in shard.patches.values()]).unique().to_pylist()
        )
        filtered = shard.lookup("filtered_set", ids, "reason", "language", "text_hash")
        passes = pc.is_null(
            pc.coalesce(shard.lookup("deduped_set", ids, "reason")["reason"], filtered["reason"])
        )
        hashes = pc.coalesce(
            filtered["text_hash"], shard.lookup("cleaned_text", ids, "text_hash")["text_hash"]
        )
        rows = (
            ids.append_column("language", filtered["language"])
            .append_column("text_hash", hashes)
            .filter(passes)
        )
        shard.patches["token_counts"] = Patch(
            column(ids, "id"), self._counts(partition, shard, rows) if rows else None
        )

    def _counts(self, partition: Partition, shard: PatchedShard, rows: pa.Table) -> pa.Table:
        chars = numbers(shard.lookup("cleaned_text", rows, "chars"), "chars")
        if chars.sum() <= self._chars_left and self._shards_left:
            self._chars_left, self._shards_left = self._chars_left - int(chars.sum()), self._shards_left - 1
            asset = "cleaned_text" if rows["language"].null_count else "filtered_set"
            tokenizer = stored_tokenizer(Rehearsal.of(self, "token_counts", partition, self._patched))
            counted = encode_column(shard.texts(asset, rows), tokenizer)
        else:
            self._guess("The tokens of newly admitted documents are estimated from their length.")
            ids = np.ceil(chars * self._tokens_per_char(partition)).astype(np.int64)
            parts = pa.StructArray.from_arrays([pa.array(chars), pa.array(ids)], fields=list(PART))
            starts = np.arange(len(rows) + 1, dtype=np.int32)
            counted = {"tokens": pa.array(ids + 1), "parts": pa.ListArray.from_arrays(starts, parts)}
        return pa.table(
            {
                "id": rows["id"],
                "text_hash": rows["text_hash"],
                **{name: counted[name] for name in ("tokens", "parts")},
                **site_and_month(shard, rows),
                "language": rows["language"].fill_null("code" if shard.is_code else "unknown"),
            }
        )

    def _tokens_per_char(self, partition: Partition) -> float:
        for partitions in ([partition], self.reached("token_counts")):
            counts = add_up([self.need("token_counts", own).tally for own in partitions]).counts
            if counts.get("chars"):
                return counts["tokens"] / counts["chars"]
        return _TOKENS_PER_CHAR

    def mix(self) -> None:
        try:
            plan = build_plan(Rehearsal.of(self, "mix_plan", None, self._patched))
        except PrepError as fault:
            self.mix_fault = str(fault)
            self.leave_out_mix()
            return
        self._fresh["mix_plan", None] = self.need("mix_plan").model_copy(update=dict(plan))
        for partition in self.partitions:
            build_sample(Rehearsal.of(self, "mixed_sample", partition, self._patched))

    def leave_out_mix(self) -> None:
        self._fresh |= {("mixed_sample", own): None for own in self.partitions}


def _without(rows: pa.Table, others: pa.Table) -> pa.Table:
    return rows.filter(pc.invert(pc.is_in(rows["id"], column(others, "id"))))
