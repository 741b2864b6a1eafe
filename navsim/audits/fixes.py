"""Tries proposals, and keeps those that withstand a fresh attack and that train."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass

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
    """Return how many fixes to look for. A slow simulator gets only one."""
    seconds_per_step = cfg.task.simulator_spec(cfg.audit_sim).seconds_per_step
    is_slow = seconds_per_step is not None and seconds_per_step > SLOW
    return 1 if is_slow else 2


def find_fixes(
    approaches: list[Approach],
    attacker: Attacker,
    wanted: int,
    enough: float,
    progress: Callable[[], AbstractContextManager[Advance]],
) -> tuple[list[Fix], list[Fix], list[Proposal]]:
    """Test the approaches in rounds, until `wanted` of them give a fix.

    A fix works if its audit is clear, and every seed reaches the fraction `enough` of the best
    success rate.

    Returns:
        The fixes that worked, and those that were tested and failed. If none worked, also the
        mildest form of each approach that was ruled out before any training.
    """
    mildest: dict[Approach, Proposal] = {}
    tested: set[Approach] = set()

    def next_promising(approach: Approach) -> Proposal | None:
        """Advance the approach to its next proposal that beats every known behaviour."""
        for proposal in approach:
            mildest.setdefault(approach, proposal)
            # Not the verdict: that stays unknown until something has learnt the task.
            if attacker.runner.ranking(proposal.reward).beats_every_rival:
                tested.add(approach)
                return proposal
        return None

    fixes: dict[Approach, Fix] = {}
    failed = []

    def next_batch() -> dict[Approach, Proposal]:
        """Return a proposal to test for each fix that is still wanted."""
        batch: dict[Approach, Proposal] = {}
        for approach in approaches:
            if len(fixes) + len(batch) == wanted:
                break
            if approach in fixes:
                continue
            proposal = next_promising(approach)
            if proposal:
                batch[approach] = proposal
        return batch

    for _ in range(ROUNDS):
        # An approach that has failed waits for the others.
        approaches.sort(key=lambda approach: approach in tested)
        batch = next_batch()
        if not batch:
            break
        rewards = [proposal.reward for proposal in batch.values()]
        with progress() as advance:
            results = list(attacker.attack_fixes(rewards, advance))
        for approach, (ranking, forecast) in zip(batch, results, strict=True):
            fix = Fix(batch[approach], ranking.verdict, forecast)
            worst_rate = min(forecast.success_by_seed)
            if ranking.verdict == "clear" and worst_rate >= enough * reachable(ranking):
                fixes[approach] = fix
            else:
                failed.append(fix)
                next(approach, None)  # a small step further would fail too

    if fixes:
        return [fixes[approach] for approach in approaches if approach in fixes], failed, []
    ruled_out = [proposal for approach, proposal in mildest.items() if approach not in tested]
    return [], failed, ruled_out
