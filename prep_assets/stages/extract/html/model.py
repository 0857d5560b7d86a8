"""The chance that each block is main content: n-gram weights, then two small networks in turn."""

from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from prep_assets.stages.extract.html.features import WordScores, describe, describe_context
from prep_assets.stages.extract.html.layout import Array, Layout

MODEL_FILE = Path(__file__).with_name("model.npz")
_BLOCKS_AT_ONCE = 8
"""BLAS keeps products this small on one thread. Its other threads would only spin."""


class Network(NamedTuple):
    """One hidden layer. Features and first weights are small whole numbers, so their product is exact in
    float32, and is the same in whatever order a machine's BLAS adds."""

    hidden_weights: Array
    hidden_bias: Array
    output_weights: Array
    output_bias: Array

    def chances(self, features: Array) -> Array:
        width, size = features.shape
        padded = np.zeros((size + -size % _BLOCKS_AT_ONCE, width), np.float32)
        padded[:size] = features.T
        hidden = (padded.reshape(-1, _BLOCKS_AT_ONCE, width) @ self.hidden_weights).reshape(len(padded), -1)
        hidden += self.hidden_bias
        odds = np.einsum("bh,h->b", np.maximum(hidden[:size], 0), self.output_weights) + self.output_bias
        chances: Array = 1 / (1 + np.exp(-odds.clip(-30, 30)))
        return chances


class WordWeights(NamedTuple):
    names: Array
    words: Array
    inline_names: Array

    def scores(self, page: Layout) -> WordScores:
        return WordScores(
            page.names.scores(self.names) + 0.4,
            page.words.scores(self.words) + 0.4,
            page.inline_names.scores(self.inline_names) + 0.4,
        )


class Model(NamedTuple):
    weights: WordWeights
    first: Network
    second: Network

    def chances(self, page: Layout) -> Array:
        description = describe(page, self.weights.scores(page))
        first_look = self.first.chances(description.features)
        return self.second.chances(describe_context(page, description, first_look))

    def save(self, path: Path) -> None:
        arrays = [*(weights.astype(np.float16) for weights in self.weights), *self.first, *self.second]
        np.savez_compressed(path, *arrays)


@cache
def load_model(path: Path = MODEL_FILE) -> Model:
    with np.load(path) as file:
        arrays = [file[f"arr_{i}"] for i in range(11)]
    weights = WordWeights(*(array.astype(np.float32) for array in arrays[:3]))
    return Model(weights, Network(*arrays[3:7]), Network(*arrays[7:]))
