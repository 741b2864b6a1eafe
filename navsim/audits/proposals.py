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
from navsim.config.overrides import as_typed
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
    """Proposes changes to a reward, so that solving the task beats the given rivals."""

    def __init__(self, cfg: RunConfig, ranking: Ranking, rivals: Sequence[Candidate]) -> None:
        self._cfg = cfg
        self._ranking = ranking
        self._rivals = rivals
        self._reward = cfg.reward
        self._weights = ranking.weights
        favouring = [term for rival in rivals for term in ranking.favouring_terms(rival)]
        self._favouring = list(dict.fromkeys(favouring))
        # Of those, the positive ones, as opposed to penalties that a rival avoids.
        self._farmed = [
            term
            for term in self._favouring
            if any(ranking.term_returns(rival)[term] > 0 for rival in rivals)
        ]
        manager = RewardManager(cfg.reward)
        with task_env(cfg) as env:
            usual = manager(env.null_transition("")).raw
            on_success = manager(env.null_transition("success")).raw
            self._differenceable = {
                name
                for name in self._farmed
                if name not in cfg.reward.differenced
                and not manager.inputs_beyond_state(name, env.null_transition())
            }
        self._bonuses = [
            name
            for name, term in manager.terms.items()
            if term.kind != "difference"
            and on_success[name] > usual[name]
            and self._weights[name] >= 0
        ]

    def approaches(self) -> list[Approach]:
        """Return the approaches to closing a loophole: single changes, and then pairs."""
        moves = self._ranking.moves(self._rivals[0])
        movable = [term for term in moves if term not in self._bonuses]
        movable.sort(key=lambda term: moves[term])
        singles = [
            self._reward_once(),
            self._reward_success(),
            self._reward_progress(),
            *map(self._move, movable),
            self._replace_with_shaping(),
            self._drop(self._favouring),
        ]
        paired = [self._reward_progress(), self._replace_with_shaping(), self._drop(self._farmed)]
        return [*map(self._alone, singles), *map(self._with_more_for_success, paired)]

    def ways_to_ease(self, misleading: Sequence[str]) -> list[Approach]:
        """Return approaches for a reward that has no loophole and yet does not train."""
        bonuses = list(self._reward_success())[1::2]
        steady = [term for term in misleading if self._reward.terms[term].kind != "event"]
        tenths = {term: {"weight": self._weights[term] / 10} for term in steady}
        cut = [self._change("cut", tenths)] if tenths else []
        shaping = list(self._add_shaping())
        approaches = [self._alone(shaping), self._alone(bonuses), self._alone(cut)]
        if cut and shaping:
            approaches.append(iter([self._proposal(cut[0], shaping[0])]))
        if cut and bonuses:
            approaches.append(iter([self._proposal(cut[0], bonuses[0])]))
        return approaches

    def _alone(self, changes: Iterable[Change]) -> Approach:
        return (self._proposal(change) for change in changes)

    def _with_more_for_success(self, changes: Iterable[Change]) -> Approach:
        """Yield the last of the changes, paired with ever larger bonuses for success."""
        listed = list(changes)
        if not listed:
            return
        for bonus in self._reward_success():
            yield self._proposal(listed[-1], bonus)

    def _reward_once(self) -> Iterator[Change]:
        terms = [
            term
            for term in self._favouring
            if getattr(self._reward.terms[term], "once", None) is False
        ]
        if terms:
            yield self._change("once", {term: {"once": True} for term in terms})

    def _reward_success(self) -> Iterator[Change]:
        """Yield ever larger bonuses for success, by raising the largest one or by adding one."""
        name = max(
            self._bonuses, key=lambda bonus: self._weights[bonus], default=self._new_name("bonus")
        )
        weight = self._weights.get(name, 0)
        least = self._bonus_to_close_gap(name)
        if weight:
            for value in _round_values(max(weight, least), upward=True):
                yield self._change("raise", {name: {"weight": value}}, value)
            return
        term = {} if name in self._weights else {"expr": "success", "kind": "event"}
        size = max(self._ranking.magnitude(rival) for rival in self._rivals)
        start = max(size / 10, least)
        if start == 0:
            start = 1
        for value in _round_values(start, upward=True):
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
        """Yield changes that reward progress in the farmed terms, instead of their values."""
        raw = np.vstack([candidate.episodes[0].raw for candidate in self._ranking.candidates])
        varies = dict(zip(self._weights, np.ptp(raw, axis=0) > 0, strict=True))
        terms = [
            term
            for term in self._farmed
            if self._reward.terms[term].kind == "rate"
            and varies[term]
            and term in self._differenceable
        ]
        if not terms:
            return
        # A difference is far smaller than a value summed over the horizon, so its weight is raised.
        steps = min(horizon(self._cfg.settings.gamma), self._cfg.task.max_steps)
        factors = [10, 1] if steps >= 50 else [1]
        for factor in factors:
            edits = {
                term: {"as_difference": True, "weight": factor * self._weights[term]}
                for term in terms
            }
            yield self._change("progress", edits)

    def _move(self, term: str) -> Iterator[Change]:
        """Yield weights for one term that go ever further against the first rival."""
        helps_rival = self._ranking.term_leads(self._rivals[0])[term] > 0
        values = _round_values(self._weights[term], upward=not helps_rival)
        if helps_rival:
            values = values[:4]  # a weight that is cut further is as good as dropped
        for value in values:
            yield self._change("set", {term: {"weight": value}}, value)

    def _replace_with_shaping(self) -> Iterator[Change]:
        if not self._farmed:
            return
        zeroed: Edits = {term: {"weight": 0} for term in self._farmed}
        for shaping in self._add_shaping():
            yield self._change("replace", {**zeroed, **shaping.edits}, shaping.value)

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
        weight = shaping["weight"]
        if gained and size:
            weight = float(f"{2 * size / abs(gained):.1g}")
        weight = math.copysign(weight, shaping["weight"])
        yield self._change("shape", {name: {**shaping, "weight": weight}}, kind)

    def _drop(self, terms: Sequence[str]) -> Iterator[Change]:
        """Yield changes that drop the first term, then the first two, and so on."""
        for count in range(1, len(terms) + 1):
            yield self._change("drop", {term: {"weight": 0} for term in terms[:count]})

    def _change(self, kind: ChangeKind, edits: Edits, value: float | str | None = None) -> Change:
        return Change(kind, [name for name in edits if name in self._weights], value, edits)

    def _proposal(self, *changes: Change) -> Proposal:
        """Apply the changes to the reward, and write the overrides that do the same."""
        terms = merge(*(dict(change.edits) for change in changes))
        reward = self._reward
        overrides = []
        for name, settings in terms.items():
            texts = {key: as_typed(value) for key, value in settings.items()}
            if name not in reward.entries:
                overrides.append(f"+rewards.terms.{name}={as_typed(settings)}")
                reward = reward.with_term(name, settings)
                continue
            parameters = {key: value for key, value in settings.items() if key != "weight"}
            if parameters:
                overrides += [f"rewards.terms.{name}.{key}={texts[key]}" for key in parameters]
                reward = reward.with_term(name, parameters)
            if "weight" in settings:
                assignment, *unschedule = weight_overrides(self._cfg, name)
                overrides += [assignment + texts["weight"], *unschedule]
                reward = reward.with_weights({name: settings["weight"]})
        zero = self._cfg.settings.zero  # it overrules any weight
        if terms.keys() & zero:
            overrides.append(f"zero=[{','.join(term for term in zero if term not in terms)}]")
        return Proposal(changes, reward, overrides)

    def _new_name(self, name: str) -> str:
        """Return the name, with underscores added until no term has it."""
        while name in self._weights:
            name += "_"
        return name


def weight_overrides(cfg: RunConfig, term: str) -> list[str]:
    """Return the overrides that give a term a constant weight. The first lacks its value."""
    key = cfg.origin.key_for(f"{term}.weight")
    is_scheduled = cfg.reward.entries[term].schedule is not None
    if is_scheduled:
        return [f"{key}=", f"rewards.terms.{term}.schedule=null"]
    return [f"{key}="]


def _whole_episode(measure: RewardManager, episode: Episode, cfg: RunConfig) -> float:
    """Return the undiscounted sum of a term that the episode was not played with."""
    before = {name: torch.tensor(values[:-1]).float() for name, values in episode.states.items()}
    after = {name: torch.tensor(values[1:]).float() for name, values in episode.states.items()}
    actions = torch.tensor(episode.actions).float()
    steps = Transition.from_outcomes(before, after, actions, dt=cfg.task.dt, gamma=1.0)
    return measure(steps).total.sum().item()


def _round_values(weight: float, upward: bool) -> list[float]:
    """Return 1, 2 and 5 times the powers of ten, from the weight on, with its sign."""
    decade = math.floor(math.log10(abs(weight)))
    exponents = range(decade - DECADES, decade + DECADES + 1)
    sizes = [float(f"{digit}e{exponent}") for exponent in exponents for digit in (1, 2, 5)]
    if upward:
        beyond = [size for size in sizes if abs(weight) < size <= 1e12]
    else:
        beyond = [size for size in reversed(sizes) if size < abs(weight)]
    return [math.copysign(size, weight) for size in beyond]
