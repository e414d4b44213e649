"""Sees the loss and the target network of any agent that uses torch, and changes neither."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from tetrislab.runs.isolation import replaced


@contextmanager
def losses_seen() -> Iterator[list[float]]:
    """Collects each number on which `backward` is called."""
    import torch

    backward, losses = torch.Tensor.backward, []

    def noting(loss: torch.Tensor, *arguments: Any, **keywords: Any) -> Any:
        if loss.numel() == 1:
            losses.append(loss.item())
        return backward(loss, *arguments, **keywords)

    with replaced(torch.Tensor, "backward", noting):
        yield losses


def trained_and_target(agent: Any) -> tuple[str, str] | None:
    """The names of its two networks, if it has an optimizer for just one of them."""
    held = vars(agent)
    groups = [group for value in held.values() for group in getattr(value, "param_groups", [])]
    optimized = {id(weight) for group in groups for weight in group["params"]}
    networks = {name: value for name, value in held.items() if hasattr(value, "named_parameters")}
    trained = [name for name in networks if optimized & {*map(id, networks[name].parameters())}]
    others = [name for name in networks if name not in trained and [*networks[name].parameters()]]
    return (trained[0], others[0]) if len(trained) == len(others) == 1 else None


def has_stepped(agent: Any) -> bool:
    """False only if it has an optimizer that is seen to be unused."""
    optimizers = [value for value in vars(agent).values() if hasattr(value, "param_groups")]
    weights = [w for optimizer in optimizers for g in optimizer.param_groups for w in g["params"]]
    has_gradients = any(weight.grad is not None for weight in weights)
    return not optimizers or has_gradients or any(optimizer.state for optimizer in optimizers)
