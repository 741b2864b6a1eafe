"""One run, from its first row to its result."""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from navsim.build import evaluation_setup, fixed_rollout, learner_for, training_rollout
from navsim.config.recipe import Recipe
from navsim.learn.evaluation import outcome_shares
from navsim.learn.training import one_thread, training_rows
from navsim.learn.trends import curve_warnings, success_area
from navsim.progress import hearing
from navsim.records.checkpoint import Checkpoint
from navsim.records.folder import Row, RunFolder
from navsim.runs.checks import late_schedules
from navsim.runs.identity import check_same_run
from navsim.runs.provenance import provenance
from navsim.runs.testing import evaluate_checkpoint, save_episodes
from navsim.runs.tracking import Tracker
from navsim.runs.video import animate, view
from navsim.storage import claim, write_bytes
from navsim.tree import flatten

CHECKPOINT_SECONDS = 5

Watcher = Callable[[Row, float], None]  # the latest row, and the share of the budget spent


@dataclass(frozen=True)
class SweepPlace:
    """A run's place in a sweep."""

    group: str
    variant: str
    overrides: list[str] = field(default_factory=list)


def train_run(
    recipe: Recipe,
    folder: RunFolder,
    watch: Watcher = lambda row, progress: None,
    place: SweepPlace | None = None,
    warnings: Sequence[str] = (),
) -> dict[str, Any]:
    """Train, evaluate and record; or go on from a checkpoint; or return a finished result.

    A job of a sweep starts again instead of going on, so that it equals an unbroken run.
    """
    check_same_run(folder, recipe)
    with claim(folder.path), one_thread(), hearing() as said:
        check_same_run(folder, recipe)  # again, now that no one else can write
        if folder.is_finished:
            return folder.result()
        resumes = folder.checkpoint.is_file() and place is None
        saved = Checkpoint.load(folder.checkpoint) if resumes else None
        if saved is None:
            _start(recipe, folder, place)
        earlier = [row for row in folder.rows() if saved and row["env_steps"] <= saved.steps]
        folder.replace_rows(earlier)

        with _tracker(recipe, folder, place) as tracker:
            for row in earlier:
                tracker.log(row)

            def log(row: Row, progress: float) -> None:
                folder.append_row(row)
                tracker.log(row)
                watch(row, progress)

            trained, notes = _train(recipe, folder, saved, log)
            result = _evaluate(recipe, folder, trained, tracker)
            notes += recipe.task.preflight_warnings({recipe.config.sim, recipe.eval_sim})
        notes += [*late_schedules(recipe, trained.steps), *warnings, *said]
        result["warnings"] = list(dict.fromkeys([*result["warnings"], *notes]))
        folder.finish({**result, "resumed": resumes, "wandb": tracker.record})
    return folder.result()


def _start(recipe: Recipe, folder: RunFolder, place: SweepPlace | None) -> None:
    for path, code in recipe.code.sources.items():
        write_bytes(folder.plugins / path, code)
    labels = {"variant": place.variant, "overrides": place.overrides} if place else {}
    folder.start({**recipe.to_dict(), "out": str(folder.path)}, provenance(recipe) | labels)


def _tracker(recipe: Recipe, folder: RunFolder, place: SweepPlace | None) -> Tracker:
    config, names = recipe.to_dict(), {"name": folder.path.absolute().name}
    if place:
        config["variant"] = place.variant
        names = {"name": f"{place.variant}/seed_{config['seed']}", "group": place.group}
    return Tracker(recipe.config.wandb, folder.path, config=config, job_type="train", **names)


def _train(
    recipe: Recipe, folder: RunFolder, saved: Checkpoint | None, log: Watcher
) -> tuple[Checkpoint, list[str]]:
    """Returns the last checkpoint, and warnings."""
    began, saved_at = time.monotonic() - (saved.seconds if saved else 0), -math.inf
    with training_rollout(recipe, saved) as rollout:
        env, curricula, learner = (
            rollout.env,
            rollout.curricula,
            learner_for(recipe, rollout, saved),
        )
        for row in training_rows(rollout, learner):
            log(row, learner.progress)
            seconds = time.monotonic() - began
            if seconds - saved_at >= CHECKPOINT_SECONDS or learner.progress == 1:
                policy, state = learner.policy.state_dict(), learner.state_dict()
                interface = env.observed, env.actions, env.task.dt
                saved = Checkpoint(
                    policy, *interface, state, seconds, curricula.stages if curricula else {}
                )
                saved.save(folder.checkpoint)
                saved_at = seconds
    assert saved
    return saved, curricula.unfinished() if curricula else []


def _evaluate(
    recipe: Recipe, folder: RunFolder, trained: Checkpoint, tracker: Tracker
) -> dict[str, Any]:
    config, policy, rows = recipe.config, trained.policy(), folder.rows()
    evaluation = evaluate_checkpoint(recipe, trained, recipe.eval_sim)
    replays = save_episodes(recipe, evaluation, folder.path)
    scores: dict[str, Any] = {"eval": evaluation.summary}
    if config.sim != recipe.eval_sim:
        scores["eval_in_training_sim"] = evaluate_checkpoint(recipe, trained, config.sim).summary
    shares = scores.get("eval_in_training_sim", scores["eval"])["outcomes"]
    if config.eval.split != "validation":
        validation = evaluation_setup(recipe, config.sim, "validation")
        with fixed_rollout(recipe, validation, trained.steps) as rollout:
            shares = outcome_shares(rollout, policy, config.eval.episodes)
    scores["validation_success_rate"] = shares["success"]
    scores["success_auc"] = success_area(rows)
    view(recipe, policy, folder.path)

    numbers = {key: v for key, v in flatten(scores).items() if isinstance(v, int | float)}
    tracker.summarise({key.replace(".", "/"): value for key, value in numbers.items()})
    typical = max(replays, key=lambda replay: evaluation.summary["outcomes"][replay.outcome])
    if tracker.is_on and (typical.drawing or typical.film):
        animate(typical, folder.path / "replay.gif")
        tracker.log_video("replay", folder.path / "replay.gif")
    return {
        "task": recipe.task_name,
        "sim": config.sim,
        "seed": config.seed,
        "steps": trained.steps,
        "seconds": round(trained.seconds, 2),
        **scores,
        "warnings": [*curve_warnings(rows, folder.path, shares["success"]), *evaluation.warnings],
    }
