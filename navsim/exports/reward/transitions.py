"""Transitions from navsim's own episodes, with each term's value there."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor

from navsim.audits.candidates import free_behaviours
from navsim.config.run_config import RunConfig
from navsim.env.scoring import Step
from navsim.env.types import SEEDS, Setup
from navsim.runs.build import evaluation_env

EPISODES = 4  # of each behaviour
KEPT = 100  # transitions in the file, spread over all that were played
KEPT_OF_A_KIND = 8  # and more of them for each outcome and each term

Columns = dict[str, Tensor]


@dataclass(frozen=True)
class Transitions:
    """Played transitions, with a row for each in every tensor."""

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
        steps = []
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
                    steps.append(cls._from_step(step, live))
                    live = live & ~t.terminated & ~t.truncated
        return cls._concatenated(steps)

    @classmethod
    def _from_step(cls, step: Step, live: Tensor) -> Self:
        """Return one step's transitions, in the environments that `live` flags."""
        t = step.transition
        happened = {name: t.happened(name) for name in t.outcome} | {"timeout": t.truncated}
        return cls(
            before=_rows_of(t.before, live),
            after=_rows_of(t.after, live),
            action=t.action[live],
            previous_action=t.previous_action[live],
            outcome=_rows_of(happened, live),
            terms=_rows_of(step.reward.raw, live),
            events=tuple(t.events),
        )

    @classmethod
    def _concatenated(cls, steps: Sequence[Self]) -> Self:
        return cls(
            before=_joined([step.before for step in steps]),
            after=_joined([step.after for step in steps]),
            action=torch.cat([step.action for step in steps]),
            previous_action=torch.cat([step.previous_action for step in steps]),
            outcome=_joined([step.outcome for step in steps]),
            terms=_joined([step.terms for step in steps]),
            events=steps[-1].events,
        )

    def to_json(self, quantities: Collection[str], terms: Collection[str]) -> dict[str, Any]:
        """Return a sample of the transitions as JSON data, with these quantities and terms."""
        is_nonzero = [self.terms[name] != 0 for name in terms]
        is_first_step = self.before["step"] == 0
        kinds = [*self.outcome.values(), *is_nonzero, is_first_step]
        picks = [_spread(flags, KEPT_OF_A_KIND) for flags in kinds]
        picks.append(_spread(torch.ones(len(self.action)), KEPT))
        rows = torch.cat(picks).unique()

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


def _rows_of(columns: Mapping[str, Tensor], rows: Tensor) -> Columns:
    return {name: column[rows] for name, column in columns.items()}


def _joined(parts: Sequence[Columns]) -> Columns:
    return {name: torch.cat([part[name] for part in parts]) for name in parts[0]}


def _spread(flags: Tensor, most: int) -> Tensor:
    """Return the indices of at most `most` flagged rows, evenly spaced among them."""
    rows = flags.nonzero().flatten()
    return rows[np.linspace(0, len(rows) - 1, min(len(rows), most)).astype(int)]
