"""Behaviours, played from the same starts and scored as a learner would score them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, Self, get_args

import numpy as np

from navsim.audits.descriptions import describe
from navsim.audits.returns import raw_returns
from navsim.env.environment import Rollout
from navsim.env.play import play
from navsim.env.types import SEEDS, Actions, Array, Behaviour, Controller, Episode

Search = Literal["search_eager", "search_shy", "search_roaming"]
# What a behaviour is to the audit. Verdicts go by this, since a task may call a script anything.
Role = Literal["free", "script", "solve", "optimum", "exploit", "run", "named", "learner", Search]
TRAINED = ("learner", *get_args(Search))


@dataclass(frozen=True, eq=False)
class Trial:
    """One behaviour from every start. Its returns are linear in the weights."""

    name: str
    description: str
    episodes: list[Episode]
    raw_returns: Array  # (starts, terms): each term's discounted raw value
    role: Role = "script"
    is_exact: bool = False  # the returns are from value iteration, not from the episodes
    lapse: str = ""  # for a learnt policy, what it does where it does not succeed

    @property
    def family(self) -> str:
        return self.name.partition("/")[0]

    @cached_property
    def successes(self) -> Array:
        return np.array([episode.success for episode in self.episodes])

    def but_for(self, starts: Array, other: Self) -> Self:
        """A copy that does as `other` does, from the flagged starts."""
        pairs = zip(starts, self.episodes, other.episodes, strict=True)
        episodes = [theirs if flag else own for flag, own, theirs in pairs]
        returns = np.where(starts[:, None], other.raw_returns, self.raw_returns)
        return replace(self, episodes=episodes, raw_returns=returns)


def free_behaviours(actions: Actions) -> dict[str, Behaviour]:
    """Those that need no knowledge of the task."""
    action_size = len(actions.names)

    def idle(seeds: Sequence[int]) -> Controller:
        return lambda state: np.zeros((len(seeds), action_size))

    def random(seeds: Sequence[int]) -> Controller:
        rng = np.random.default_rng(seeds[0] % SEEDS["validation"].start)
        return lambda state: actions.spread(rng.uniform(-1, 1, (len(seeds), action_size)))

    free = {"random": Behaviour("act at random", random)}
    can_rest = all((table == 0).all(axis=1).any() for table in actions.tables)
    return {"idle": Behaviour("do nothing", idle), **free} if can_rest else free


def run_trials(
    rollout: Rollout, behaviours: Mapping[str, Behaviour], seeds: Sequence[int]
) -> list[Trial]:
    """Play them side by side, from as many of the seeds at once as the rollout has room for.

    A behaviour with no description is described from what it does.
    """
    count = rollout.env.num_envs // len(behaviours)
    rounds = [_play(rollout, behaviours, seeds[k : k + count]) for k in range(0, len(seeds), count)]
    trials = []
    for k, (name, behaviour) in enumerate(behaviours.items()):
        its = [episode for played in rounds for episode in played[k]]
        failed = [episode for episode in its if not episode.success]
        lapse = describe(failed, rollout) if failed and not behaviour.description else ""
        description = behaviour.description or describe(its, rollout)
        trials.append(Trial(name, description, its, raw_returns(its, rollout), lapse=lapse))
    return trials


def _play(
    rollout: Rollout, behaviours: Mapping[str, Behaviour], seeds: Sequence[int]
) -> list[list[Episode]]:
    env = rollout.env
    controllers = [behaviour.start(seeds) for behaviour in behaviours.values()]
    rows = [slice(k * len(seeds), (k + 1) * len(seeds)) for k in range(len(behaviours))]
    episodes: dict[int, Episode] = {}
    running = np.ones(env.num_envs, bool)

    def act(rollout: Rollout) -> Array:
        action = np.zeros((env.num_envs, len(env.actions.names)))
        for controller, own in zip(controllers, rows, strict=True):
            if running[own].any():
                action[own] = controller({name: v[own] for name, v in env.state.arrays.items()})
        return action

    for index, episode in play(rollout, act, list(seeds) * len(behaviours)):
        episodes[index], running[index] = episode, False
    return [[episodes[index] for index in range(own.start, own.stop)] for own in rows]
