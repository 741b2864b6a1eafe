"""The quick audit of candidates, so that none with a known loophole is trained."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from navsim.audits.audit import Audit
from navsim.audits.candidates import Candidate
from navsim.audits.quick import quick_audit, wants_quick_audit
from navsim.audits.ranking import Ranking
from navsim.audits.runner import CandidateRunner
from navsim.config.run_config import RunConfig
from navsim.reward.config import RewardConfig
from navsim.tuning.space import Point, Space


class Screen:
    """Checks rewards for loopholes with the task's scripts, which it plays only once."""

    def __init__(self, cfg: RunConfig, describe: Callable[[Audit], str]) -> None:
        """`describe` words an audit's loophole, for the record of a trial."""
        self._describe = describe
        self._cfg = cfg
        self._runner = CandidateRunner(cfg, quick=True)
        self._is_on = wants_quick_audit(cfg)

    @cached_property
    def users_audit(self) -> Audit:
        """Return the audit of the user's reward."""
        return self._audit(self._cfg.reward)

    def size_of_step(self) -> float:
        """Return the summed sizes of the user's terms, on an average step of solving the task."""
        ranking = self.users_audit.ranking
        played = [ranking.reference] if ranking.reference else ranking.candidates
        raw = np.vstack([episode.raw for candidate in played for episode in candidate.episodes])
        return float(abs(raw * list(ranking.weights.values())).sum(axis=1).mean()) or 1.0

    def loophole(self, reward: RewardConfig) -> str:
        """Describe the loophole that the scripts find. The text is empty if they find none."""
        if not self._is_on:
            return ""
        audit = self._audit(reward)
        return self._describe(audit) if audit.ranking.verdict == "loophole" else ""

    def repaired(self, space: Space, point: Point) -> tuple[Point | None, str]:
        """Halve the weights that favour a loophole, until it is closed with room to spare.

        Returns that point; or None and the loophole, if the ranges do not reach so far.
        """
        if not self._is_on:
            return point, ""
        while True:
            reward = space.reward_at(point)
            ranking = self._audit(reward).ranking
            if ranking.verdict not in ("loophole", "fragile"):
                return point, ""
            smaller = _halved(space, point, ranking.favouring_terms(_worst_threat(ranking)))
            if not smaller:
                loophole = self.loophole(reward)
                return (None, loophole) if loophole else (point, "")
            point = point | smaller

    def _audit(self, reward: RewardConfig) -> Audit:
        return quick_audit(self._cfg.with_reward(reward), self._runner)


def _worst_threat(ranking: Ranking) -> Candidate:
    """Return the best rival that beats solving the task, or that would after a small change."""
    if ranking.verdict == "loophole":
        return next(rival for rival in ranking.rivals if ranking.beats_reference(rival))
    return next(rival for rival in ranking.rivals if ranking.tipping_term(rival))


def _halved(space: Space, point: Point, terms: list[str]) -> Point:
    """Return these terms' weights at half their size, as far as their ranges let them shrink."""
    smaller = {}
    for dimension in space.dimensions:
        if dimension.is_weight and dimension.term in terms:
            weight = point[dimension.key]
            halved = dimension.value_at(dimension.fraction_of(weight / 2))
            if abs(halved) < abs(weight):
                smaller[dimension.key] = halved
    return smaller
