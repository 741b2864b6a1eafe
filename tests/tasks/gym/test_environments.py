"""Ordinary ways to write an environment: its actions, its entry point and its files."""

import sys
from pathlib import Path

import gymnasium
import numpy as np
import pytest
import torch
from helpers import compose, env_of, line, read, write
from line import BOUNDS, Line

import navsim
from navsim.storage.replays import load_replays

BRIEF = ["steps=240", "num_envs=2", "eval.episodes=2"]


@pytest.mark.parametrize("bounds", ["infinite", "above", "largest", "largest64"])
def test_unbounded_actions_need_a_range(bounds):
    with pytest.raises(navsim.ConfigError, match=r"unbounded.*task\.action_range"):
        compose(*line(bounds=bounds))
    with env_of(*line(bounds=bounds), "task.action_range=[-8,4]") as env:
        places = [env.step(np.array([[a]])).final["obs"].item() for a in (1, -1)]
    assert places == [7, 7 if bounds == "above" else 3]


def test_a_force_is_learnt_within_its_range():
    words = [*line(bounds="infinite", gain=0.01), "task.action_range=[-40,40]"]
    assert navsim.train([*words, "steps=8000", "eval.episodes=2"])["eval"]["success_rate"] == 1


@pytest.mark.parametrize(
    ("given", "said"), [("[3,2]", "leaves nothing"), ("[[-1,-1],[1,1]]", "lists of 1 each")]
)
def test_a_bad_range_is_refused(given, said):
    with pytest.raises(navsim.ConfigError, match=said):
        compose(*line(), f"task.action_range={given}")


@pytest.mark.slow
@pytest.mark.parametrize("push", [-9, 9])
def test_no_action_leaves_its_space_by_rounding(cli, push):
    # The environment itself asserts it, in training and in evaluation.
    cli("train", *line(bounds="uneven"), *BRIEF, f"learner.initial_action=[{push}]", "out=run")
    cli("export", "run")
    exported = torch.export.load("run/policy.pt2").module()(torch.ones(1, 1))[0].numpy()
    for action in (navsim.load_policy("run")([1.0]), exported):
        assert BOUNDS["uneven"].contains(action)
        assert action == pytest.approx(0.1 if push > 0 else -0.3)


@pytest.mark.parametrize(("name", "has_film"), [("Wrapped", True), ("Made", True), ("Bare", False)])
def test_an_entry_point_may_be_a_wrapper_or_a_function(name, has_film):
    navsim.train([*line(name), *BRIEF, "out=run"])
    assert bool(load_replays(Path("run/trajectories.npz"))[0].film) == has_film


def test_an_id_with_no_version_gets_the_latest(refused):
    assert "task.id=CartPole-v1" in refused("train", "task=gym", "task.id=CartPole")


SCALED = """
import gymnasium
from gymnasium.wrappers import TransformReward
SCALE = 1
def scaled():
    def scale(reward):
        from parts.gains import GAIN
        return SCALE * GAIN * reward
    return TransformReward(gymnasium.make("CartPole-v1"), scale)
gymnasium.register("Scaled-v0", scaled, max_episode_steps=5)
"""


@pytest.mark.slow
@pytest.mark.parametrize(
    ("file", "module"), [("envs.py", "envs"), ("parts/gains.py", "parts.gains")]
)
def test_a_run_knows_all_of_the_users_code_behind_the_id(cli, file, module):
    write("envs.py", SCALED), write("parts/gains.py", "GAIN = 1"), write("other.py", "")
    words = ["train", "task=gym", "task.id=envs:Scaled-v0", "task.success=env_truncated", *BRIEF]
    cli(*words, "out=run")
    write("other.py", "UNUSED = 1")
    assert "is finished" in cli(*words, "out=run").out
    write(file, Path(file).read_text().replace(" = 1", " = 2"))
    assert f"the module {module} was" in cli(*words, "out=run", status=2).err
    assert f"module {module} is not what" in cli("eval", "run", "out=again").err
    assert [read(f"{run}/result.json")["eval"]["return"] for run in ("run", "again")] == [5, 10]


def test_a_run_knows_how_a_script_registered_the_id(monkeypatch):
    words = ["task=gym", "task.id=Mine-v0", *BRIEF, "out=run"]

    def register(gain):
        spec = gymnasium.envs.registration.EnvSpec(
            "Mine-v0", Line, max_episode_steps=9, kwargs={"gain": gain}
        )
        monkeypatch.setitem(gymnasium.registry, "Mine-v0", spec)

    register(0.5)
    navsim.train(words)
    register(0.1)
    with pytest.raises(navsim.ConfigError, match="environment Mine-v0 was defined differently"):
        navsim.train(words)


@pytest.mark.parametrize("where", ["plugin", "script"])
def test_a_term_is_known_by_the_users_modules_that_it_calls(monkeypatch, where):
    helper = write("elsewhere/my_gains.py", "def gain(): return 1")
    monkeypatch.syspath_prepend("elsewhere")
    monkeypatch.delitem(sys.modules, "my_gains", raising=False)
    code = "import navsim, my_gains\n@navsim.register_term('it')\n"
    code += "def it(t): return t.success * my_gains.gain()"
    words = ["task=kart", "learner.episodes=5", "rewards.terms.it={type:it,weight:1}", "out=run"]
    if where == "plugin":
        words.append(f"plugins={write('terms/mine.py', code)}")
    else:
        exec(code, {"__name__": "__main__"})
    navsim.train(words)
    write(helper, "def gain(): return 2")
    with pytest.raises(navsim.ConfigError, match="the module my_gains was"):
        navsim.train(words)
    del sys.modules["my_gains"]
