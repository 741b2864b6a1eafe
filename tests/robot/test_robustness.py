"""What `export` says that a policy tolerates, and what a run says of commands that chatter."""

import shlex

import numpy as np
import pytest
from helpers import TINY, env_of, play, read

import navsim

TRAINING = ["sim=fast", "eval.sim=fast", "steps=600000"]


@pytest.mark.slow
def test_tolerates_is_the_last_level_that_costs_no_more_than_five_points(cli):
    cli("train", *TRAINING, "audit.enabled=false", "out=run")
    said = " ".join(cli("export", "run", "out=policy").out.split())
    tolerates = read("policy/policy.json")["tolerates"]
    assert list(tolerates) == ["action_delay", "motor_lag", "lidar_noise"]
    assert f"{tolerates['action_delay']:g} s of delay" in said

    def success_rate(steps):
        words = ["eval.split=validation", "eval.episodes=300", f"task.action_delay={steps}"]
        return navsim.evaluate("run", words)["eval"]["success_rate"]

    steps = round(tolerates["action_delay"] / 0.1)
    next_level = min(level for level in (1, 2, 3, 4, 5, 7, 10) if level > steps)
    assert success_rate(steps) >= success_rate(0) - 0.05 > success_rate(next_level)


@pytest.mark.slow
def test_a_policy_that_mostly_fails_has_no_figures(cli):
    cli("train", *TINY, "out=run")
    assert "too few to measure" in " ".join(cli("export", "run").out.split())
    assert read("run/policy.json")["tolerates"] is None


@pytest.mark.parametrize(("size", "period", "chatters"), [(0.5, 1, 1), (0.5, 8, 0), (0.02, 1, 0)])
def test_chatter_is_a_turn_command_that_keeps_changing_sign(size, period, chatters):
    def act(env):
        return np.array([[1, size * (-1) ** (env.state["step"].item() // period)]])

    places = ["scene.start=[-8,0,0]", "scene.goal=[-5,0]", "scene.bounds=[-10,-10,10,10]"]
    with env_of("sim=fast", "scene=layout", *places) as env:
        ((_, episode),) = play(env, act, [0])
        assert episode.success and env.task.manners(episode)["chattering"].is_shown == chatters


@pytest.mark.slow
def test_the_printed_term_cures_chatter(cli):
    tempting = '+rewards.terms.flip={expr:"-action[1] * previous_action[1]",weight:8}'
    said = " ".join(cli("train", *TRAINING[:2], tempting, "out=run").out.split())
    assert "flip its turn command" in said
    cure = shlex.split(said.partition("To cure it, add ")[2].partition(" ")[0])
    assert "flip its turn" not in cli("train", *TRAINING[:2], tempting, *cure, "out=cured").out
    before, after = (read(f"{run}/result.json")["eval"] for run in ("run", "cured"))
    assert after["metrics"]["angular_jerk"] < before["metrics"]["angular_jerk"] / 2
    assert after["success_rate"] > 0.9
