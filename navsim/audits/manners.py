"""How a behaviour that succeeds does the task, beside a plain success, and what the reward says."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from navsim.audits.candidates import Candidate
from navsim.audits.descriptions import NOTABLE, rounded, telling_quantities
from navsim.audits.ranking import CLEAR_WIN, Ranking
from navsim.audits.reference import PROMPT
from navsim.config.overrides import as_typed
from navsim.config.run_config import RunConfig
from navsim.env.environment import Environment
from navsim.env.types import Array, Episode, Manner, Setup
from navsim.reward.manager import RewardManager
from navsim.reward.reading import reads_of
from navsim.runs.build import evaluation_env
from navsim.storage.result import MannerResult

BEYOND_PLAIN = 0.2  # of the episodes
ALIKE = 0.25  # the relative difference within which a term treats two behaviours alike
JOLT = 0.5  # of an action's range from 0
OFTEN = 0.3  # of an episode's steps

Ranges = Mapping[str, tuple[float, float]]  # by quantity


class MannerFinder:
    """Finds what is odd in how a behaviour succeeds, compared with a plain success."""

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
        manners = [manner for candidate in candidates for manner in self._manners(candidate)]
        manners.sort(key=lambda manner: manner.count / manner.episodes, reverse=True)
        # From the rarest up, so that the policy that shows a manner most is the one that stays.
        by_name = {manner.name: manner for manner in reversed(manners)}
        return list(reversed(by_name.values()))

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
        """Yield the manners that the candidate shows notably more often than a plain success."""
        plain = self._plain
        if not plain or candidate.successes.mean() < NOTABLE:
            return
        in_candidate = self._check_successes(candidate)
        in_plain = self._check_successes(plain)
        for name, successes in in_candidate.items():
            shown = [(episode, manner) for episode, manner in successes if manner.is_shown]
            if not shown:
                continue
            _, manner = shown[0]
            plain_rate = 0.0
            if name in in_plain and not manner.is_never_plain and candidate.name != plain.name:
                plain_rate = float(np.mean([usual.is_shown for _, usual in in_plain[name]]))
            if len(shown) / len(successes) < max(NOTABLE, plain_rate + BEYOND_PLAIN):
                continue
            favouring, allowing, objecting = self._terms(shown, manner.reads)
            yield MannerResult(
                name=name,
                text=manner.text,
                behaviour=candidate.family,
                count=len(shown),
                episodes=len(successes),
                favouring=favouring,
                allowing=allowing,
                objecting=objecting,
                cure=_cure(name, manner, [episode for episode, _ in successes]),
            )

    def _check_successes(self, candidate: Candidate) -> dict[str, list[tuple[Episode, Manner]]]:
        """Check each of the candidate's successes for each manner. Return them by manner."""
        assert self._plain
        by_name: dict[str, list[tuple[Episode, Manner]]] = {}
        ranges = self._plain_ranges()
        for episode, plain in zip(candidate.episodes, self._plain.episodes, strict=True):
            if not episode.success:
                continue
            manners = self._task.manners(episode)
            if not manners:
                manners = self._generic_manners(episode, ranges)
            for name, manner in {**manners, "dawdling": _dawdling(episode, plain)}.items():
                by_name.setdefault(name, []).append((episode, manner))
        return by_name

    def _generic_manners(self, episode: Episode, ranges: Ranges) -> dict[str, Manner]:
        """Return the manners that can be checked without knowing the task."""
        manners = dict(_out_of_range(episode, ranges))
        if self._is_continuous:
            change = np.diff(episode.actions, axis=0, prepend=episode.actions[:1])
            previous_change = np.roll(change, 1, axis=0)
            jolts = np.asarray((change * previous_change < -(JOLT**2)).any(axis=1))
            text = "swing its action back and forth from step to step"
            manners["jittering"] = Manner(text, jolts.mean() > OFTEN, jolts, reads=("action",))
        return manners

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
        gains = in_manner - usual > ALIKE * np.maximum(abs(in_manner), abs(usual))
        if reads:
            in_manner = mean([episode.raw[: len(m.steps)][m.steps] for episode, m in shown])
            usual = mean([episode.raw for episode in plain])
        else:
            gains &= ~self._is_scripts_penalty()
        favouring = []
        allowing = []
        objecting = []
        for term, manner_value, usual_value, gain in zip(
            self._ranking.weights, in_manner, usual, gains, strict=True
        ):
            if reads and not self._reads[term] & set(reads):
                continue
            differs = abs(manner_value - usual_value) > ALIKE * max(
                abs(manner_value), abs(usual_value)
            )
            if differs and manner_value < usual_value:
                objecting.append(term)
            elif differs and gain:
                favouring.append(term)
            elif manner_value > 0 and reads:
                allowing.append(term)
        return favouring, allowing, objecting

    def _is_scripts_penalty(self) -> Array:
        """Flag the terms whose penalty the plain script pays, and trained policies mostly avoid.

        Such a term favours every trained policy, whatever its manner.
        """
        assert self._plain
        excused = np.array(list(self._ranking.excused_penalties(self._plain).values()))
        paid = -np.array(list(self._ranking.term_returns(self._plain).values()))
        flags: Array = (excused > 0) & (excused > paid / 2)
        return flags


def _cure(name: str, manner: Manner, successes: Sequence[Episode]) -> str:
    """Return an override that adds the manner's cure, weighted for the size of this reward."""
    if not manner.cure:
        return ""
    step_rewards = [abs(episode.weighted.sum(0)).sum() / episode.steps for episode in successes]
    weight = manner.cure["weight"] * np.mean(step_rewards)
    two_digits = float(f"{weight:.2g}")
    term = {**manner.cure, "weight": two_digits}
    return f"++rewards.terms.{name}={as_typed(term)}"


def _dawdling(episode: Episode, plain: Episode) -> Manner:
    is_late = plain.success and episode.steps_to_success > PROMPT * plain.steps_to_success + 5
    text = f"take over {PROMPT:g} times as long as it needs"
    return Manner(text, is_late, np.ones(episode.steps, bool))


def _out_of_range(episode: Episode, ranges: Ranges) -> Iterator[tuple[str, Manner]]:
    """Yield, for each quantity, the manners of staying below and above its usual range."""
    for name, (low, high) in ranges.items():
        values: Array = episode.states[name][1:]
        for side, end, steps in (("below", low, values < low), ("above", high, values > high)):
            text = f"keep {name} {side} {rounded(end)} for long"
            yield f"{name}_{side}", Manner(text, steps.mean() > OFTEN, steps, (name,))


def _reads(cfg: RunConfig, term: str, env: Environment) -> set[str]:
    """Return the quantities that a term reads, with those that its derived ones are made from."""
    reward = cfg.reward.with_weights({term: 0}).only([term])
    still = env.null_transition()
    names = list(reads_of(RewardManager(reward), still))
    for name in names:  # which grows as it is read
        update = env.derived.updates.get(name)
        if update:
            names += reads_of(update, still).difference(names)
    return set(names)
