"""The optimal plans of a finite task, by value iteration over its explored states."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from navsim.audits.candidates import Role
from navsim.audits.ranking import FRAGILITY
from navsim.common.errors import ConfigError
from navsim.env.environment import Environment
from navsim.env.state import side_by_side
from navsim.env.types import Array, Behaviour, Episode

MAX_STATES = 2000
TERMINAL = -1  # in place of a next state. Tables of values keep a spare last entry for it


@dataclass(frozen=True)
class Graph:
    """A finite task's transitions, by state and choice of action. State 0 is the start."""

    next_states: Array
    succeeds: Array
    raw: Array  # (states, choices, terms)
    choices: Array


def explore(make_env: Callable[[int], Environment], choices: Array) -> Graph:
    """Try every choice in every state, breadth first, reaching each by replaying its path."""
    next_states: list[int] = []
    succeeds = []
    raw = []
    known: dict[bytes, int] = {}
    frontier: dict[int, tuple[int, ...]] = {0: ()}  # new states, and the choices that lead there
    while frontier:
        attempts = [
            (state, (*path, k)) for state, path in frontier.items() for k in range(len(choices))
        ]
        paths = np.array([path for _, path in attempts])
        with make_env(len(attempts)) as env:
            for step_choices in paths.T:
                last = env.step(choices[step_choices], reset=False)
        t = last.transition
        frontier = {}
        succeeds.append(t.success.numpy())
        raw.append(last.reward.raw_table.numpy().T)
        # A state is all that a term can read, but for the clock.
        states = side_by_side(last.final.arrays, sorted(last.final.keys() - {"step"}))
        keys = np.hstack([states.numpy(), t.action.numpy()])
        for row, (state, path) in enumerate(attempts):
            key = keys[row].tobytes()
            if not (key in known or t.terminated[row] or t.truncated[row]):
                known[key] = len(known) + 1
                frontier[known[key]] = path
            # A state that lies past the time limit is taken to be like the one before it.
            next_states.append(TERMINAL if t.terminated[row] else known.get(key, state))
        if len(known) > MAX_STATES:
            raise ConfigError(f"The task is marked finite, yet has over {MAX_STATES:,} states.")
    shape = (-1, len(choices))
    table = np.vstack(raw).astype(float)
    return Graph(
        next_states=np.reshape(next_states, shape),
        succeeds=np.concatenate(succeeds).reshape(shape),
        raw=table.reshape(*shape, table.shape[1]),
        choices=choices,
    )


MAX_SWEEPS = 30_000
PLANS = {
    "solve": "finish in the fewest steps",
    "optimum": "follow the best plan there is",
    "exploit": "collect what it can and never finish",
}


@dataclass(frozen=True)
class OptimalPlan:
    role: Role
    behaviour: Behaviour
    raw: Array  # (steps, terms): what the graph expects of each step
    raw_returns: Array  # each term's discounted raw value, for ever

    def foresees(self, episode: Episode) -> bool:
        """Return whether the model foresees the episode.

        It does not if a term or a rule reads the clock or the time-out, which no state holds.
        """
        return episode.steps == len(self.raw) and np.allclose(episode.raw, self.raw, atol=1e-6)


def best_plans(
    graph: Graph, weights: Array, gamma: float, max_steps: int
) -> dict[str, OptimalPlan]:
    """Return the best quickest success, the best plan of all, and the best that never succeed."""
    rewards = graph.raw @ weights
    objectives: dict[str, tuple[Role, Array]] = {
        "solve": ("solve", rewards + _only_shortest(graph)),
        "optimum": ("optimum", rewards),
    }
    # The best way to avoid success may change as a weight moves, so plan for those moves too.
    nearby_weights = [weights]
    for axis in np.diag(weights):
        if axis.any():
            nearby_weights += [weights - FRAGILITY * axis, weights + FRAGILITY * axis]
    no_success = np.where(graph.succeeds, -np.inf, 0)
    for k, moved in enumerate(nearby_weights):
        objectives[f"exploit/{k}"] = ("exploit", graph.raw @ moved + no_success)

    tables = np.array([table for _, table in objectives.values()])
    policy, raw_returns = _value_iteration(graph, tables, gamma, max_steps)
    return {
        name: _open_loop(role, graph, policy[:, k], raw_returns[k])
        for k, (name, (role, _)) in enumerate(objectives.items())
    }


def _only_shortest(graph: Graph) -> Array:
    """Return 0 for a choice on a shortest way to success, and minus infinity for the others."""
    to_go = np.full(len(graph.next_states) + 1, np.inf)  # the last entry serves TERMINAL
    for _ in graph.next_states:
        via = np.where(graph.succeeds, 1, 1 + to_go[graph.next_states])
        to_go[:-1] = via.min(axis=1)
    return np.where(via <= to_go[:-1, None], 0, -np.inf)


def _value_iteration(
    graph: Graph, rewards: Array, gamma: float, max_steps: int
) -> tuple[Array, Array]:
    """Run value iteration for several reward tables at once.

    Returns the choices by (step, plan, state), and each plan's raw returns from the start.
    """
    plans, states, _ = rewards.shape
    steps_that_count = math.log(1e-10) / math.log(gamma) if 0 < gamma < 1 else 0
    values = np.zeros((plans, states + 1))
    raw_returns = np.zeros((plans, states + 1, graph.raw.shape[2]))
    plan = np.arange(plans)[:, None]
    state = np.arange(states)
    policy: list[Array] = []
    for _ in range(max(max_steps, min(math.ceil(steps_that_count), MAX_SWEEPS))):
        action_values = rewards + max(gamma, 1e-300) * values[:, graph.next_states]
        pick = action_values.argmax(axis=2)
        values[:, :-1] = action_values.max(axis=2)
        raw_returns[:, :-1] = (
            graph.raw[state, pick] + gamma * raw_returns[plan, graph.next_states[state, pick]]
        )
        policy = [pick, *policy[: max_steps - 1]]
    return np.array(policy), raw_returns[:, 0]


def _open_loop(role: Role, graph: Graph, policy: Array, raw_returns: Array) -> OptimalPlan:
    """Follow the policy from the start, and return it as a fixed sequence of actions."""
    state = 0
    states = []
    sequence = []
    for by_state in policy:
        states.append(state)
        sequence.append(by_state[state])
        state = graph.next_states[state, by_state[state]]
        if state == TERMINAL:
            break
    actions = graph.choices[np.pad(sequence, (0, len(policy) - len(sequence)), "edge")]
    behaviour = Behaviour(PLANS[role], lambda seeds: lambda now: actions[now["step"].astype(int)])
    return OptimalPlan(role, behaviour, graph.raw[states, sequence], raw_returns)
