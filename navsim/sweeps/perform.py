"""What one job of a sweep does."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from navsim.config.compose import Composer
from navsim.config.recipe import Recipe
from navsim.errors import ConfigError, RewardError
from navsim.learn.training import one_thread
from navsim.records.checkpoint import Checkpoint
from navsim.records.folder import RunFolder
from navsim.runs.evaluate import Reevaluation, is_unseen
from navsim.runs.identity import describe_changes, identity_of
from navsim.runs.judge import judge
from navsim.runs.train import Membership, Watcher, train_run
from navsim.storage import write_json
from navsim.sweeps.jobs import Job, Sweep
from navsim.sweeps.rescoring import RESCORED, return_under


def run_job(sweep: Sweep, job: Job, watch: Watcher) -> float | None:
    """Train or evaluate. Returns the validation success rate of a training."""
    folder = job.folder(sweep.out)
    if job.run:
        again = Reevaluation.plan(
            RunFolder(Path(job.run)), [*sweep.common, "workers=1"], sweep.config_dirs
        )
        recipe, source, result = again.recipe, again.run, again.write(folder)
    else:
        recipe = Composer(sweep.config_dirs, sweep.from_run).compose(sweep.overrides(job))
        _check_unchanged(sweep, job, recipe)
        member = Membership(sweep.group, job.variant, job.overrides)
        source, result = folder, train_run(recipe, folder, watch, member)
    if sweep.baseline and return_under(sweep.baseline, folder) is None:
        _rescore(recipe, sweep.baseline, source, folder)
    rate: float | None = result.get("validation_success_rate")
    return rate


def _check_unchanged(sweep: Sweep, job: Job, recipe: Recipe) -> None:
    if job.variant in sweep.identities:
        planned = {**sweep.identities[job.variant], "seed": job.seed}
        if changes := describe_changes(planned, identity_of(recipe)):
            raise ConfigError(f"Its files were edited while the sweep ran: {changes}.")


def _rescore(recipe: Recipe, scoring: dict[str, Any], source: RunFolder, folder: RunFolder) -> None:
    """Play the evaluation again under a reward with terms that the run did not measure."""
    checkpoint = Checkpoint.load(source.checkpoint)
    other = replace(recipe, config=replace(recipe.config, **scoring))
    unseen = is_unseen(recipe, source)
    try:
        with one_thread():
            manager = other.manager(checkpoint.steps)
            evaluation = judge(other, manager, checkpoint.policy(), other.eval_sim, unseen)
    except (ConfigError, RewardError):
        return  # the baseline's reward is for another task, or from another plugin
    write_json(folder.path / RESCORED, {"scoring": scoring, "return": evaluation.summary["return"]})
