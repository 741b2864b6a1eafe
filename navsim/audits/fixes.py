"""Tries proposals, and keeps those that withstand a fresh attack and that train."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from itertools import islice

from navsim.audits.attack import Attacker
from navsim.audits.forecast import Forecast, reachable
from navsim.audits.proposals import Approach, Proposal
from navsim.audits.ranking import Verdict
from navsim.common.log import Advance
from navsim.config.run_config import RunConfig

ROUNDS = 3
SLOW = 5e-4  # seconds a step, from which one fix must do
TRAINS = 0.9  # of the best rate of success that anything reached, on every seed


@dataclass(frozen=True)
class Fix:
    """A proposal, with the result of auditing the reward that it gives."""

    proposal: Proposal
    verdict: Verdict
    forecast: Forecast


def fixes_wanted(cfg: RunConfig) -> int:
    return 1 if (cfg.task.simulator_spec(cfg.audit_sim).seconds_per_step or 0) > SLOW else 2


def find_fixes(
    approaches: list[Approach],
    attacker: Attacker,
    wanted: int,
    enough: float,
    progress: Callable[[], AbstractContextManager[Advance]],
) -> tuple[list[Fix], list[Fix], list[Proposal]]:
    """Returns the fixes that worked, those that were tested and failed, and for each approach that
    never got that far, its mildest form. Every seed needs `enough` of the best success."""
    mildest: dict[Approach, Proposal] = {}
    tested: set[Approach] = set()

    def next_promising(approach: Approach) -> Proposal | None:
        for proposal in approach:
            mildest.setdefault(approach, proposal)
            # Not the verdict: that stays unknown until something has learnt the task.
            if attacker.runner.ranking(proposal.reward).beats_every_rival:
                tested.add(approach)
                return proposal
        return None

    fixes: dict[Approach, Fix] = {}
    failed = []
    for _ in range(ROUNDS):
        approaches.sort(key=tested.__contains__)  # one that has failed waits for the others
        offers = ((a, next_promising(a)) for a in approaches if a not in fixes)
        batch = dict(islice(((a, offer) for a, offer in offers if offer), wanted - len(fixes)))
        if not batch:
            break
        with progress() as advance:
            results = list(attacker.attack_fixes([p.reward for p in batch.values()], advance))
        for (approach, p), (ranking, forecast) in zip(batch.items(), results, strict=True):
            least = min(forecast.success_by_seed)
            if ranking.verdict == "clear" and least >= enough * reachable(ranking):
                fixes[approach] = Fix(p, ranking.verdict, forecast)
            else:
                failed.append(Fix(p, ranking.verdict, forecast))
                next(approach, None)  # a small step further would fail too
    ruled_out = [] if fixes else [p for approach, p in mildest.items() if approach not in tested]
    return [fixes[approach] for approach in approaches if approach in fixes], failed, ruled_out
