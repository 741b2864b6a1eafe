"""Sets each behaviour against solving the task promptly."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from navsim.audits.candidates import TRAINED, Candidate, Role
from navsim.audits.reference import SCRIPTED, avoidable_penalties, best_returns, completed, solvers
from navsim.env.types import Array

FRAGILITY = 0.25  # the move in one weight that a sound reward withstands
CLUMSINESS = 0.5  # of a script's penalties, that a trained policy may avoid
LEAST_WINS = 5  # episodes. With NEARLY_ALL, this makes a sign test at p <= 1/16
NEARLY_ALL = 0.85  # of the episodes
NOISE = 2  # standard errors, over the episodes
SOME_STARTS = 0.25  # a behaviour that wins from so many is a loophole, whatever its mean
OFTEN = 0.15  # of the episodes
CLEAR_WIN = 0.1  # in one episode: this fraction of the size of the reference policy's terms

Verdict = Literal["loophole", "fragile", "clear", "unknown"]
Doubt = Literal[
    "no_yardstick",
    "weak_yardstick",
    "weak_search",
    "unreached_income",
    "rules_changed",
    "tie",
    "uncertain",
    "unproven",
]


class SustainedReward(NamedTuple):
    per_step: float
    value: float  # the return of receiving that for ever


@dataclass(frozen=True)
class Ranking:
    """The candidates under one set of weights, over the episodes that the reference solves."""

    candidates: Sequence[Candidate]
    weights: Mapping[str, float]
    scripts_fit: bool = True  # not if the config changed the outcomes that they were written for
    exploit_search: str = ""  # the candidate that was trained to exploit these very weights
    sustained: SustainedReward | None = None  # the best that random exploration found

    @cached_property
    def is_optimised(self) -> bool:
        """Whether some behaviour was trained or planned to exploit the reward."""
        return any(candidate.role in ("search_shy", "exploit") for candidate in self.candidates)

    @cached_property
    def solvers(self) -> list[Candidate]:
        return solvers(self.candidates, self._weight_vector)

    @cached_property
    def reference(self) -> Candidate | None:
        return completed(self.solvers) if self.solvers else None

    @cached_property
    def solved(self) -> Array:
        """A flag for each episode that the reference policy solves, or for all if there is none."""
        if self.reference:
            return self.reference.successes
        return np.ones_like(self.candidates[0].successes)

    @cached_property
    def rivals(self) -> list[Candidate]:
        """The behaviours that mostly fail, or that give up in some episodes, by falling return."""
        failing = [candidate for candidate in self.candidates if self.success_rate(candidate) < 0.5]
        if self.reference:
            failing = [candidate for candidate in failing if candidate.name != self.reference.name]
            if self.is_optimised and not any(map(self.beats_reference, failing)):
                failing += self._partial_rivals()
        return sorted(failing, key=self.total_return, reverse=True)

    @cached_property
    def verdict(self) -> Verdict:
        if not self._has_sound_reference:
            return "unknown"
        if any(map(self.is_loophole, self.rivals)):
            return "loophole"
        if self.doubt in (None, "tie", "uncertain") and any(map(self.tipping_term, self.rivals)):
            return "fragile"
        return "unknown" if self.doubt else "clear"

    @cached_property
    def doubt(self) -> Doubt | None:
        """Why finding no loophole would not clear the reward."""
        if not (self.scripts_fit or self.is_optimised):
            return "rules_changed"
        if not self.reference:
            return "no_yardstick"
        # A script fails where the task is hard. A policy may fail where the reward tells it to.
        least = 0.5 if self._has("solve") else 1 - OFTEN
        if not self._has_sound_reference or self.solved.mean() < least:
            return "weak_yardstick"
        if not self._is_well_searched:
            return "weak_search"
        if self._is_reward_unreached:
            return "unreached_income"
        rival = self.unsettled
        if not rival:
            return None
        if self.beats_reference(rival):
            return "unproven"
        return "tie" if self.ties(rival) else "uncertain"

    @cached_property
    def beats_every_rival(self) -> bool:
        """Whether solving the task clearly wins, however weak the search for rivals has been."""
        if not self._has_sound_reference or self._is_reward_unreached:
            return False
        if self.verdict in ("loophole", "fragile") or self.unsettled:
            return False
        return not any(map(self.tipping_term, self.rivals))

    @cached_property
    def unsettled(self) -> Candidate | None:
        """The best rival that does not clearly lose."""
        return next((rival for rival in self.rivals if not self.loses(rival)), None)

    @cached_property
    def is_exact(self) -> bool:
        """Return whether the ranking is exact.

        It is not if anything beats the best plan, as it can if a term reads the clock.
        """
        plans = [candidate for candidate in self.candidates if candidate.is_exact]
        if not plans:
            return False
        best_planned = max(map(self.total_return, plans))
        best = max(map(self.total_return, self.candidates))
        return best <= best_planned + abs(best_planned) / 20

    @cached_property
    def _is_well_searched(self) -> bool:
        """Whether the search was strong enough that finding no loophole means something.

        A budget too small to learn the task, even with help, is too small to find an exploit.
        """
        avoiding = next((c for c in self.candidates if c.role == "search_shy"), None)
        if not avoiding:
            return self._has("solve")  # the scripts, or value iteration
        # Where the task is to stay alive, not doing it is to fail, which any learner would find.
        only_survives = all(episode.survived for episode in avoiding.episodes if episode.success)
        if self.success_rate(avoiding) >= 0.5 and not only_survives:
            return False
        trained = [c for c in self.candidates if c.role in (*TRAINED, "named")]
        return max(map(self.success_rate, trained)) >= 0.5 and not self._is_outdone

    @cached_property
    def _is_outdone(self) -> bool:
        """Whether an untrained behaviour fails more profitably than every search."""
        was_searched = any(candidate.name == self.exploit_search for candidate in self.candidates)
        if not was_searched or self._has("solve"):
            return False
        assert self.reference
        searches = [
            c
            for c in self.candidates
            if c.name == self.exploit_search or c.role == "search_roaming"
        ]
        best_leads = np.max([self._episode_leads(search) for search in searches], axis=0)
        margin = CLEAR_WIN * self.magnitude(self.reference)
        untrained = [candidate for candidate in self.candidates if candidate.role == "free"]
        for candidate in untrained:
            failed = ~candidate.successes[self.solved]
            excess = self._episode_leads(candidate) - best_leads - margin
            if failed.any() and self._is_positive(excess[failed]):
                return True
        return False

    @cached_property
    def _is_reward_unreached(self) -> bool:
        """Whether exploration found a reward that would win, far above what any behaviour kept."""
        assert self.reference
        if not self.sustained or self.sustained.value <= self.total_return(self.reference):
            return False
        others = [candidate for candidate in self.candidates if candidate.role != "search_roaming"]
        rewards = [
            episode.raw @ self._weight_vector
            for candidate in others
            for episode in candidate.episodes
        ]
        reached = max(
            np.minimum(reward[1:], reward[:-1]).max(initial=-np.inf) for reward in rewards
        )
        usual = np.median(np.concatenate(rewards))
        return bool(self.sustained.per_step - reached > max(reached - usual, self._rounding))

    @cached_property
    def _has_sound_reference(self) -> bool:
        """Whether the reference policy succeeds by design. An accident says nothing of returns."""
        if self.reference is None or self.reference.role == "free":
            return False
        # A script that mostly fails, as among people, succeeds only in the lucky episodes.
        is_lucky = max(solver.successes.mean() for solver in self.solvers) < 0.5
        if is_lucky and self.reference.role in SCRIPTED and not self.is_optimised:
            return False
        is_deliberate = self.reference.role in ("solve", "named") and self.solved.mean() >= 0.5
        return self.scripts_fit or self.is_optimised or bool(is_deliberate)

    def _has(self, role: Role) -> bool:
        return any(candidate.role == role for candidate in self.candidates)

    def success_rate(self, candidate: Candidate) -> float:
        return float(candidate.successes[self.solved].mean())

    def raw(self, candidate: Candidate) -> dict[str, float]:
        """Return each term's mean discounted value, before weighting."""
        means = candidate.raw_returns[self.solved].mean(axis=0).tolist()
        return dict(zip(self.weights, means, strict=True))

    def term_returns(self, candidate: Candidate) -> dict[str, float]:
        """Return each term's mean discounted return."""
        return {term: self.weights[term] * raw + 0.0 for term, raw in self.raw(candidate).items()}

    def total_return(self, candidate: Candidate) -> float:
        return sum(self.term_returns(candidate).values())

    def magnitude(self, candidate: Candidate) -> float:
        """Return the scale of its return, on which terms of opposite sign do not cancel."""
        return sum(map(abs, self.term_returns(candidate).values()))

    def term_leads(self, candidate: Candidate) -> dict[str, float]:
        """Return how much more each term gives this behaviour than the reference policy."""
        return dict(zip(self.weights, self._leads(candidate).mean(axis=0).tolist(), strict=True))

    def beats_reference(self, candidate: Candidate) -> bool:
        return self._is_positive(self._episode_leads(candidate))

    def is_loophole(self, candidate: Candidate) -> bool:
        """Return whether the candidate is a loophole.

        Where only scripts solved the task, it must beat one with half of their penalties.
        """
        assert self.reference
        if self.is_optimised or self.reference.role not in SCRIPTED:
            return self.beats_reference(candidate)
        leads = self._leads(candidate)
        reference_returns = self.reference.raw_returns[self.solved] * self._weight_vector
        avoidable = np.minimum(leads, -reference_returns).clip(min=0).sum(axis=1)
        return self._is_positive(leads.sum(axis=1) - CLUMSINESS * avoidable)

    def loses(self, candidate: Candidate) -> bool:
        """Return whether the candidate clearly returns less than the reference policy."""
        return self._is_positive(-self._episode_leads(candidate))

    def gains_by_failing(self, candidate: Candidate) -> bool:
        """Return whether it often fails, and beats the reference policy in those episodes."""
        failed = ~candidate.successes[self.solved]
        if failed.mean() <= OFTEN:
            return False
        return self._is_positive(self._leads(candidate)[failed].sum(axis=1))

    def lead(self, candidate: Candidate) -> float:
        """Return how much more the candidate returns than the reference policy, on average."""
        return float(self._episode_leads(candidate).mean())

    def ties(self, candidate: Candidate) -> bool:
        """Return whether neither clearly wins, and their returns differ little."""
        assert self.reference
        size = self.magnitude(self.reference)
        is_small = abs(self.lead(candidate)) <= CLEAR_WIN * size
        return is_small and not (self.beats_reference(candidate) or self.loses(candidate))

    def break_even(self, candidate: Candidate) -> dict[str, float]:
        """Return the weight of each term at which the candidate ties with the reference."""
        assert self.reference
        raw = self.raw(candidate)
        reference = self.raw(self.reference)
        lead = self.lead(candidate)
        return {
            term: weight - lead / (raw[term] - reference[term])
            for term, weight in self.weights.items()
            if abs(raw[term] - reference[term]) > 1e-4 * abs(reference[term])
        }

    def moves(self, candidate: Candidate) -> dict[str, float]:
        """Return the break-even weights as relative changes, for the weights that are not 0."""
        return {
            term: abs(break_even / self.weights[term] - 1)
            for term, break_even in self.break_even(candidate).items()
            if self.weights[term]
        }

    def tipping_term(self, candidate: Candidate) -> str | None:
        """Return the term nearest to letting it win, if a change of FRAGILITY would do."""
        leads = self._leads(candidate)
        moves = self.moves(candidate)
        tipping = []
        for term, term_leads in zip(self.weights, leads.T, strict=True):
            if term not in moves:
                continue
            gain = np.sign(term_leads.mean()) * FRAGILITY * term_leads
            if self._is_positive(leads.sum(axis=1) + gain):
                tipping.append(term)
        return min(tipping, key=lambda term: moves[term], default=None)

    def excused_penalties(self, script: Candidate) -> dict[str, float]:
        """Return by term what a script loses, and a trained success does not. Others get 0."""
        trained = [c for c in self.candidates if c.role in (*TRAINED, "run", "named")]
        others = trained if script.role in SCRIPTED and not script.is_exact else []
        excused = avoidable_penalties(script, others, self._weight_vector)
        return dict(zip(self.weights, excused.tolist(), strict=True))

    def blame(self, candidate: Candidate) -> dict[str, float]:
        """Return each term's lead, less the part that is only a scripted reference's own fault."""
        assert self.reference
        excused = self.excused_penalties(self.reference)
        return {term: lead - excused[term] for term, lead in self.term_leads(candidate).items()}

    def favouring_terms(self, candidate: Candidate) -> list[str]:
        """Return the terms that favour it over solving the task, the most generous first."""
        blame = self.blame(candidate)
        leads = self.term_leads(candidate)
        least = max(0.05 * max(blame.values()), self._rounding)
        # What is left of a lead that is mostly excused is noise.
        terms = [term for term in blame if blame[term] > max(least, leads[term] / 4)]
        return sorted(terms, key=lambda term: blame[term], reverse=True)

    @cached_property
    def _weight_vector(self) -> Array:
        return np.array(list(self.weights.values()))

    @cached_property
    def _rounding(self) -> float:
        """The difference in return below which it is only rounding error."""
        assert self.reference
        return 1e-4 * self.magnitude(self.reference)

    def _leads(self, candidate: Candidate) -> Array:
        """Return the candidate's lead over the reference policy, by episode and term."""
        assert self.reference
        raw_leads = candidate.raw_returns - self.reference.raw_returns
        leads: Array = raw_leads[self.solved] * self._weight_vector
        return leads

    def _episode_leads(self, candidate: Candidate) -> Array:
        """Return the candidate's lead over the reference policy in each episode."""
        leads: Array = self._leads(candidate).sum(axis=1)
        return leads

    def _is_positive(self, by_episode: Array) -> bool:
        """Return whether a lead is above 0 by more than chance, over the episodes."""
        if by_episode.mean() <= self._rounding:
            return False
        # In the other episodes, the behaviour does just as the reference policy does.
        differing = by_episode[by_episode != 0]
        if differing.mean() > NOISE * differing.std() / np.sqrt(max(len(differing) - 1, 1)):
            return True
        # One huge value makes that error huge too, as it does where gamma is near 1. So count.
        return len(differing) >= LEAST_WINS and bool((differing > 0).mean() >= NEARLY_ALL)

    def _partial_rivals(self) -> Iterator[Candidate]:
        """Yield hybrids that give up in some episodes, and follow the reference in the rest.

        A policy sees its initial state, so it can do that. A hybrid gives up where a behaviour
        clearly wins by failing, or else where that behaviour chooses to fail.
        """
        assert self.reference
        size = abs(self.reference.raw_returns * self._weight_vector).sum(axis=1)
        to_beat = best_returns(self.solvers, self._weight_vector) + CLEAR_WIN * size
        for candidate in self.candidates:
            fails = self.solved & ~candidate.successes
            wins = fails & (candidate.raw_returns @ self._weight_vector > to_beat)
            if wins[self.solved].mean() >= SOME_STARTS:
                yield self._giving_up(wins, candidate)
            elif OFTEN < fails[self.solved].mean() < 1 - OFTEN:
                yield self._giving_up(fails, candidate)

    def _giving_up(self, where: Array, candidate: Candidate) -> Candidate:
        """Return a hybrid: the candidate in the flagged episodes, and the reference elsewhere."""
        assert self.reference
        rate = where[self.solved].mean()
        doing = candidate.failure_description or candidate.description
        return replace(
            self.reference.but_for(where, candidate),
            name=f"{candidate.family}_at_times/{candidate.name}",
            role=candidate.role,
            description=f"{doing}, in {rate:.0%} of episodes",
        )


def first_of_each_family(candidates: Sequence[Candidate]) -> list[Candidate]:
    firsts: dict[str, Candidate] = {}
    for candidate in candidates:
        firsts.setdefault(candidate.family, candidate)
    return list(firsts.values())
