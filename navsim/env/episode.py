"""A whole episode, step by step."""

from dataclasses import dataclass, field

from navsim.env.types import Array, Setup

STREAK, GOALS = "success_streak", "goals_reached"  # quantities that the environment counts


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
    truncated: bool = False  # the time limit ended it, though perhaps in success

    @property
    def success(self) -> bool:
        return self.outcome == "success"

    @property
    def steps(self) -> int:
        return len(self.actions)

    @property
    def steps_to_success(self) -> float:
        """Where it went on afterwards: until it arrived for good, or for each of its goals."""
        if self.survived or not (self.success and self.truncated):
            return self.steps
        if GOALS in self.states:
            return self.steps / float(self.states[GOALS][-1])
        return self.steps + 1 - float(self.states[STREAK][-1])

    @property
    def survived(self) -> bool:
        """Whether its success was simply to last until the time limit."""
        return self.success and self.truncated and STREAK not in self.states

    @property
    def rewards(self) -> Array:
        total: Array = self.weighted.sum(axis=1)
        return total
