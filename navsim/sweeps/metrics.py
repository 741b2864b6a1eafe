"""The names that a summary of a recipe's runs can hold, found before any is trained."""

from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import replace

from navsim.audits.ranking import Ranking
from navsim.config.recipe import Recipe
from navsim.learn.evaluation import TAIL
from navsim.rollout.metrics import Metric
from navsim.sweeps.scores import COMMON_METRICS


def known_metrics(
    recipe: Recipe, played: Callable[[], Ranking], wanted: Collection[str]
) -> set[str]:
    """A task's metrics are known only from its episodes, so the audit's scripts may play some.

    It stops looking once it has those that are `wanted`.
    """
    task = recipe.task
    known = {*COMMON_METRICS, *(f"reward_raw/{name}" for name in recipe.reward.terms)}
    known |= {f"{name}_rate" for name in recipe.rules.failure_rules}
    own = {name: Metric(name, settings) for name, settings in recipe.config.metrics.items()}
    tails = [*task.tails, *(name for name, metric in own.items() if metric.has_tail)]
    known |= own.keys() | {f"{name}_p{TAIL}" for name in tails}
    if known >= set(wanted):
        return known
    episodes = [episode for trial in played().trials for episode in trial.episodes]
    known |= {f"{name}_rate" for name in task.outcomes(episodes[0].states)}
    with suppress(Exception):  # some are measured only on success, which no script may reach
        known |= task.metrics(replace(episodes[0], outcome="success")).keys()
    for episode in episodes:
        if known >= set(wanted):
            break
        known |= task.metrics(episode).keys()
    withheld = task.success_metrics if recipe.rules.change_success else ()
    return known - set(withheld) | own.keys()
