"""Watches any torch network through torch's hooks, and can replace what it puts out.

This is the only part of the checks that imports torch.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.modules.module import register_module_forward_hook, register_module_forward_pre_hook
from torch.optim.optimizer import register_optimizer_step_pre_hook
from torch.overrides import TorchFunctionMode

ADAM = {"betas": (0.9, 0.999), "eps": 1e-8, "weight_decay": 0, "amsgrad": False, "maximize": False}


class Anatomy(NamedTuple):
    """How to recognise one run of the agent's network, which may call its layers one by one."""

    sizes: set[int]  # a run ends when modules with this many parameters have been called
    row_size: int  # the numbers in the input for one row of the output


@dataclass
class ForwardPass:
    """One run of a network. A batch has many rows."""

    network: int  # the same for all runs of one network
    weights: int  # a hash, which an exact copy shares
    inputs: list[bytes]
    outputs: np.ndarray  # [row, output]
    gradient: np.ndarray | None = None  # of the loss, for each output


class OptimizerStep(NamedTuple):
    """One step of an optimizer."""

    optimizer: Any
    rate: float
    oddity: str  # how the optimizer differs from a plain Adam, if it does
    is_first: bool  # it has gradients, and the optimizer remembers no earlier step
    gradient: str  # fresh, missing, added to an earlier one, or changed


def numbers(tensor: Any) -> np.ndarray:
    return torch.as_tensor(tensor).detach().cpu().float().numpy()


def oddity_of(optimizer: torch.optim.Optimizer) -> str:
    if not isinstance(optimizer, torch.optim.Adam):
        return f"it is {type(optimizer).__name__}"
    settings = [(name, group[name]) for group in optimizer.param_groups for name in ADAM]
    return ", ".join(f"it has {name}={value}" for name, value in settings if value != ADAM[name])


class Spy:
    def __init__(self, anatomy: Anatomy | None) -> None:
        self.anatomy = anatomy
        # Gives the outputs for one row, from its input, their count, and if the network is trained.
        self.rig: Callable[[bytes, int, bool], Any] | None = None
        self.calls: list[tuple[nn.Module, tuple, Any]] = []  # of outermost modules, in this run
        self.runs: list[ForwardPass] = []
        self.steps: list[OptimizerStep] = []
        self.networks: dict[int, list[nn.Parameter]] = {}
        self.trained: set[int] = set()  # the networks that an optimizer has changed
        self.arrived: dict[int, Tensor] = {}  # each parameter's gradient since its last step
        self.used: dict[int, Tensor] = {}  # and the gradient that its last step used
        self.depth = 0

    def on_enter(self, *_: Any) -> None:
        self.depth += 1

    def on_exit(self, module: nn.Module, inputs: tuple, output: Any) -> Any:
        self.depth -= 1
        if self.depth or not inputs or not isinstance(output, Tensor):
            return None
        if next(module.parameters(), None) is not None:
            self.calls.append((module, inputs, output))
        parameters = [parameter for call in self.calls for parameter in call[0].parameters()]
        if not self.anatomy or sum(p.numel() for p in parameters) not in self.anatomy.sizes:
            return None
        arrays = [numbers(argument) for argument in self.calls[0][1]]
        self.calls.clear()
        rows = max(arrays[0].size // self.anatomy.row_size, 1)
        table = np.hstack([array.reshape(rows, -1) for array in arrays if not array.size % rows])
        return self.note_run(parameters, [row.tobytes() for row in table], output)

    def note_run(self, parameters: list[nn.Parameter], rows: list[bytes], output: Tensor) -> Tensor:
        network = min(map(id, parameters))
        if network not in self.networks:
            self.networks[network] = parameters
            for parameter in parameters:
                if parameter.requires_grad:
                    parameter.register_hook(partial(self.arrive, id(parameter)))
        if self.rig:
            width, is_trained = output.numel() // len(rows), network in self.trained
            values = torch.tensor(np.array([self.rig(row, width, is_trained) for row in rows]))
            # The difference is 0, but it lets the gradient flow on to the weights.
            output = output - output.detach() + values.to(output).reshape(output.shape)
        weights = sum(hash(numbers(parameter).tobytes()) for parameter in parameters)
        run = ForwardPass(network, weights, rows, numbers(output).reshape(len(rows), -1).copy())
        self.runs.append(run)

        def note_gradient(gradient: Tensor) -> None:
            earlier = 0 if run.gradient is None else run.gradient
            run.gradient = earlier + numbers(gradient).reshape(len(rows), -1)

        if output.requires_grad:
            output.register_hook(note_gradient)
        return output

    def arrive(self, parameter: int, gradient: Tensor) -> None:
        self.arrived[parameter] = self.arrived.get(parameter, 0) + gradient

    def gradient_of(self, parameter: Tensor) -> str:
        gradient, fresh = parameter.grad, self.arrived.pop(id(parameter), None)
        if gradient is None or fresh is None or not gradient.any():
            return "missing"
        earlier, self.used[id(parameter)] = self.used.get(id(parameter), 0), gradient.clone()
        tolerance = 1e-3 * float(gradient.abs().max())
        if (gradient - fresh).abs().max() <= tolerance:
            return "fresh"
        return "added" if (gradient - fresh - earlier).abs().max() <= tolerance else "changed"

    def on_step(self, optimizer: torch.optim.Optimizer, *_: Any) -> None:
        parameters = [p for group in optimizer.param_groups for p in group["params"]]
        changed = {id(parameter) for parameter in parameters if parameter.grad is not None}
        meant = changed | (self.arrived.keys() & set(map(id, parameters)))  # even if it was cleared
        self.trained |= {key for key, own in self.networks.items() if meant & set(map(id, own))}
        kinds = {self.gradient_of(parameter) for parameter in parameters}
        gradient = next(kind for kind in ("added", "changed", "fresh", "missing") if kind in kinds)
        rate = float(optimizer.param_groups[0]["lr"])
        is_first = bool(changed) and not optimizer.state
        self.steps.append(OptimizerStep(optimizer, rate, oddity_of(optimizer), is_first, gradient))

    def leaves_out_weights(self) -> bool:
        """Whether some of a trained network's are frozen, or get gradients that no step uses."""
        parameters = [parameter for key in self.trained for parameter in self.networks[key]]
        unused = self.arrived.keys() - self.used.keys()
        return any(id(one) in unused or not one.requires_grad for one in parameters)

    def clear(self) -> None:
        self.calls, self.runs, self.steps = [], [], []


@contextmanager
def spying(anatomy: Anatomy | None = None) -> Iterator[Spy]:
    """Without an anatomy, the spy only notes the calls of modules and the optimizer's steps."""
    spy = Spy(anatomy)
    with (
        register_module_forward_pre_hook(spy.on_enter),
        register_module_forward_hook(spy.on_exit, always_call=True),
        register_optimizer_step_pre_hook(spy.on_step),
    ):
        yield spy


class Layer(NamedTuple):
    shape: tuple[int, ...]  # of its weights
    input: np.ndarray
    output: np.ndarray


class Layers(TorchFunctionMode):
    """Notes each linear or convolutional layer that runs, and adds `noise` to what it puts out."""

    def __init__(self, noise: float = 0) -> None:
        super().__init__()
        self.noise = noise
        self.seen: list[Layer] = []

    def __torch_function__(
        self, function: Any, types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        output = function(*args, **kwargs or {})
        if function in (nn.functional.linear, torch.conv1d, torch.conv2d) and len(args) > 1:
            output = output + self.noise * torch.randn_like(output)
            before, after = numbers(args[0]).flatten(), numbers(output).flatten()
            self.seen.append(Layer(tuple(args[1].shape), before, after))
        return output


class OnTheCpu(TorchFunctionMode):
    """Gives the CPU to each call that asks for a GPU."""

    def __torch_function__(
        self, function: Any, types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        def on_cpu(value: Any) -> Any:
            is_gpu = isinstance(value, str | torch.device) and str(value)[:3] in ("cud", "mps")
            return "cpu" if is_gpu else value

        if function is Tensor.cuda:
            return args[0]
        options = {name: on_cpu(value) for name, value in (kwargs or {}).items()}
        return function(*map(on_cpu, args), **options)
