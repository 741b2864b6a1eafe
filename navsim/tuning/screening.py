"""The quick audit of candidates, so that none with a known loophole is trained."""

from functools import cached_property

import numpy as np

from navsim.audits.audit import Audit
from navsim.audits.quick import quick_audit
from navsim.audits.runner import TrialRunner
from navsim.config.run_config import Recipe
from navsim.reward.config import RewardTable
from navsim.tuning.space import Point, Space


class Screen:
    def __init__(self, recipe: Recipe) -> None:
        self._recipe, self._runner = recipe, TrialRunner(recipe, quick=True)
        self._is_on = recipe.config.audit.enabled and not recipe.task.is_external

    @cached_property
    def own(self) -> Audit:
        """Of the user's reward."""
        return self._audit(self._recipe.reward)

    def size_of_step(self) -> float:
        """What the user's terms pay and charge in all, on an average step of doing the job."""
        ranking = self.own.ranking
        played = [ranking.yardstick] if ranking.yardstick else ranking.trials
        raw = np.vstack([episode.raw for trial in played for episode in trial.episodes])
        return float(abs(raw * list(ranking.weights.values())).sum(axis=1).mean()) or 1.0

    def loophole(self, reward: RewardTable) -> str:
        """What the scripts find, if anything."""
        if self._is_on and (audit := self._audit(reward)).ranking.verdict == "loophole":
            return audit.findings[0].message
        return ""

    def repaired(self, space: Space, point: Point) -> tuple[Point | None, str]:
        """Halve the weights that pay for a loophole, until it is closed with room to spare.

        Returns that point; or None and the loophole, if the ranges do not reach so far.
        """
        while self._is_on:
            ranking = self._audit(reward := space.reward_at(point)).ranking
            if ranking.verdict not in ("loophole", "fragile"):
                break
            is_threat = ranking.out_earns if ranking.verdict == "loophole" else ranking.tipping_term
            rival = next(filter(is_threat, ranking.rivals))
            halved = {
                d.key: d.value_at(d.share_of(point[d.key] / 2))
                for d in space.dimensions
                if d.is_weight and d.term in ranking.payers(rival)
            }
            if not (smaller := {k: v for k, v in halved.items() if abs(v) < abs(point[k])}):
                return (None, found) if (found := self.loophole(reward)) else (point, "")
            point = point | smaller
        return point, ""

    def _audit(self, reward: RewardTable) -> Audit:
        return quick_audit(self._recipe.with_reward(reward), self._runner)
