"""Long texts are judged in windows and averaged, so that length alone neither condemns nor clears."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from prep_assets.text.compiled import F64, I64


class Windows(NamedTuple):
    """Window `i` is units `edges[i] : edges[i + 1]`, of text `texts[i]`. Every text has at least one."""

    edges: I64
    texts: I64

    def average(self, values: ArrayLike) -> F64:
        """From a value for each window, the mean for each text."""
        return np.asarray(np.bincount(self.texts, values) / np.bincount(self.texts), np.float64)


def split_windows(bounds: I64, size: int) -> Windows:
    """Cut each text into the fewest equal windows of at most `size` units."""
    lengths = np.diff(bounds)
    counts = np.maximum(-(-lengths // size), 1)
    texts = np.repeat(np.arange(len(counts)), counts)
    place = np.arange(len(texts)) - (np.cumsum(counts) - counts)[texts]
    return Windows(np.append(bounds[texts] + lengths[texts] * place // counts[texts], bounds[-1]), texts)
