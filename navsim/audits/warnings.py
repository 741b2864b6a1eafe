"""Findings that leave the verdict as it is."""

from collections.abc import Collection, Iterator, Mapping

import numpy as np

from navsim.audits.candidates import Candidate
from navsim.audits.findings import Finding, WarningKind
from navsim.audits.ranking import Ranking
from navsim.config.run_config import RunConfig
from navsim.env.scoring import failure_rewards
from navsim.env.types import Episode
from navsim.reward.manager import RewardManager
from navsim.reward.returns import horizon
from navsim.runs.build import task_env

DWARFS = 50  # times all other terms together
TINY = 0.02  # of the reference policy's return
FREE = 0.25  # of the reference policy's return


def audit_warnings(cfg: RunConfig, ranking: Ranking) -> list[Finding]:
    manager = RewardManager(cfg.reward)
    manager.set_step(cfg.last_step)
    idle = next((candidate for candidate in ranking.candidates if candidate.name == "idle"), None)
    findings = [*_about_initial_states(cfg, ranking.candidates[0]), *_about_terms(ranking)]
    if idle and idle.successes.any():
        findings.append(Finding("idle_succeeds", evidence={"rate": idle.successes.mean()}))
    if ranking.reference:
        with task_env(cfg) as env:
            findings += _about_penalties(ranking, failure_rewards(env, manager))
        findings += _about_horizon(ranking, cfg.settings.gamma)
        if idle:
            findings += [*_about_idling(ranking, manager, idle), *_about_risk(ranking, idle)]
    return findings


def _about_initial_states(cfg: RunConfig, candidate: Candidate) -> Iterator[Finding]:
    """Warn of episodes that succeed or fail before the robot acts."""
    states = [episode.states for episode in candidate.episodes]
    starts = {name: np.array([state[name][0] for state in states]) for name in states[0]}
    for outcome, flags in cfg.task.outcomes(starts).items():
        rate = np.mean(flags)
        if rate and not (outcome == "success" and cfg.rules.change_success):
            kind: WarningKind = "starts_in_success" if outcome == "success" else "starts_in_failure"
            yield Finding(kind, evidence={"rate": rate, "outcome": outcome})


def _about_terms(ranking: Ranking) -> Iterator[Finding]:
    """Warn of terms that never vary, and of one that dwarfs all the others."""
    raw = np.vstack(
        [episode.raw for candidate in ranking.candidates for episode in candidate.episodes]
    )
    sizes = {}
    for (term, weight), values in zip(ranking.weights.items(), raw.T, strict=True):
        if not weight:
            continue
        if not values.any():
            yield Finding("always_zero", terms=[term])
            continue
        if np.ptp(values) == 0:
            yield Finding("constant", terms=[term])
        sizes[term] = max(
            abs(ranking.term_returns(candidate)[term]) for candidate in ranking.candidates
        )
    for term, size in sizes.items():
        rest = sum(sizes.values()) - size
        if 0 < DWARFS * rest < size:
            yield Finding("dwarfs", terms=[term], evidence={"ratio": size / rest})


def _about_horizon(ranking: Ranking, gamma: float) -> Iterator[Finding]:
    """Warn if even the quickest success lies beyond the discount's horizon."""
    successes = [e for candidate in ranking.candidates for e in candidate.episodes if e.success]
    quickest = round(min(episode.steps_to_success for episode in successes))
    if quickest > horizon(gamma) + 0.5 and not any(episode.survived for episode in successes):
        evidence = {
            "steps": quickest,
            "horizon": horizon(gamma),
            "gamma": gamma,
            "enough": 1 - 0.8 / quickest,
        }
        yield Finding("horizon", evidence=evidence)


def _about_idling(ranking: Ranking, manager: RewardManager, idle: Candidate) -> Iterator[Finding]:
    """Warn if doing nothing gets much of the return for solving the task."""
    assert ranking.reference

    def sustained(candidate: Candidate) -> dict[str, float]:
        # Potential shaping rewards every behaviour alike, so it is no free reward.
        term_returns = ranking.term_returns(candidate).items()
        return {
            term: value for term, value in term_returns if manager.terms[term].kind != "difference"
        }

    free = sustained(idle)
    reference = sum(sustained(ranking.reference).values())
    if idle in ranking.rivals and sum(free.values()) > FREE * reference > 0:
        terms = [term for term, value in free.items() if value > 0]
        evidence = {"fraction": sum(free.values()) / reference}
        yield Finding("free_reward", terms=terms, evidence=evidence)


def _about_penalties(
    ranking: Ranking, penalties: Mapping[str, Mapping[str, float]]
) -> Iterator[Finding]:
    """Warn of failures that cost next to nothing, beside the return for solving the task."""
    assert ranking.reference
    stake = abs(ranking.total_return(ranking.reference))
    for failure, rewards in penalties.items():
        # Someone else's environment has this outcome whether or not it can fail.
        if failure == "failure" and not _ending_in(failure, ranking):
            continue
        cost = -sum(rewards.values()) + 0.0
        if 0 <= cost < TINY * stake and _largest_cost(ranking, failure, rewards) < TINY * stake:
            terms = [term for term, reward in rewards.items() if reward]
            evidence = {"failure": failure, "cost": cost, "stake": stake}
            yield Finding("tiny_penalty", terms=terms, evidence=evidence)


def _ending_in(outcome: str, ranking: Ranking) -> list[Episode]:
    """Return every candidate's episodes with this outcome."""
    episodes = [episode for candidate in ranking.candidates for episode in candidate.episodes]
    return [episode for episode in episodes if episode.outcome == outcome]


def _largest_cost(ranking: Ranking, failure: str, terms: Collection[str]) -> float:
    """Return the largest cost in the failures that happened.

    A term may depend on what was hit, or on how hard.
    """
    columns = [name in terms for name in ranking.weights]
    drops = []
    for episode in _ending_in(failure, ranking):
        last_rewards = episode.weighted[-2:, columns].sum(axis=1)
        drops.append(-np.diff(last_rewards, prepend=0)[-1])
    return float(max(drops, default=0))


def _about_risk(ranking: Ranking, idle: Candidate) -> Iterator[Finding]:
    """Note the failure rate at which standing still becomes the better choice."""

    def mostly_crashes(candidate: Candidate) -> bool:
        crashed = [episode.outcome not in ("success", "timeout") for episode in candidate.episodes]
        return bool(np.mean(crashed) >= 0.75)

    crashes = [candidate for candidate in ranking.rivals if mostly_crashes(candidate)]
    if not crashes or mostly_crashes(idle) or not ranking.reference:
        return
    earliest = min(crashes, key=lambda crash: sum(episode.steps for episode in crash.episodes))
    solving = ranking.total_return(ranking.reference)
    idling = ranking.total_return(idle)
    crashing = ranking.total_return(earliest)
    if solving > idling:
        limit = 1.0 if crashing >= idling else (solving - idling) / (solving - crashing)
        yield Finding("crash_rate", "note", evidence={"rate": limit})
