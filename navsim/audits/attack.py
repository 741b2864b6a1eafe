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
    """Trains policies against a reward. Each joins the runner, and tests later rewards too."""

    def __init__(
        self,
        training: RunConfig,
        runner: CandidateRunner,
        pool: Pool,
        kept_in: Path | None = None,
        searching: RunConfig | None = None,
    ) -> None:
        """Set up the trainings.

        Args:
            training: The config of the plain learners.
            runner: Plays and ranks the behaviours.
            pool: Runs the trainings.
            kept_in: A folder that keeps finished trainings, so that they are not repeated.
            searching: The config of the searches, if they need another learner.
        """
        self._searching = searching or training
        self._training = training
        self.runner = runner
        self._pool = pool
        self._fix_numbers = count(1)
        self._kept_in = kept_in

    def attack(self, advance: Advance) -> tuple[Ranking, Forecast]:
        """Search for loopholes in the config's own reward."""
        reward = self._training.reward
        searches = self._searches()
        plain = self._learners(reward, range(SEEDS))
        results = self._pool.start([*plain, *searches], advance)
        self.runner.ranking(reward)  # the scripts play while the workers train
        learnt = [next(results) for _ in plain]
        more_results = iter(())
        rates = [policy.outcomes["success"] for policy in learnt]
        if max(rates) - min(rates) > DISAGREEMENT:
            more_seeds = self._learners(reward, range(SEEDS, 2 * SEEDS))
            more_results = self._pool.start(more_seeds, lambda *_: None)
        fewest_steps = min(policy.checkpoint.steps for policy in learnt)
        self.runner.last_step = min(self.runner.last_step, fewest_steps)
        sustained = self._add_searches(searches, list(results), suffix="")
        return self._evaluate(reward, [*learnt, *more_results], suffix="", sustained=sustained)

    def attack_fixes(
        self, rewards: Sequence[RewardConfig], advance: Advance
    ) -> Iterator[tuple[Ranking, Forecast]]:
        """Search each fixed reward afresh, from a seed of its own.

        Random exploration is repeated too, since the loophole that a fix closes may have hidden a
        lesser one.
        """
        adversarial = [search for search in self._searches() if search.aim != "search_eager"]
        batches = []
        jobs = []
        for reward in rewards:
            number = next(self._fix_numbers)
            searches = [
                replace(search, cfg=_config_of(search.cfg, reward, number))
                for search in adversarial
            ]
            learners = self._learners(reward, range(FIX_SEEDS))
            batches.append((reward, f"/{number}", searches, learners))
            jobs += searches + learners
        results = self._pool.start(jobs, advance)
        for reward, suffix, searches, learners in batches:
            sustained = self._add_searches(searches, [next(results) for _ in searches], suffix)
            yield self._evaluate(reward, [next(results) for _ in learners], suffix, sustained)

    def _searches(self) -> list[PolicyTraining]:
        """Return the trainings that search for a loophole, and for a reference policy."""
        if self._training.task.finite:  # the runner searches it exactly
            return []
        roles = {entrant.role for entrant in self.runner.entrants.values()}
        aims: list[Aim] = []
        if "solve" not in roles:
            aims.append("search_roaming")
        aims.append("search_shy")
        if "named" not in roles:
            aims.append("search_eager")
        return [PolicyTraining(aim, self._searching, self._kept_in) for aim in aims]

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
        """Add the plain learners' policies, rank all behaviours, and make the forecast."""
        names = [f"learner_{k + 1}{suffix}" for k in range(len(learnt))]
        for name, policy in zip(names, learnt, strict=True):
            self._add(name, "learner", policy)
        ranking = replace(
            self.runner.ranking(reward), exploit_search=f"search_shy{suffix}", sustained=sustained
        )
        candidates = [candidate for candidate in ranking.candidates if candidate.name in names]
        not_learnt = [candidate for candidate in ranking.candidates if candidate.role != "learner"]
        planned = replace(ranking, candidates=not_learnt)
        if ranking.is_exact and planned.verdict == ranking.verdict:  # the learners add nothing
            ranking = planned
        return ranking, Forecast.of(ranking, learnt, candidates)

    def _add_searches(
        self, searches: list[PolicyTraining], results: list[Learnt], suffix: str
    ) -> SustainedReward | None:
        """Add the searches' policies. Return the sustained reward that exploration found."""
        for search, learnt in zip(searches, results, strict=True):
            self._add(f"{search.aim}{suffix}", search.aim, learnt)
        return next((learnt.sustained for learnt in results if learnt.sustained), None)

    def _add(self, name: str, aim: Aim, learnt: Learnt) -> None:
        self.runner.entrants[name] = Entrant.trained(learnt.checkpoint, aim)


def _config_of(cfg: RunConfig, reward: RewardConfig, offset: int) -> RunConfig:
    """Return the config with this reward, and with its seed moved by the offset."""
    return cfg.with_reward(reward).replace(seed=(cfg.settings.seed + offset) % 2**32, zero=())
