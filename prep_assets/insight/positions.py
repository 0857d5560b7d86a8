"""Between documents and training rows, by the index that is published with the training set."""

from bisect import bisect_right
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import pyarrow.compute as pc

from prep_assets.errors import PrepError
from prep_assets.insight.changes import first_difference
from prep_assets.insight.excerpts import label, masked, origins, shortened
from prep_assets.insight.lookup import Found, files_holding, search
from prep_assets.insight.runs import Run
from prep_assets.pipeline.corpus import Corpus
from prep_assets.pipeline.shards import ShardFiles
from prep_assets.store.files import read_json
from prep_assets.store.output import MANIFEST
from prep_assets.store.tables import column, read_table
from prep_assets.text.ragged import from_binary

_EXCERPT_CHARS = 240
# Decoded on either side of an excerpt, so that an address which the row cuts in two is still recognised.
_MARGIN_TOKENS = 1000


@dataclass
class Place:
    """Where one piece of a document lies."""

    split: str
    position: int
    tokens: int
    epoch: int
    start: int
    end: int
    """These two count characters of the document."""
    is_whole: bool
    column: int
    first_row: int | None = None
    last_row: int | None = None
    """None where the piece lies after the last full row."""


@dataclass
class RowPart:
    id: str
    partition: str
    domain: str
    origin: str
    first_column: int
    last_column: int
    document_tokens: int
    text: str
    """Decoded from the ids at `first_column`."""


@dataclass
class TrainingRow:
    split: str
    row: int
    documents: list[RowPart]
    file: str | None = None
    row_in_file: int | None = None


@dataclass
class Published:
    corpus: Corpus
    manifest: dict[str, Any]

    @classmethod
    def of(cls, corpus: Corpus) -> Self | None:
        manifest = read_json(corpus.output.folder / MANIFEST)
        return cls(corpus, manifest) if isinstance(manifest, dict) and "splits" in manifest else None

    @cached_property
    def run(self) -> Run:
        """The run that wrote it, which a later one that stopped early does not replace."""
        history, version = self.corpus.history, self.manifest["version"]
        own = (run for run in history.published[::-1] if run["training_set"][""] == version)
        return Run(self.corpus, next(own, history.latest))

    def _index(self, split: str = "") -> list[str]:
        return sorted(name for name in self.manifest["files"] if name.startswith(f"index/{split}"))

    def places(self, id: str) -> list[Place]:
        folder, names, length = self.corpus.output.folder, self._index(), self.manifest["seq_len"]
        keep_in = self.corpus.store.folder("training_set", None, self.manifest["version"])
        found = []
        for number in files_holding(folder, names, "id", [id], keep_in):
            split = names[number].removeprefix("index/").partition("-")[0]
            index, rows = read_table(folder / names[number]), self.manifest["splits"][split]["rows"]
            for own in index.filter(pc.equal(index["id"], id)).to_pylist():
                first, offset = divmod(own["position"], length)
                last = min((own["position"] + own["tokens"] - 1) // length, rows - 1)
                piece = {
                    name: own[name] for name in ("position", "tokens", "epoch", "start", "end", "is_whole")
                }
                span = {"first_row": first, "last_row": last} if first < rows else {}
                found.append(Place(split, column=offset, **piece, **span))
        return found

    def row(self, split: str, row: int) -> TrainingRow:
        rows, length = self.manifest["splits"].get(split, {}).get("rows", 0), self.manifest["seq_len"]
        if not 0 <= row < rows:
            known = f"its rows are 0 to {rows - 1}" if rows else "it has no full row"
            raise PrepError(f"There is no row {row} in the {split} split: {known}.")
        folder, names, start = self.corpus.output.folder, self._index(split), row * length

        def first_position(name: str) -> int:
            return int(read_table(folder / name, ["position"])["position"][0].as_py())

        first, last = (bisect_right(names, at, key=first_position) - 1 for at in (start, start + length - 1))
        pieces = []
        for name in names[first : last + 1]:
            index = read_table(folder / name)
            ends_after = pc.greater(pc.add(index["position"], index["tokens"]), start)
            pieces += index.filter(
                pc.and_(ends_after, pc.less(index["position"], start + length))
            ).to_pylist()
        found = TrainingRow(split, row, self._parts(pieces, start))
        # A packed file holds the rows that start in the stretch which the index of the same name covers.
        file = names[first].replace("index/", "packed/").replace(".parquet", ".npy")
        if file in self.manifest["files"]:
            found.file, found.row_in_file = file, (start - first_position(names[first])) // length
        return found

    def _parts(self, pieces: list[dict[str, Any]], start: int) -> list[RowPart]:
        parts = [
            RowPart(
                own["id"],
                label(f"{own['source']}/{own['batch']}"),
                own["domain"],
                "",
                max(own["position"] - start, 0),
                min(own["position"] + own["tokens"] - start, self.manifest["seq_len"]) - 1,
                own["tokens"],
                "",
            )
            for own in pieces
        ]
        homes = {(own["source"], own["batch"]) for own in pieces}
        partitions = [own for own in self.run.partitions if (own.name, own.batch) in homes]
        by_shard: dict[tuple[str, str], list[Found]] = {}
        for found in search(self.run, "id", [own.id for own in parts], partitions=partitions):
            by_shard.setdefault((found.partition.key, found.shard.name), []).append(found)
        for group in by_shard.values():
            shard, ids = group[0].shard, [found.id for found in group]
            where, tokens = dict(zip(ids, origins(shard, ids), strict=True)), self._token_ids(shard, ids)
            for part, own in zip(parts, pieces, strict=True):
                part.origin = where.get(part.id, part.origin)
                if (stored := tokens.get((part.id, own["epoch"], own["start"]))) is not None:
                    skipped = max(start - own["position"], 0)
                    part.text = self._text(stored, skipped, part.last_column + 1 - part.first_column)
        return parts

    def _token_ids(self, shard: ShardFiles, ids: list[str]) -> dict[tuple[Any, ...], Any]:
        if "packed_tokens" not in shard.paths:
            return {}
        table = shard.read("packed_tokens", ["id", "epoch", "start", "token_ids"])
        table = table.filter(pc.is_in(table["id"], pc.cast(ids, "string")))
        values, bounds = from_binary(column(table, "token_ids"), self.manifest["dtype"])
        keys = table.drop_columns("token_ids").to_pylist()
        return {tuple(key.values()): values[bounds[at] : bounds[at + 1]] for at, key in enumerate(keys)}

    @cached_property
    def _tokenizer(self) -> Any:
        # Not through TokenizerRef, whose module loads numba: that alone takes longer than all of this.
        from tokenizers import Tokenizer

        return Tokenizer.from_str((self.corpus.output.folder / "tokenizer.json").read_text("utf-8")).compile()

    def _text(self, ids: Any, skipped: int, count: int) -> str:
        def up_to(end: int) -> str:
            own = ids[max(0, skipped - _MARGIN_TOKENS) : end].tolist()
            text = self._tokenizer.decode(own, skip_special_tokens=False)
            return masked(text, len(text) * 2)

        shown = min(count, _EXCERPT_CHARS)
        whole = up_to(skipped + shown + _MARGIN_TOKENS)
        first, last = (first_difference(up_to(end), whole) for end in (skipped, skipped + shown))
        return shortened(whole[first:last] + "…" * (shown < count), _EXCERPT_CHARS)
