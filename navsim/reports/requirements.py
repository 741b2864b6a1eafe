"""What a run says of its requirements."""

from collections.abc import Iterator

from navsim.agents.intervals import Estimate
from navsim.reports.formatting import Table, interval, number
from navsim.storage.result import RequirementResult, RunResult

NO_REWARD = (
    "The costs' weights changed as it trained, so a new policy may not learn under the last ones. "
    "`navsim tune` finds fixed weights."
)


def costs_table(result: RunResult) -> Table:
    costs = [
        requirement.cost
        for requirement in result.requirements
        if requirement.cost and requirement.cost.weight
    ]
    rows = [[cost.term, number(cost.weight), cost.formula] for cost in costs]
    return Table(
        "Costs added in training", ["term", "last weight", "a step's cost"], rows, words=(0, 2)
    )


def requirement_lines(result: RunResult) -> Iterator[str]:
    """Yield a verdict on each requirement, after notes on how the policy was trained."""
    if result.chosen_at:
        yield f"This is the policy of step {result.chosen_at:,}, which did best in validation."
    if costs_table(result).rows:
        yield NO_REWARD
    for requirement in result.requirements:
        status = "met" if requirement.met else "unmet"
        verdict = f"{status}: {requirement.text}, {_measured(requirement)}."
        yield " ".join([verdict, *_remarks(requirement)])


def _measured(result: RequirementResult) -> str:
    if result.value is not None:
        return f"at {interval(Estimate(result.value, result.low, result.high), False)}"
    values = [f"{name} at {interval(estimate, False)}" for name, estimate in result.metrics.items()]
    return f"with {' and '.join(values)}" if values else "no episode measured it"


def _remarks(requirement: RequirementResult) -> Iterator[str]:
    """Yield what casts doubt on a verdict, and why an unmet requirement was missed."""
    if requirement.gave_up:
        yield "It holds only for a robot that mostly fails. To allow that, require a success_rate."
    elif requirement.is_close:
        yield "The 95% interval includes the threshold."
    cost = requirement.cost
    if requirement.met or requirement.gave_up or not cost:
        return
    if not cost.formula:
        yield "Its cost never began, since the robot did not learn the task."
    elif cost.best_margin is not None and cost.best_margin < 0:
        yield f"In validation it came within {number(-cost.best_margin)}."
    elif cost.best_margin is not None:
        yield "It held in some validations."
    if cost.pulled_against:
        others = " and ".join(cost.pulled_against)
        yield f"In this training it traded off against {others}. Another policy may meet both."
    if cost.is_at_bound:
        yield "Its weight reached its bound."
