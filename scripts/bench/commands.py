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
from statistics import fmean
from typing import NamedTuple

import psutil

NAVSIM = (sys.executable, "-P", "-m", "navsim")
ABLATION = ("ablate", "sim=fast")
URBAN = ("train", "sim=fast", "scene=urban")


class Cost(NamedTuple):
    cpu_seconds: float
    memory: int  # bytes: the peak of the sum of all resident sets
    success: float | None  # of a run, or of an ablation's full reward


def cost(*words: str, navsim: Sequence[str] = NAVSIM) -> Cost:
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile("w+") as log:
        before, peak = os.times(), 0
        command = [*navsim, *words, "wandb.mode=disabled", "out=out"]
        process = psutil.Popen(command, cwd=folder, stdout=log, stderr=subprocess.STDOUT)
        while process.poll() is None:
            with suppress(psutil.NoSuchProcess):
                family = [process, *process.children(recursive=True)]
                peak = max(peak, sum(member.memory_info().rss for member in family))
            time.sleep(0.5)
        after, out = os.times(), Path(folder, "out")
        # The exit status will not do: a loophole or an unmet requirement gives 1 too.
        if not (out / "report.html").is_file():
            log.seek(0)
            sys.exit(f"{' '.join(command)} failed:\n{log.read()}")
        seconds = after.children_user + after.children_system
        seconds -= before.children_user + before.children_system
        measured = Cost(seconds, peak, _success(out))
    print(f"{' '.join(command)}: {measured}", file=sys.stderr, flush=True)
    return measured


def whole_commands(other: str | None) -> dict[str, float]:
    """`other` is the `navsim` command of another install, to compare with."""
    for navsim in (NAVSIM, *([[other]] if other else [])):
        for words in (URBAN, ("train", "sim=fast")):
            cost(*words, "steps=2000", "eval.episodes=16", navsim=navsim)  # compiles the kernels
    run, ablation = cost("train", "sim=fast").cpu_seconds, cost(*ABLATION).cpu_seconds
    ratios = {"an ablation of 30 runs over one run alone": ablation / run}
    if other:
        ratios["an ablation, the other version's over ours"] = (
            cost(*ABLATION, navsim=[other]).cpu_seconds / ablation
        )
        ratios["a run on urban, the other version's over ours"] = (
            cost(*URBAN, navsim=[other]).cpu_seconds / cost(*URBAN).cpu_seconds
        )
    return ratios | {"an audit over one run alone": cost("audit").cpu_seconds / run}


def _success(out: Path) -> float | None:
    if (path := out / "result.json").is_file():
        return float(json.loads(path.read_text())["eval"]["success_rate"])
    if (path := out / "summary.json").is_file():
        full = json.loads(path.read_text())["variants"][0]
        return fmean(full["metrics"]["success_rate"]["values"])
    return None
