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
from navsim.records.replays import Replay
from navsim.runs.checks import late_schedules
from navsim.runs.identity import check_same_run
from navsim.runs.memory import check_memory
from navsim.runs.provenance import provenance
from navsim.runs.testing import evaluate_checkpoint, save_episodes
from navsim.runs.video import animate, view
from navsim.storage import claim, write_bytes
from navsim.tracking.charts import terms_chart
from navsim.tracking.tracker import Labels, Tracker
from navsim.tree import Tree, flatten

CHECKPOINT_SECONDS = 5

Watcher = Callable[[Row, float], None]  # the latest row, and the share of the budget spent


@dataclass(frozen=True)
class SweepPlace:
    """A run's place in a sweep."""

    group: str
    variant: str
    overrides: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Context:
    """What a run records of the command that started it."""

    place: SweepPlace | None = None
    warnings: Sequence[str] = ()
    verdict: str | None = None  # of the quick audit
    resumes: bool = True  # or else starts again, and so equals an unbroken run


def train_run(
    recipe: Recipe, folder: RunFolder, context: Context, watch: Watcher
) -> dict[str, Any]:
    """Train, evaluate and record; or go on from a checkpoint; or return a finished result."""
    check_same_run(folder, recipe)
    with claim(folder.path), one_thread(), hearing() as said:
        check_same_run(folder, recipe)  # again, now that no one else can write
        if folder.is_finished:
            return folder.result()
        check_memory(recipe)
        resumes = folder.checkpoint.is_file() and context.resumes
        saved = Checkpoint.load(folder.checkpoint) if resumes else None
        if saved is None:
            _start(recipe, folder, context.place)
        earlier = [row for row in folder.rows() if saved and row["env_steps"] <= saved.steps]
        folder.replace_rows(earlier)

        with _tracker(recipe, folder, context.place) as tracker:
            for row in earlier:
                tracker.log(row)
            trained, notes = _train(recipe, folder, saved, tracker, watch)
            result, replays = _evaluate(recipe, folder, trained)
            result["audit"] = context.verdict and {"verdict": context.verdict}
            _publish(tracker, recipe, folder, result, replays)
        notes += recipe.task.preflight_warnings({recipe.config.sim, recipe.eval_sim})
        notes += [*late_schedules(recipe, trained.steps), *context.warnings, *said]
        result["warnings"] = list(dict.fromkeys([*result["warnings"], *notes]))
        folder.finish({**result, "resumed": resumes, "wandb": tracker.record})
    return folder.result()


def _start(recipe: Recipe, folder: RunFolder, place: SweepPlace | None) -> None:
    for path, code in recipe.code.sources.items():
        write_bytes(folder.plugins / path, code)
    labels = {"variant": place.variant, "overrides": place.overrides} if place else {}
    folder.start({**recipe.to_dict(), "out": str(folder.path)}, provenance(recipe) | labels)


def _tracker(recipe: Recipe, folder: RunFolder, place: SweepPlace | None) -> Tracker:
    labels = Labels(variant := folder.path.absolute().name, "train")
    if place:
        variant = place.variant
        labels = Labels(f"{variant}/seed_{recipe.config.seed}", "train", place.group)
    config = recipe.to_dict() | {"variant": variant}
    return Tracker(recipe.config.wandb, folder.path, labels, config)


def _train(
    recipe: Recipe, folder: RunFolder, saved: Checkpoint | None, tracker: Tracker, watch: Watcher
) -> tuple[Checkpoint, list[str]]:
    """Returns the last checkpoint, and warnings."""
    began, saved_at = time.monotonic() - (saved.seconds if saved else 0), -math.inf
    unsaved: list[Row] = []
    with training_rollout(recipe, saved) as rollout:
        env, curricula, learner = (
            rollout.env,
            rollout.curricula,
            learner_for(recipe, rollout, saved),
        )
        for row in training_rows(rollout, learner):
            folder.append_row(row)
            unsaved.append(row)
            watch(row, learner.progress)
            seconds = time.monotonic() - began
            if seconds - saved_at >= CHECKPOINT_SECONDS or learner.progress == 1:
                policy, state = learner.policy.state_dict(), learner.state_dict()
                interface = env.observed, env.actions, env.task.dt
                saved = Checkpoint(
                    policy, *interface, state, seconds, curricula.stages if curricula else {}
                )
                saved.save(folder.checkpoint)
                # Only now: a resumed run repeats later steps, and W&B cannot take a row back.
                for each in unsaved:
                    tracker.log(each)
                saved_at, unsaved = seconds, []
    assert saved
    return saved, curricula.unfinished() if curricula else []


def _evaluate(
    recipe: Recipe, folder: RunFolder, trained: Checkpoint
) -> tuple[dict[str, Any], list[Replay]]:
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
    return {
        "task": recipe.task_name,
        "sim": config.sim,
        "seed": config.seed,
        "steps": trained.steps,
        "seconds": round(trained.seconds, 2),
        **scores,
        "warnings": [*curve_warnings(rows, folder.path, shares["success"]), *evaluation.warnings],
    }, replays


def _publish(
    tracker: Tracker, recipe: Recipe, folder: RunFolder, result: Tree, replays: list[Replay]
) -> None:
    if not tracker.is_on:
        return
    scores = {
        key.replace(".", "/"): value
        for key, value in flatten(result).items()
        if isinstance(value, int | float) and key not in ("seed", "steps", "seconds")
    }
    tracker.summarise(scores)
    if audit := result["audit"]:
        tracker.summarise({"audit/verdict": audit["verdict"]})
    media = {"terms": terms_chart(folder.rows())}
    typical = max(replays, key=lambda replay: result["eval"]["outcomes"][replay.outcome])
    if typical.drawing or typical.film:
        animate(typical, gif := folder.path / "replay.gif")
        media["replay"] = gif
    tracker.log_media(media)
    if recipe.config.wandb.log_model:
        files = [folder.checkpoint, *(folder.path / n for n in ("config.yaml", "provenance.json"))]
        tracker.log_model([*files, *(folder.plugins / n for n in recipe.code.sources)], scores)
