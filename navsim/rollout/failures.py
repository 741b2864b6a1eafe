"""What a reward pays for failing: found by what its terms do, not by their names."""

from navsim.env.environment import Environment
from navsim.reward.manager import RewardManager


def failure_pay(env: Environment, manager: RewardManager) -> dict[str, dict[str, float]]:
    """What each term pays for each kind of failure, in a step where nothing else happens."""
    usual = manager(env.standstill()).weighted
    payers = [name for name, term in manager.terms.items() if term.kind != "difference"]
    failed = {failure: manager(env.standstill(failure)).weighted for failure in env.outcomes[1:-1]}
    return {
        failure: {name: (paid[name] - usual[name]).mean().item() for name in payers}
        for failure, paid in failed.items()
    }
