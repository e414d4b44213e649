"""The neural network and its optimizer. Only agents that need torch import this file."""

from itertools import pairwise
from typing import Any

import numpy as np
import torch
from torch import nn

from tetrislab.errors import InputError


class Network(nn.Module):
    """Fully connected layers of the given sizes, with a ReLU after each hidden one."""

    def __init__(self, sizes: list[int], rng: np.random.Generator, device: str = "cpu") -> None:
        super().__init__()
        if device == "cuda" and not torch.cuda.is_available():
            raise InputError("device=cuda, but torch finds no GPU here: use device=cpu")
        with torch.random.fork_rng(devices=[]):  # the agent's seed decides the first weights
            torch.default_generator.manual_seed(int(rng.integers(2**63)))
            self.layers = nn.ModuleList(nn.Linear(*pair) for pair in pairwise(sizes))
        self.device = torch.device(device)
        self.to(self.device)

    def tensor(self, array: np.ndarray) -> torch.Tensor:
        """An array as a tensor on this network's device."""
        tensor = torch.from_numpy(array)
        return tensor if self.device.type == "cpu" else tensor.to(self.device)

    def forward(self, inputs: np.ndarray) -> torch.Tensor:
        *hidden, output = self.layers
        x = self.tensor(inputs)
        for layer in hidden:
            x = layer(x).relu_()
        return output(x)

    def predict(self, inputs: np.ndarray) -> np.ndarray:
        """The outputs as an array, with no gradient."""
        with torch.inference_mode():
            return self.forward(inputs).cpu().numpy()

    def squared_error(
        self, inputs: np.ndarray, targets: np.ndarray, actions: np.ndarray | None = None
    ) -> torch.Tensor:
        """The mean squared error of every output or, given `actions`, of one output per row."""
        outputs = self(inputs)
        if actions is not None:
            outputs = outputs.take(self.tensor(actions + np.arange(0, outputs.numel(), outputs.shape[1])))
        return nn.functional.mse_loss(outputs, self.tensor(targets))

    def move_toward(self, other: "Network", share: float) -> None:
        """Move each weight that share of the way to the other network's."""
        with torch.no_grad():
            for mine, theirs in zip(self.parameters(), other.parameters(), strict=True):
                mine.lerp_(theirs, share)

    def signature(self) -> np.ndarray:
        """The output biases. Every training step moves them, so they tell versions apart."""
        *_, output = self.layers
        return output.get_parameter("bias").numpy(force=True)

    def to_arrays(self) -> dict[str, np.ndarray]:
        return {name: value.numpy(force=True) for name, value in self.state_dict().items()}

    def load_arrays(self, arrays: dict[str, np.ndarray]) -> None:
        self.load_state_dict({name: torch.from_numpy(value) for name, value in arrays.items()})


class Adam(torch.optim.Optimizer):
    """torch's fused Adam kernel with its default constants.

    `torch.optim.Adam(fused=True)` takes the same steps, but on networks this small its Python
    wrapper costs several times more than the kernel.
    """

    def __init__(self, network: Network, lr: float) -> None:
        self.weights: list[Any] = list(network.parameters())
        super().__init__(self.weights, {"lr": lr})
        self.mean = [torch.zeros_like(weight) for weight in self.weights]
        self.square = [torch.zeros_like(weight) for weight in self.weights]
        self.steps = torch.zeros((), device=network.device)

    def zero_grad(self, set_to_none: bool = True) -> None:
        for weight in self.weights:
            weight.grad = None

    def step(self, closure: Any = None) -> Any:
        self.steps += 1
        with torch.no_grad():
            torch._fused_adam_(
                self.weights,
                [weight.grad for weight in self.weights],
                self.mean,
                self.square,
                [],
                [self.steps] * len(self.weights),
                lr=self.param_groups[0]["lr"],
                beta1=0.9,
                beta2=0.999,
                eps=1e-8,
                weight_decay=0.0,
                amsgrad=False,
                maximize=False,
            )

    def tensors(self) -> dict[str, torch.Tensor]:
        return {
            "steps": self.steps,
            **{f"mean.{i}": tensor for i, tensor in enumerate(self.mean)},
            **{f"square.{i}": tensor for i, tensor in enumerate(self.square)},
        }

    def to_arrays(self) -> dict[str, np.ndarray]:
        return {name: tensor.numpy(force=True) for name, tensor in self.tensors().items()}

    def load_arrays(self, arrays: dict[str, np.ndarray]) -> None:
        for name, tensor in self.tensors().items():
            tensor.copy_(torch.as_tensor(arrays[name]))
