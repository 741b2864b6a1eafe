"""Adam with gradient clipping, on one flat vector."""

from collections.abc import Iterable

import torch
from torch import Tensor, nn

BETAS, EPSILON = (0.9, 0.999), 1e-5


class Adam:
    """torch.optim imports torch's compiler, which takes a fifth as long as a whole fast run."""

    def __init__(self, parameters: Iterable[nn.Parameter], max_grad_norm: float) -> None:
        self._parameters, self._max_grad_norm = list(parameters), max_grad_norm
        self._flat = nn.utils.parameters_to_vector(self._parameters).detach()
        nn.utils.vector_to_parameters(self._flat, self._parameters)  # they become views of it
        self.moments = self._flat.new_zeros(2, len(self._flat))
        self.steps = 0

    def minimise(self, loss: Tensor, rate: float) -> None:
        """Take one step down the gradient of `loss`."""
        gradient = torch.cat([g.flatten() for g in torch.autograd.grad(loss, self._parameters)])
        gradient *= (self._max_grad_norm / gradient.norm()).clamp(max=1)
        self.steps += 1
        mean, square = self.moments
        mean.lerp_(gradient, 1 - BETAS[0])
        square.lerp_(gradient.square(), 1 - BETAS[1])
        # A dead unit's moments decay into subnormal numbers, which are very slow to work with.
        self.moments.masked_fill_(self.moments.abs() < 1e-30, 0)
        spread = (square / (1 - BETAS[1] ** self.steps)).sqrt_().add_(EPSILON)
        self._flat.addcdiv_(mean, spread, value=-rate / (1 - BETAS[0] ** self.steps))
