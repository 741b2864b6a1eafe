import numpy as np
import pytest
from helpers import KART, TINY, env_of, read, write

import navsim

FORWARD, BACK = [[1.0]], [[-1.0]]


def outcomes(moves, *overrides):
    """Of each step of a kart, which starts on square 0 and moves by one."""
    with env_of("task=kart", *overrides) as env:
        steps = [env.step(np.array(move)).transition for move in moves]
    return [next((name for name, flag in t.outcome.items() if flag), "") for t in steps]


def test_success_must_hold_for_steps_in_a_row_within_one_episode():
    moves = [FORWARD, FORWARD, BACK, FORWARD, FORWARD, FORWARD, FORWARD, FORWARD, FORWARD]
    ends = outcomes(moves, "task.success=square >= 2", "task.success_hold=3")
    assert ends == ["", "", "", "", "", "success", "", "", ""]


def test_a_failure_beats_success_and_takes_its_name():
    rules = ["task.success=square == 2", "task.failures.retreat=square < before.square"]
    assert outcomes([FORWARD, BACK, FORWARD, FORWARD], *rules) == ["", "retreat", "", "success"]
    assert outcomes([FORWARD] * 2, rules[0], "task.failures.far=square > 1") == ["", "far"]


def test_a_rule_may_build_on_the_tasks_own_and_no_weight_changes_it():
    rules = ["task.success=success and step > 100", "task.finish=4", "task.pad=2"]
    assert outcomes([FORWARD] * 4, *rules[1:]) == ["", "", "", "success"]
    assert outcomes([FORWARD] * 4, *rules, "rewards.finish_reward=1e9") == [""] * 4


def test_quantities_build_on_each_other_and_may_be_observed():
    defined = ["task.quantities.twice=2 * square", "task.quantities.moved=twice - before.twice"]
    with env_of("task=kart", *defined, "task.observations=[twice,moved]") as env:
        seen = [env.observe().tolist()]
        seen += [env.step(np.array(m)) and env.observe().tolist() for m in (FORWARD, FORWARD, BACK)]
    assert seen == [[[0, 0]], [[2, 2]], [[4, 2]], [[2, -2]]]


def test_the_bearing_and_the_starting_distance():
    with env_of("sim=fast", "scene=urban", "task.max_steps=20", num_envs=8) as env:
        task = env.task
        for _ in range(30):
            env.step(np.tile([1, 0.5], (8, 1)))
            now, layouts = env.state.arrays, [task.layout(env.setup, int(s)) for s in env.seeds]
            goals, starts = np.array([(it.goal, it.start[:2]) for it in layouts]).swapaxes(0, 1)
            way = (goals - now["position"]) @ [1, 1j] / np.exp(1j * now["yaw"])
            assert now["goal_bearing"] == pytest.approx(np.angle(way), abs=1e-4)
            assert now["start_distance"] == pytest.approx(np.hypot(*(goals - starts).T))


@pytest.mark.parametrize(
    ("override", "said"),
    [
        ("task.success=sped < 1", "task.success, column 1"),
        ("task.success=lidar > 1", "must give one number"),
        ("task.success=arrival > 1", "no quantity 'arrival'"),
        ("task.success_hold=0", "task.success_hold"),
        ("task.failures.collision=speed > 1", "the task has such an outcome"),
        ("task.quantities.speed=1", "there is such a quantity"),
        ("task.quantities.a=a + 1", "no quantity 'a'"),
        ("task.sucess=speed < 1", "Did you mean 'success'"),
    ],
)
def test_bad_rules(refused, override, said):
    assert said in refused("train", *TINY, override)


@pytest.mark.slow
def test_what_presumes_the_tasks_own_success_is_withheld(cli, refused):
    rule = "task.success=goal_distance < 0.3 and speed < 0.1"
    said = cli("train", *TINY, rule, "task.failures.near=clearance < 9", "out=run").err
    evaluated = read("run/result.json")["eval"]
    assert "spl is left out" in said and "spl" not in evaluated["metrics"]
    assert evaluated["outcomes"] == {"success": 0, "collision": 0, "near": 1, "timeout": 0}
    assert "presumes" in refused("train", "-m", *TINY, rule, "seed=0,1", "compare=spl")


@pytest.mark.parametrize("rule", ["task.success=goal_distance < 3", "task.failures.x=speed > 9"])
def test_scripts_for_other_rules_never_clear_a_reward(rule):
    found = navsim.audit(["rewards=sparse", rule, "audit.search=false"])
    assert found["verdict"] == "unknown" and found["findings"][0]["kind"] == "rules_changed"


def test_a_finite_task_stays_exact_under_other_rules():
    found = navsim.audit(["task=kart", "task.success=square >= 2", "task.success_hold=3"])
    assert found["exact"] and found["behaviours"]["solve"]["success_rate"] == 1


def test_the_seed_decides_a_random_quantity():
    write(
        "dice.py",
        """import navsim

@navsim.register_quantity("gust")
class Gust(navsim.DerivedQuantity):
    def read(self, state):
        return self.random.normal(2)
""",
    )
    env = navsim.make_env([*KART, "plugins=dice.py"])

    def gusts(seed):
        return [env.reset(seed=seed)[1]["gust"].tolist(), env.step(1)[-1]["gust"].tolist()]

    assert gusts(0) == gusts(0) != gusts(1) and gusts(0)[0] != gusts(0)[1]
