"""Findings that leave the verdict as it is."""

from collections.abc import Collection, Iterator, Mapping

import numpy as np

from navsim.audits.candidates import Trial
from navsim.audits.findings import Finding
from navsim.audits.ranking import Ranking
from navsim.config.run_config import Recipe
from navsim.env.environment import failure_pay
from navsim.reward.manager import RewardManager
from navsim.reward.returns import horizon
from navsim.runs.build import environment

DWARFS = 50  # times all other terms together
TINY = 0.02  # of the yardstick's return
FREE = 0.25  # likewise


def cautions(recipe: Recipe, ranking: Ranking) -> list[Finding]:
    manager = RewardManager(recipe.reward)
    manager.set_step(recipe.last_step)
    idle = next((trial for trial in ranking.trials if trial.name == "idle"), None)
    found = [*_about_starts(recipe, ranking.trials[0]), *_about_terms(ranking)]
    if idle and (share := idle.successes.mean()):
        message = f"Doing nothing succeeds in {share:.0%} of episodes."
        found.append(Finding("idle_succeeds", "warning", message))
    if ranking.yardstick:
        with environment(recipe) as env:
            found += _about_penalties(ranking, failure_pay(env, manager))
        found += _about_horizon(ranking.yardstick, recipe.config.gamma)
        if idle:
            found += [*_about_idling(ranking, manager, idle), *_about_risk(ranking, idle)]
    return found


def _about_starts(recipe: Recipe, trial: Trial) -> Iterator[Finding]:
    states = [episode.states for episode in trial.episodes]
    starts = {name: np.array([own[name][0] for own in states]) for name in states[0]}
    for outcome, flags in recipe.task.outcomes(starts).items():
        if (share := np.mean(flags)) and not (outcome == "success" and recipe.rules.change_success):
            kind = "starts_in_success" if outcome == "success" else "starts_in_failure"
            yield Finding(kind, "warning", f"{share:.0%} of episodes start in {outcome}.")


def _about_terms(ranking: Ranking) -> Iterator[Finding]:
    raw = np.vstack([episode.raw for trial in ranking.trials for episode in trial.episodes])
    sizes = {}
    for (term, weight), values in zip(ranking.weights.items(), raw.T, strict=True):
        if not weight:
            continue
        if not values.any():
            message = f"The term {term} was 0 on every step tried, so it may teach nothing."
            yield Finding("always_zero", "warning", message, [term])
            continue
        if np.ptp(values) == 0:
            message = (
                f"The term {term} is constant. It only makes long episodes worth more, or less."
            )
            yield Finding("constant", "warning", message, [term])
        sizes[term] = max(abs(ranking.term_returns(trial)[term]) for trial in ranking.trials)
    for term, size in sizes.items():
        if 0 < DWARFS * (rest := sum(sizes.values()) - size) < size:
            message = f"The term {term} is {size / rest:,.0f} times all the others together."
            yield Finding("dwarfs", "warning", message, [term])


def _about_horizon(yardstick: Trial, gamma: float) -> Iterator[Finding]:
    quickest = round(min(e.steps_to_success for e in yardstick.episodes if e.success))
    if quickest > horizon(gamma) + 0.5 and not any(e.survived for e in yardstick.episodes):
        message = (
            f"Success is at least {quickest} steps off, beyond the {horizon(gamma):.0f}-step "
            f"horizon of gamma={gamma:g}. A learner will barely feel it: raise gamma to "
            f"{1 - 0.8 / quickest:.4f} or more."
        )
        yield Finding("horizon", "warning", message)


def _about_idling(ranking: Ranking, manager: RewardManager, idle: Trial) -> Iterator[Finding]:
    assert ranking.yardstick

    def income(trial: Trial) -> dict[str, float]:
        # Potential shaping pays every behaviour alike, so it is no free reward.
        term_returns = ranking.term_returns(trial).items()
        return {term: pay for term, pay in term_returns if manager.terms[term].kind != "difference"}

    free, honest = income(idle), sum(income(ranking.yardstick).values())
    if idle in ranking.rivals and sum(free.values()) > FREE * honest > 0:
        payers = [term for term, pay in free.items() if pay > 0]
        share = sum(free.values()) / honest
        message = (
            f"Episodes start with free reward: doing nothing earns {share:.0%} "
            f"of what the job does, from {', '.join(payers)}."
        )
        yield Finding("free_reward", "warning", message, payers)


def _about_penalties(
    ranking: Ranking, penalties: Mapping[str, Mapping[str, float]]
) -> Iterator[Finding]:
    assert ranking.yardstick
    stake = abs(ranking.total_return(ranking.yardstick))
    for failure, pay in penalties.items():
        # Someone else's environment has this outcome whether or not it can fail.
        if failure == "failure" and not any(
            e.outcome == failure for t in ranking.trials for e in t.episodes
        ):
            continue
        cost = -sum(pay.values()) + 0.0
        if 0 <= cost < TINY * stake and _largest_cost(ranking, failure, pay) < TINY * stake:
            subject = "Failing" if failure == "failure" else f"The failure {failure}"
            message = (
                f"{subject} costs only {cost:g}, where the job is worth {stake:.4g}. "
                "Little but the lost income discourages it."
            )
            yield Finding("tiny_penalty", "warning", message, [term for term in pay if pay[term]])


def _largest_cost(ranking: Ranking, failure: str, terms: Collection[str]) -> float:
    """In the failures that happened: a term may pay for what was hit, or for how hard."""
    columns = [name in terms for name in ranking.weights]
    episodes = [e for trial in ranking.trials for e in trial.episodes if e.outcome == failure]
    drops = (-np.diff(e.weighted[-2:, columns].sum(axis=1), prepend=0)[-1] for e in episodes)
    return float(max(drops, default=0))


def _about_risk(ranking: Ranking, idle: Trial) -> Iterator[Finding]:
    def fails(trial: Trial) -> bool:
        return bool(
            np.mean([e.outcome not in ("success", "timeout") for e in trial.episodes]) >= 0.75
        )

    crashes = [trial for trial in ranking.rivals if fails(trial)]
    if not crashes or fails(idle) or not ranking.yardstick:
        return
    crash = min(crashes, key=lambda trial: sum(episode.steps for episode in trial.episodes))
    job, rest, lost = map(ranking.total_return, (ranking.yardstick, idle, crash))
    if job > rest:
        limit = (
            "at any rate of failure"
            if lost >= rest
            else f"until {(job - rest) / (job - lost):.0%} of tries fail"
        )
        yield Finding("crash_rate", "note", f"Trying beats standing still {limit}.")
