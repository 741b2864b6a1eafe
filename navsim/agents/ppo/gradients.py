"""Backpropagation and Adam, by hand: at these sizes torch's own take twice as long."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

BETAS = (0.9, 0.999)
EPSILON = 1e-5
TINY = 1e-30


class Backprop:
    """The forward and backward passes of a network from `mlp`, whose parameters it shares."""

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
            if self._inputs:  # these came out of a ReLU, whose slope is their sign
                gradient = gradient.mm(weight).mul_(inputs.sign_())


class Adam:
    """The Adam optimiser, with the gradient's norm clipped.

    torch.optim imports torch's compiler, which takes a fifth as long as a whole fast run.
    """

    def __init__(self, parameters: Sequence[nn.Parameter], max_grad_norm: float) -> None:
        self._max_grad_norm = max_grad_norm
        self._flat = nn.utils.parameters_to_vector(parameters).detach()
        nn.utils.vector_to_parameters(self._flat, parameters)  # they become views of it
        self._gradient = torch.zeros_like(self._flat)
        parts = self._gradient.split([parameter.numel() for parameter in parameters])
        for parameter, part in zip(parameters, parts, strict=True):
            parameter.grad = part.view_as(parameter)
        self.moments = self._flat.new_zeros(2, len(self._flat))
        self.steps = 0

    def step(self, rate: float) -> None:
        """Take one step at this learning rate. Each parameter's `grad` must be written in place."""
        gradient = self._gradient
        mean, square = self.moments.unbind()
        norm = gradient.dot(gradient).item() ** 0.5
        if norm > self._max_grad_norm:
            gradient *= self._max_grad_norm / norm
        self.steps += 1
        mean.lerp_(gradient, 1 - BETAS[0])
        square.lerp_(gradient * gradient, 1 - BETAS[1])
        # A dead unit's moments decay into subnormal numbers, which are very slow to work with.
        torch.hardshrink(self.moments, TINY, out=self.moments)
        mean_correction = 1 - BETAS[0] ** self.steps
        spread_correction = (1 - BETAS[1] ** self.steps) ** 0.5
        spread = square.clamp(min=TINY).sqrt_()  # the root of 0 is slow too
        spread.add_(EPSILON * spread_correction)
        self._flat.addcdiv_(mean, spread, value=-rate * spread_correction / mean_correction)
