"""One run, from its first row to its result."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from navsim.agents.training import one_thread
from navsim.common.files import claim, write_bytes
from navsim.common.log import hearing
from navsim.common.tree import Tree, flatten
from navsim.config.run_config import Recipe
from navsim.runs.checkpoint import Checkpoint
from navsim.runs.checks import late_schedules
from navsim.runs.evaluation import evaluate_checkpoint, save_episodes, success_report
from navsim.runs.folder import RunFolder
from navsim.runs.identity import check_same_run
from navsim.runs.memory import check_memory
from navsim.runs.provenance import provenance
from navsim.runs.replays import Replay
from navsim.runs.tracking.charts import terms_chart
from navsim.runs.tracking.tracker import Labels, Tracker
from navsim.runs.training import Training, Watcher
from navsim.runs.trends import curve_warnings, success_area
from navsim.runs.validator import Validator
from navsim.runs.video import animate, view

WORTH_KEEPING = 60  # seconds of training, from which any run resumes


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
    resumes: bool = True  # or else, if little is lost, starts again and so equals an unbroken run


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
        saved = Checkpoint.load(folder.checkpoint) if folder.checkpoint.is_file() else None
        if saved and (context.resumes or saved.seconds >= WORTH_KEEPING):
            folder.save_migrated_config()
        else:
            saved = None
            _start(recipe, folder, context.place)
        earlier = [row for row in folder.rows() if saved and row["env_steps"] <= saved.steps]
        folder.replace_rows(earlier)

        with _tracker(recipe, folder, context.place) as tracker:
            for row in earlier:
                tracker.log(row)
            training = Training(recipe, folder, saved, tracker)
            trained, is_alone = training.run(watch), context.place is None
            result, replays = _evaluate(recipe, folder, trained, training.validator, is_alone)
            result["audit"] = context.verdict and {"verdict": context.verdict}
            _publish(tracker, recipe, folder, result, replays)
        notes = [
            *training.warnings,
            *recipe.task.preflight_warnings({recipe.config.sim, recipe.eval_sim}),
        ]
        notes += [*late_schedules(recipe, trained.steps), *context.warnings, *said]
        result["warnings"] = list(dict.fromkeys([*result["warnings"], *notes]))
        folder.finish({**result, "resumed": saved is not None, "wandb": tracker.record})
    return folder.result()


def _start(recipe: Recipe, folder: RunFolder, place: SweepPlace | None) -> None:
    for earlier in (folder.checkpoint, folder.best):
        earlier.unlink(missing_ok=True)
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


def _evaluate(
    recipe: Recipe, folder: RunFolder, trained: Checkpoint, validator: Validator, is_alone: bool
) -> tuple[dict[str, Any], list[Replay]]:
    config, rows = recipe.config, folder.rows()
    evaluation = evaluate_checkpoint(recipe, trained, recipe.eval_sim)
    unreported = success_report(evaluation, is_alone)
    replays = save_episodes(recipe, evaluation, folder.path)
    scores: dict[str, Any] = {"eval": evaluation.summary}
    if config.sim != recipe.eval_sim:
        scores["eval_in_training_sim"] = evaluate_checkpoint(recipe, trained, config.sim).summary
    rates = scores.get("eval_in_training_sim", scores["eval"])["outcomes"]
    if config.eval.split != "validation":
        rates = validator.in_full(trained).rates
    view(recipe, trained.policy(), folder.path)
    of_curves = [] if unreported else curve_warnings(rows, folder.path, rates["success"])
    return {
        "task": recipe.task_name,
        "sim": config.sim,
        "seed": config.seed,
        "steps": trained.steps,
        "seconds": round(trained.seconds, 2),
        **scores,
        "validation_success_rate": rates["success"],
        "success_auc": success_area(rows),
        "best": validator.best,
        **unreported,
        "warnings": [*validator.fall_from_best(rows[-1]), *of_curves, *evaluation.warnings],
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
        files += [folder.best] * folder.best.is_file()
        tracker.log_model([*files, *(folder.plugins / n for n in recipe.code.sources)], scores)
