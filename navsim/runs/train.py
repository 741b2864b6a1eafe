"""One run, from its first row to its result."""

import math
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from navsim.config.recipe import Recipe
from navsim.config.tree import flatten
from navsim.learn.evaluation import success_rate
from navsim.learn.training import make_learner, one_thread, training_rows
from navsim.learn.trends import curve_warnings, success_area
from navsim.records.checkpoint import Checkpoint
from navsim.records.folder import Row, RunFolder
from navsim.reward.manager import RewardManager
from navsim.runs.identity import check_out, provenance
from navsim.runs.judge import judge, record
from navsim.runs.tracking import Tracker
from navsim.runs.video import animate, view
from navsim.storage import claim, write_bytes

CHECKPOINT_SECONDS = 5

Watcher = Callable[[Row, float], None]  # the latest row, and the share of the budget spent


@dataclass(frozen=True)
class Membership:
    """A run's place in a sweep."""

    group: str
    variant: str
    overrides: list[str] = field(default_factory=list)


def train_run(
    recipe: Recipe,
    folder: RunFolder,
    watch: Watcher = lambda row, progress: None,
    member: Membership | None = None,
) -> dict[str, Any]:
    """Train, evaluate and record; or go on from a checkpoint; or return a finished result.

    A member of a sweep starts again instead of going on, so that it equals an unbroken run.
    """
    check_out(folder, recipe)
    with claim(folder.path), one_thread():
        check_out(folder, recipe)  # again, now that no one else can write
        if folder.is_finished:
            return folder.result()
        resumes = folder.checkpoint.is_file() and member is None
        saved = Checkpoint.load(folder.checkpoint) if resumes else None
        if saved is None:
            _start(recipe, folder, member)
        earlier = [row for row in folder.rows() if saved and row["env_steps"] <= saved.steps]
        folder.replace_rows(earlier)

        manager = recipe.manager()
        with _tracker(recipe, folder, member) as tracker:
            for row in earlier:
                tracker.log(row)

            def log(row: Row, progress: float) -> None:
                folder.append_row(row)
                tracker.log(row)
                watch(row, progress)

            trained = _learn(recipe, manager, folder, saved, log)
            result = _conclude(recipe, manager, folder, trained, tracker)
        folder.finish({**result, "resumed": resumes, "wandb": tracker.record})
    return folder.result()


def _start(recipe: Recipe, folder: RunFolder, member: Membership | None) -> None:
    for plugin in recipe.plugins:
        for path, code in plugin.sources.items():
            write_bytes(folder.plugins / path, code)
    place = {"variant": member.variant, "overrides": member.overrides} if member else {}
    folder.start({**recipe.config.to_dict(), "out": str(folder.path)}, provenance(recipe) | place)


def _tracker(recipe: Recipe, folder: RunFolder, member: Membership | None) -> Tracker:
    config, names = recipe.config.to_dict(), {"name": folder.path.absolute().name}
    if member:
        config["variant"] = member.variant
        names = {"name": f"{member.variant}/seed_{config['seed']}", "group": member.group}
    return Tracker(recipe.config.wandb, folder.path, config=config, job_type="train", **names)


def _learn(
    recipe: Recipe,
    manager: RewardManager,
    folder: RunFolder,
    saved: Checkpoint | None,
    log: Watcher,
) -> Checkpoint:
    config = recipe.config
    began, saved_at = time.monotonic() - (saved.seconds if saved else 0), -math.inf
    with recipe.environment(manager, recipe.training_setup(), saved.steps if saved else 0) as env:
        learner = make_learner(env, config.learner, config.steps, config.seed, config.device)
        if saved:
            learner.load_state_dict(saved.learner)
        for row in training_rows(env, manager, learner):
            log(row, learner.progress)
            seconds = time.monotonic() - began
            if seconds - saved_at >= CHECKPOINT_SECONDS or learner.progress == 1:
                policy, state = learner.policy.state_dict(), learner.state_dict()
                saved = Checkpoint(policy, env.observed, env.actions, env.task.dt, state, seconds)
                saved.save(folder.checkpoint)
                saved_at = seconds
    assert saved
    return saved


def _conclude(
    recipe: Recipe, manager: RewardManager, folder: RunFolder, trained: Checkpoint, tracker: Tracker
) -> Mapping[str, Any]:
    config, policy, rows = recipe.config, trained.policy(), folder.rows()
    evaluation = judge(recipe, manager, policy, recipe.eval_sim)
    replays = record(recipe, evaluation, folder.path)
    scores: dict[str, Any] = {"eval": evaluation.summary}
    if config.sim != recipe.eval_sim:
        scores["eval_in_training_sim"] = judge(recipe, manager, policy, config.sim).summary
    with recipe.environment(manager, recipe.judging_setup(config.sim, "validation")) as env:
        scores["validation_success_rate"] = success_rate(env, policy, config.eval.episodes)
    scores["success_auc"] = success_area(rows)
    view(recipe, policy, folder.path)

    numbers = {key: v for key, v in flatten(scores).items() if isinstance(v, int | float)}
    tracker.summarise({key.replace(".", "/"): value for key, value in numbers.items()})
    typical = max(replays, key=lambda replay: evaluation.summary["outcomes"][replay.outcome])
    if tracker.is_on and typical.drawing:
        animate(typical.drawing, typical.dt, folder.path / "replay.gif")
        tracker.log_video("replay", folder.path / "replay.gif")
    return {
        "task": config.task["name"],
        "sim": config.sim,
        "seed": config.seed,
        "steps": trained.steps,
        "seconds": round(trained.seconds, 2),
        **scores,
        "warnings": curve_warnings(rows),
    }
