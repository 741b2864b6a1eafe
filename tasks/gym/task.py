"""Any Gymnasium environment, by its id."""

import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal

import gymnasium
import numpy as np
from pydantic import Field

from navsim import (
    Actions,
    Array,
    ConfigError,
    Episode,
    Film,
    Metric,
    Positive,
    Quantity,
    Setup,
    Simulation,
    SimulationError,
    State,
    SuccessMode,
    Task,
    register_task,
    suggest,
    warn,
)
from navsim.hosting import SUCCESS_KEYS, ActionRange, quantity_name

from . import host
from .batch_size import ROLLOUT, instances_for, is_quick
from .env_pool import LONGEST, EnvPool, env_pool_for
from .host import EnvFactory
from .profile import MOST_STEPS, Shape
from .simulation import Column, GymSimulation

MAX_INFO_SIZE = 1000  # values under one key
STEP_QUANTITIES = {
    "env_reward": "The environment's own reward for the last step",
    "env_terminated": "1 if it has ended the episode",
    "env_truncated": "1 if it has cut the episode short, as at its time limit",
}
RESERVED = ("obs", "step", "action", "previous_action", "dt", "gamma", *STEP_QUANTITIES)
TUNING = {
    "steps": 100_000,
    "num_envs": 8,
    "learner": {
        "rollout": 128,
        "epochs": 6,
        "minibatch": 256,
        "learning_rate": 2e-3,
        "entropy": 0.005,
        # Once most episodes go well, what tells them apart is small beside the early returns.
        "return_memory": 4,
    },
}


@register_task("gym")
@dataclass(frozen=True, kw_only=True)
class Gym(Task):
    """A Gymnasium environment: task.id=[module:]Name-v0."""

    id: str
    kwargs: dict[str, Any] = field(default_factory=dict)  # for gymnasium.make
    info_keys: tuple[str, ...] = ()  # numbers in `info` that are too rare to be found
    info_defaults: dict[str, float] = field(default_factory=dict)  # by quantity, where absent
    action_range: ActionRange | None = None
    on_success: Literal["end", "continue"] | None = None
    # 0 stands for the environment's own.
    max_steps: Annotated[int, Field(ge=0, le=LONGEST)] = 0
    dt: Positive | Literal[0] = 0

    simulators = ("gym",)
    is_external = True
    defaults: ClassVar[Mapping[str, Any]] = {
        "task": {"id": "???"},
        "rewards": {"terms": {"env": {"expr": "env_reward", "kind": "event", "weight": 1}}},
        "ppo_tuning": {"gym": TUNING},
    }

    def __post_init__(self) -> None:
        profile = self._pool.profile
        if not (self.max_steps or profile.step_limit or profile.ends):
            raise ConfigError(
                f"{self.id} has no time limit, and ended no episode in {MOST_STEPS:,} steps. "
                "Set task.max_steps."
            )
        limit = self.max_steps or profile.step_limit or LONGEST
        if limit > LONGEST:
            raise ConfigError(f"{self.id} allows {limit:,} steps. Set task.max_steps={LONGEST}.")
        object.__setattr__(self, "max_steps", limit)
        object.__setattr__(self, "dt", self.dt or profile.dt)
        unknown = [name for name in self.info_defaults if name not in self._info_key_by_name]
        if unknown:
            name = unknown[0]
            fix = suggest(name, self._info_key_by_name)
            raise ConfigError(f"task.info_defaults: its info has no '{name}'. {fix}")

    def quantities(self) -> Mapping[str, Quantity]:
        return {name: quantity for name, quantity, _ in self._table}

    def actions(self) -> Actions:
        return self._pool.profile.actions

    def simulation(self, setup: Setup) -> Simulation:
        columns = {}
        for name, quantity, first in self._table:
            key = self._info_key_by_name.get(name)
            columns[name] = Column(first, quantity.shape, key, default=self.info_defaults.get(name))
        return GymSimulation(self._pool, setup, columns)

    def outcomes(self, state: State) -> Mapping[str, Array]:
        ended = state["env_terminated"] > 0
        key = self._success_key
        success = state[key].reshape(len(ended)) > 0 if key else np.zeros_like(ended)
        return {
            "success": success,
            "failure": ended & ~success,
            "timeout": state["env_truncated"] > 0,
        }

    def success_mode(self) -> SuccessMode:
        """Return how success is judged.

        An environment that reports it also decides when its episodes end.
        """
        if self.on_success:
            return self.on_success
        return "continue" if self._success_key else "end"

    def missing_success(self) -> str:
        if self._success_key:
            return ""
        return (
            f"{self.id} has no is_success or success in its info, so say what counts as success: "
            "task.success=env_truncated for staying alive, task.success=env_terminated for "
            "getting there, or an expression of the quantities that `navsim terms` lists."
        )

    def unreported_success(self, inputs: Collection[str]) -> str:
        names = {*inputs, self._success_key} if "success" in inputs else {*inputs}
        for name, key in self._info_key_by_name.items():
            never_came = key not in self._pool.reported_keys and name not in self.info_defaults
            if name in names and never_came:
                return (
                    f"Success depends on info[{key!r}], which never came from {self.id} in "
                    f"episodes of up to {self.max_steps} steps. Say what counts as success with "
                    "task.success, or raise task.max_steps. If that key comes only with success, "
                    f"add task.info_defaults.{name}=0."
                )
        return ""

    def metric_table(self) -> Mapping[str, Metric]:
        return {
            "env_return": Metric(
                "The sum of the environment's own reward", better="higher", counts_failures=True
            )
        }

    def metrics(self, episode: Episode) -> Mapping[str, float]:
        return {"env_return": episode.states["env_reward"].sum()}

    def preflight_warnings(self, sims: Collection[str]) -> Sequence[str]:
        if self._pool.profile.follows_seed:
            return []
        return [
            f"The environment {self.id} ignores its seed: one seed gave two episodes. "
            "Runs will not repeat, and policies are compared on different episodes. Have its "
            "reset call super().reset(seed=seed), and draw only from self.np_random."
        ]

    def film_episode(self, episode: Episode) -> Film | None:
        pool = self._pool
        commands = self.actions().commands(episode.actions.astype(np.float32))
        if not pool.profile.follows_seed:
            return None
        try:
            with pool.lent(1, 1, self._info_keys) as (place,):
                film: Film | None = pool.call(
                    place, host.film, place.slot, episode.seed, commands, episode.states["obs"]
                )
        except SimulationError as error:
            _say_once(f"Replays have no pictures. {error}")
            return None
        return film

    def learner_defaults(self, learner: str) -> Mapping[str, Any]:
        if learner != "ppo" or not is_quick(self.id, self._pool.profile):
            return {}
        count = instances_for(self.max_steps if self.max_steps < LONGEST else None)
        return {"num_envs": count, "learner.rollout": ROLLOUT // count}

    def cost_of_step(self) -> float:
        return self._pool.profile.step_seconds

    def package_versions(self) -> Mapping[str, str]:
        return self._pool.profile.packages

    def code_hashes(self) -> Mapping[str, str]:
        return self._pool.code_hashes

    def files(self) -> Sequence[Path]:
        source = self._pool.profile.source
        return [source] if source else []

    @cached_property
    def _pool(self) -> EnvPool:
        factory = EnvFactory(
            id=self.id,
            kwargs=self.kwargs,
            max_steps=self.max_steps or None,
            folder=Path.cwd(),
            action_range=self.action_range,
            spec=gymnasium.registry.get(self.id),
        )
        return env_pool_for(factory)

    @cached_property
    def _info_keys(self) -> dict[str, Shape]:
        """The keys of `info` that become quantities, with their shapes."""
        profile = self._pool.profile
        shapes = {
            key: shape for key, shape in profile.seen.items() if math.prod(shape) <= MAX_INFO_SIZE
        }
        for key in (*self.info_keys, *profile.unseen):
            shapes.setdefault(key, ())
        return shapes

    @cached_property
    def _info_key_by_name(self) -> dict[str, str]:
        """The keys of `info`, by their names as quantities."""
        rows = self._table[len(self._table) - len(self._info_keys) :]
        return dict(zip((name for name, _, _ in rows), self._info_keys, strict=True))

    @cached_property
    def _success_key(self) -> str | None:
        """Return the name of the quantity that reports success, if there is one."""
        names = {key: name for name, key in self._info_key_by_name.items()}
        return next((names[key] for key in SUCCESS_KEYS if key in names), None)

    @cached_property
    def _table(self) -> list[tuple[str, Quantity, int]]:
        return list(self._rows())

    def _rows(self) -> Iterator[tuple[str, Quantity, int]]:
        """Yield each quantity, with its first column."""
        profile = self._pool.profile
        taken = set(RESERVED)
        first = 0
        whole = Quantity("The observation, flat", "", (profile.size,), optional=bool(profile.parts))
        yield "obs", whole, 0
        for key, shape in profile.parts.items():
            name = quantity_name(key, "obs", taken)
            taken.add(name)
            yield name, Quantity(f"observation[{key!r}]", "", shape), first
            first += math.prod(shape)
        first = profile.size
        for name, doc in STEP_QUANTITIES.items():
            yield name, Quantity(doc, optional=True), first
            first += 1
        for key, shape in self._info_keys.items():
            name = quantity_name(key, "info", taken)
            taken.add(name)
            rare = "" if key in profile.seen else ". Random actions never brought it"
            absent = name not in self.info_defaults
            doc = f"info[{key!r}]{rare}"
            yield name, Quantity(doc, "", shape, optional=True, may_be_absent=absent), first
            first += math.prod(shape)


@cache
def _say_once(warning: str) -> None:
    warn(warning)
