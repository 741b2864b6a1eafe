"""Refuses a bad variant, a bad metric or a folder in use, before any job runs."""

from collections.abc import Mapping, Sequence
from difflib import get_close_matches
from pathlib import Path

from navsim.audit.auditor import quick_audit
from navsim.config.recipe import Recipe
from navsim.config.trial import try_training
from navsim.errors import ConfigError, suggest
from navsim.records.folder import find_runs
from navsim.runs.identity import check_out
from navsim.sweeps.jobs import Job
from navsim.sweeps.plan import Plan
from navsim.sweeps.scores import COMMON_METRICS, check_compare


def try_sweep(plan: Plan) -> list[str]:
    """Returns warnings."""
    notes = []
    for recipe in list(plan.recipes.values()) or [plan.recipe]:
        is_ablated = bool(plan.names) and recipe is not plan.recipe
        notes += try_training(recipe, may_be_empty=is_ablated)
    _check_out(plan.sweep.out, plan.jobs, plan.recipes)
    _check_compare(plan.recipe)
    return list(dict.fromkeys(notes))


def _check_out(out: Path, jobs: Sequence[Job], recipes: Mapping[str, Recipe]) -> None:
    """A sweep may grow by seeds or by variants, but never shares its folder with another."""
    if out.is_file() or (any(out.glob("[!.]*")) and not (out / "sweep.json").is_file()):
        raise ConfigError(f"{out} is in use, and is not a sweep. Choose another out.")
    planned = {job.folder(out): job for job in jobs}
    for run in find_runs(out) if jobs else []:
        if run not in planned:
            raise ConfigError(
                f"{out} holds {run.path.relative_to(out)}, which this sweep lacks. "
                "Include it, or choose another out."
            )
        check_out(run, recipes[planned[run].variant], seed=planned[run].seed)


def _check_compare(recipe: Recipe) -> None:
    """A task's metrics are known only from its episodes, so the audit's scripts play some."""
    check_compare(compare := recipe.config.compare)
    known = {*COMMON_METRICS, *(f"reward_raw/{name}" for name in recipe.table.terms)}
    if compare in known:
        return
    standings = quick_audit(recipe).standings
    episodes = [episode for play in standings.plays for episode in play.episodes]
    known |= {f"{name}_rate" for name in recipe.task.outcomes(episodes[0].states)}
    for episode in episodes:
        known |= recipe.task.metrics(episode).keys()
        if compare in known:
            return
    # With no success among them, there may be metrics that they did not show.
    is_misspelt = compare.startswith("reward_raw/") or get_close_matches(compare, known, cutoff=0.9)
    if standings.yardstick or is_misspelt:
        raise ConfigError(f"compare={compare} is not a metric. {suggest(compare, known)}")
