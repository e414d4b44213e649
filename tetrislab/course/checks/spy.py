"""Watches and rigs any torch network through torch's global hooks.

A layer is *online* once an optimizer has stepped it with a gradient. Any other is a *target* layer.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.modules.module import register_module_forward_hook
from torch.optim.optimizer import register_optimizer_step_post_hook

Rig = Callable[[bool, Tensor], Tensor]  # (is the layer online?, its output) -> the output to use


class Spy:
    def __init__(self, rig: Rig | None) -> None:
        self.rig = rig
        self.online: dict[int, Tensor] = {}  # weights and biases, by their address
        self.target: dict[int, Tensor] = {}
        self.rates: list[float] = []  # the learning rate of each step
        self.online_calls = 0
        self.target_stamps: list[float] = []  # the first weight of each target layer that is run
        self.on_input: Callable[[int, Tensor], None] = lambda layer, x: None
        self.after_step: Callable[[], None] = lambda: None

    def on_step(self, optimizer: torch.optim.Optimizer, *_: Any) -> None:
        self.rates.append(float(optimizer.param_groups[0]["lr"]))
        weights = [weight for group in optimizer.param_groups for weight in group["params"]]
        self.online |= {weight.data_ptr(): weight for weight in weights if weight.grad is not None}
        self.after_step()

    def on_forward(self, module: nn.Module, inputs: Any, output: Any) -> Any:
        weight = dict(module.named_parameters(recurse=False)).get("weight")
        if weight is None or weight.dim() != 2 or isinstance(module, nn.Embedding):
            return None  # not a fully connected layer
        online = weight.data_ptr() in self.online
        self.online_calls += online
        self.on_input(weight.data_ptr(), inputs[0])
        if self.online and not online:
            self.target_stamps.append(float(weight.detach()[0, 0]))
            self.target[weight.data_ptr()] = weight
        return self.rig(online, output) if self.rig else None

    def scramble(self, online: bool) -> None:
        """Fill the online or the target network with noise."""
        for weight in (self.online if online else self.target).values():
            weight.data.normal_(0, 0.3)

    def stamp(self, number: int) -> None:
        """Write a number into the online network, so that any copy of it shows when it was made."""
        for weight in self.online.values():
            weight.data[(0,) * weight.dim()] = number


@contextmanager
def spying(rig: Rig | None = None) -> Iterator[Spy]:
    spy = Spy(rig)
    with (
        register_module_forward_hook(spy.on_forward),
        register_optimizer_step_post_hook(spy.on_step),
    ):
        yield spy


class Constant:
    """A rig that makes every Q equal `value`, and measures which way the loss pulls it.

    Only the sign of the pull is used, so the scale and shape of the agent's loss do not matter.
    """

    def __init__(self, value: float) -> None:
        self.value = value
        self.signs: set[float] = set()  # of the gradients of single outputs
        self.dials: dict[
            tuple[bool, int], Tensor
        ] = {}  # by (online, width): what the layer puts out

    def __call__(self, online: bool, output: Tensor) -> Tensor:
        key = online, output.shape[-1]
        if key not in self.dials:
            with torch.inference_mode(False):
                self.dials[key] = torch.full(key[1:], float(self.value), requires_grad=True)
        dial = self.dials[key] if output.requires_grad else self.dials[key].detach()
        rigged = output * 0 + dial.to(output)  # the weights still get a gradient, of zero
        if online and rigged.requires_grad:
            rigged.register_hook(lambda grad: self.signs.update(grad.sign().unique().tolist()))
        return rigged

    def gradients(self, online: bool) -> dict[int, Tensor]:
        return {w: d.grad for (o, w), d in self.dials.items() if o == online and d.grad is not None}

    def pull(self) -> float:
        """Since the last call: positive if the TD targets were above Q, negative if below."""
        total = -sum(float(gradient.sum()) for gradient in self.gradients(online=True).values())
        for dial in self.dials.values():
            dial.grad = None
        return total


def break_ties(_: bool, output: Tensor) -> Tensor:
    """A rig that leaves a network as it is, but with one best action."""
    return output + 1e-3 * torch.arange(output.shape[-1]).to(output)


def trap(constant: Constant, used: dict[int, Tensor]) -> Rig:
    """A rig whose target network gives 0 for the outputs in `used`, and 10,000 for all others."""

    def rig(online: bool, output: Tensor) -> Tensor:
        if online or output.shape[-1] not in used:
            return constant(online, output)
        return output * 0 + 10_000 * (used[output.shape[-1]] == 0).to(output)

    return rig


def holds_optimizer(agent: Any) -> bool:
    """Whether one of the agent's attributes is a torch optimizer."""
    return any(isinstance(value, torch.optim.Optimizer) for value in vars(agent).values())
