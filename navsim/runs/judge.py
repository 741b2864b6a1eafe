"""Evaluates a policy under a recipe, and writes what was seen into a folder."""

from pathlib import Path

from navsim.config.recipe import Recipe
from navsim.learn.evaluation import Evaluation, Policy, evaluate
from navsim.records.replays import Replay, save_replays
from navsim.reward.manager import RewardManager
from navsim.storage import write_csv


def judge(
    recipe: Recipe, manager: RewardManager, policy: Policy, sim: str, unseen: bool = False
) -> Evaluation:
    settings = recipe.config.eval
    with recipe.environment(manager, recipe.judging_setup(sim, settings.split, unseen)) as env:
        return evaluate(env, policy, manager.weights, settings.episodes)


def record(recipe: Recipe, evaluation: Evaluation, folder: Path) -> list[Replay]:
    replays = [Replay.of(recipe.task, episode) for episode in evaluation.examples]
    write_csv(folder / "episodes.csv", evaluation.rows)
    save_replays(folder / "trajectories.npz", replays)
    return replays
