"""Terms that reward getting nearer to a target, and so give nothing for staying there."""

from dataclasses import dataclass

from torch import Tensor

from navsim import Transition, register_term

from .distance import DistanceTerm


@register_term("progress")
@dataclass(frozen=True)
class Progress(DistanceTerm):
    """d before the step minus d after it."""

    kind = "difference"

    def __call__(self, t: Transition) -> Tensor:
        return self.distance(t.before) - self.distance(t.after)


@register_term("potential")
@dataclass(frozen=True)
class Potential(DistanceTerm):
    """Shaping with the potential -d, which leaves the best policy as it is."""

    kind = "difference"

    def __call__(self, t: Transition) -> Tensor:
        # The potential is 0 once an episode has terminated, but a time-out has a future.
        return self.distance(t.before) - t.gamma * self.distance(t.after) * ~t.terminated
