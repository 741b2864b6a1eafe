"""One run, from its first row to its result."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

from navsim.agents.training import one_thread
from navsim.common.files import write_bytes, write_csv
from navsim.common.log import collected_warnings
from navsim.common.tree import flatten
from navsim.config.run_config import RunConfig
from navsim.runs.checks import late_schedules
from navsim.runs.evaluation import evaluate_checkpoint, evaluate_policy, result_of, save_reward_map
from navsim.runs.replays import ReplayKeeper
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
    is_shown: bool = False  # the sweep's page plays its episodes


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
    with claim_for(folder.path, "a run"), one_thread(), collected_warnings() as logged:
        check_same_run(folder, cfg)  # now that no one else can write
        if folder.is_finished:
            return folder.result()
        saved = _resume_or_start(cfg, folder, context)
        earlier_rows = [row for row in folder.rows() if saved and row["env_steps"] <= saved.steps]
        folder.replace_rows(earlier_rows)
        context.on_start()

        with _tracker(cfg, folder, context.place) as tracker:
            for row in earlier_rows:
                tracker.log(row)
            training = Training(cfg, folder, saved, tracker)
            trained = training.run(watch)
            result, replays = _evaluate(cfg, folder, trained, training.validator, context.place)
            review = context.review(trained)
            result = replace(result, audit=review.audit, manners=review.manners)
            _publish(tracker, cfg, folder, result, replays)
        warnings = [
            *result.warnings,
            *training.warnings,
            *cfg.task.preflight_warnings({cfg.settings.sim, cfg.eval_sim}),
            *late_schedules(cfg, trained.steps),
            *context.warnings,
            *review.warnings,
            *logged,
        ]
        warnings = list(dict.fromkeys(warnings))
        folder.finish(replace(result, resumed=bool(saved), wandb=tracker.record, warnings=warnings))
    return folder.result()


def _resume_or_start(cfg: RunConfig, folder: RunFolder, context: Context) -> Checkpoint | None:
    """Return the checkpoint to resume from, or else start the folder afresh and return None."""
    if folder.checkpoint.is_file():
        saved = Checkpoint.load(folder.checkpoint)
        if context.resumes or saved.seconds >= WORTH_KEEPING:
            folder.save_migrated_config()
            return saved
    _start(cfg, folder, context.place)
    return None


def _start(cfg: RunConfig, folder: RunFolder, place: SweepPlace | None) -> None:
    """Delete any earlier checkpoints, and save the run's plugins, provenance and config."""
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
    cfg: RunConfig,
    folder: RunFolder,
    trained: Checkpoint,
    validator: Validator,
    place: SweepPlace | None,
) -> tuple[RunResult, list[Replay]]:
    """Evaluate the trained policy and save its episodes. Return the result and the replays."""
    settings = cfg.settings
    rows = folder.rows()
    keeper = ReplayKeeper(cfg.task, keeps_only_examples=bool(place and not place.is_shown))
    policy = trained.policy()
    evaluation = evaluate_policy(cfg, policy, cfg.eval_sim, trained.steps, on_episode=keeper.add)
    result = result_of(cfg, trained, evaluation, rows, is_alone=not place)
    write_csv(folder.episodes_file, evaluation.rows)
    replays = keeper.save(folder.path, evaluation.examples)
    if not place:
        save_reward_map(cfg, evaluation, folder.path, trained.steps)

    in_training_sim = None
    if settings.sim != cfg.eval_sim:
        in_training_sim = evaluate_checkpoint(cfg, trained, settings.sim).summary
    if settings.eval.split == "validation":
        validation_success = (in_training_sim or result.eval).success_rate
    else:
        validation_success = validator.in_full(trained).rates["success"]
    view(cfg, trained.policy(), folder.path)

    chosen_at = trained.adaptation.get("chosen", {}).get("steps")
    warnings = []
    if not chosen_at:
        warnings += validator.fall_from_best(rows[-1])
    if not result.unreported_success:
        warnings += curve_warnings(rows, folder.path, validation_success)
    result = replace(
        result,
        eval_in_training_sim=in_training_sim,
        validation_success_rate=validation_success,
        best=validator.best,
        chosen_at=None if chosen_at == trained.steps else chosen_at,
        requirements=with_costs(result.requirements, cfg, trained, rows),
        warnings=[*warnings, *result.warnings],
    )
    return result, replays


def _publish(
    tracker: Tracker, cfg: RunConfig, folder: RunFolder, result: RunResult, replays: list[Replay]
) -> None:
    """Send the scores, a chart, a replay and, if asked, the model to W&B."""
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
        all_met = all(requirement.met for requirement in result.requirements)
        tracker.summarise({"requirements/met": all_met})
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
        files = [folder.checkpoint, folder.path / "config.yaml", folder.path / "provenance.json"]
        if folder.best.is_file():
            files.append(folder.best)
        files += [folder.plugins / name for name in cfg.code.sources]
        tracker.log_model(files, scores)
