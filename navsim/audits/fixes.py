"""Tries proposals, and keeps those that withstand a fresh attack and that train."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from itertools import islice

from navsim.audits.attack import Attacker
from navsim.audits.findings import Finding, Mend
from navsim.audits.forecast import reachable
from navsim.audits.proposals import Approach, Proposal
from navsim.common.log import Advance
from navsim.env.task import Task

ROUNDS = 3
SLOW = 5e-4  # seconds a step, from which one mend must do
TRAINS = 0.9  # of the best rate of success that anything reached, on every seed


def mends_wanted(task: Task) -> int:
    return 1 if (task.cost_of_step() or 0) > SLOW else 2


def find_mends(
    approaches: list[Approach],
    attacker: Attacker,
    wanted: int,
    progress: Callable[[], AbstractContextManager[Advance]],
) -> tuple[list[Mend], list[Finding]]:
    """The mends, and a note on the proposals that failed."""

    def is_promising(proposal: Proposal) -> bool:
        return attacker.runner.ranking(proposal.reward).verdict == "clear"

    mends: dict[Approach, Mend] = {}
    failed = []
    for _ in range(ROUNDS):
        offers = ((a, next(filter(is_promising, a), None)) for a in approaches if a not in mends)
        batch = dict(islice(((a, offer) for a, offer in offers if offer), wanted - len(mends)))
        if not batch:
            break
        with progress() as advance:
            results = list(attacker.attack_mends([p.reward for p in batch.values()], advance))
        for (approach, p), (ranking, forecast) in zip(batch.items(), results, strict=True):
            least = min(forecast.success_by_seed)
            if ranking.verdict == "clear" and least >= TRAINS * reachable(ranking):
                mends[approach] = Mend(p.kind, p.summary, p.overrides, ranking.verdict, forecast)
            else:
                failed.append(f"{p.summary} ({ranking.verdict}; a seed reached {least:.0%})")
                next(approach, None)  # a small step further would fail too
    note = f"Tried as mends, and not offered: {'; '.join(failed)}." if failed else ""
    note = note or ("" if mends else "No single change that was tried closes this.")
    offered = [mends[approach] for approach in approaches if approach in mends]
    return offered, [Finding("failed_mends", "note", note)] if note else []
