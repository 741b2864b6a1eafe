"""Behaviours, played from the same starts and scored as a learner would score them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from navsim.env.episode import Episode
from navsim.env.types import Actions, Array, Behaviour, Controller
from navsim.rollout.episodes import play
from navsim.rollout.rollout import Rollout

TAIL = 0.25  # the share of a timed-out episode that is taken to repeat for ever


@dataclass(frozen=True, eq=False)
class Trial:
    """One behaviour from every start. Its returns are linear in the weights."""

    name: str
    description: str
    episodes: list[Episode]
    raw_returns: Array  # (starts, terms): each term's discounted raw value
    is_exact: bool = False  # the returns are from value iteration, not from the episodes

    @property
    def family(self) -> str:
        return self.name.partition("/")[0]

    @property
    def successes(self) -> Array:
        return np.array([episode.success for episode in self.episodes])


def free_behaviours(actions: Actions) -> dict[str, Behaviour]:
    """Those that need no knowledge of the task."""
    action_size = len(actions.names)

    def idle(seeds: Sequence[int]) -> Controller:
        return lambda state: np.zeros((len(seeds), action_size))

    def random(seeds: Sequence[int]) -> Controller:
        rng = np.random.default_rng(0)
        return lambda state: rng.uniform(-1, 1, (len(seeds), action_size))

    free = {"random": Behaviour("act at random", random)}
    can_rest = not actions.choices or (0,) * action_size in actions.choices
    return {"idle": Behaviour("do nothing", idle), **free} if can_rest else free


def run_trials(
    rollout: Rollout, behaviours: Mapping[str, Behaviour], seeds: Sequence[int]
) -> list[Trial]:
    """Play them side by side. The rollout has an environment for each behaviour and seed."""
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
    trials = []
    for (name, behaviour), own in zip(behaviours.items(), rows, strict=True):
        its = [episodes[index] for index in range(own.start, own.stop)]
        raw_returns = np.array([raw_returns_of(episode, env.gamma) for episode in its])
        trials.append(Trial(name, behaviour.description, its, raw_returns))
    return trials


def raw_returns_of(episode: Episode, gamma: float) -> Array:
    """Each term's discounted raw value. A learner looks past a time-out, so its income goes on."""
    total: Array = gamma ** np.arange(episode.steps) @ episode.raw
    if episode.outcome != "timeout" or gamma == 1:
        return total
    # Without the last step, whose pay may be for the time-out itself.
    tail = (
        episode.raw[-1 - max(1, int(TAIL * episode.steps)) : -1]
        if episode.steps > 1
        else episode.raw
    )
    for_ever: Array = gamma ** np.arange(len(tail)) @ tail / (1 - gamma ** len(tail))
    return total + gamma**episode.steps * for_ever
