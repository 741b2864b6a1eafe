"""Sums weighted terms, and keeps each term's share apart."""

import math
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce
from typing import Any

import torch
from torch import Tensor

from navsim.common.errors import RewardError, suggest
from navsim.reward.absence import absent_inputs, fix_for_absent, would_add_reward
from navsim.reward.config import RewardTable
from navsim.reward.transition import Transition, joined
from navsim.workers.plugins import describe, plugin_roots


@dataclass(frozen=True)
class Reward:
    """What a transition was worth. The tables have a row a term and a column an environment."""

    total: Tensor
    names: tuple[str, ...]
    raw_table: Tensor
    weighted_table: Tensor

    @property
    def raw(self) -> dict[str, Tensor]:
        return dict(zip(self.names, self.raw_table, strict=True))

    @property
    def weighted(self) -> dict[str, Tensor]:
        return dict(zip(self.names, self.weighted_table, strict=True))


class RewardManager:
    """Scores transitions, on any torch device, under one reward config.

    A term at weight 0 adds exactly nothing and is still measured. With `scale_by_dt`, the raw
    value of a `rate` term is multiplied by dt, so weighted is always weight times raw.
    """

    def __init__(self, config: Mapping[str, Any] | RewardTable) -> None:
        self._calls = 0
        self._warned: set[str] = set()
        self._weights: dict[str, float] = {}
        self.set_table(config if isinstance(config, RewardTable) else RewardTable.parse(config))

    def set_table(self, table: RewardTable, env_steps: float = 0) -> None:
        """Go on under other parameters, as a curriculum does."""
        self._table, self.terms, self.names = table, dict(table.terms), tuple(table.terms)
        self.set_step(env_steps)

    @property
    def weights(self) -> dict[str, float]:
        """The weights in force."""
        return dict(self._weights)

    def set_step(self, env_steps: float) -> None:
        """Move scheduled weights to where they stand after that many training steps."""
        weights = {name: entry.weight_at(env_steps) for name, entry in self._table.entries.items()}
        if weights != self._weights:
            self._weights = weights
            self._weight_column = torch.tensor(list(weights.values()))[:, None].float()

    def __call__(self, t: Transition) -> Reward:
        self._calls += 1
        raw = self._raw(t)
        if not math.isfinite(raw.sum().item()):
            raw = self._without_idle_faults(raw, t)
        return self._weighed(raw)

    @property
    def is_batchable(self) -> bool:
        """Whether steps may be scored later, several at once.

        The weights must stand still. And the code must be navsim's own: anyone else's is promised
        one call a step, with a row for each environment.
        """
        return type(self) is RewardManager and self._table.is_plain

    def score_batch(self, steps: Sequence[Transition]) -> list[Reward]:
        """As a call for each step, but quicker, since most of a call's time is fixed."""
        if len(steps) > 1 and self.is_batchable:
            raw = self._raw(joined(steps))
            if math.isfinite(raw.sum().item()):  # or else find where it is not
                return [self._weighed(part) for part in raw.chunk(len(steps), 1)]
        return [self(t) for t in steps]

    def _raw(self, t: Transition) -> Tensor:
        measure = self._measure_where_given if t.may_be_absent else self._measure
        return torch.stack([measure(name, t) for name in self.names]).detach()

    def _weighed(self, raw: Tensor) -> Reward:
        weighted = raw * self._weight_column.to(raw.device)
        return Reward(weighted.sum(0), self.names, raw, weighted)

    def _measure_where_given(self, name: str, t: Transition) -> Tensor:
        """A term adds nothing on a step that lacks its input. If that may not be what its author
        meant, as with `a + b` where only `b` is absent, it is a fault."""
        measure = partial(self._measure, name)
        value = measure(t)
        if not (unknown := value.isnan()).any():
            return value
        before, after = absent_inputs(measure, t)
        if self.terms[name].kind != "difference" and name not in self._table.differenced:
            unclear = unknown & would_add_reward(measure, t)
            # That `reset` gave nothing only means that the first step has no difference.
            is_later = t.before.get("step", torch.ones_like(value)) > 0
            gaps = [(quantity, rows & is_later) for quantity, rows in before.items()]
            for quantity, is_absent in [*after.items(), *gaps]:
                for env in (unclear & is_absent).nonzero().flatten()[:1].tolist():
                    where = f"which is absent at step {self._step_of(t, env)}"
                    self._fault(name, f"reads '{quantity}', {where}. {fix_for_absent(quantity)}")
        absent = [*before.values(), *after.values()]
        return value.masked_fill(unknown & reduce(torch.logical_or, absent, ~unknown), 0)

    def _measure(self, name: str, t: Transition) -> Tensor:
        if name not in self._table.differenced:
            return self._level(name, t)
        earlier = replace(t, after=t.before, action=t.previous_action)
        change = self._level(name, t) - self._level(name, earlier)
        if t.may_be_absent and (gate := self._table.gates.get(name)):
            # A gate that is closed for want of a value would make the level jump as it opens.
            return change.masked_fill((gate.number(t) + gate.number(earlier)).isnan(), 0)
        return change

    def _level(self, name: str, t: Transition) -> Tensor:
        term, gate = self.terms[name], self._table.gates.get(name)
        try:
            value, is_open = term(t), gate.flag(t) if gate else None
        except Exception as error:
            raise RewardError(f"The term '{name}' {explain_failure(error, t.after)}") from error
        shape = (len(t.action),)
        if not isinstance(value, Tensor) or value.shape != shape:
            got = f"shape {tuple(value.shape)}" if isinstance(value, Tensor) else type(value)
            wanted = f"It must be a tensor of shape {shape}, one value for each environment."
            self._fault(name, f"returned {got} on step {self._step_of(t, 0)}. {wanted}")
            return torch.zeros(shape, device=t.action.device)
        if is_open is not None:
            value = torch.where(is_open, value.float(), 0)
        scaled = self._table.scale_by_dt and term.kind == "rate"
        return value.float() * t.dt if scaled else value.float()

    def _without_idle_faults(self, raw: Tensor, t: Transition) -> Tensor:
        for name, values in zip(self.names, raw, strict=True):
            for env in (~values.isfinite()).nonzero().flatten()[:1].tolist():
                where = f"in environment {env} on step {self._step_of(t, env)}"
                self._fault(name, f"returned {values[env].item()} {where}. Keep it finite.")
        return raw.nan_to_num(0.0, 0.0, 0.0)

    def _fault(self, name: str, problem: str) -> None:
        """A bad value stops the run, unless its term is switched off."""
        if self._weights[name]:
            raise RewardError(f"The term '{name}' {problem}")
        if name not in self._warned:
            self._warned.add(name)
            note = "Its weight is 0, so such values are logged as 0."
            warnings.warn(f"The term '{name}' {problem} {note}", stacklevel=4)

    def _step_of(self, t: Transition, env: int) -> int:
        return int(t.after["step"][env]) if "step" in t.after else self._calls


def explain_failure(error: Exception, quantities: Mapping[str, Tensor]) -> str:
    """Why a term or a derived quantity raised, to follow its name in a sentence."""
    if isinstance(error, KeyError) and error.args and error.args[0] not in quantities:
        lacking = str(error.args[0])
        return f"reads '{lacking}', which this task lacks. {suggest(lacking, quantities)}"
    return f"failed: {describe(error, plugin_roots())}"
