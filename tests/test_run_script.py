import platform
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import run
from helpers import ROOT


@pytest.mark.parametrize("version", [(3, 9), (3, 15)])
def test_an_unsupported_python_is_explained(version):
    with pytest.raises(SystemExit, match=r"needs Python 3\.11 to 3\.14"):
        run.check_python(version)


@pytest.fixture
def pip_calls(monkeypatch):
    """A Mac on which pip cannot build PyBullet. The list gets each install, and its CFLAGS."""
    calls = []

    def call(command, env=None, **options):
        if "install" in command:
            calls.append((command[6:], (env or {}).get("CFLAGS")))
        return int(command[-1] == "pybullet")

    monkeypatch.setattr(subprocess, "call", call)
    monkeypatch.setattr(platform, "system", lambda: "Darwin")
    monkeypatch.setenv("CFLAGS", "-O2")
    monkeypatch.setattr(run, "STAMP", Path("stamp"))
    monkeypatch.setattr(run, "LOG", Path("log"))
    return calls


def test_where_pybullet_cannot_be_built_the_rest_is_installed(pip_calls, capsys):
    run.install("base"), run.install("base"), run.install("dev")
    build, (base, _), (navsim, _), (dev, _), _ = pip_calls
    assert build == (["pybullet"], "-O2 -Dfdopen=fdopen")
    assert "goes on without it" in capsys.readouterr().err
    assert navsim == ["--no-deps", "-e", "."]
    assert "torch>=2.6,<3" in base and "pytest" not in base
    assert {"pytest", "rsl-rl-lib>=6.1,<7", "sb3-contrib>=2.7,<3", *base} <= set(dev)
    assert "panda-gym" not in dev and not any(name.startswith("pybullet") for name in dev)


@pytest.mark.slow
def test_of_two_at_once_one_installs_and_the_other_waits():
    # The real script, with a pip that only notes when it begins and ends.
    shutil.copytree(ROOT / "scripts", "clone/scripts")
    shutil.copy(ROOT / "pyproject.toml", "clone")
    code = """
import subprocess, sys, time
sys.path.insert(0, "clone/scripts")
import run
def call(command, **options):
    print(command[2], flush=True)
    time.sleep(1)
subprocess.call, run.become = call, lambda *words: print("ready") or 0
run.main(["train"])
"""
    both = [subprocess.Popen([sys.executable, "-c", code], stdout=subprocess.PIPE) for _ in "ab"]
    said = sorted(process.communicate()[0].decode().split() for process in both)
    assert said == [["ready"], ["venv", "pip", "ready"]]
