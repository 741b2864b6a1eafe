"""A learner in a user's plugin. tests/test_docs.py runs the manual's own."""

from pathlib import Path

import numpy as np
import pytest
from helpers import BRIEF, by_name, compose, read, rows, write

import navsim
from navsim.plugins.loading import forget, loaded_plugins
from navsim.runs.build import training_env

# It learns nothing. Its policy has a memory: it waits for as many steps as it had updates.
COUNTER = """
from dataclasses import dataclass
import numpy as np
from navsim import Learner, Policy, Trainer, register_learner

class Waiting(Policy):
    def __init__(self, steps):
        self.steps, self.age = steps, None
    def reset(self, envs, seeds):
        self.age = np.zeros(len(envs)) if self.age is None else self.age
        self.age[envs] = 0
    def act(self, observation):
        self.age += 1
        return np.where(self.age > self.steps, 1.0, -1.0)[:, None]

class Counting(Trainer):
    def __init__(self, env, settings):
        self.env, self.settings, self.updates = env, settings, 0
    def update(self):
        for _ in range(self.settings.length):
            self.env.step(np.ones((self.env.num_envs, 1)))
        self.updates += 1
        return {"updates": np.float32(self.updates), "loss": float("nan")}
    def policy_state(self):
        return {"steps": self.updates}
    def state_dict(self):
        return {"updates": np.int64(1) if self.settings.unsafe else self.updates}
    def load_state_dict(self, state):
        self.updates = state["updates"]

@register_learner("counter")
@dataclass(frozen=True)
class Counter(Learner):
    length: int = 10
    unsafe: bool = False
    defaults = {"num_envs": 2, "steps": 60}
    def trainer(self, env, setup):
        return Counting(env, self)
    @classmethod
    def load_policy(cls, state, observed, actions):
        return Waiting(state["steps"])
"""


@pytest.fixture
def words():
    plugin = f"plugins=[{write('counter.py', COUNTER)}]"
    return [plugin, "task=kart", "learner=counter", *BRIEF, "eval.num_envs=3", "workers=1"]


def test_it_trains_and_its_policy_is_told_of_each_new_episode(words):
    result = navsim.train([*words, "out=run"])
    assert [(row["env_steps"], row["learner/updates"]) for row in rows("run")] == [
        (20, 1),
        (40, 2),
        (60, 3),
    ]
    assert navsim.load("run").episodes["steps"].tolist() == [3 + 9] * 4
    assert navsim.evaluate("run")["eval"] == result["eval"]
    policy = navsim.load_policy("run")
    for _ in range(2):
        assert [policy([0, 0]).item() for _ in range(5)] == [-1, -1, -1, 1, 1]
        policy.reset()


@pytest.mark.slow
def test_it_resumes_and_starts_warm(cli, refused, words, monkeypatch):
    def stop(_, row):
        if row["env_steps"] > 20:
            raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr("navsim.storage.folder.RunFolder.append_row", stop)
        cli("train", *words, "out=run", status=130)
    cli("train", *words, "out=run")
    assert read("run/result.json")["resumed"]
    assert [row["learner/updates"] for row in rows("run")] == [2, 3]
    assert "give its trainer warm_start" in refused("train", *words, "init=run", "out=warm")
    hooks = "Counter.check_warm_start = lambda self, policy: None\n"
    hooks += "Counting.warm_start = lambda self, state, same: self.load_state_dict(state)\n"
    write("counter.py", COUNTER + hooks)
    cli("train", *words, "init=run", "out=warm")
    assert rows("warm")[-1]["learner/updates"] == 6


@pytest.mark.slow
def test_it_is_ablated_swept_beside_another_and_audited(cli, words):
    cli("ablate", *words, "seeds=1", "out=ablated")
    assert [v["metrics"]["episode_length"]["mean"] for v in by_name("ablated").values()] == [12] * 3
    cli("train", "-m", *words[:2], *BRIEF, "learner=counter,ppo", "steps=60", "out=both")
    assert list(by_name("both")) == ["learner=counter", "learner=ppo"]
    forecast = navsim.audit([*words, "audit.mends=false"])["forecast"]
    assert (forecast["answer"], forecast["steps"]) == ("not_yet_gamed", 60)


def test_its_runs_code_is_not_run_unasked(cli, refused, words):
    cli("train", *words, "out=run")
    forget(*loaded_plugins())
    cli("report", "run")
    assert "plugins=[FILE.py]" in refused("export", "run")
    assert "Give it a to_module method" in refused("export", "run", words[0])


@pytest.mark.parametrize(
    ("setting", "said"),
    [
        ("learner.lenght=3", "Did you mean 'length'"),
        ("learner.length=0", "must call env.step"),
        ("learner.unsafe=true", "no NumPy values"),
        ("learner=countre", "Did you mean 'counter'"),
        ("steps=null", "needs a budget"),
    ],
)
def test_its_faults_are_named(cli, words, setting, said):
    assert said in cli("train", *words, setting, "out=run", status=2).err
    assert not Path("run/checkpoint.pt").exists()


def test_an_abandoned_episode_leaves_no_trace_in_the_curves():
    with training_env(compose("task=kart")) as env:
        env.step(np.ones((1, 1)))
        env.reset()
        for _ in range(9):
            env.step(np.ones((1, 1)))
        assert env.curves()["episode/length"] == 9
