"""Transitions from navsim's own episodes, with each term's value there."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor

from navsim.audits.candidates import free_behaviours
from navsim.config.run_config import RunConfig
from navsim.env.types import SEEDS, Setup
from navsim.runs.build import evaluation_env

EPISODES = 4  # of each behaviour
KEPT, KEPT_OF_A_KIND = 100, 8  # transitions in the file: in general, and of each outcome and term

Columns = dict[str, Tensor]


@dataclass(frozen=True)
class Transitions:
    before: Columns
    after: Columns
    action: Tensor
    previous_action: Tensor
    outcome: Columns  # what happened, whether or not it ended the episode
    terms: Columns  # raw
    events: tuple[str, ...]  # the outcomes that end nothing

    @classmethod
    def played(cls, cfg: RunConfig) -> Self:
        """Return transitions played by the task's scripts, and by behaviours that need none."""
        setup = Setup(cfg.quickest_sim, EPISODES, "validation")
        rows = []
        seeds = SEEDS["validation"][:EPISODES]
        behaviours = {**free_behaviours(cfg.task.actions()), **cfg.task.behaviours(setup)}
        with evaluation_env(cfg.for_inspection(), setup, 0) as env:
            for behaviour in behaviours.values():
                env.reset(seeds=np.array(seeds))
                control = behaviour.start(seeds)
                live = torch.ones(EPISODES, dtype=torch.bool)
                while live.any():
                    step = env.step(control(env.state.arrays))
                    t = step.transition
                    happened = {n: t.happened(n) for n in t.outcome} | {"timeout": t.truncated}
                    parts = t.before, t.after, t.action, t.previous_action, happened
                    rows.append([_picked(part, live) for part in (*parts, step.reward.raw)])
                    live = live & ~t.terminated & ~t.truncated
        columns: list[Any] = [_joined(column) for column in zip(*rows, strict=True)]
        return cls(*columns, events=tuple(t.events))  # type: ignore[misc]

    def to_json(self, quantities: Collection[str], terms: Collection[str]) -> dict[str, Any]:
        """Return a few of them, with these quantities and terms."""
        kinds = [*self.outcome.values(), *(self.terms[name] != 0 for name in terms)]
        picks = [_spread(flags, KEPT_OF_A_KIND) for flags in [*kinds, self.before["step"] == 0]]
        rows = torch.cat([*picks, _spread(torch.ones(len(self.action)), KEPT)]).unique()

        def listed(columns: Columns, names: Collection[str]) -> dict[str, Any]:
            return {
                name: column[rows].tolist() for name, column in columns.items() if name in names
            }

        return {
            "before": listed(self.before, quantities),
            "after": listed(self.after, quantities),
            "action": self.action[rows].tolist(),
            "previous_action": self.previous_action[rows].tolist(),
            "outcome": listed(self.outcome, self.outcome),
            "terms": listed(self.terms, terms),
        }


def _picked(part: Any, rows: Tensor) -> Any:
    return (
        {name: values[rows] for name, values in part.items()}
        if isinstance(part, Mapping)
        else part[rows]
    )


def _joined(parts: Any) -> Any:
    if isinstance(parts[0], Tensor):
        return torch.cat(parts)
    return {name: torch.cat([part[name] for part in parts]) for name in parts[0]}


def _spread(flags: Tensor, most: int) -> Tensor:
    rows = flags.nonzero().flatten()
    return rows[np.linspace(0, len(rows) - 1, min(len(rows), most)).astype(int)]
