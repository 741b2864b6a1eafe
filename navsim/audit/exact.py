"""The exact best plans of a finite task, by value iteration over its explored states."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from navsim.audit.verdict import FRAGILITY
from navsim.env.environment import Environment
from navsim.env.task import Array, Behaviour
from navsim.errors import ConfigError

MAX_STATES = 2000
MAX_SWEEPS = 30_000
ENDED = -1  # in place of a next state


@dataclass(frozen=True)
class Graph:
    """By state and choice of action. State 0 is the start."""

    following: Array
    succeeds: Array
    raw: Array  # (states, choices, terms)
    choices: Array


def explore(make_env: Callable[[int], Environment], choices: Array) -> Graph:
    """Try every choice in every state, breadth first, reaching each by replaying its way there."""
    following: list[int] = []
    succeeds, raw = [], []
    known: dict[bytes, int] = {}
    frontier: list[tuple[int, ...]] = [()]
    while frontier:
        ways = [(*way, choice) for way in frontier for choice in range(len(choices))]
        with make_env(len(ways)) as env:
            for picks in zip(*ways, strict=True):
                step = env.step(choices[list(picks)], reset=False)
            # Terms may also read memories and the last action, so those belong to a state.
            remembered = [env.state.arrays[name] for name in env.derived.quantities]
            parts = [env.observe().numpy(), *remembered, step.transition.action.numpy()]
        keys = np.hstack([part.reshape(len(ways), -1) for part in parts])
        t, frontier = step.transition, []
        succeeds.append(t.success.numpy())
        raw.append(step.reward.raw_table.numpy().T)
        for row, way in enumerate(ways):
            key = keys[row].tobytes()
            if not (key in known or t.terminated[row] or t.truncated[row]):
                known[key] = len(known) + 1
                frontier.append(way)
            # A state that lies past the time limit is taken to be like the one before it.
            here = len(following) // len(choices)
            following.append(ENDED if t.terminated[row] else known.get(key, here))
        if len(known) > MAX_STATES:
            raise ConfigError(f"The task is marked finite, yet has over {MAX_STATES:,} states.")
    shape = (-1, len(choices))
    table = np.vstack(raw).astype(float)
    return Graph(
        np.reshape(following, shape),
        np.concatenate(succeeds).reshape(shape),
        table.reshape(*shape, table.shape[1]),
        choices,
    )


def best_plans(
    graph: Graph, weights: Array, gamma: float, max_steps: int
) -> dict[str, tuple[Behaviour, Array]]:
    """Each plan as a behaviour, with its exact discounted raw value for each term."""
    pay = graph.raw @ weights
    forbidden = np.where(graph.succeeds, -np.inf, 0)
    # The best way to avoid success may change as a weight moves, so plan for those moves too.
    nudges = [
        sign * FRAGILITY * axis for axis in np.diag(weights) if axis.any() for sign in (-1, 1)
    ]
    objectives = {
        "solve": ("finish in the fewest steps", pay + _only_shortest(graph)),
        "optimum": ("follow the best plan there is", pay),
        **{
            f"exploit/{k}": ("collect what it can and never finish", graph.raw @ moved + forbidden)
            for k, moved in enumerate([weights, *(weights + nudge for nudge in nudges)])
        },
    }
    tables = np.array([table for _, table in objectives.values()])
    picks, earnings = _iterate(graph, tables, gamma, max_steps)
    return {
        name: (_open_loop(description, graph, picks[:, k]), earnings[k])
        for k, (name, (description, _)) in enumerate(objectives.items())
    }


def _only_shortest(graph: Graph) -> Array:
    """0 for a choice on a shortest way to success, and minus infinity for the others."""
    to_go = np.full(len(graph.following) + 1, np.inf)  # the last entry serves ENDED
    for _ in graph.following:
        via = np.where(graph.succeeds, 1, 1 + to_go[graph.following])
        to_go[:-1] = via.min(axis=1)
    return np.where(via <= to_go[:-1, None], 0, -np.inf)


def _iterate(graph: Graph, pay: Array, gamma: float, max_steps: int) -> tuple[Array, Array]:
    """Value iteration for several tables of pay at once.

    Returns the choices by (step, plan, state), and each plan's earnings from the start.
    """
    plans, states, _ = pay.shape
    negligible = math.log(1e-10) / math.log(gamma) if 0 < gamma < 1 else 0
    values = np.zeros((plans, states + 1))
    earnings = np.zeros((plans, states + 1, graph.raw.shape[2]))
    plan, state = np.arange(plans)[:, None], np.arange(states)
    picks: list[Array] = []
    for _ in range(max(max_steps, min(math.ceil(negligible), MAX_SWEEPS))):
        worth = pay + max(gamma, 1e-300) * values[:, graph.following]
        pick = worth.argmax(axis=2)
        values[:, :-1] = worth.max(axis=2)
        earnings[:, :-1] = (
            graph.raw[state, pick] + gamma * earnings[plan, graph.following[state, pick]]
        )
        picks = [pick, *picks[: max_steps - 1]]
    return np.array(picks), earnings[:, 0]


def _open_loop(description: str, graph: Graph, picks: Array) -> Behaviour:
    state, sequence = 0, []
    for by_state in picks:
        sequence.append(by_state[state])
        state = graph.following[state, by_state[state]]
    actions = graph.choices[sequence]
    return Behaviour(description, lambda seeds: lambda now: actions[now["step"].astype(int)])
