import subprocess
import sys
from types import SimpleNamespace

import psutil
import pytest
from helpers import BRIEF, recipe

from navsim.runs.memory import LIBRARIES, memory_parts

WIDE = ["sim=fast", "robot.lidar.rays=1440"]


@pytest.mark.parametrize("command", ["train", "ablate", "audit"])
@pytest.mark.parametrize(
    ("overrides", "mend"),
    [
        (["num_envs=16384", "learner.rollout=244", "steps=1e8"], "learner.rollout"),
        (["task.max_steps=10000"], "eval.num_envs"),
    ],
)
def test_a_run_that_the_machine_cannot_hold_is_refused(
    refused, monkeypatch, command, overrides, mend
):
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(total=8e9))
    error = refused(command, *WIDE, *overrides)
    assert "this machine has 8 GB" in error and mend in error


@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
def test_the_estimate_is_near_what_a_run_takes():
    large = ["num_envs=1024", "learner.rollout=64", "steps=65536", "learner.epochs=1"]
    overrides = [*WIDE, *large, *BRIEF, "eval.sim=fast", "task.max_steps=20"]
    program = f"import navsim; navsim.train({overrides}); print(open('/proc/self/status').read())"
    status = subprocess.check_output([sys.executable, "-c", program], text=True)
    taken = 1024 * int(status.split("VmHWM:")[1].split()[0])
    expected = LIBRARIES + sum(memory_parts(recipe(*overrides)).values())
    assert taken == pytest.approx(expected, rel=0.3)
