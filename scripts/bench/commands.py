"""What whole commands cost, from their imports to their pages, with all of their workers."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import psutil

NAVSIM = (sys.executable, "-P", "-m", "navsim")
TRAINING = ("train",)
ABLATION = ("ablate", "sim=fast")
RESULTS = ("tune.json", "audit.json", "summary.json", "result.json")


class Cost(NamedTuple):
    cpu_seconds: float
    seconds: float
    memory: int  # bytes: the peak of the sum of all resident sets
    result: dict[str, Any]
    by_scene: dict[str, Any]  # of its first run, in a mix

    def metric(self, name: str) -> float:
        """Of a run, of a sweep's first variant, or of a tune's winner."""
        evaluation = self.result.get("eval")
        if evaluation:
            return float((evaluation["metrics"] | evaluation)[name])
        metrics = self.result.get("confirmed") or self.result["variants"][0]["metrics"]
        return float(metrics[name]["mean"])


def cost(*words: str, navsim: Sequence[str] = NAVSIM) -> Cost:
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile("w+") as log:
        before = os.times()
        peak = 0
        command = [*navsim, *words, "wandb.mode=disabled", "out=out"]
        process = psutil.Popen(command, cwd=folder, stdout=log, stderr=subprocess.STDOUT)
        while process.poll() is None:
            with suppress(psutil.NoSuchProcess):
                family = [process, *process.children(recursive=True)]
                peak = max(peak, sum(member.memory_info().rss for member in family))
            time.sleep(0.5)
        after = os.times()
        paths = (Path(folder, "out", name) for name in RESULTS)
        path = next(filter(Path.is_file, paths), None)
        # The exit status will not do: a loophole or an unmet requirement gives 1 too.
        if not path:
            log.seek(0)
            raise RuntimeError(f"{' '.join(command)} failed:\n{log.read()}")
        result = json.loads(path.read_text("utf-8"))
        runs = sorted(Path(folder).rglob("result.json"))
        first_run = json.loads(runs[0].read_text("utf-8"))["eval"] if runs else {}
    cpu_seconds = after.children_user + after.children_system
    cpu_seconds -= before.children_user + before.children_system
    print(f"{' '.join(command)}: {cpu_seconds:.0f} CPU-seconds", file=sys.stderr, flush=True)
    return Cost(
        cpu_seconds, after.elapsed - before.elapsed, peak, result, first_run.get("by_scene", {})
    )


def compile_kernels(navsim: Sequence[str] = NAVSIM) -> None:
    """So that no measurement pays for that."""
    for words in (["sim=fast", "scene=urban"], ["sim=fast"], ["sim=pybullet"]):
        cost("train", *words, "steps=2000", "eval.episodes=16", navsim=navsim)


def whole_commands(other: str | None) -> dict[str, float]:
    """`other` is the `navsim` command of another install, to compare with."""
    compile_kernels()
    run = cost("train", "sim=fast").cpu_seconds
    ablation = cost(*ABLATION)
    ratios = {
        "the default ablation over one run alone": ablation.cpu_seconds / run,
        "an audit over one run alone": cost("audit").cpu_seconds / run,
    }
    if other:
        compile_kernels([other])
        for name, ours, theirs in (
            ("an ablation", ablation, cost(*ABLATION, navsim=[other])),
            ("the default training", cost(*TRAINING), cost(*TRAINING, navsim=[other])),
        ):
            success = ours.metric("success_rate") / theirs.metric("success_rate")
            ratios[f"{name}: our time over the other's"] = ours.cpu_seconds / theirs.cpu_seconds
            ratios[f"{name}: our success over the other's"] = success
    return ratios
