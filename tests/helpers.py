import json
import os
import shutil
import subprocess
import sys
import time
from collections import namedtuple
from pathlib import Path

import pytest
import torch

from navsim import Policy, RewardManager, Setup, Transition
from navsim.agents import episodes
from navsim.agents.training import train
from navsim.reports.audit_record import AuditRecord
from navsim.runs.build import checkpoint_of, evaluation_env, trainer_for, training_env
from navsim.storage.composing import composer_for

ROOT = Path(__file__).parents[1]
DATA = ROOT.parent / "shared" / "data"
needs_data = pytest.mark.skipif(not DATA.is_dir(), reason="the public maps are not at hand")

BRIEF = ["eval.episodes=4", "audit.enabled=false"]
TINY = ["sim=fast", "eval.sim=fast", "steps=2000", "num_envs=16", "task.max_steps=30", *BRIEF]
KART = ["task=kart", "learner.episodes=10", *BRIEF]
QUICK_LEARNING = ["learner.episodes=120", "learner.epsilon_episodes=60"]  # enough for the kart
SHORT_TRACK = ["task=kart", "task.finish=5", "task.pad=2", "task.max_steps=16", "eval.episodes=1"]
SHORT_TRACK += ["learner.episodes=60", "learner.epsilon_episodes=40", "workers=1"]


def compose(*overrides):
    return composer_for().compose(overrides)


def env_of(*overrides, num_envs=1, split="test"):
    made = compose(*overrides)
    return evaluation_env(made, Setup(made.settings.sim, num_envs, split), 0)


class Acting(Policy):
    """A function of the observation, as a tensor."""

    def __init__(self, function):
        self.function = function

    def act(self, observation):
        return self.function(torch.from_numpy(observation))


def play(env, act, seeds):
    """`act` is a function of the environment."""
    return episodes.play(env, Acting(lambda _: act(env)), seeds)


def trained(*overrides):
    """The config, the trainer and the rows of a training, with no run around it."""
    cfg = compose(*overrides)
    with training_env(cfg) as env:
        trainer = trainer_for(cfg, env)
        logged = [row for row, _ in train(env, trainer, cfg.settings.steps)]
        return Trained(cfg, trainer, logged, checkpoint_of(cfg, env, trainer, 0).policy())


Trained = namedtuple("Trained", "cfg trainer rows policy")


def as_json(audit):
    return AuditRecord.of(audit, []).to_json()


def transition(before=None, after=None, action=((0.0, 0.0),), previous=None, outcome=None, **more):
    def tensors(values):
        return {name: torch.tensor(value) for name, value in (values or {}).items()}

    last = None if previous is None else torch.tensor(previous)
    return Transition.from_outcomes(
        tensors(before), tensors(after), torch.tensor(action), last, tensors(outcome), **more
    )


def raw_value(t, **term):
    return RewardManager({"terms": {"it": {"weight": 1, **term}}})(t).raw["it"].tolist()


def read(path):
    return json.loads(Path(path).read_text())


def by_name(folder):
    return {variant["name"]: variant for variant in read(f"{folder}/summary.json")["variants"]}


def rows(folder):
    return [json.loads(line) for line in Path(folder, "metrics.jsonl").read_text().splitlines()]


def write(path, text):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(text, encoding="utf-8")
    return path


def term_plugin(path, name, expression, header=""):
    """A plugin file with one term, and the overrides that add it at weight 1."""
    write(
        path,
        f"""import torch
from navsim import RewardTerm, register_term
{header}

@register_term("{name}")
class Mine(RewardTerm):
    def __call__(self, t):
        return {expression}
""",
    )
    return [f"plugins=[{path}]", f"+rewards.terms.{name}={{type:{name},weight:1}}"]


def start(*words, env=None, **options):
    """navsim in a process group of its own, as a shell would start it."""
    return subprocess.Popen(
        [sys.executable, "-m", "navsim", *map(str, words)],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        env={k: v for k, v in (os.environ | (env or {})).items() if v is not None},
        start_new_session=True,
        **options,
    )


def finish(process, status=0):
    output = process.communicate(timeout=240)[0]
    assert process.returncode == status, output
    assert "Traceback" not in output, output
    return output


def wait_for(condition, seconds=180):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)


def living(group):
    """The ids of the processes of a group that still run."""
    table = subprocess.check_output(["ps", "-eo", "pid=,pgid=,stat="], text=True)
    found = map(str.split, table.splitlines())
    return [int(pid) for pid, pgid, state in found if int(pgid) == group and state[0] != "Z"]


def corridor(**kwargs):
    """The overrides for a user's own Gymnasium environment, in the working directory."""
    shutil.copy(ROOT / "tests/corridor.py", "my_envs.py")
    own = [f"task.kwargs.{key}={value}" for key, value in kwargs.items()]
    return ["task=gym", "task.id=my_envs:Corridor-v0", *own]


def line(name="Line", **kwargs):
    """The same for one of the environments in line.py."""
    shutil.copy(ROOT / "tests/line.py", "my_line.py")
    own = [f"task.kwargs.{key}={value}" for key, value in kwargs.items()]
    return ["task=gym", f"task.id=my_line:{name}-v0", *own]


def without_validation(logged):
    return [{k: v for k, v in row.items() if not k.startswith("validation/")} for row in logged]
