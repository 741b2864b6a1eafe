import resource
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest
from helpers import BRIEF, TINY, compose, finish, start, write

from navsim.runs import memory as memory_limits
from navsim.runs.memory import LIBRARIES, training_memory, workers_for

WIDE = ["sim=fast", "robot.lidar.rays=1440"]


@pytest.fixture
def machine(monkeypatch):
    memory = SimpleNamespace(total=8e9)
    monkeypatch.setattr(psutil, "virtual_memory", lambda: memory)
    return memory


@pytest.mark.parametrize("command", ["train", "ablate", "audit"])
@pytest.mark.parametrize(
    ("overrides", "fix"),
    [
        (["num_envs=16384", "learner.rollout=244", "steps=1e8"], "learner.rollout"),
        (["task.max_steps=10000"], "eval.num_envs"),
    ],
)
def test_a_run_that_the_machine_cannot_hold_is_refused(refused, machine, command, overrides, fix):
    error = refused(command, *WIDE, *overrides)
    assert "this machine has 8.0 GB" in error and fix in error


def test_pybullets_clients_count(refused, machine):
    assert "about 9.5 GB" in refused("train", "num_envs=256")  # 0.5 GB, and 256 of 35 MB


def test_a_finished_run_needs_nothing_and_an_evaluation_only_its_own_part(cli, refused, machine):
    cli("train", *TINY, "out=run")
    many = ["task.max_steps=10000", "eval.episodes=5000", "eval.num_envs=5000"]
    assert "Lower eval.num_envs" in refused("eval", "run", *many)
    machine.total = 1e8
    cli("train", *TINY, "out=run")


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
def test_the_estimate_is_near_what_a_run_takes():
    large = ["num_envs=1024", "learner.rollout=64", "steps=65536", "learner.epochs=1"]
    overrides = [*WIDE, *large, *BRIEF, "eval.sim=fast", "task.max_steps=20"]
    program = f"import navsim; navsim.train({overrides}); print(open('/proc/self/status').read())"
    status = subprocess.check_output([sys.executable, "-c", program], text=True)
    taken = 1024 * int(status.split("VmHWM:")[1].split()[0])
    expected = LIBRARIES + sum(training_memory(compose(*overrides)).values())
    assert taken == pytest.approx(expected, rel=0.3)


@pytest.mark.parametrize(
    ("groups", "files"),
    [
        ("0::/", {"memory.max": "2000000000"}),
        ("0::/slurm/job", {"slurm/job/memory.max": "max", "slurm/memory.max": "2000000000"}),
        ("5:cpu:/\n4:memory:/docker/ab", {"memory/memory.limit_in_bytes": "2000000000"}),
    ],
)
def test_a_containers_limit_counts(refused, monkeypatch, groups, files):
    monkeypatch.setattr(memory_limits, "OWN_GROUPS", write(Path("cgroup"), groups))
    monkeypatch.setattr(memory_limits, "GROUPS", Path("groups"))
    for name, text in files.items():
        write(Path("groups", name), text + "\n")
    error = refused("train", "num_envs=64")  # 0.5 GB, and 64 of 35 MB
    assert "container or job may use 2.0 GB" in error and "Lower num_envs" in error


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces it")
def test_ulimit_counts():
    def limit():
        resource.setrlimit(resource.RLIMIT_AS, (6 * 10**9,) * 2)

    large = ["num_envs=4096", "learner.rollout=64", "steps=1e6"]  # 6 GB of observations
    assert "ulimit -v allows 6.0 GB" in finish(start("train", *WIDE, *large, preexec_fn=limit), 2)
    finish(start("train", *TINY, preexec_fn=limit))


@pytest.mark.parametrize(("total", "workers"), [(1.5e9, 1), (4e9, 3), (99e9, 8)])
def test_no_more_jobs_run_at_once_than_memory_holds(machine, monkeypatch, total, workers):
    monkeypatch.setattr("navsim.runs.memory.available_cores", lambda: 8)
    machine.total = total  # of which navsim takes 0.5 GB, and each job 0.5 GB and 16 of 35 MB
    assert workers_for([compose("sim=fast")]) == workers
    assert workers_for([compose("sim=fast", "workers=5")]) == 5
