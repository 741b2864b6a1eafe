"""Behaviours, played from the same initial states and scored as a learner would score them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, Self, get_args

import numpy as np

from navsim.agents.episodes import play
from navsim.agents.policy import OnTrueState, Policy, ScriptedPolicy
from navsim.audits.descriptions import describe_episodes
from navsim.audits.returns import raw_returns
from navsim.env.environment import Environment
from navsim.env.types import SEEDS, Actions, Array, Behaviour, Episode, Script, State
from navsim.storage.checkpoint import Checkpoint

Search = Literal["search_eager", "search_shy", "search_roaming"]
# What a behaviour is to the audit. Verdicts go by this, since a task may call a script anything.
Role = Literal["free", "script", "solve", "optimum", "exploit", "run", "named", "learner", Search]
TRAINED = ("learner", *get_args(Search))


@dataclass(frozen=True, eq=False)
class Candidate:
    """One behaviour from every initial state. Its returns are linear in the weights."""

    name: str
    description: str
    episodes: list[Episode]
    raw_returns: Array  # (starts, terms): each term's discounted raw value
    role: Role = "script"
    is_exact: bool = False  # the returns are from value iteration, not from the episodes
    failure_description: str = ""  # what it does where it does not succeed
    intent: str = ""  # what a script was meant to do

    @property
    def family(self) -> str:
        return self.name.partition("/")[0]

    @cached_property
    def successes(self) -> Array:
        return np.array([episode.success for episode in self.episodes])

    def but_for(self, where: Array, other: Self) -> Self:
        """Return a copy that does as `other` does, from the flagged initial states."""
        pairs = zip(where, self.episodes, other.episodes, strict=True)
        episodes = [theirs if flag else mine for flag, mine, theirs in pairs]
        returns = np.where(where[:, None], other.raw_returns, self.raw_returns)
        return replace(self, episodes=episodes, raw_returns=returns)


def free_behaviours(actions: Actions) -> dict[str, Behaviour]:
    """Return the behaviours that need no knowledge of the task."""
    action_size = len(actions.names)

    def idle(seeds: Sequence[int]) -> Script:
        return lambda state: np.zeros((len(seeds), action_size))

    def random(seeds: Sequence[int]) -> Script:
        rng = np.random.default_rng(seeds[0] % SEEDS["validation"].start)
        return lambda state: actions.spread(rng.uniform(-1, 1, (len(seeds), action_size)))

    behaviours = {}
    can_rest = all((table == 0).all(axis=1).any() for table in actions.tables)
    if can_rest:
        behaviours["idle"] = Behaviour("do nothing", idle)
    behaviours["random"] = Behaviour("act at random", random)
    return behaviours


@dataclass(frozen=True)
class Entrant:
    """A policy that the audit will play."""

    policy: Policy  # privileged, since all play in one environment with no noise
    role: Role
    intent: str = ""

    @classmethod
    def scripted(cls, behaviour: Behaviour, role: Role) -> Self:
        return cls(ScriptedPolicy(behaviour), role, behaviour.description)

    @classmethod
    def trained(cls, checkpoint: Checkpoint, role: Role) -> Self:
        return cls(OnTrueState(checkpoint.policy(), checkpoint.observed), role)


def play_candidates(
    env: Environment, entrants: Mapping[str, Entrant], seeds: Sequence[int]
) -> list[Candidate]:
    """Play the entrants side by side, on as many seeds at once as the batch has room for."""
    count = env.num_envs // len(entrants)
    policies = [entrant.policy for entrant in entrants.values()]
    rounds = [_play(env, policies, seeds[k : k + count]) for k in range(0, len(seeds), count)]
    candidates = []
    for k, (name, entrant) in enumerate(entrants.items()):
        episodes = [episode for played in rounds for episode in played[k]]
        failed = [episode for episode in episodes if not episode.success]
        candidates.append(
            Candidate(
                name=name,
                description=describe_episodes(episodes, env),
                episodes=episodes,
                raw_returns=raw_returns(episodes, env),
                role=entrant.role,
                failure_description=describe_episodes(failed, env) if failed else "",
                intent=entrant.intent,
            )
        )
    return candidates


def _play(env: Environment, policies: list[Policy], seeds: Sequence[int]) -> list[list[Episode]]:
    """Play one episode for each policy and seed. Return the episodes by policy."""
    together = _SideBySide(policies, len(seeds), len(env.actions.names))
    episodes = dict(play(env, together, list(seeds) * len(policies)))
    return [[episodes[index] for index in range(rows.start, rows.stop)] for rows in together.rows]


class _SideBySide(Policy):
    """Each policy acts in its own rows of the batch, for one episode each."""

    privileged = True

    def __init__(self, policies: Sequence[Policy], count: int, action_size: int) -> None:
        self.rows = [slice(k * count, (k + 1) * count) for k in range(len(policies))]
        self._policies = policies
        self._action_size = action_size
        self._running: Array | None = None

    def reset(self, envs: Array, seeds: Array) -> None:
        if self._running is not None:
            self._running[envs] = False
            return
        self._running = np.ones(len(envs), bool)
        for policy, rows in zip(self._policies, self.rows, strict=True):
            policy.reset(envs[rows] - rows.start, seeds[rows])

    def act(self, observation: State) -> Array:
        assert self._running is not None
        action = np.zeros((len(self._running), self._action_size))
        for policy, rows in zip(self._policies, self.rows, strict=True):
            if self._running[rows].any():
                action[rows] = policy.act({name: v[rows] for name, v in observation.items()})
        return action
