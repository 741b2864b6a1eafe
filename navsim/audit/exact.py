"""The exact best plans of a finite task, by value iteration over its explored states."""

import math
from dataclasses import dataclass

import numpy as np

from navsim.audit.graph import Graph
from navsim.audit.verdict import FRAGILITY
from navsim.env.episodes import Episode
from navsim.env.task import Array, Behaviour

MAX_SWEEPS = 30_000


@dataclass(frozen=True)
class Plan:
    behaviour: Behaviour
    raw: Array  # (steps, terms): what the graph expects of each step
    earnings: Array  # each term's discounted raw value, for ever

    def foresees(self, episode: Episode) -> bool:
        """It does not if a term reads the clock or the time-out, which no state holds."""
        return np.allclose(episode.raw, self.raw[: episode.steps], atol=1e-6)


def best_plans(graph: Graph, weights: Array, gamma: float, max_steps: int) -> dict[str, Plan]:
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
        name: _open_loop(description, graph, picks[:, k], earnings[k])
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


def _open_loop(description: str, graph: Graph, picks: Array, earnings: Array) -> Plan:
    state, states, sequence = 0, [], []
    for by_state in picks:
        states.append(state)
        sequence.append(by_state[state])
        state = graph.following[state, by_state[state]]
    actions = graph.choices[sequence]
    behaviour = Behaviour(description, lambda seeds: lambda now: actions[now["step"].astype(int)])
    return Plan(behaviour, graph.raw[states, sequence], earnings)
