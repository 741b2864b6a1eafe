"""One run, from its first row to its result."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

from navsim.agents.training import one_thread
from navsim.common.files import write_bytes
from navsim.common.log import collected_warnings
from navsim.common.tree import flatten
from navsim.config.run_config import RunConfig
from navsim.runs.checks import late_schedules
from navsim.runs.evaluation import evaluate_checkpoint, result_of, save_episodes
from navsim.runs.requirements.verdict import with_costs
from navsim.runs.training import Training, Watcher
from navsim.runs.trends import curve_warnings
from navsim.runs.validator import Validator
from navsim.runs.video import animate, view
from navsim.storage.checkpoint import Checkpoint
from navsim.storage.folder import RunFolder
from navsim.storage.held_out import trained_files
from navsim.storage.identity import check_same_run
from navsim.storage.out import claim_for
from navsim.storage.provenance import provenance
from navsim.storage.replays import Replay
from navsim.storage.result import MannerResult, QuickVerdict, RunResult
from navsim.tracking.charts import terms_chart
from navsim.tracking.tracker import RunLabels, Tracker

WORTH_KEEPING = 60  # seconds of training, from which any run resumes


@dataclass(frozen=True)
class SweepPlace:
    """A run's place in a sweep."""

    group: str
    variant: str
    overrides: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Review:
    """What the quick audit has to say of a run."""

    audit: QuickVerdict | None = None
    manners: list[MannerResult] = field(default_factory=list)
    warnings: Sequence[str] = ()


@dataclass(frozen=True)
class Context:
    """What a run records of the command that started it."""

    place: SweepPlace | None = None
    warnings: Sequence[str] = ()
    review: Callable[[Checkpoint], Review] = lambda trained: Review()
    on_start: Callable[[], None] = lambda: None  # once the folder is this run's
    resumes: bool = True  # or else, if little is lost, starts again and so equals an unbroken run


def train_run(cfg: RunConfig, folder: RunFolder, context: Context, watch: Watcher) -> RunResult:
    """Train, evaluate and record; or resume from a checkpoint; or return a finished result."""
    with claim_for(folder.path, "a run"), one_thread(), collected_warnings() as said:
        check_same_run(folder, cfg)  # now that no one else can write
        if folder.is_finished:
            return folder.result()
        saved = Checkpoint.load(folder.checkpoint) if folder.checkpoint.is_file() else None
        if saved and (context.resumes or saved.seconds >= WORTH_KEEPING):
            folder.save_migrated_config()
        else:
            saved = None
            _start(cfg, folder, context.place)
        earlier = [row for row in folder.rows() if saved and row["env_steps"] <= saved.steps]
        folder.replace_rows(earlier)
        context.on_start()

        with _tracker(cfg, folder, context.place) as tracker:
            for row in earlier:
                tracker.log(row)
            training = Training(cfg, folder, saved, tracker)
            trained = training.run(watch)
            is_alone = context.place is None
            result, replays = _evaluate(cfg, folder, trained, training.validator, is_alone)
            review = context.review(trained)
            result = replace(result, audit=review.audit, manners=review.manners)
            _publish(tracker, cfg, folder, result, replays)
        found = [
            *training.warnings,
            *cfg.task.preflight_warnings({cfg.settings.sim, cfg.eval_sim}),
        ]
        found += [*late_schedules(cfg, trained.steps), *context.warnings, *review.warnings, *said]
        warnings = list(dict.fromkeys([*result.warnings, *found]))
        folder.finish(replace(result, resumed=bool(saved), wandb=tracker.record, warnings=warnings))
    return folder.result()


def _start(cfg: RunConfig, folder: RunFolder, place: SweepPlace | None) -> None:
    for earlier in (folder.checkpoint, folder.best):
        earlier.unlink(missing_ok=True)
    for path, code in cfg.code.sources.items():
        write_bytes(folder.plugins / path, code)
    origin = provenance(cfg)
    if place:
        origin["variant"] = place.variant
        origin["overrides"] = place.overrides
    origin["trained_files"] = trained_files(cfg)
    folder.start({**cfg.to_dict(), "out": str(folder.path)}, origin)


def _tracker(cfg: RunConfig, folder: RunFolder, place: SweepPlace | None) -> Tracker:
    variant = folder.path.absolute().name
    labels = RunLabels(variant, "train")
    if place:
        variant = place.variant
        labels = RunLabels(f"{variant}/seed_{cfg.settings.seed}", "train", place.group)
    config = cfg.to_dict() | {"variant": variant}
    return Tracker(cfg.settings.wandb, folder.path, labels, config)


def _evaluate(
    cfg: RunConfig, folder: RunFolder, trained: Checkpoint, validator: Validator, is_alone: bool
) -> tuple[RunResult, list[Replay]]:
    settings = cfg.settings
    rows = folder.rows()
    evaluation = evaluate_checkpoint(cfg, trained, cfg.eval_sim)
    in_training_sim = None
    result = result_of(cfg, trained, evaluation, rows, is_alone)
    replays = save_episodes(cfg, evaluation, folder.path, trained.steps, is_alone)
    if settings.sim != cfg.eval_sim:
        in_training_sim = evaluate_checkpoint(cfg, trained, settings.sim).summary
    success = (in_training_sim or result.eval).success_rate
    if settings.eval.split != "validation":
        success = validator.in_full(trained).rates["success"]
    view(cfg, trained.policy(), folder.path)
    chosen_at = trained.adaptation.get("chosen", {}).get("steps")
    of_curves = [] if result.unreported_success else curve_warnings(rows, folder.path, success)
    return replace(
        result,
        eval_in_training_sim=in_training_sim,
        validation_success_rate=success,
        best=validator.best,
        chosen_at=None if chosen_at == trained.steps else chosen_at,
        requirements=with_costs(result.requirements, cfg, trained, rows),
        warnings=[
            *([] if chosen_at else validator.fall_from_best(rows[-1])),
            *of_curves,
            *result.warnings,
        ],
    ), replays


def _publish(
    tracker: Tracker, cfg: RunConfig, folder: RunFolder, result: RunResult, replays: list[Replay]
) -> None:
    if not tracker.is_on:
        return
    scores = {
        key.replace(".", "/"): value
        for key, value in flatten(result.to_json()).items()
        if isinstance(value, int | float)
        and key not in ("format", "seed", "steps", "seconds", "resumed")
    }
    tracker.summarise(scores)
    if result.requirements:
        tracker.summarise(
            {"requirements/met": all(requirement.met for requirement in result.requirements)}
        )
    if result.audit:
        tracker.summarise({"audit/verdict": result.audit.verdict})
    media = {"terms": terms_chart(folder.rows())}
    typical = max(replays, key=lambda replay: result.eval.outcomes[replay.outcome])
    if typical.drawing or typical.film:
        gif = folder.path / "replay.gif"
        animate(typical, gif)
        media["replay"] = gif
    tracker.log_media(media)
    if cfg.settings.wandb.log_model:
        files = [folder.checkpoint, *(folder.path / n for n in ("config.yaml", "provenance.json"))]
        if folder.best.is_file():
            files.append(folder.best)
        tracker.log_model([*files, *(folder.plugins / n for n in cfg.code.sources)], scores)
