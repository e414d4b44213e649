"""A shortcut through torch's autograd for a plain stack of layers.

During the forward pass autograd records a node per operation, which knows that operation's
derivative. `loss.backward()` runs the nodes through a scheduler that is made for any graph, and on
a small network costs nearly as much as they do. Nodes in one chain can just be called in turn.
"""

from typing import Any

import torch


def along_chain(loss: torch.Tensor, one: torch.Tensor, weights: list[Any]) -> list[torch.Tensor]:
    """What `loss.backward()` gives each of `weights`, to the last bit. `one` is d loss / d loss.

    Returns nothing unless the loss is a squared error of layers and ReLUs, with no weight hooked.
    """
    gradients: list[torch.Tensor] = []
    node: Any = loss.grad_fn
    gradient, unmet = one, weights.copy()
    with torch.set_grad_enabled(False):
        while node is not None:
            kind, inputs = type(node).__name__, node.next_functions
            if kind == "AddmmBackward0" and unmet:  # bias + x @ weight
                for leaf, _ in inputs[0], inputs[2]:
                    weight = unmet.pop()
                    if weight._backward_hooks or getattr(leaf, "variable", None) is not weight:
                        return []
                of_bias, gradient, of_weight = node(gradient)
                gradients += of_bias.sum(0), of_weight  # the rows of a batch share the bias
                node = inputs[1][0]
            elif kind == "ReluBackward0":
                gradient, node = node(gradient), inputs[0][0]
            elif kind == "MseLossBackward0" and inputs[1][0] is None:  # the target is fixed
                gradient, node = node(gradient)[0], inputs[0][0]
            else:
                return []
    return [] if unmet else gradients[::-1]
