"""Sums weighted terms, and keeps each term's value apart."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial, reduce
from os import PathLike
from typing import Any

import torch
from torch import Tensor

from navsim.common.errors import RewardError, suggest
from navsim.common.log import warn
from navsim.plugins.loading import locate_error, plugin_roots
from navsim.reward.absence import absent_inputs, fix_for_absent, would_add_reward
from navsim.reward.config import RewardConfig
from navsim.reward.presets import read_preset
from navsim.reward.reading import reads_beyond_state
from navsim.reward.transition import Transition


@dataclass(frozen=True)
class Reward:
    """The reward of a transition. The tables have a row a term and a column an environment."""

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

    def __init__(self, config: Mapping[str, Any] | str | PathLike[str] | RewardConfig) -> None:
        """Build it from a table of terms, a preset's name, or the path of a preset or of a run."""
        if isinstance(config, str | PathLike):
            config = read_preset(config)
        if not isinstance(config, RewardConfig):
            config = RewardConfig.parse(config)
        self._calls = 0
        self._warned: set[str] = set()
        self._known_levels: set[str] = set()  # the differenced terms that have been checked
        self._weights: dict[str, float] = {}
        self.set_config(config)

    def set_config(self, config: RewardConfig, env_steps: float = 0) -> None:
        """Continue under other parameters, as a curriculum does."""
        self._config = config
        self.terms = dict(config.terms)
        self.names = tuple(config.terms)
        self.set_step(env_steps)

    @property
    def weights(self) -> dict[str, float]:
        """The weights in force."""
        return dict(self._weights)

    def set_step(self, env_steps: float) -> None:
        """Move scheduled weights to where they stand after that many training steps."""
        weights = {name: entry.weight_at(env_steps) for name, entry in self._config.entries.items()}
        if weights != self._weights:
            self._weights = weights
            self._weight_column = torch.tensor(list(weights.values()))[:, None].float()

    def __call__(self, t: Transition) -> Reward:
        self._calls += 1
        measure = self._measure_where_given if t.may_be_absent else self._measure
        raw = torch.stack([measure(name, t) for name in self.names]).detach()
        if not math.isfinite(raw.sum().item()):
            raw = self._without_idle_faults(raw, t)
        weighted = raw * self._weight_column.to(raw.device)
        return Reward(weighted.sum(0), self.names, raw, weighted)

    def _measure_where_given(self, name: str, t: Transition) -> Tensor:
        """Return a term's raw values, with 0 on a step that lacks its input.

        If that may not be what its author meant, as with `a + b` where only `b` is absent, it is a
        fault.
        """
        measure = partial(self._measure, name)
        value = measure(t)
        unknown = value.isnan()
        if not unknown.any():
            return value
        before, after = absent_inputs(measure, t)
        if self.terms[name].kind != "difference" and name not in self._config.differenced:
            unclear = unknown & would_add_reward(measure, t)
            # That `reset` gave nothing only means that the first step has no difference.
            is_later = t.before.get("step", torch.ones_like(value)) > 0
            gaps = [(quantity, rows & is_later) for quantity, rows in before.items()]
            for quantity, is_absent in [*after.items(), *gaps]:
                env = _first_flagged(unclear & is_absent)
                if env is not None:
                    where = f"which is absent at step {self._step_of(t, env)}"
                    self._fault(name, f"reads '{quantity}', {where}. {fix_for_absent(quantity)}")
        absent = [*before.values(), *after.values()]
        lacks_input = reduce(torch.logical_or, absent, torch.zeros_like(unknown))
        return value.masked_fill(unknown & lacks_input, 0)

    def _measure(self, name: str, t: Transition) -> Tensor:
        """Return a term's raw values, or under `as_difference` their change over the step."""
        if name not in self._config.differenced:
            return self._level(name, t)
        if name not in self._known_levels:
            self._check_level(name, t)
        earlier = replace(t, after=t.before, action=t.previous_action)
        change = self._level(name, t) - self._level(name, earlier)
        gate = self._config.gates.get(name)
        if gate and t.may_be_absent:
            # A gate that is closed by an absent value would make the level jump as it opens.
            return change.masked_fill((gate.number(t) + gate.number(earlier)).isnan(), 0)
        return change

    def inputs_beyond_state(self, name: str, t: Transition) -> list[str]:
        """Return what a term reads that keeps it from being given `as_difference`."""
        return reads_beyond_state(partial(self._level, name), t)

    def _check_level(self, name: str, t: Transition) -> None:
        """Refuse to take the difference of a term that has no value in the state before a step."""
        inputs = self.inputs_beyond_state(name, t)
        if inputs:
            raise RewardError(
                f"The term '{name}' reads {', '.join(inputs)}, and as_difference is for a term "
                "that reads only the state after the step, or action. Write the difference into "
                f"the term, and set rewards.terms.{name}.as_difference=false."
            )
        self._known_levels.add(name)

    def _level(self, name: str, t: Transition) -> Tensor:
        """Return a term's values, gated by its `when` and scaled by dt where that applies."""
        term = self.terms[name]
        gate = self._config.gates.get(name)
        try:
            value = term(t)
            is_open = gate.flag(t) if gate else None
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
        scaled = self._config.scale_by_dt and term.kind == "rate"
        return value.float() * t.dt if scaled else value.float()

    def _without_idle_faults(self, raw: Tensor, t: Transition) -> Tensor:
        """Return the table with 0 for each value that is not finite, if its term has no weight."""
        for name, values in zip(self.names, raw, strict=True):
            env = _first_flagged(~values.isfinite())
            if env is not None:
                where = f"in environment {env} on step {self._step_of(t, env)}"
                self._fault(name, f"returned {values[env].item()} {where}. Keep it finite.")
        return raw.nan_to_num(0.0, 0.0, 0.0)

    def _fault(self, name: str, problem: str) -> None:
        """Raise for a bad value, unless its term is switched off."""
        if self._weights[name]:
            raise RewardError(f"The term '{name}' {problem}")
        if name not in self._warned:
            self._warned.add(name)
            note = "Its weight is 0, so such values are logged as 0."
            warn(f"The term '{name}' {problem} {note}")

    def _step_of(self, t: Transition, env: int) -> int:
        return int(t.after["step"][env]) if "step" in t.after else self._calls


def _first_flagged(flags: Tensor) -> int | None:
    """Return the first environment whose flag is set, if any is."""
    envs = flags.nonzero().flatten()
    return int(envs[0]) if len(envs) else None


def explain_failure(error: Exception, quantities: Mapping[str, Tensor]) -> str:
    """Return why a term or a derived quantity raised, to follow its name in a sentence."""
    if isinstance(error, KeyError) and error.args and error.args[0] not in quantities:
        lacking = str(error.args[0])
        return f"reads '{lacking}', which this task lacks. {suggest(lacking, quantities)}"
    return f"failed: {locate_error(error, plugin_roots())}"
