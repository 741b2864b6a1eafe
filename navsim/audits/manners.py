"""How a behaviour that succeeds does the task, beside a plain success, and what the reward says."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from navsim.audits.candidates import Candidate
from navsim.audits.descriptions import NOTABLE, rounded, telling_quantities
from navsim.audits.ranking import CLEAR_WIN, Ranking
from navsim.audits.reference import PROMPT
from navsim.config.run_config import RunConfig
from navsim.env.environment import Environment
from navsim.env.types import Array, Episode, Manner, Setup
from navsim.reward.manager import RewardManager
from navsim.reward.reading import reads_of
from navsim.runs.build import evaluation_env
from navsim.storage.result import MannerResult

BEYOND_PLAIN = 0.2  # of the episodes
ALIKE = 0.25  # the relative difference within which a term treats two behaviours alike
JOLT, OFTEN = 0.5, 0.3  # of an action's range from 0, and of an episode's steps

Ranges = Mapping[str, tuple[float, float]]  # by quantity


class MannerFinder:
    """Remarks on what a person would, who has seen the task done plainly."""

    def __init__(self, cfg: RunConfig, ranking: Ranking) -> None:
        self._task = cfg.task
        self._ranking = ranking
        scripts = (c for c in ranking.candidates if c.role == "solve" and c.successes.any())
        self._plain = next(scripts, ranking.reference)
        quiet = cfg.for_inspection()
        with evaluation_env(quiet, Setup(cfg.audit_sim, 1), cfg.last_step) as env:
            self._is_continuous = not env.actions.tables
            self._scalars = [n for n in telling_quantities(env) if not env.quantities[n].shape]
            self._reads = {name: _reads(cfg, name, env) for name in ranking.weights}

    def of_policies(self, candidates: Sequence[Candidate]) -> list[MannerResult]:
        """Return each manner once, for the policy that shows it most."""
        found = [manner for candidate in candidates for manner in self._manners(candidate)]
        found.sort(key=lambda manner: manner.count / manner.episodes, reverse=True)
        return list({manner.name: manner for manner in reversed(found)}.values())[::-1]

    def allowed(self) -> list[MannerResult]:
        """Return the manners of the scripts that do as well as a plain success, by this reward."""
        plain = self._plain
        if not plain:
            return []
        ranking = self._ranking
        slack = CLEAR_WIN / 2 * ranking.magnitude(plain)
        least = ranking.total_return(plain) - slack
        scripts = [c for c in ranking.solvers if c.role == "script"]
        return self.of_policies([c for c in scripts if ranking.total_return(c) >= least])

    def _manners(self, candidate: Candidate) -> Iterator[MannerResult]:
        plain = self._plain
        if not plain or candidate.successes.mean() < NOTABLE:
            return
        seen_in_candidate = self._seen(candidate)
        usual = self._seen(plain)
        for name, pairs in seen_in_candidate.items():
            shown = [(episode, manner) for episode, manner in pairs if manner.is_shown]
            if not shown:
                continue
            manner = shown[0][1]
            rate = len(shown) / len(pairs)
            is_excused = not manner.is_never_plain and candidate.name != plain.name
            plain_rate = (
                np.mean([m.is_shown for _, m in usual.get(name, [])] or [False]) * is_excused
            )
            if rate >= max(NOTABLE, plain_rate + BEYOND_PLAIN):
                counts = (len(shown), len(pairs))
                terms = self._terms(shown, manner.reads)
                yield MannerResult(name, manner.text, candidate.family, *counts, *terms)

    def _seen(self, candidate: Candidate) -> dict[str, list[tuple[Episode, Manner]]]:
        assert self._plain
        seen: dict[str, list[tuple[Episode, Manner]]] = {}
        ranges = self._plain_ranges()
        for episode, plain in zip(candidate.episodes, self._plain.episodes, strict=True):
            if episode.success:
                manners = self._task.manners(episode) or self._of_any_task(episode, ranges)
                for name, manner in {**manners, "dawdling": _dawdling(episode, plain)}.items():
                    seen.setdefault(name, []).append((episode, manner))
        return seen

    def _of_any_task(self, episode: Episode, ranges: Ranges) -> dict[str, Manner]:
        found = dict(_beyond(episode, ranges))
        if self._is_continuous:
            change = np.diff(episode.actions, axis=0, prepend=episode.actions[:1])
            jolts = np.asarray((change * np.roll(change, 1, axis=0) < -(JOLT**2)).any(axis=1))
            text = "swing its action back and forth from step to step"
            reads = ("action",)
            found["jittering"] = Manner(text, jolts.mean() > OFTEN, jolts, reads)
        return found

    def _plain_ranges(self) -> Ranges:
        """Return each quantity's range in plain successes, widened by half on either side."""
        assert self._plain
        ranges = {}
        for name in self._scalars:
            values = np.concatenate([e.states[name] for e in self._plain.episodes if e.success])
            span = np.ptp(values)
            if span > 0:
                ranges[name] = values.min() - span / 2, values.max() + span / 2
        return ranges

    def _terms(
        self, shown: Sequence[tuple[Episode, Manner]], reads: Sequence[str]
    ) -> tuple[list[str], list[str], list[str]]:
        """Return the terms that favour a manner, that allow it, and that object to it.

        It sets their reward on its steps against their reward on a step of a plain success. With
        no quantities to go by, the manner is the whole episode, and their sums are compared.
        A term favours it only if its sum gains too: any penalty is lower on some steps.
        """
        assert self._plain
        weights = np.array(list(self._ranking.weights.values()))
        plain = [episode for episode in self._plain.episodes if episode.success]

        def mean(rows: Sequence[Array]) -> Array:
            stacked = np.vstack(rows)
            return np.asarray(weights * stacked.sum(axis=0) / max(len(stacked), 1))

        in_manner = mean([episode.raw.sum(axis=0) for episode, _ in shown])
        usual = mean([episode.raw.sum(axis=0) for episode in plain])
        # A penalty that only the script pays favours every trained policy, whatever its manner.
        excused = np.array(list(self._ranking.excused_penalties(self._plain).values()))
        paid = -np.array(list(self._ranking.term_returns(self._plain).values()))
        is_scripts_fault = (excused > 0) & (excused > paid / 2) & (not reads)
        gains = (
            in_manner - usual > ALIKE * np.maximum(abs(in_manner), abs(usual))
        ) & ~is_scripts_fault
        if reads:
            in_manner = mean([episode.raw[: len(m.steps)][m.steps] for episode, m in shown])
            usual = mean([episode.raw for episode in plain])
        favouring = []
        allowing = []
        objecting = []
        for term, here, there, gain in zip(
            self._ranking.weights, in_manner, usual, gains, strict=True
        ):
            if reads and not self._reads[term] & set(reads):
                continue
            differs = abs(here - there) > ALIKE * max(abs(here), abs(there))
            if differs and here < there:
                objecting.append(term)
            elif differs and gain:
                favouring.append(term)
            elif here > 0 and reads:
                allowing.append(term)
        return favouring, allowing, objecting


def _dawdling(episode: Episode, plain: Episode) -> Manner:
    is_late = plain.success and episode.steps_to_success > PROMPT * plain.steps_to_success + 5
    text = f"take over {PROMPT:g} times as long as it needs"
    return Manner(text, is_late, np.ones(episode.steps, bool))


def _beyond(episode: Episode, ranges: Ranges) -> Iterator[tuple[str, Manner]]:
    for name, (low, high) in ranges.items():
        values: Array = episode.states[name][1:]
        for side, end, steps in (("below", low, values < low), ("above", high, values > high)):
            text = f"keep {name} {side} {rounded(end)} for long"
            yield f"{name}_{side}", Manner(text, steps.mean() > OFTEN, steps, (name,))


def _reads(cfg: RunConfig, term: str, env: Environment) -> set[str]:
    """Return the quantities that a term reads, with those that its derived ones are made from."""
    reward = cfg.reward.with_weights({term: 0}).only([term])
    names = list(reads_of(RewardManager(reward), still := env.null_transition()))
    for name in names:  # which grows as it is read
        update = env.derived.updates.get(name)
        if update:
            names += reads_of(update, still).difference(names)
    return set(names)
