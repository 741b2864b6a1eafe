"""The audit before training: the scripts alone, with no search and no mends."""

import warnings
from collections.abc import Iterator, Mapping

from navsim.agents.training import one_thread
from navsim.audits.audit import Audit
from navsim.audits.findings import rival_findings
from navsim.audits.runner import TrialRunner
from navsim.common.errors import ConfigError, RewardError
from navsim.common.log import log
from navsim.config.run_config import Recipe

UNPLAYED = {"rewards", "zero", "seed", "learner", "num_envs", "out"}  # no script depends on them


def quick_audit(recipe: Recipe, runner: TrialRunner | None = None) -> Audit:
    """A `runner` made for the same task has played the scripts already."""
    with one_thread(), warnings.catch_warnings(action="ignore"):
        ranking = (runner or TrialRunner(recipe, quick=True)).ranking(recipe.reward)
    return Audit(recipe, ranking, rival_findings(ranking))


def quick_audits(variants: Mapping[str, Recipe]) -> Iterator[tuple[str, Audit]]:
    """Of those that ask for one. A failure is a warning, since it must not stop a run."""
    runner, played = None, None
    for name, recipe in variants.items():
        # An external task has no scripts, and its steps are dear.
        if not recipe.config.audit.enabled or recipe.task.is_external:
            continue
        task = recipe.hashes, {k: v for k, v in recipe.to_dict().items() if k not in UNPLAYED}
        try:
            if task != played:
                runner, played = TrialRunner(recipe, quick=True), task
            yield name, quick_audit(recipe, runner)
        except (ConfigError, RewardError) as error:
            log.warning(f"The audit{f' of {name}' if name else ''} was skipped. {error}")
