"""Moving pictures of a policy: drawn from a replay, or through the simulator's own camera."""

import io
import math
import time
from collections.abc import Sequence
from itertools import chain
from pathlib import Path

import numpy as np
from PIL import Image

from navsim.agents.episodes import run_episodes
from navsim.agents.policy import Policy
from navsim.common.files import write_bytes
from navsim.config.run_config import RunConfig
from navsim.env.types import SEEDS
from navsim.runs.build import evaluation_env, viewing_setup
from navsim.storage.replays import Replay

MOST_FRAMES = 60  # in a drawn replay
SECONDS_A_FRAME = 0.2  # of the episode, in the simulator's video


def animate(replay: Replay, path: Path) -> None:
    """Write a replay's drawing or film as a GIF that ends on the episode's last moment."""
    drawing = replay.drawing
    film = replay.film
    if drawing:
        moments = range(len(drawing.actors))
        every = math.ceil(len(moments) / MOST_FRAMES)
        shown = moments[::-every][::-1]
        _save_gif(drawing.frames(shown, width=320), every * replay.dt, path)
    elif film:
        frames = [Image.open(io.BytesIO(jpeg)) for jpeg in film.frames]
        _save_gif(frames, film.steps[-1] * replay.dt / len(frames), path)


def view(cfg: RunConfig, policy: Policy, folder: Path, unseen: bool = False) -> None:
    """Film the first episode or show it in a window, if eval.video or eval.gui asks for that."""
    setup = viewing_setup(cfg, unseen)
    if not setup:
        return
    settings = cfg.settings.eval
    dt = cfg.task.dt
    frames = []
    every = max(1, round(SECONDS_A_FRAME / dt))

    with evaluation_env(cfg, setup, 0) as env:
        seeds = SEEDS[setup.split][:1]
        steps = run_episodes(env, policy, seeds)
        env.reset(seeds=np.array(seeds))  # for the first frame
        for step, _ in enumerate(chain([None], steps)):
            if settings.video and step % every == 0:
                frames.append(Image.fromarray(np.asarray(env.simulation.photograph())))
            time.sleep(dt if settings.gui else 0)
    if frames:
        _save_gif(frames, every * dt, folder / "video.gif")


def _save_gif(frames: Sequence[Image.Image], seconds_each: float, path: Path) -> None:
    palette = frames[0].quantize(128)  # one for all: choosing it takes longer than the rest
    first, *rest = (frame.quantize(palette=palette, dither=Image.Dither.NONE) for frame in frames)
    buffer = io.BytesIO()
    duration = max(20, round(1000 * seconds_each))
    first.save(
        buffer, "GIF", save_all=True, append_images=rest, duration=duration, loop=0, optimize=False
    )
    write_bytes(path, buffer.getvalue())
