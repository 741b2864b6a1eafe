"""Evaluates a policy under a config, and writes what was seen into a folder."""

from pathlib import Path

from navsim.agents.evaluation import Evaluation, evaluate
from navsim.common.errors import ConfigError
from navsim.common.files import write_csv
from navsim.config.run_config import RunConfig
from navsim.runs.build import evaluation_env, evaluation_setup
from navsim.runs.checkpoint import Checkpoint
from navsim.runs.folder import Row
from navsim.runs.replays import Replay, save_replays
from navsim.runs.result import RunResult
from navsim.runs.trends import success_area


def evaluate_checkpoint(
    cfg: RunConfig, trained: Checkpoint, sim: str, unseen: bool = False
) -> Evaluation:
    setup = evaluation_setup(cfg, sim, cfg.settings.eval.split, unseen)
    with evaluation_env(cfg, setup, trained.steps) as env:
        return evaluate(env, trained.policy(), cfg.settings.eval.episodes, cfg.units)


def result_of(
    cfg: RunConfig, trained: Checkpoint, evaluation: Evaluation, rows: list[Row], is_alone: bool
) -> RunResult:
    """If success was never reported, a run on its own is refused.

    In a sweep, another job may show that the environment does report it.
    """
    if evaluation.unreported_success and is_alone:
        raise ConfigError(evaluation.unreported_success)
    return RunResult(
        task=cfg.task_name,
        sim=cfg.settings.sim,
        seed=cfg.settings.seed,
        steps=trained.steps,
        seconds=round(trained.seconds, 2),
        resumed=False,
        checkpoint=cfg.settings.eval.checkpoint,
        eval=evaluation.summary,
        success_auc=success_area(rows),
        validation_success_rate=None,
        best=None,
        audit=None,
        wandb=None,
        unreported_success=evaluation.unreported_success,
        warnings=evaluation.warnings,
    )


def save_episodes(cfg: RunConfig, evaluation: Evaluation, folder: Path) -> list[Replay]:
    replays = [Replay.of(cfg.task, episode) for episode in evaluation.examples]
    write_csv(folder / "episodes.csv", evaluation.rows)
    save_replays(folder / "trajectories.npz", replays)
    return replays
