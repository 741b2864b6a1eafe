"""A whole episode, step by step."""

from dataclasses import dataclass, field

from navsim.env.types import Array, Setup


@dataclass(frozen=True)
class Episode:
    """One episode of T steps. The first axis of each array is time."""

    setup: Setup
    seed: int
    outcome: str
    states: dict[str, Array]  # T + 1 of each quantity: the start, then after each step
    actions: Array  # (T, actions)
    terms: tuple[str, ...]
    raw: Array  # (T, terms)
    weighted: Array  # (T, terms)
    measures: dict[str, float] = field(default_factory=dict)  # by the config's `metrics`

    @property
    def success(self) -> bool:
        return self.outcome == "success"

    @property
    def steps(self) -> int:
        return len(self.actions)

    @property
    def rewards(self) -> Array:
        total: Array = self.weighted.sum(axis=1)
        return total
