"""Evaluates a policy under a recipe, and writes what was seen into a folder."""

from dataclasses import replace
from pathlib import Path

from navsim.build import evaluation_setup, fixed_rollout
from navsim.config.recipe import Recipe
from navsim.learn.evaluation import Evaluation, evaluate
from navsim.records.checkpoint import Checkpoint
from navsim.records.replays import Replay, save_replays
from navsim.storage import write_csv


def evaluate_checkpoint(
    recipe: Recipe, trained: Checkpoint, sim: str, unseen: bool = False
) -> Evaluation:
    setup = evaluation_setup(recipe, sim, recipe.config.eval.split, unseen)
    with fixed_rollout(recipe, setup, trained.steps) as rollout:
        evaluation = evaluate(rollout, trained.policy(), recipe.config.eval.episodes)
    return replace(evaluation, summary=evaluation.summary | {"units": recipe.units})


def save_episodes(recipe: Recipe, evaluation: Evaluation, folder: Path) -> list[Replay]:
    replays = [Replay.of(recipe.task, episode) for episode in evaluation.examples]
    write_csv(folder / "episodes.csv", evaluation.rows)
    save_replays(folder / "trajectories.npz", replays)
    return replays
