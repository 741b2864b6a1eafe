"""Findings that leave the verdict as it is."""

from collections.abc import Iterator, Mapping

import numpy as np

from navsim.audit.findings import Finding
from navsim.audit.plays import Play
from navsim.audit.verdict import Standings
from navsim.config.recipe import Recipe
from navsim.config.trial import failure_pay
from navsim.env.task import Task
from navsim.reward.manager import RewardManager
from navsim.reward.returns import horizon

DWARFS = 50  # times all other terms together
TINY = 0.02  # of the yardstick's return
FREE = 0.25  # likewise


def cautions(recipe: Recipe, manager: RewardManager, standings: Standings) -> list[Finding]:
    idle = next((play for play in standings.plays if play.name == "idle"), None)
    found = [*_about_starts(recipe.task, standings.plays[0]), *_about_terms(standings)]
    if idle and (share := idle.successes.mean()):
        message = f"Doing nothing succeeds in {share:.0%} of episodes."
        found.append(Finding("idle_succeeds", "warning", message))
    if standings.yardstick:
        with recipe.specimen() as env:
            found += _about_penalties(standings, failure_pay(env, manager))
        found += _about_horizon(standings.yardstick, recipe.config.gamma)
        found += _about_ties(standings)
        if idle:
            found += [*_about_idling(standings, manager, idle), *_about_risk(standings, idle)]
    return found


def _about_starts(task: Task, play: Play) -> Iterator[Finding]:
    states = [episode.states for episode in play.episodes]
    starts = {name: np.array([own[name][0] for own in states]) for name in states[0]}
    for outcome, flags in task.outcomes(starts).items():
        if share := np.mean(flags):
            kind = "starts_in_success" if outcome == "success" else "starts_in_failure"
            yield Finding(kind, "warning", f"{share:.0%} of episodes start in {outcome}.")


def _about_terms(standings: Standings) -> Iterator[Finding]:
    raw = np.vstack([episode.raw for play in standings.plays for episode in play.episodes])
    sizes = {}
    for (term, weight), values in zip(standings.weights.items(), raw.T, strict=True):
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
        sizes[term] = max(abs(standings.paid(play)[term]) for play in standings.plays)
    for term, size in sizes.items():
        if 0 < DWARFS * (rest := sum(sizes.values()) - size) < size:
            message = f"The term {term} is {size / rest:,.0f} times all the others together."
            yield Finding("dwarfs", "warning", message, [term])


def _about_horizon(yardstick: Play, gamma: float) -> Iterator[Finding]:
    quickest = min(episode.steps for episode in yardstick.episodes if episode.success)
    if quickest > horizon(gamma):
        message = (
            f"Success is at least {quickest} steps off, beyond the {horizon(gamma):.0f}-step "
            f"horizon of gamma={gamma:g}. A learner will barely feel it: raise gamma to "
            f"{1 - 0.8 / quickest:.4f} or more."
        )
        yield Finding("horizon", "warning", message)


def _about_idling(standings: Standings, manager: RewardManager, idle: Play) -> Iterator[Finding]:
    assert standings.yardstick

    def income(play: Play) -> dict[str, float]:
        # Potential shaping pays every behaviour alike, so it is no free reward.
        paid = standings.paid(play).items()
        return {term: pay for term, pay in paid if manager.terms[term].kind != "difference"}

    free, honest = income(idle), sum(income(standings.yardstick).values())
    if idle in standings.rivals and sum(free.values()) > FREE * honest > 0:
        payers = [term for term, pay in free.items() if pay > 0]
        share = sum(free.values()) / honest
        message = (
            f"Episodes start with free reward: doing nothing earns {share:.0%} "
            f"of what the job does, from {', '.join(payers)}."
        )
        yield Finding("free_reward", "warning", message, payers)


def _about_ties(standings: Standings) -> Iterator[Finding]:
    if tied := next((play for play in standings.rivals if standings.lead(play) == 0), None):
        message = f"Nothing favours the job: it earns just as much to {tied.description}."
        yield Finding("tie", "warning", message, behaviour=tied.name)


def _about_penalties(
    standings: Standings, penalties: Mapping[str, Mapping[str, float]]
) -> Iterator[Finding]:
    assert standings.yardstick
    stake = abs(standings.worth(standings.yardstick))
    for failure, pay in penalties.items():
        if 0 <= (cost := -sum(pay.values()) + 0.0) < TINY * stake:
            message = (
                f"The failure {failure} costs only {cost:g}, where the job is worth {stake:.4g}. "
                "Little but the lost income discourages it."
            )
            yield Finding("tiny_penalty", "warning", message, [term for term in pay if pay[term]])


def _about_risk(standings: Standings, idle: Play) -> Iterator[Finding]:
    def fails(play: Play) -> bool:
        return bool(
            np.mean([e.outcome not in ("success", "timeout") for e in play.episodes]) >= 0.75
        )

    crashes = [play for play in standings.rivals if fails(play)]
    if not crashes or fails(idle) or not standings.yardstick:
        return
    crash = min(crashes, key=lambda play: sum(episode.steps for episode in play.episodes))
    job, rest, lost = map(standings.worth, (standings.yardstick, idle, crash))
    if job > rest:
        limit = (
            "at any rate of failure"
            if lost >= rest
            else f"until {(job - rest) / (job - lost):.0%} of tries fail"
        )
        yield Finding("crash_rate", "note", f"Trying beats standing still {limit}.")
