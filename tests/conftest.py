import os
import sys
import tempfile
from dataclasses import dataclass

import pytest
import torch

from navsim.agents.learner import LEARNERS
from navsim.cli.main import main
from navsim.common.registry import REGISTERED
from navsim.common.secrets import KNOWN
from navsim.plugins import loading
from navsim_tasks.gym.env_pool import stop_idle

# No test may reach a real W&B host, even on a machine where the user is logged in.
for name in [name for name in os.environ if name.startswith("WANDB_")]:
    del os.environ[name]
SANDBOX = tempfile.TemporaryDirectory()
os.environ |= {
    "WANDB_MODE": "disabled",
    "WANDB_BASE_URL": "http://127.0.0.1:9",
    "WANDB_ERROR_REPORTING": "false",
    "XDG_CONFIG_HOME": SANDBOX.name,  # for the key that signs runs
    "XDG_CACHE_HOME": SANDBOX.name,
    "NETRC": f"{SANDBOX.name}/netrc",
    **{f"WANDB_{kind}_DIR": SANDBOX.name for kind in ("CONFIG", "CACHE", "DATA")},
}
torch.set_num_threads(1)


@pytest.fixture(autouse=True)
def isolated(tmp_path, monkeypatch):
    """Each test has an empty working directory, and leaves no plugin behind."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("WANDB_SERVICE", raising=False)  # left by a test that used wandb itself
    list(LEARNERS)  # which registers all that is built in
    registered = dict(REGISTERED)
    yield
    stop_idle()
    for plugin in loading.loaded_plugins():
        loading.forget(plugin)
    KNOWN.clear()
    REGISTERED.clear()
    REGISTERED.update(registered)


@dataclass
class Outcome:
    status: int
    out: str
    err: str


@pytest.fixture
def cli(capfd):
    def run(*words, status=0):
        capfd.readouterr()
        outcome = Outcome(main(list(map(str, words))), *capfd.readouterr())
        print(outcome.out, outcome.err, file=sys.stderr)
        assert outcome.status == status
        return outcome

    return run


@pytest.fixture
def refused(cli, tmp_path):
    """Runs a command that must exit with 2 and one line, and write nothing. Returns the line."""

    def run(*words):
        before = set(tmp_path.rglob("*"))
        lines = cli(*words, status=2).err.splitlines()
        assert set(tmp_path.rglob("*")) == before
        (error,) = [
            line for line in lines if not line.startswith(("Compiling", "Running the", "Read "))
        ]
        assert error.startswith("error: ")
        return error

    return run
