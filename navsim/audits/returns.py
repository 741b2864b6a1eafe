"""An episode's discounted return, as a learner sees it: it continues past a time-out."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch

from navsim.common.errors import RewardError
from navsim.common.log import muted
from navsim.env.environment import Environment
from navsim.env.state import BatchState
from navsim.env.types import Array, Episode
from navsim.reward.absence import filled
from navsim.reward.transition import Transition

TAIL = 0.25  # the fraction of a timed-out episode that is taken to repeat for ever


def raw_returns(episodes: Sequence[Episode], env: Environment) -> Array:
    """Return each term's discounted raw value, with a row for each episode."""
    gamma = env.gamma
    totals = np.array([gamma ** np.arange(episode.steps) @ episode.raw for episode in episodes])
    if gamma >= 1:
        return totals
    for steps in {episode.steps for episode in episodes if episode.truncated}:
        rows = [k for k, e in enumerate(episodes) if e.truncated and e.steps == steps]
        totals[rows] += gamma**steps * _for_ever([episodes[k] for k in rows], env)
    return totals


def _for_ever(episodes: Sequence[Episode], env: Environment) -> Array:
    """Return the value of repeating the episodes' tails for ever.

    The last step is left out, since it may reward the time-out.
    """
    gamma = env.gamma
    steps = episodes[0].steps
    length = max(1, int(TAIL * steps))
    first = max(steps - 1 - length, 0)
    repeat = gamma**length
    once = gamma ** np.arange(length) @ np.array([e.raw[first : first + length] for e in episodes])
    # The first pass sets out from the last state, and each later one from the end of the tail.
    entry = _jump(episodes, env, source=steps, target=first)
    closing = _jump(episodes, env, source=first + length, target=first)
    returns: Array = entry + (once + repeat * closing) / (1 - repeat)
    return returns


def _jump(episodes: Sequence[Episode], env: Environment, source: int, target: int) -> Array:
    """Return what a term gains if a step sets out from the state `source` instead of `target`.

    A difference such as progress must give back, when the tail repeats, what it gave along the
    tail. It is known by its value, not by its declared kind: the gain does not depend on where
    the step ends. For any other term this gives 0.
    """

    def state(at: int) -> BatchState:
        names = episodes[0].states
        return BatchState(
            {name: np.array([e.states[name][at] for e in episodes]) for name in names}
        )

    action = torch.tensor(np.array([episode.actions[target] for episode in episodes])).float()
    never = {name: torch.zeros(len(episodes), dtype=torch.bool) for name in env.outcomes}
    source_state = state(source)
    target_state = state(target)

    def raw_values(before: BatchState, after: BatchState) -> Array:
        t = Transition.from_outcomes(
            before,
            after,
            action,
            previous_action=action,
            outcome=never,
            dt=env.task.dt,
            gamma=env.gamma,
        )
        t = filled(replace(t, may_be_absent=env.derived.may_be_absent), 1)
        return env.manager(t).raw_table.numpy().T.astype(float)

    ends = (state(target + 1), source_state, target_state, state(0))
    try:
        with muted():
            gains = [raw_values(source_state, end) - raw_values(target_state, end) for end in ends]
    except RewardError:  # a term need not be finite on a step that no robot could make
        return np.zeros((len(episodes), len(env.manager.names)))
    agrees = [np.isclose(gain, gains[0], rtol=1e-3, atol=1e-4) for gain in gains[1:]]
    return np.where(np.all(agrees, axis=0), gains[0], 0)
