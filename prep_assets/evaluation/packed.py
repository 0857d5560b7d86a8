"""A project's published training set, as far as a tiny model needs it."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa

from prep_assets.errors import PrepError
from prep_assets.exports.target import Ids
from prep_assets.pipeline.corpus import Corpus
from prep_assets.stages.tokenize.encoding import TokenizerRef
from prep_assets.store.files import read_json
from prep_assets.store.output import MANIFEST
from prep_assets.store.tables import read_table


@dataclass(frozen=True)
class PackedSet:
    name: str
    corpus: Corpus
    tokenizer: TokenizerRef
    domains: list[str]
    files: list[str]
    tokens: Ids
    """The start of the training rows, end to end. The shuffle makes that a random sample of documents."""

    @classmethod
    def open(cls, name: str, corpus: Corpus, most_tokens: int) -> Self:
        if "packed" not in corpus.settings.pack.formats:
            raise PrepError(f"{name}: the model trains on `packed`. Add it to `pack.formats`, and run again.")
        if not corpus.fresh("training_set"):
            raise PrepError(
                f"The training set of {name} is missing or out of date. "
                f"First: prep run -p {corpus.project.path}"
            )
        folder = corpus.output.folder
        manifest, parts = read_json(folder / MANIFEST), list[Ids]()
        for file_name in manifest["files"]:
            if file_name.startswith("packed/train-") and (room := most_tokens - sum(map(len, parts))):
                with (folder / file_name).open("rb") as file:
                    parts.append(np.load(file, allow_pickle=False).ravel()[:room])
        tokenizer = TokenizerRef(
            folder / "tokenizer.json", manifest["eos_token"], manifest["eos_id"], manifest["vocab_size"] - 1
        )
        domains, files = list(manifest["tokens_by_domain"]), list(manifest["files"])
        return cls(name, corpus, tokenizer, domains, files, np.concatenate(parts))

    def index(self, split: str) -> Iterator[pa.Table]:
        """The id and domain of each of a split's documents, a file at a time."""
        for name in self.files:
            if name.startswith(f"index/{split}-"):
                yield read_table(self.corpus.output.folder / name, ["id", "domain"])

    def frequencies(self) -> np.typing.NDArray[np.float64]:
        """Each token's probability when nothing but its count is known. Unseen ones get a little."""
        counts = np.bincount(self.tokens, minlength=self.tokenizer.largest_id + 1) + 0.5
        return np.asarray(counts / counts.sum())
