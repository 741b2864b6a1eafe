"""A network of ReLU layers, differentiated by hand: at these sizes autograd doubles the time."""

import torch
from torch import Tensor, nn


class Backprop:
    """Runs what `mlp` made, on rows of inputs. It shares that network's parameters."""

    def __init__(self, network: nn.Sequential) -> None:
        self._layers = [(part.weight, part.bias) for part in network if isinstance(part, nn.Linear)]
        self._inputs: list[Tensor] = []  # of each layer, in the last forward pass

    def forward(self, inputs: Tensor) -> Tensor:
        *hidden, (last_weight, last_bias) = self._layers
        self._inputs = [inputs]
        for weight, bias in hidden:
            self._inputs.append(nn.functional.linear(self._inputs[-1], weight, bias).relu_())
        # Stored by column, which for a few outputs is much quicker to make and to sum across.
        return torch.addmm(last_bias.unsqueeze(1), last_weight, self._inputs[-1].t()).t()

    def backward(self, gradient: Tensor) -> None:
        """Overwrite each parameter's `grad`, given the gradient at the last outputs."""
        for weight, bias in reversed(self._layers):
            inputs = self._inputs.pop()
            torch.mm(gradient.t(), inputs, out=weight.grad)
            torch.sum(gradient, 0, out=bias.grad)
            if self._inputs:
                gradient = gradient.mm(weight).mul_(inputs.sign_())
