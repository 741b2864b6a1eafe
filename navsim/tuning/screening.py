"""The quick audit of candidates, so that none with a known loophole is trained."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from navsim.audits.audit import Audit
from navsim.audits.quick import quick_audit, wants_quick_audit
from navsim.audits.runner import CandidateRunner
from navsim.config.run_config import RunConfig
from navsim.reward.config import RewardConfig
from navsim.tuning.space import Point, Space


class Screen:
    def __init__(self, cfg: RunConfig, describe: Callable[[Audit], str]) -> None:
        """`describe` words an audit's loophole, for the record of a trial."""
        self._describe = describe
        self._cfg = cfg
        self._runner = CandidateRunner(cfg, quick=True)
        self._is_on = wants_quick_audit(cfg)

    @cached_property
    def own(self) -> Audit:
        """Return the audit of the user's reward."""
        return self._audit(self._cfg.reward)

    def size_of_step(self) -> float:
        """Return the summed sizes of the user's terms, on an average step of solving the task."""
        ranking = self.own.ranking
        played = [ranking.reference] if ranking.reference else ranking.candidates
        raw = np.vstack([episode.raw for each in played for episode in each.episodes])
        return float(abs(raw * list(ranking.weights.values())).sum(axis=1).mean()) or 1.0

    def loophole(self, reward: RewardConfig) -> str:
        """Return what the scripts find, if anything."""
        if self._is_on and (audit := self._audit(reward)).ranking.verdict == "loophole":
            return self._describe(audit)
        return ""

    def repaired(self, space: Space, point: Point) -> tuple[Point | None, str]:
        """Halve the weights that favour a loophole, until it is closed with room to spare.

        Returns that point; or None and the loophole, if the ranges do not reach so far.
        """
        while self._is_on:
            reward = space.reward_at(point)
            ranking = self._audit(reward).ranking
            if ranking.verdict not in ("loophole", "fragile"):
                break
            is_threat = (
                ranking.beats_reference if ranking.verdict == "loophole" else ranking.tipping_term
            )
            rival = next(filter(is_threat, ranking.rivals))
            halved = {
                d.key: d.value_at(d.fraction_of(point[d.key] / 2))
                for d in space.dimensions
                if d.is_weight and d.term in ranking.favouring_terms(rival)
            }
            smaller = {k: v for k, v in halved.items() if abs(v) < abs(point[k])}
            if not smaller:
                found = self.loophole(reward)
                return (None, found) if found else (point, "")
            point = point | smaller
        return point, ""

    def _audit(self, reward: RewardConfig) -> Audit:
        return quick_audit(self._cfg.with_reward(reward), self._runner)
