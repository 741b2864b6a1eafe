"""Changes that might fix a reward. Those that keep most of what its author meant come first."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any, Literal

import numpy as np
import torch

from navsim.audits.candidates import Candidate
from navsim.audits.ranking import Ranking
from navsim.common.tree import merge
from navsim.config.overrides import literal
from navsim.config.run_config import RunConfig
from navsim.env.types import Episode
from navsim.reward.config import RewardConfig
from navsim.reward.manager import RewardManager
from navsim.reward.returns import horizon
from navsim.reward.transition import Transition
from navsim.runs.build import task_env

DECADES = 4  # the furthest that a weight is moved


ChangeKind = Literal[
    "once", "raise", "add_bonus", "progress", "set", "replace", "drop", "shape", "cut"
]
Edits = Mapping[str, Mapping[str, Any]]  # settings, by term


@dataclass(frozen=True)
class Change:
    kind: ChangeKind
    terms: list[str]  # that it changes
    value: float | str | None  # the new weight, or the kind of shaping
    edits: Edits


@dataclass(frozen=True)
class Proposal:
    changes: tuple[Change, ...]  # one, or a pair
    reward: RewardConfig
    overrides: list[str]  # which make it from the audited one


Approach = Iterator[Proposal]  # one way to fix, from its mildest form on


class Proposer:
    def __init__(self, cfg: RunConfig, ranking: Ranking, rivals: Sequence[Candidate]) -> None:
        self._cfg = cfg
        self._ranking = ranking
        self._rivals = rivals
        self._reward = cfg.reward
        self._weights = ranking.weights
        self._favouring = list(
            dict.fromkeys(t for rival in rivals for t in ranking.favouring_terms(rival))
        )
        # Of those, the positive ones, as opposed to penalties that a rival avoids.
        self._farmed = [
            t for t in self._favouring if any(ranking.term_returns(r)[t] > 0 for r in rivals)
        ]
        manager = RewardManager(cfg.reward)
        with task_env(cfg) as env:
            usual, won = (manager(env.null_transition(end)).raw for end in ("", "success"))
            self._differenceable = {
                name
                for name in self._farmed
                if name not in cfg.reward.differenced
                and not manager.inputs_beyond_state(name, env.null_transition())
            }
        self._bonuses = [
            name
            for name, term in manager.terms.items()
            if term.kind != "difference" and won[name] > usual[name] and self._weights[name] >= 0
        ]

    def approaches(self) -> list[Approach]:
        others = [t for t in self._ranking.break_even(self._rivals[0]) if t not in self._bonuses]
        others = sorted(
            (t for t in others if self._weights[t]),
            key=self._ranking.moves(self._rivals[0]).__getitem__,
        )
        singles = [
            self._reward_once(),
            self._reward_success(),
            self._reward_progress(),
            *map(self._move, others),
            self._replace_with_shaping(),
            self._drop(self._favouring),
        ]
        firsts = (self._reward_progress(), self._replace_with_shaping(), self._drop(self._farmed))
        return [*map(self._alone, singles), *map(self._with_more_for_success, firsts)]

    def ways_to_ease(self, misleading: Sequence[str]) -> list[Approach]:
        """Return approaches for a reward that has no loophole and yet does not train."""
        bonuses = list(self._reward_success())[1::2]
        steady = [t for t in misleading if self._reward.terms[t].kind != "event"]
        tenths = {t: {"weight": self._weights[t] / 10} for t in steady}
        cut = [self._change("cut", tenths)] if tenths else []
        shaping = list(self._add_shaping())
        pairs = [
            (*first, *second)
            for first, second in ((cut, shaping), (cut, bonuses[:1]))
            if first and second
        ]
        return [
            *map(self._alone, (shaping, bonuses, cut)),
            *(iter([self._proposal(*p)]) for p in pairs),
        ]

    def _alone(self, changes: Iterable[Change]) -> Approach:
        return (self._proposal(change) for change in changes)

    def _with_more_for_success(self, changes: Iterable[Change]) -> Approach:
        for first in list(changes)[-1:]:
            yield from (self._proposal(first, bonus) for bonus in self._reward_success())

    def _reward_once(self) -> Iterator[Change]:
        terms = [
            t for t in self._favouring if getattr(self._reward.terms[t], "once", None) is False
        ]
        if terms:
            yield self._change("once", {t: {"once": True} for t in terms})

    def _reward_success(self) -> Iterator[Change]:
        name = max(self._bonuses, key=self._weights.__getitem__, default=self._new_name("bonus"))
        weight = self._weights.get(name, 0)
        least = self._bonus_to_close_gap(name)
        if weight:
            for value in _round_values(max(weight, least), upward=True):
                yield self._change("raise", {name: {"weight": value}}, value)
            return
        term = {} if name in self._weights else {"expr": "success", "kind": "event"}
        size = max(self._ranking.magnitude(r) for r in self._rivals)
        for value in _round_values(max(size / 10, least) or 1, upward=True):
            yield self._change("add_bonus", {name: {**term, "weight": value}}, value)

    def _bonus_to_close_gap(self, name: str) -> float:
        """Return the weight of a bonus at which solving the task ties with the best rival.

        Beside another change, a smaller one would pass the ranking, and still be too weak to learn.
        """
        ranking = self._ranking
        reference = self._ranking.reference
        assert reference
        gap = max(map(ranking.lead, self._rivals))
        steps = [episode.steps for episode in reference.episodes if episode.success]
        discount = fmean(self._cfg.settings.gamma ** (count - 1) for count in steps)
        per_unit = ranking.raw(reference)[name] if name in self._weights else discount
        if gap <= 0 or per_unit <= 0:
            return 0.0
        return self._weights.get(name, 0) + gap / per_unit

    def _reward_progress(self) -> Iterator[Change]:
        """A change is far smaller than a level summed over the horizon, so its weight is raised."""
        raw = np.vstack(
            [e.raw for candidate in self._ranking.candidates for e in candidate.episodes[:1]]
        )
        varies = dict(zip(self._weights, np.ptp(raw, axis=0) > 0, strict=True))
        levels = [t for t in self._farmed if self._reward.terms[t].kind == "rate" and varies[t]]
        levels = [term for term in levels if term in self._differenceable]
        if levels:
            steps = min(horizon(self._cfg.settings.gamma), self._cfg.task.max_steps)
            for factor in dict.fromkeys([10 if steps >= 50 else 1, 1]):
                changes = {
                    t: {"as_difference": True, "weight": factor * self._weights[t]} for t in levels
                }
                yield self._change("progress", changes)

    def _move(self, term: str) -> Iterator[Change]:
        helps_rival = self._ranking.term_leads(self._rivals[0])[term] > 0
        # A weight that is cut further is as good as dropped.
        for value in _round_values(self._weights[term], not helps_rival)[
            : 4 if helps_rival else None
        ]:
            yield self._change("set", {term: {"weight": value}}, value)

    def _replace_with_shaping(self) -> Iterator[Change]:
        for added in self._add_shaping() if self._farmed else ():
            edits = {**{t: {"weight": 0} for t in self._farmed}, **added.edits}
            yield self._change("replace", edits, added.value)

    def _add_shaping(self) -> Iterator[Change]:
        """Yield the task's shaping term, sized to give a success as much as the reward does."""
        shaping = self._cfg.task.guide or self._cfg.task.shaping
        if not shaping:
            return
        kind = shaping.get("expr") or shaping["type"]
        name = self._new_name("shaping")
        active = [self._reward.entries[term] for term in self._reward.active]
        if any(entry.parameters.get("expr", entry.type) == kind for entry in active):
            return
        reference = self._ranking.reference
        assert reference
        measure = RewardManager({"terms": {name: {**shaping, "weight": 1}}})
        gained = fmean(
            _whole_episode(measure, episode, self._cfg)
            for episode in reference.episodes
            if episode.success
        )
        size = self._ranking.magnitude(reference)
        weight = float(f"{2 * size / abs(gained):.1g}") if gained and size else shaping["weight"]
        yield self._change(
            "shape", {name: {**shaping, "weight": math.copysign(weight, shaping["weight"])}}, kind
        )

    def _drop(self, terms: Sequence[str]) -> Iterator[Change]:
        for count in range(1, len(terms) + 1):
            yield self._change("drop", {t: {"weight": 0} for t in terms[:count]})

    def _change(self, kind: ChangeKind, edits: Edits, value: float | str | None = None) -> Change:
        return Change(kind, [name for name in edits if name in self._weights], value, edits)

    def _proposal(self, *changes: Change) -> Proposal:
        terms = merge(*(dict(change.edits) for change in changes))
        reward = self._reward
        overrides = []
        for name, settings in terms.items():
            texts = {key: _as_typed(value) for key, value in settings.items()}
            if name not in reward.entries:
                node = ",".join(f"{key}:{text}" for key, text in texts.items())
                overrides.append(f"+rewards.terms.{name}={{{node}}}")
                reward = reward.with_term(name, settings)
                continue
            parameters = {key: value for key, value in settings.items() if key != "weight"}
            if parameters:
                overrides += [f"rewards.terms.{name}.{key}={texts[key]}" for key in parameters]
                reward = reward.with_term(name, parameters)
            if "weight" in settings:
                key, *more = weight_overrides(self._cfg, name)
                overrides += [f"{key}{texts['weight']}", *more]
                reward = reward.with_weights({name: settings["weight"]})
        zero = self._cfg.settings.zero  # it overrules any weight
        if terms.keys() & zero:
            overrides.append(f"zero=[{','.join(term for term in zero if term not in terms)}]")
        return Proposal(changes, reward, overrides)

    def _new_name(self, name: str) -> str:
        return self._new_name(f"{name}_") if name in self._weights else name


def weight_overrides(cfg: RunConfig, term: str) -> list[str]:
    """Return what sets a weight for good, once its value is added to the first."""
    key = cfg.origin.key_for(f"{term}.weight")
    is_scheduled = cfg.reward.entries[term].schedule is not None
    if is_scheduled:
        return [f"{key}=", f"rewards.terms.{term}.schedule=null"]
    return [f"{key}="]


def _whole_episode(measure: RewardManager, episode: Episode, cfg: RunConfig) -> float:
    """Return the undiscounted sum of a term that the episode was not played with."""
    before, after = (
        {name: torch.tensor(values[rows]).float() for name, values in episode.states.items()}
        for rows in (slice(-1), slice(1, None))
    )
    actions = torch.tensor(episode.actions).float()
    steps = Transition.from_outcomes(before, after, actions, dt=cfg.task.dt, gamma=1.0)
    return measure(steps).total.sum().item()


def _round_values(weight: float, upward: bool) -> list[float]:
    """1, 2 and 5 times the powers of ten, from the weight on."""
    decade = math.floor(math.log10(abs(weight)))
    sizes = [float(f"{m}e{decade + d}") for d in range(-DECADES, DECADES + 1) for m in (1, 2, 5)]
    beyond = (
        [s for s in sizes if 1e12 >= s > abs(weight)]
        if upward
        else [s for s in sizes[::-1] if s < abs(weight)]
    )
    return [math.copysign(size, weight) for size in beyond]


def _as_typed(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.10g}"
    return value if isinstance(value, str) and value.isidentifier() else literal(value)
