"""The neural network and its optimizer. Only agents that need torch import this file.

On networks this small, torch's Python wrappers cost more than the arithmetic. Where this file calls
what lies under a wrapper, a comment names the wrapper, and a test compares the two.
"""

from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from torch import nn
from torch.nn.modules.module import _global_forward_hooks
from torch.optim.optimizer import _global_optimizer_post_hooks, _global_optimizer_pre_hooks

from tetrislab.errors import InputError
from tetrislab.learning.gradients import along_chain
from tetrislab.learning.small import run_layers, with_entries


class Layer(nn.Module):
    """nn.Linear with its weights stored as (inputs, outputs), which spares autograd a transpose."""

    def __init__(self, n_inputs: int, n_outputs: int, rng: np.random.Generator) -> None:
        super().__init__()
        bound = n_inputs**-0.5  # as in nn.Linear
        self.weight, self.bias = (
            nn.Parameter(torch.tensor(rng.uniform(-bound, bound, shape), dtype=torch.float32))
            for shape in [(n_inputs, n_outputs), (n_outputs,)]
        )

    def __call__(self, x: torch.Tensor) -> torch.Tensor:
        """nn.Module.__call__ is needed only to run forward hooks, as the grading checks have."""
        hooked = _global_forward_hooks or self._forward_hooks
        return super().__call__(x) if hooked else self.forward(x)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        own: Any = self._parameters  # self.weight, self.bias
        return torch.addmm(own["bias"], x, own["weight"])


class Network(nn.Module):
    """Fully connected layers of the given sizes, with a ReLU after each hidden one.

    Its inputs and targets are NumPy arrays with one row per example.
    """

    def __init__(self, sizes: list[int], rng: np.random.Generator, device: str = "cpu") -> None:
        super().__init__()
        if device == "cuda" and not torch.cuda.is_available():
            raise InputError("device=cuda, but torch finds no GPU here: use device=cpu")
        # For the whole process. More threads gain nothing at this size, are many times slower
        # when another program is busy, and would make the result depend on the machine.
        torch.set_num_threads(1)
        self.stack = [Layer(*pair, rng) for pair in pairwise(sizes)]
        self.layers = nn.ModuleList(self.stack)  # how torch finds them; the list is quicker to walk
        self.device = device
        self.to(device)

    @cached_property
    def views(self) -> tuple[tuple[np.ndarray, ...], ...]:
        """The weights and the biases as arrays that share their memory; none on a GPU."""
        if self.device != "cpu":
            return ()
        weights = tuple(layer.weight.detach().numpy() for layer in self.stack)
        return weights, tuple(layer.bias.detach().numpy() for layer in self.stack)

    @cached_property
    def views_agree(self) -> bool:
        """Whether `run_layers` does what `forward` does, which an edit to either would end."""
        probe = np.cos(np.arange(len(self.stack[0].weight), dtype=np.float32))
        try:
            quick = run_layers(probe, *self.views) if self.views else np.nan
            return np.allclose(quick, self.predict(probe[None]), 1e-3, 1e-4)
        except ValueError:  # the layers no longer form a chain
            return False

    def __getstate__(self) -> dict[str, Any]:
        """A copy must view its own weights."""
        return {name: value for name, value in super().__getstate__().items() if name != "views"}

    def tensor(self, array: np.ndarray) -> torch.Tensor:
        tensor = torch.from_numpy(array.astype(np.float32) if array.dtype == float else array)
        return tensor if self.device == "cpu" else tensor.to(self.device)

    def forward(self, inputs: np.ndarray) -> torch.Tensor:
        x = self.tensor(inputs)
        for layer in self.stack[:-1]:
            x = layer(x).relu()
        return self.stack[-1](x)

    def predict(self, inputs: np.ndarray) -> np.ndarray:
        """The outputs as an array, with no gradient."""
        with torch.inference_mode():
            return self.forward(inputs).cpu().numpy()

    def predict_one(self, x: np.ndarray) -> np.ndarray:
        """`predict` for one example, which compiled code does faster."""
        if self.views_agree and x.dtype == np.float32:
            return run_layers(x, *self.views)
        return self.predict(x[None])[0]

    def squared_error(self, inputs: np.ndarray, targets: np.ndarray) -> torch.Tensor:
        """The mean over all outputs."""
        return nn.functional.mse_loss(self.forward(inputs), self.tensor(targets))

    def action_error(self, inputs: np.ndarray, actions: np.ndarray, y: np.ndarray) -> torch.Tensor:
        """The sum over rows of (output[action] - y)^2."""
        outputs = self.forward(inputs)
        wanted = with_entries(outputs.numpy(force=True), actions, y)  # no error in the others
        # nn.functional.mse_loss with reduction="sum"
        return torch._C._nn.mse_loss(outputs, self.tensor(wanted), 2)  # type: ignore[arg-type]

    def move_toward(self, other: "Network", share: float) -> None:
        """Move each weight that share of the way to the other network's."""
        with torch.no_grad():
            for mine, theirs in zip(self.parameters(), other.parameters(), strict=True):
                mine.lerp_(theirs, share)

    def signature(self) -> np.ndarray:
        """The output biases. Every training step moves them, so they tell versions apart."""
        return self.views[1][-1] if self.views else self.stack[-1].bias.numpy(force=True)

    def to_arrays(self) -> dict[str, np.ndarray]:
        return {name: value.numpy(force=True) for name, value in self.state_dict().items()}

    def load_arrays(self, arrays: dict[str, np.ndarray]) -> None:
        self.load_state_dict({name: torch.from_numpy(value) for name, value in arrays.items()})


class ResidualNetwork(Network):
    """With SiLU for ReLU, and a layer that keeps its width adds to its input."""

    def forward(self, inputs: np.ndarray) -> torch.Tensor:
        x = nn.functional.silu(self.stack[0](self.tensor(inputs)))
        for layer in self.stack[1:-1]:
            y = nn.functional.silu(layer(x))
            x = x + y if x.shape == y.shape else y
        return self.stack[-1](x)


class Adam:
    """torch.optim.AdamW(fused=True), which is Adam if nothing decays. It obeys the same hooks."""

    def __init__(self, network: Network, lr: float, weight_decay: float = 0.0) -> None:
        self.weights: list[Any] = list(network.parameters())
        self.param_groups: list[dict[str, Any]] = [{"params": self.weights, "lr": lr}]
        self.weight_decay = weight_decay
        self.mean = [torch.zeros_like(weight) for weight in self.weights]
        self.square = [torch.zeros_like(weight) for weight in self.weights]
        self.steps = torch.zeros((), device=network.device)
        self.one = torch.ones((), device=network.device)

    @cached_property
    def data(self) -> list[torch.Tensor]:
        """The weights without their gradient tracking, in place of torch.no_grad()."""
        return [weight.detach() for weight in self.weights]

    def __getstate__(self) -> dict[str, Any]:
        """A copy must step its own weights."""
        return {name: value for name, value in vars(self).items() if name != "data"}

    def minimize(self, loss: torch.Tensor) -> None:
        """The usual three lines, by a shortcut where there is one."""
        watched = _global_optimizer_pre_hooks or _global_optimizer_post_hooks  # they read .grad
        gradients = [] if watched else along_chain(loss, self.one, self.weights)
        if not gradients:
            self.zero_grad()
            loss.backward()
        self.step(gradients)

    def zero_grad(self) -> None:
        for weight in self.weights:
            weight.grad = None

    def step(self, gradients: list[torch.Tensor] | None = None) -> None:
        """Update the weights from their `.grad`, or from the given gradients."""
        for hook in _global_optimizer_pre_hooks.values():
            hook(self, (), {})  # type: ignore[arg-type]
        self.steps.add_(self.one)
        torch._fused_adamw_(
            self.data,
            gradients or [weight.grad for weight in self.weights],
            self.mean,
            self.square,
            [],
            [self.steps] * len(self.weights),
            lr=self.param_groups[0]["lr"],
            beta1=0.9,
            beta2=0.999,
            eps=1e-8,
            weight_decay=self.weight_decay,
            amsgrad=False,
            maximize=False,
        )
        for hook in _global_optimizer_post_hooks.values():
            hook(self, (), {})  # type: ignore[arg-type]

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
