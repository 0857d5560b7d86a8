"""A tiny transformer, sized so that one CPU core trains it in a minute or two with any vocabulary.

A full output layer over 32,000 tokens would cost ten times the rest. So tokens are put into groups by
frequency, and the model predicts the group and then the token within it: still an exact distribution.
"""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from prep_assets.evaluation.windows import CONTEXT

WIDTH, LAYERS = 128, 2
_HEADS, _GROUP = 4, 512


class TinyModel(nn.Module):  # type: ignore[misc, unused-ignore]
    def __init__(self, frequencies: NDArray[np.float64]) -> None:
        """It starts out predicting the frequencies, so that its few steps go into learning more."""
        super().__init__()
        order = np.argsort(-frequencies, kind="stable")
        ranked = torch.tensor(frequencies[order], dtype=torch.float32)
        self.ranks = nn.Parameter(torch.tensor(np.argsort(order)), requires_grad=False)
        self.token_bias = nn.Parameter(ranked.log())
        self.group_bias = nn.Parameter(torch.stack([own.sum() for own in torch.split(ranked, _GROUP)]).log())
        self.tokens, self.groups, self.places = (
            nn.Parameter(0.02 * torch.randn(size, WIDTH))
            for size in (len(ranked), len(self.group_bias), CONTEXT)
        )
        self.layers = nn.ModuleList(
            nn.TransformerEncoderLayer(
                WIDTH, _HEADS, 4 * WIDTH, dropout=0, batch_first=True, norm_first=True, bias=False
            )
            for _ in range(LAYERS)
        )
        self.norm = nn.LayerNorm(WIDTH)

    def forward(self, ids: Tensor, scored: Tensor | None = None) -> Tensor:
        """The loss in nats of each token after a row's first, or of those that `scored` marks, flattened."""
        ranks, length = self.ranks[ids], ids.shape[1] - 1
        # Scaled up, or the layers' first outputs would drown which token they were given.
        states = (functional.embedding(ranks[:, :-1], self.tokens) + self.places[:length]) * WIDTH**0.5
        mask = nn.Transformer.generate_square_subsequent_mask(length, device=ids.device)
        for layer in self.layers:
            states = layer(states, src_mask=mask, is_causal=True)
        if scored is None:
            return self._losses(self.norm(states).flatten(0, 1), ranks[:, 1:].flatten())
        return self._losses(self.norm(states[scored]), ranks[:, 1:][scored])

    def _losses(self, states: Tensor, ranks: Tensor) -> Tensor:
        def loss(given: Tensor, wanted: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
            return functional.cross_entropy(functional.linear(given, weight, bias), wanted, reduction="none")

        groups = ranks // _GROUP
        order, sizes = groups.argsort(stable=True), groups.bincount(minlength=len(self.groups)).tolist()
        by_group = map(
            loss,
            torch.split(states[order], sizes),
            torch.split(ranks[order] % _GROUP, sizes),
            torch.split(self.tokens, _GROUP),
            torch.split(self.token_bias, _GROUP),
        )
        return loss(states, groups, self.groups, self.group_bias) + torch.cat([*by_group])[order.argsort()]
