"""The afterstate network, and the step that trains its hidden layers."""

from itertools import pairwise

import torch
from torch import nn


class ResidualNetwork(nn.Module):
    """SiLU layers of the given sizes. A hidden layer that keeps its width adds to its input."""

    def __init__(self, sizes: list[int]) -> None:
        super().__init__()
        self.layers = nn.ModuleList(nn.Linear(*pair) for pair in pairwise(sizes))

    def forward(self, inputs: torch.Tensor, bfloat16: bool = False) -> tuple[torch.Tensor, ...]:
        """The outputs, and the last hidden layer. The outputs always get full precision."""
        first, *hidden, last = self.layers
        with torch.autocast(inputs.device.type, torch.bfloat16, enabled=bfloat16):
            x = nn.functional.silu(first(inputs))
            for layer in hidden:
                y = nn.functional.silu(layer(x))
                x = x + y if x.shape == y.shape else y
        x = x.float()
        return last(x), x


@torch.no_grad()
def muon_step(weight: torch.Tensor, momentum: torch.Tensor, rate: float, bfloat16: bool) -> None:
    """Muon (Jordan and others, 2024): follow the momentum, but equally far in all its directions.

    torch has its own from 2.9, but only in bfloat16, which is very slow on many processors.
    """
    assert weight.grad is not None
    momentum.lerp_(weight.grad, 0.1)
    step = weight.grad.lerp(momentum, 0.9)
    is_tall = step.shape[0] > step.shape[1]
    x = (step.T if is_tall else step) / (step.norm() + 1e-7)
    x = x.bfloat16() if bfloat16 else x
    for _ in range(5):  # Newton-Schulz: this brings each singular value of x close to 1
        square = x @ x.T
        x = 3.4445 * x + (2.0315 * square @ square - 4.775 * square) @ x
    weight.sub_(x.T if is_tall else x, alpha=rate)
