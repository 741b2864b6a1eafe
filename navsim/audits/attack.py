"""Optimises against a reward, and forecasts what a plain learner does under it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import count
from pathlib import Path

from navsim.audits.candidates import Entrant
from navsim.audits.forecast import Forecast
from navsim.audits.ranking import Ranking, SustainedReward
from navsim.audits.runner import CandidateRunner
from navsim.audits.search import Aim, Learnt, PolicyTraining
from navsim.common.log import Advance
from navsim.config.run_config import RunConfig
from navsim.reward.config import RewardConfig
from navsim.workers.pool import Pool

SEEDS = 2  # of a forecast; twice as many if they disagree
FIX_SEEDS = 3
DISAGREEMENT = 0.15  # in the rate of success


class Attacker:
    """Every policy that it trains joins the runner's behaviours, and tests later rewards too."""

    def __init__(
        self,
        training: RunConfig,
        runner: CandidateRunner,
        pool: Pool,
        kept_in: Path | None = None,
        searching: RunConfig | None = None,
    ) -> None:
        """Finished trainings are kept in that folder, and not repeated.

        `searching` is the config of the searches, where they need another learner.
        """
        self._searching = searching or training
        self._training = training
        self.runner = runner
        self._pool = pool
        self._fixes = count(1)
        self._kept_in = kept_in

    def attack(self, advance: Advance) -> tuple[Ranking, Forecast]:
        """Search for loopholes in the config's own reward."""
        reward = self._training.reward
        searches = self._searches()
        plain = self._learners(reward, range(SEEDS))
        results = self._pool.start([*plain, *searches], advance)
        self.runner.ranking(reward)  # the scripts play while the workers train
        learnt = [next(results) for _ in plain]
        more = iter(())
        rates = [each.outcomes["success"] for each in learnt]
        if max(rates) - min(rates) > DISAGREEMENT:
            more = self._pool.start(
                self._learners(reward, range(SEEDS, 2 * SEEDS)), lambda *_: None
            )
        self.runner.last_step = min(
            self.runner.last_step, *(each.checkpoint.steps for each in learnt)
        )
        sustained = self._add_searches(searches, list(results), "")
        return self._evaluate(reward, [*learnt, *more], "", sustained)

    def attack_fixes(
        self, rewards: Sequence[RewardConfig], advance: Advance
    ) -> Iterator[tuple[Ranking, Forecast]]:
        """Each is searched afresh, from a seed of its own. Random exploration is repeated too,
        since the loophole that a fix closes may have hidden a lesser one."""
        batches = {}
        adversarial = [s for s in self._searches() if s.aim != "search_eager"]
        for reward, number in zip(rewards, self._fixes, strict=False):
            again = [replace(s, cfg=_config_of(s.cfg, reward, number)) for s in adversarial]
            batches[number] = reward, again, self._learners(reward, range(FIX_SEEDS))
        jobs = [job for _, again, plain in batches.values() for job in (*again, *plain)]
        results = self._pool.start(jobs, advance)
        for number, (reward, again, plain) in batches.items():
            sustained = self._add_searches(again, [next(results) for _ in again], f"/{number}")
            yield self._evaluate(reward, [next(results) for _ in plain], f"/{number}", sustained)

    def _searches(self) -> list[PolicyTraining]:
        """A finite task is searched exactly, by the runner."""
        roles = {entrant.role for entrant in self.runner.entrants.values()}
        aims: list[Aim] = [] if "solve" in roles else ["search_roaming"]
        aims += ["search_shy"]
        aims += [] if "named" in roles else ["search_eager"]
        searches = [PolicyTraining(aim, self._searching, self._kept_in) for aim in aims]
        return [] if self._training.task.finite else searches

    def _learners(self, reward: RewardConfig, offsets: range) -> list[PolicyTraining]:
        return [
            PolicyTraining("learner", _config_of(self._training, reward, k), self._kept_in)
            for k in offsets
        ]

    def _evaluate(
        self,
        reward: RewardConfig,
        learnt: list[Learnt],
        suffix: str,
        sustained: SustainedReward | None,
    ) -> tuple[Ranking, Forecast]:
        names = [f"learner_{k + 1}{suffix}" for k in range(len(learnt))]
        for name, each in zip(names, learnt, strict=True):
            self._add(name, "learner", each)
        ranking = replace(
            self.runner.ranking(reward), own_search=f"search_shy{suffix}", sustained=sustained
        )
        candidates = [candidate for candidate in ranking.candidates if candidate.name in names]
        planned = replace(
            ranking, candidates=[t for t in ranking.candidates if t.role != "learner"]
        )
        if ranking.is_exact and planned.verdict == ranking.verdict:  # they add nothing
            ranking = planned
        return ranking, Forecast.of(ranking, learnt, candidates)

    def _add_searches(
        self, searches: list[PolicyTraining], found: list[Learnt], suffix: str
    ) -> SustainedReward | None:
        """Add the searches' policies. Return the sustained reward that exploration found."""
        for search, learnt in zip(searches, found, strict=True):
            self._add(f"{search.aim}{suffix}", search.aim, learnt)
        return next((learnt.sustained for learnt in found if learnt.sustained), None)

    def _add(self, name: str, aim: Aim, learnt: Learnt) -> None:
        self.runner.entrants[name] = Entrant.trained(learnt.checkpoint, aim)


def _config_of(cfg: RunConfig, reward: RewardConfig, offset: int) -> RunConfig:
    return cfg.with_reward(reward).replace(seed=(cfg.settings.seed + offset) % 2**32, zero=())
