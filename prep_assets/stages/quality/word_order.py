"""Whether words stand in a natural order, by a shipped model that tells real text from shuffled.

Perplexity cannot do this job: a real classical poem is more surprising than shuffled news. This model weighs
each pair and triple of neighbours by how much more often it occurs in real text than in shuffled text, so
unfamiliar text scores near 0, and only pairs that real text avoids ("the of", "的。的") pull a score down.

Shuffling seldom makes the same triple twice. So a triple that comes back in a later clause, as a refrain or a
term does, is the writer's own wording however odd it looks, and it gives back what it cost the first time.
"""

import numpy as np
from numpy.typing import NDArray

from prep_assets.stages.quality.perplexity import MULTIPLIER, Models, seen_by
from prep_assets.stages.quality.tokens import (
    BREAK,
    IDEOGRAPH,
    KIND_BITS,
    MARK,
    NOTATION,
    NUMBER,
    WORD,
    Tokens,
)
from prep_assets.text.compiled import F64, I64, U8, U32, inlined, kernel

SLOT_BITS = 18
STEPS_PER_NAT = 100  # weights are stored in these steps
RANK_SLOTS = 1 << 18
FEWEST_PAIRS = 20
_VERY_COMMON = 20
FOREIGN_KINDS = {"zh": WORD, "en": IDEOGRAPH}
_DOUBT = 0.8  # about a pair's standard deviation: short texts get the benefit of the doubt
TRIPLE_SLOTS = 2048

Weights = NDArray[np.int8]


def word_orders(tokens: Tokens, sketches: U32, language: str, models: Models) -> F64:
    """Mean log-odds for each pair of neighbours, or NaN where there are too few to judge."""
    # A new text gets the mean of both halves' weights, and a text that one half saw gets the other's.
    half = seen_by(sketches, language, models)
    ranks, weights = models[f"{language}.ranks"], models[f"{language}.order"]
    by_first, by_second, pairs = _weigh(*tokens, FOREIGN_KINDS[language], ranks, weights)
    totals = np.select([half == 0, half == 1], [by_second, by_first], (by_first + by_second) / 2)
    scores = totals / STEPS_PER_NAT / np.maximum(pairs, 1) + _DOUBT / np.sqrt(np.maximum(pairs, 1))
    return np.where(pairs >= FEWEST_PAIRS, scores, np.nan)


@inlined
def is_judged(ids: U32, at: int, foreign: int) -> bool:
    """Whether the pair ending at `at` is of the model's language, not notation or another script's words."""
    left, right = ids[np.uint64(at - 1)], ids[np.uint64(at)]
    left_kind, right_kind = left & KIND_BITS, right & KIND_BITS
    is_own = (
        (left_kind != foreign) & (left_kind != NOTATION) & (right_kind != foreign) & (right_kind != NOTATION)
    )
    return bool(is_own & (left != BREAK) & (right != BREAK))


@inlined
def _slot(family: int, left: int, right: int) -> np.uint64:
    key = (np.uint64(left) << np.uint64(32) | np.uint64(right)) * np.uint64(MULTIPLIER) + np.uint64(family)
    return (key ^ key >> np.uint64(29)) * np.uint64(MULTIPLIER) >> np.uint64(64 - SLOT_BITS)


@inlined
def slots_at(ids: U32, at: int, ranks: U8) -> tuple[np.uint64, np.uint64, np.uint64, np.uint64, np.uint64]:
    """The weights that apply to the pair ending at `at`. `ranks` numbers the 255 commonest tokens from 1."""
    first, second, third = ids[at - 2], ids[np.uint64(at - 1)], ids[np.uint64(at)]  # ids[-1] is a BREAK
    rank1, rank2, rank3 = ranks[first % RANK_SLOTS], ranks[second % RANK_SLOTS], ranks[third % RANK_SLOTS]
    return (
        _slot(0, second, third),
        _slot(1, first, third),
        _slot(2, np.int64(rank1) << 8 | rank2, rank3),
        _slot(3, second, rank3 * (rank3 <= _VERY_COMMON)),
        _slot(4, rank2 * (rank2 <= _VERY_COMMON), third),
    )


@kernel
def _weigh(ids: U32, bounds: I64, foreign: int, ranks: U8, weights: Weights) -> I64:
    """For each text, the sum of each half's weights, and the number of pairs."""
    totals = np.zeros((3, bounds.size - 1), np.int64)
    # For each slot: a triple's hash, and where it first stood.
    triples = np.zeros((TRIPLE_SLOTS, 2), np.uint32)
    for text in range(bounds.size - 1):
        first = second = pairs = last_mark = 0
        for at in range(bounds[text] + 1, bounds[text + 1]):
            token = ids[np.uint64(at)]
            last_mark = at if (token & KIND_BITS == MARK) & (token > NUMBER) else last_mark
            if is_judged(ids, at, foreign):
                by_first = by_second = 0
                slots = slots_at(ids, at, ranks)
                for slot in slots:
                    by_first += weights[slot, 0]
                    by_second += weights[slot, 1]
                key = np.uint32(slots[0] << np.uint64(14) ^ slots[1])
                place = key % np.uint32(TRIPLE_SLOTS)
                if triples[place, 0] != key or triples[place, 1] <= bounds[text]:
                    triples[place, 0], triples[place, 1] = key, at
                elif triples[place, 1] < last_mark:
                    by_first, by_second = abs(by_first), abs(by_second)
                first, second, pairs = first + by_first, second + by_second, pairs + 1
        totals[0, text], totals[1, text], totals[2, text] = first, second, pairs
    return totals
