"""Evaluates a policy under a recipe, and writes what was seen into a folder."""

import io
import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from PIL import Image

from navsim.config.recipe import Recipe
from navsim.env.environment import Environment
from navsim.env.episodes import play
from navsim.env.seeds import SEEDS
from navsim.env.task import Setup
from navsim.errors import ConfigError
from navsim.learn.evaluation import Evaluation, Policy, acting, evaluate
from navsim.records.replays import Replay, save_replays
from navsim.reward.manager import RewardManager
from navsim.storage import write_bytes, write_csv

MOST_FRAMES = 60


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


def animate(replay: Replay, path: Path) -> bool:
    """Draw a replay as a GIF, if its task draws."""
    if replay.drawing:
        every = _stride(len(replay.drawing.actors))
        frames = replay.drawing.frames(range(len(replay.drawing.actors))[::-every][::-1], 320)
        _save_gif(frames, every * replay.dt, path)
    return replay.drawing is not None


def check_viewing(recipe: Recipe) -> None:
    """Refuse eval.video and eval.gui where they cannot work."""
    if setup := _viewing_setup(recipe):
        with Environment(recipe.task, recipe.manager(), setup, recipe.config.gamma) as env:
            if env.simulation.photograph() is None:
                raise ConfigError(
                    f"eval.sim={setup.sim} has no camera and no window. Use eval.sim=pybullet "
                    "if the task has it, or see the replays in report.html."
                )


def view(recipe: Recipe, policy: Policy, folder: Path, unseen: bool = False) -> None:
    """Show the first episode through the simulator's own eyes, if that was asked for."""
    if not (setup := _viewing_setup(recipe)):
        return
    settings, dt, frames = recipe.config.eval, recipe.task.dt, []
    every = max(1, round(0.2 / dt))

    def act_and_look(env: Environment) -> Any:
        if settings.video and env.state["step"][0] % every == 0:
            frames.append(Image.fromarray(env.simulation.photograph()))  # type: ignore[arg-type]
        time.sleep(dt if settings.gui else 0)
        return acting(policy)(env)

    setup = replace(setup, unseen=unseen)
    with Environment(recipe.task, recipe.manager(), setup, recipe.config.gamma) as env:
        list(play(env, act_and_look, SEEDS[setup.split][:1]))
    if frames:
        _save_gif(frames, every * dt, folder / "video.gif")


def _viewing_setup(recipe: Recipe) -> Setup | None:
    settings = recipe.config.eval
    if not (settings.video or settings.gui):
        return None
    return Setup(recipe.eval_sim, 1, settings.split, view="window" if settings.gui else "camera")


def _stride(frames: int) -> int:
    return -(-frames // MOST_FRAMES)


def _save_gif(frames: Sequence[Image.Image], seconds_each: float, path: Path) -> None:
    palette = frames[0].quantize(128)  # one for all: choosing it takes longer than the rest
    first, *rest = (frame.quantize(palette=palette, dither=Image.Dither.NONE) for frame in frames)
    buffer, duration = io.BytesIO(), max(20, round(1000 * seconds_each))
    first.save(
        buffer, "GIF", save_all=True, append_images=rest, duration=duration, loop=0, optimize=False
    )
    write_bytes(path, buffer.getvalue())
