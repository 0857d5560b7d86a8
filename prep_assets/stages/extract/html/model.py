"""The chance that each block is main content: n-gram weights, then two small networks in turn."""

import math
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from prep_assets.stages.extract.html.features import WordScores, describe, describe_context
from prep_assets.stages.extract.html.layout import Array, Layout
from prep_assets.text.compiled import F32, F64, U8, kernel

MODEL_FILE = Path(__file__).with_name("model.npz")
_HOPELESS = 0.01
"""A third of all blocks get less from the first network, and the second does not bring them back."""


class Network(NamedTuple):
    """One hidden layer. Features and first weights are small whole numbers, so their product is exact in
    float32, and is the same in whatever order a machine's BLAS adds."""

    hidden_weights: Array
    hidden_bias: Array
    output_weights: Array
    output_bias: Array

    def chances(self, features: U8) -> F64:
        chances = np.empty(len(features))
        hidden = features.astype(np.float32) @ self.hidden_weights
        _output_layer(hidden, self.hidden_bias, self.output_weights, self.output_bias.item(), chances)
        return chances


@kernel
def _output_layer(hidden: F32, hidden_bias: F32, weights: F64, bias: float, chances: F64) -> None:
    for block in range(chances.size):
        odds = bias
        for unit in range(weights.size):
            odds += max(hidden[block, unit] + hidden_bias[unit], np.float32(0)) * weights[unit]
        chances[block] = 1 / (1 + math.exp(-min(max(odds, -30.0), 30.0)))


class WordWeights(NamedTuple):
    names: Array
    words: Array
    inline_names: Array

    def scores(self, page: Layout) -> WordScores:
        return WordScores(
            np.array([page.names.scores(row) for row in self.names]) + 0.4,
            page.words.scores(self.words) + 0.4,
            page.inline_names.scores(self.inline_names) + 0.4,
        )


class Model(NamedTuple):
    weights: WordWeights
    first: Network
    second: Network

    def chances(self, page: Layout) -> Array:
        features = describe(page, self.weights.scores(page))
        chance = self.first.chances(features)
        in_doubt = (chance > _HOPELESS).nonzero()[0]
        chance[in_doubt] = self.second.chances(describe_context(page, features, chance)[in_doubt])
        return chance

    def save(self, path: Path) -> None:
        arrays = [*(weights.astype(np.float16) for weights in self.weights), *self.first, *self.second]
        np.savez_compressed(path, *arrays)


@cache
def load_model(path: Path = MODEL_FILE) -> Model:
    with np.load(path) as file:
        arrays = [file[f"arr_{i}"] for i in range(11)]
    weights = WordWeights(*(array.astype(np.float32) for array in arrays[:3]))
    return Model(weights, Network(*arrays[3:7]), Network(*arrays[7:]))
