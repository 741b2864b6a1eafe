import shutil
import subprocess
import sys

import pytest
import run
from helpers import ROOT


@pytest.mark.parametrize("version", [(3, 9), (3, 15)])
def test_an_unsupported_python_is_explained(version):
    with pytest.raises(SystemExit, match=r"needs Python 3\.11 to 3\.14"):
        run.check_python(version)


def test_a_compiler_is_asked_for_only_where_pybullet_has_no_wheel(monkeypatch):
    monkeypatch.setattr(shutil, "which", lambda program: None)
    run.check_compiler((3, 11), "Linux", "x86_64")
    with pytest.raises(SystemExit, match="xcode-select"):
        run.check_compiler((3, 12), "Darwin", "arm64")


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
