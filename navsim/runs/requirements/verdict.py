"""Whether each requirement is met, and what became of its cost in training."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from navsim.agents.evaluation import Evaluation
from navsim.config.requirements import requirements_in
from navsim.config.run_config import RunConfig
from navsim.runs.requirements.adaptation import LEARNT, MOST, CostState, cost_names, margin_key
from navsim.runs.requirements.measuring import Standing
from navsim.storage.checkpoint import Checkpoint
from navsim.storage.folder import Row
from navsim.storage.result import CostResult, RequirementResult

PULL = -0.5  # the correlation at which two margins pull against each other
LEAST_ROUNDS = 6  # over which that correlation counts


def decide(cfg: RunConfig, evaluation: Evaluation) -> list[RequirementResult]:
    """Judge each requirement.

    A robot that stands still would meet most. So with no word on success, it must succeed.
    """
    requirements = requirements_in(cfg.settings.require)
    results = []
    asks_success = any("success_rate" in requirement.metrics for requirement in requirements)
    gave_up = not asks_success and evaluation.summary.success_rate < LEARNT
    for requirement in requirements:
        standing = Standing.of(requirement, evaluation)
        holds = requirement.holds(standing.means)
        value = standing.value
        is_close = abs(standing.margin) < standing.reach(up=not holds)
        result = RequirementResult(
            text=requirement.text,
            value=value.mean,
            met=holds and not gave_up,
            low=value.low,
            high=value.high,
            is_close=is_close,
            gave_up=holds and gave_up,
            metrics=standing.metrics,
        )
        results.append(result)
    return results


def with_costs(
    results: Sequence[RequirementResult], cfg: RunConfig, trained: Checkpoint, rows: Sequence[Row]
) -> list[RequirementResult]:
    """Return the results, each with what became of its cost in training."""
    names = cost_names(cfg)

    def cost_of(name: str) -> CostResult:
        cost = CostState(**trained.adaptation["costs"][name])
        key = margin_key(name)
        active = [row for row in rows if key in row and row[f"weight/{name}"]]
        against = [
            requirement.text
            for other, requirement in names.items()
            if _pull(active, key, margin_key(other))
        ]
        if cost.held_back and not any("success_rate" in text for text in against):
            against.append("success_rate")
        weight = rows[-1][f"weight/{name}"]
        return CostResult(
            term=name,
            formula=cost.formula,
            weight=weight,
            is_at_bound=cost.strength >= MOST,
            best_margin=cost.best_margin,
            pulled_against=against,
        )

    return [
        replace(result, cost=cost_of(name)) for result, name in zip(results, names, strict=True)
    ]


def _pull(rows: Sequence[Row], key: str, other: str) -> bool:
    """Return whether one logged margin tended to fall as the other rose."""
    pairs = np.array([(row[key], row[other]) for row in rows if other in row])
    is_varied = len(pairs) >= LEAST_ROUNDS and np.ptp(pairs, axis=0).all()
    return bool(is_varied and np.corrcoef(pairs.T)[0, 1] <= PULL)
