"""Optimises against a reward, and forecasts what a plain learner does under it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import count
from pathlib import Path

from navsim.audits.forecast import Forecast
from navsim.audits.ranking import Income, Ranking
from navsim.audits.runner import TrialRunner
from navsim.audits.search import Aim, Learnt, Training, behaviour_of
from navsim.common.log import Advance
from navsim.config.run_config import Recipe
from navsim.reward.config import RewardTable
from navsim.workers.pool import Pool

SEEDS = 2  # of a forecast; twice as many if they disagree
MEND_SEEDS = 3
DISAGREEMENT = 0.15  # in the rate of success


class Attacker:
    """Every policy that it trains joins the runner's behaviours, and tests later rewards too."""

    def __init__(
        self, training: Recipe, runner: TrialRunner, pool: Pool, kept_in: Path | None = None
    ) -> None:
        """Finished trainings are kept in that folder, and not repeated."""
        self._training, self.runner, self._pool = training, runner, pool
        self._mends, self._kept_in = count(1), kept_in

    def attack(self, advance: Advance) -> tuple[Ranking, Forecast]:
        """On the recipe's own reward."""
        reward, searches = self._training.reward, self._searches()
        plain = self._learners(reward, range(SEEDS))
        results = self._pool.start([*plain, *searches], advance)
        self.runner.ranking(reward)  # the scripts play while the workers train
        learnt, more = [next(results) for _ in plain], iter(())
        rates = [each.outcomes["success"] for each in learnt]
        if max(rates) - min(rates) > DISAGREEMENT:
            more = self._pool.start(
                self._learners(reward, range(SEEDS, 2 * SEEDS)), lambda *_: None
            )
        self.runner.last_step = min(self.runner.last_step, *(each.steps for each in learnt))
        income = self._add_searches(searches, list(results), "")
        return self._judge(reward, [*learnt, *more], "", income)

    def attack_mends(
        self, rewards: Sequence[RewardTable], advance: Advance
    ) -> Iterator[tuple[Ranking, Forecast]]:
        """Each is searched afresh, from a seed of its own. Roaming is repeated too, since the
        income that a mend removes may have hidden a lesser one."""
        batches, hostile = {}, [s for s in self._searches() if s.aim != "search_eager"]
        for reward, number in zip(rewards, self._mends, strict=False):
            again = [replace(s, recipe=self._recipe(reward, number)) for s in hostile]
            batches[number] = reward, again, self._learners(reward, range(MEND_SEEDS))
        jobs = [job for _, again, plain in batches.values() for job in (*again, *plain)]
        results = self._pool.start(jobs, advance)
        for number, (reward, again, plain) in batches.items():
            income = self._add_searches(again, [next(results) for _ in again], f"/{number}")
            yield self._judge(reward, [next(results) for _ in plain], f"/{number}", income)

    def _searches(self) -> list[Training]:
        """A finite task is searched exactly, by the runner."""
        roles = self.runner.roles.values()
        aims: list[Aim] = [] if "solve" in roles else ["search_roaming"]
        aims += ["search_shy"]
        aims += [] if "named" in roles else ["search_eager"]
        searches = [Training(aim, self._training, self._kept_in) for aim in aims]
        return [] if self._training.task.finite else searches

    def _learners(self, reward: RewardTable, offsets: range) -> list[Training]:
        return [Training("learner", self._recipe(reward, k), self._kept_in) for k in offsets]

    def _recipe(self, reward: RewardTable, offset: int) -> Recipe:
        seed = (self._training.config.seed + offset) % 2**32
        return self._training.with_reward(reward).replace(seed=seed, zero=())

    def _judge(
        self, reward: RewardTable, learnt: list[Learnt], suffix: str, income: Income | None
    ) -> tuple[Ranking, Forecast]:
        names = [f"learner_{k + 1}{suffix}" for k in range(len(learnt))]
        for name, each in zip(names, learnt, strict=True):
            self._add(name, "learner", each)
        ranking = replace(
            self.runner.ranking(reward), own_search=f"search_shy{suffix}", income=income
        )
        trials = [trial for trial in ranking.trials if trial.name in names]
        planned = replace(ranking, trials=[t for t in ranking.trials if t.role != "learner"])
        if ranking.is_exact and planned.verdict == ranking.verdict:  # they add nothing
            ranking = planned
        return ranking, Forecast.of(ranking, learnt, trials)

    def _add_searches(
        self, searches: list[Training], found: list[Learnt], suffix: str
    ) -> Income | None:
        """Returns the income that roaming came upon."""
        for search, learnt in zip(searches, found, strict=True):
            self._add(f"{search.aim}{suffix}", search.aim, learnt)
        return next((learnt.income for learnt in found if learnt.income), None)

    def _add(self, name: str, aim: Aim, learnt: Learnt) -> None:
        self.runner.add(name, behaviour_of(learnt.policy, learnt.observed), aim)
