"""Sizes an audit to a slow environment, and says how long it will take."""

import math

from navsim.audits.attack import MEND_SEEDS, SEEDS
from navsim.audits.fixes import mends_wanted
from navsim.audits.search import EPISODES
from navsim.config.run_config import Recipe
from navsim.workers.worker import available_cores

LEARNING = 1e-4  # seconds a step that navsim itself takes, in a small batch
LEAST_STEPS = 10_000
SEARCHES = 4  # three, of which one roams for as long as it trains
MEND_SEARCHES = 3  # the same, without the eager one


def within_budget(recipe: Recipe) -> Recipe:
    """With no more steps than `audit.seconds` buys, unless the command line set them."""
    config, pace = recipe.config, recipe.task.cost_of_step()
    if not (pace and config.steps and config.audit.seconds) or "steps" in recipe.origin.typed:
        return recipe
    # A round number, so that a machine's usual changes of speed seldom change the result.
    affordable = max(config.audit.seconds / pace, LEAST_STEPS)
    decade = 10 ** math.floor(math.log10(affordable))
    steps = max(k * decade for k in (1, 2, 3, 5) if k * decade <= affordable)
    return recipe.replace(steps=min(steps, config.steps))


def estimate(training: Recipe, full_steps: int | None) -> str:
    """Nothing, for a task that does not know its speed."""
    config, pace = training.config, training.task.cost_of_step()
    if not (pace and config.steps):
        return ""
    # Episodes are taken to be of middling length, and judging them to cost at most a training.
    judging = min(EPISODES * training.task.max_steps / 2, config.steps)
    each, workers = (
        (config.steps + judging) * (pace + LEARNING),
        config.workers or available_cores(),
    )
    verdict = each * math.ceil((SEEDS + SEARCHES) / workers)
    mends = each * math.ceil(mends_wanted(training.task) * (MEND_SEEDS + MEND_SEARCHES) / workers)
    cut = f", in place of {full_steps:,} (set steps for more)" * (config.steps != full_steps)
    return (
        f"The environment takes about {float(f'{1 / pace:.2g}'):,g} steps a second. "
        f"Each policy gets {config.steps:,} steps{cut}. "
        f"The verdict will take about {_minutes(verdict)}"
        + (f", and each round of mends {_minutes(mends)}." if config.audit.mends else ".")
    )


def _minutes(seconds: float) -> str:
    return (
        f"{seconds / 60:.0f} minutes"
        if seconds >= 90
        else f"{max(round(seconds, -1), 10):.0f} seconds"
    )
