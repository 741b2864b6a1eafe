"""The Learner interface, and the registry in which configs find learners."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, Self

from navsim.common.errors import ConfigError
from navsim.common.registry import C, Registry
from navsim.common.settings import Settings
from navsim.env.types import Actions, Quantity

if TYPE_CHECKING:
    from navsim.agents.policy import Policy
    from navsim.env.environment import Environment


@dataclass(frozen=True)
class TrainingSetup:
    """The run's settings that a learner needs."""

    steps: int | None  # the budget; None for a learner that does not count steps
    num_envs: int
    seed: int
    device: str


class Trainer(ABC):
    """One training in progress. navsim calls `update` until the budget is spent.

    Both states are dicts of tensors, numbers, text, lists and dicts.
    """

    @abstractmethod
    def update(self) -> Mapping[str, float]:
        """Step the environment and learn from that. The result is logged under `learner/`."""

    @abstractmethod
    def policy_state(self) -> dict[str, Any]:
        """Return all that the learner's `load_policy` needs."""

    @abstractmethod
    def state_dict(self) -> dict[str, Any]:
        """Return all that is needed to resume."""

    @abstractmethod
    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """Resume from what `state_dict` returned."""

    def warm_start(self, state: Mapping[str, Any], same_reward: bool) -> None:
        """Take the policy from the `state_dict` of the run in `init`, but none of its settings.

        Args:
            state: That run's `state_dict`.
            same_reward: Whether it was trained on this reward, so that its critic is of use too.
        """
        raise ConfigError(f"init needs {type(self).__name__} to define warm_start.")

    def influence(self) -> Mapping[str, float]:
        """Return each reward term's share of the last update's learning signal, if it is known."""
        return {}

    def progress(self, env_steps: int, budget: int | None) -> float:
        """Return the fraction of the budget that is spent."""
        assert budget, "A learner that does not count steps must define Trainer.progress."
        return env_steps / budget


class Learner(Settings, ABC):
    """A learning algorithm. Its dataclass fields are the keys under `learner`."""

    defaults: ClassVar[Mapping[str, Any]] = {}  # other keys that it sets, such as num_envs
    counts_steps: ClassVar[bool] = True  # its budget is `steps`, and not a setting of its own
    step_cost: ClassVar[float] = 1  # of learning from a step, with PPO's as 1; it paces validation
    searches_with: ClassVar[str | None] = None  # the learner of the audit's searches, if another

    @abstractmethod
    def trainer(self, env: Environment, setup: TrainingSetup) -> Trainer:
        """Return a new trainer that learns in this environment."""

    @classmethod
    @abstractmethod
    def load_policy(
        cls, state: Mapping[str, Any], observed: Mapping[str, Quantity], actions: Actions
    ) -> Policy:
        """Return the policy of a `Trainer.policy_state`, on the CPU."""

    def check(self, actions: Actions, setup: TrainingSetup) -> None:
        """Raise a ConfigError if it cannot train on these actions, or with these settings."""

    def check_warm_start(self, policy_state: Mapping[str, Any]) -> None:
        """Raise a ConfigError if it cannot begin from this policy, which is of its own kind."""
        raise ConfigError(
            f"{type(self).__name__} cannot start from another run. "
            "Give it check_warm_start, and give its trainer warm_start."
        )

    def memory(self, observation_size: int, setup: TrainingSetup) -> Mapping[str, float]:
        """Return the bytes that training holds, by what they are for and how to need fewer."""
        return {}

    def num_envs_for(self, steps: int, usual: int) -> int:
        """Return the default `num_envs` for this budget, where the config's files give `usual`."""
        return usual

    def for_changing_reward(self) -> Self:
        """Return its settings for a reward that drifts, as in a search or under `require`."""
        return self


BUILT_IN = ("navsim.agents.ppo.learner", "navsim.agents.q_learning", "navsim.agents.sb3.learners")
LEARNERS: Registry[Learner] = Registry("learner", Learner, BUILT_IN)


def register_learner(name: str) -> Callable[[C], C]:
    """Return a class decorator after which the learner can be chosen with `learner=name`.

    Args:
        name: Up to 48 letters, digits and underscores.

    Returns:
        A decorator for a subclass of `Learner`.
    """
    return LEARNERS.register(name)
