"""Training the tiny model, and asking it what texts cost."""

import math
from collections.abc import Callable, Sequence

import numpy as np
import torch
from numpy.typing import NDArray

from prep_assets.evaluation.model import TinyModel
from prep_assets.evaluation.packed import PackedSet
from prep_assets.evaluation.windows import Window, training_batches

# Most tokens come up in few steps, so their vectors must move further in each.
_TOKEN_RATE, _OTHER_RATE = 1e-2, 1e-3
_WARM_UP = 0.05
_WINDOWS_AT_A_TIME = 32


def best_device() -> str:
    return "cuda" if torch.cuda.is_available() else "mps" if torch.backends.mps.is_available() else "cpu"


def train(
    project: PackedSet, steps: int, seed: int, after_step: Callable[[], None]
) -> tuple[TinyModel, list[float]]:
    """The model, and the loss of each step. The seed decides the first weights and the rows drawn."""
    torch.manual_seed(seed)
    device, losses = best_device(), []
    model = TinyModel(project.frequencies()).to(device)
    others = [own for own in model.parameters() if own.requires_grad and own is not model.tokens]
    groups = [{"params": [model.tokens], "lr": _TOKEN_RATE}, {"params": others, "lr": _OTHER_RATE}]
    optimizer = torch.optim.Adam(groups, betas=(0.9, 0.99), fused=True)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimizer, lambda step: min((step + 1) / (_WARM_UP * steps), 1, 2 * (1 - step / steps))
    )
    for rows in training_batches(project.tokens, steps, seed):
        loss = model(torch.from_numpy(rows.astype(np.int64)).to(device)).mean()
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        schedule.step()
        losses.append(loss.item())
        after_step()
    return model, losses


def bits(model: TinyModel, windows: Sequence[Window], texts: int) -> NDArray[np.float64]:
    """What each text costs, summed over its windows."""
    totals, device = np.zeros(texts), model.tokens.device
    for first in range(0, len(windows), _WINDOWS_AT_A_TIME):
        batch = windows[first : first + _WINDOWS_AT_A_TIME]
        ids = np.zeros((len(batch), max(len(own.ids) for own in batch)), np.int64)
        scored = np.zeros(ids.shape, bool)
        for row, own in enumerate(batch):
            ids[row, : len(own.ids)] = own.ids
            scored[row, len(own.ids) - own.scored : len(own.ids)] = True
        with torch.inference_mode():
            losses = model(torch.tensor(ids, device=device), torch.tensor(scored[:, 1:], device=device))
        owners = np.repeat([own.owner for own in batch], [own.scored for own in batch])
        np.add.at(totals, owners, losses.cpu().numpy())
    return totals / math.log(2)
