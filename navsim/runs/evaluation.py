"""Evaluates a policy under a recipe, and writes what was seen into a folder."""

from dataclasses import replace
from pathlib import Path

from navsim.agents.evaluation import Evaluation, evaluate
from navsim.common.errors import ConfigError
from navsim.common.files import write_csv
from navsim.config.run_config import Recipe
from navsim.runs.build import evaluation_setup, fixed_rollout
from navsim.runs.checkpoint import Checkpoint
from navsim.runs.replays import Replay, save_replays


def evaluate_checkpoint(
    recipe: Recipe, trained: Checkpoint, sim: str, unseen: bool = False
) -> Evaluation:
    setup = evaluation_setup(recipe, sim, recipe.config.eval.split, unseen)
    with fixed_rollout(recipe, setup, trained.steps) as rollout:
        evaluation = evaluate(rollout, trained.policy(), recipe.config.eval.episodes)
    return replace(evaluation, summary=evaluation.summary | {"units": recipe.units})


def success_report(evaluation: Evaluation, is_alone: bool) -> dict[str, str]:
    """What result.json says if success was never reported. A run on its own is refused.

    In a sweep another job may show that the environment does report it.
    """
    if (problem := evaluation.unreported_success) and is_alone:
        raise ConfigError(problem)
    return {"unreported_success": problem} if problem else {}


def save_episodes(recipe: Recipe, evaluation: Evaluation, folder: Path) -> list[Replay]:
    replays = [Replay.of(recipe.task, episode) for episode in evaluation.examples]
    write_csv(folder / "episodes.csv", evaluation.rows)
    save_replays(folder / "trajectories.npz", replays)
    return replays
