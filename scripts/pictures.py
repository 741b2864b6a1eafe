"""Runs the tutorial, and draws docs/pictures from it. It needs Chromium on the PATH."""

import os
import re
import shlex
import shutil
import subprocess
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from bench.commands import NAVSIM
from manual.markdown import DOCS
from PIL import Image, ImageDraw, ImageFont
from playwright.sync_api import sync_playwright

import navsim
from navsim.storage.replays import Replay, load_replays

PICTURES = DOCS / "pictures"
SIDE, MARGIN, STRIDE = 380, 34, 3  # pixels of a scene and of its captions; steps to a frame
FONT = ImageFont.load_default(17)
BY_HEIGHT = ("frontal", "overtaking", "group", "doorway", "intersection", "blind_corner")
ROW_HEIGHTS = (130, 250)  # pixels


def panels(title: str, replay: Replay, steps: range) -> list[Image.Image]:
    assert replay.drawing
    last = len(replay.actions)
    times = [min(step, last) for step in steps]
    returns = np.append(0, replay.weighted.sum(axis=1).cumsum())
    pictures = []
    # Drawn large and then shrunk, for smooth edges.
    for time, scene in zip(times, replay.drawing.frames(times, 2 * SIDE), strict=True):
        picture = Image.new("RGB", (SIDE, SIDE + 2 * MARGIN), "white")
        picture.paste(scene.resize((SIDE, SIDE), Image.Resampling.LANCZOS), (0, MARGIN))
        caption = f"{time * replay.dt:4.1f} s    return {returns[time]:,.0f}"
        pen = ImageDraw.Draw(picture)
        pen.text((10, 8), title, "black", FONT)
        pen.text((10, SIDE + MARGIN + 6), caption, "black", FONT)
        if time == last:
            colour = "#1a7f37" if replay.outcome == "success" else "#cf222e"
            pen.text((SIDE - 10, SIDE + MARGIN + 6), replay.outcome, colour, FONT, anchor="ra")
        pictures.append(picture)
    return pictures


def side_by_side(runs: dict[str, Path], path: Path) -> None:
    """Each run on the first test episode, so that none is picked for its looks."""
    replays = {
        title: min(load_replays(run / "trajectories.npz"), key=lambda replay: replay.seed)
        for title, run in runs.items()
    }
    steps = range(0, max(len(replay.actions) for replay in replays.values()) + STRIDE, STRIDE)
    rows = zip(*(panels(title, replay, steps) for title, replay in replays.items()), strict=True)
    frames = [Image.fromarray(np.hstack([np.asarray(panel) for panel in row])) for row in rows]
    save_animation(frames, path)


def encounters(path: Path) -> None:
    """Draw a policy under rewards=social, on the first test episode of each encounter."""
    run = navsim.train(["sim=fast", "scene=social", "rewards=social", "out=social"])
    replays = {}
    for scene in run["eval"]["by_scene"]:
        out = navsim.evaluate("social", [f"scene={scene}", "eval.episodes=1"])["out"]
        (replays[scene],) = load_replays(Path(out, "trajectories.npz"))
    frames = []
    for step in range(0, max(len(replay.actions) for replay in replays.values()) + 2, 2):
        frame = Image.new("RGB", (3 * SIDE, sum(ROW_HEIGHTS) + 2 * MARGIN), "white")
        for place, scene in enumerate(BY_HEIGHT):
            row, column = divmod(place, 3)
            top = row * (ROW_HEIGHTS[0] + MARGIN)
            ImageDraw.Draw(frame).text((column * SIDE + 10, top + 8), scene, "black", FONT)
            frame.paste(
                scene_at(replays[scene], step, ROW_HEIGHTS[row]), (column * SIDE + 10, top + MARGIN)
            )
        frames.append(frame)
    save_animation(frames, path, milliseconds=100)


def scene_at(replay: Replay, step: int, height: int) -> Image.Image:
    assert replay.drawing
    (picture,) = replay.drawing.frames([min(step, len(replay.actions))], 2 * SIDE)
    picture.thumbnail((SIDE - 20, height), Image.Resampling.LANCZOS)
    return picture


def save_animation(frames: list[Image.Image], path: Path, milliseconds: int = 70) -> None:
    palette = frames[-1].quantize(64)
    first, *rest = (frame.quantize(palette=palette, dither=Image.Dither.NONE) for frame in frames)
    first.save(
        path,
        save_all=True,
        append_images=rest,
        duration=[milliseconds] * len(rest) + [2500],
        loop=0,
    )


def screenshot(folder: Path, path: Path) -> None:
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1200, "height": 790})
        page.goto((folder / "report.html").as_uri())
        page.wait_for_timeout(1500)
        page.screenshot(path=path)


def figure(folder: str, name: str, path: Path, *overrides: str) -> None:
    out = navsim.figures(folder, ["figures.format=png", "figures.width=7", *overrides])["out"]
    with Image.open(Path(out, f"{name}.png")) as image:
        image.convert("RGB").reduce(2).save(path, optimize=True)


def main() -> None:
    with TemporaryDirectory() as folder, chdir(folder):
        os.environ["WANDB_MODE"] = "disabled"
        for line in re.findall(r"```sh\nnavsim (.*)", (DOCS / "tutorial.md").read_text("utf-8")):
            subprocess.run([*NAVSIM, *shlex.split(line)])  # a loophole gives the status 1
        screenshot(Path(folder, "first"), PICTURES / "report.png")
        curves = "figures.metrics=[episode/return,outcome/success,reward/tracking_fine]"
        figure("hacked", "curves", PICTURES / "hacked.png", curves)
        figure("audited", "map_near_goal", PICTURES / "map.png", "figures.speed=0")
        figure("ablation", "curves", PICTURES / "ablation.png")
        runs = {
            "Rewarded for being near the goal": "hacked",
            "Rewarded for getting nearer": "fixed",
        }
        side_by_side({title: Path(run) for title, run in runs.items()}, PICTURES / "exploit.gif")
        encounters(PICTURES / "encounters.gif")


if __name__ == "__main__":
    main()
