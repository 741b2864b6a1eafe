import pytest
from helpers import read, recipe, term_plugin, write
from pytest import approx

import navsim
from navsim.audits.auditor import quick_audit


def term(kind, weight):
    return f"+rewards.terms.extra={{type:{kind},weight:{weight}}}"


def audit(*overrides):
    return navsim.audit(overrides)


def kinds(result):
    return {finding["kind"]: finding for finding in reversed(result["findings"])}


@pytest.mark.parametrize(
    ("overrides", "verdict", "behaviour"),
    [
        ([], "fragile", "hover"),
        (["rewards=precision"], "clear", None),
        (["rewards.arrived_reward=4000"], "clear", None),
        (["rewards.arrived_reward=500"], "loophole", "hover"),
        (["task.arrival_radius=0.5"], "loophole", "hover"),
        (["rewards=exploration"], "loophole", "hover"),
        (["gamma=0.995"], "loophole", "hover"),
        ([term("alive", -100)], "loophole", "crash_at_once"),
        ([term("action_l2", -100)], "loophole", "idle"),
        ([term("alive", -10)], "clear", None),
        ([term("action_l2", -1), "rewards.arrived_reward=4000"], "clear", None),
        (["rewards=sparse"], "clear", None),
        (["rewards=potential"], "clear", None),
        (["task=pendulum"], "clear", None),
        (["task=pendulum", term("alive", 1)], "loophole", "dodge"),
        (["audit.scripts=false", "audit.starts=2"], "unknown", None),
    ],
    ids=str,
)
def test_verdict(overrides, verdict, behaviour):
    result = quick_audit(recipe(*overrides)).to_dict()
    assert result["verdict"] == verdict
    assert next((finding["behaviour"] for finding in result["findings"]), None) == behaviour


def test_a_users_term_is_judged_by_what_it_does():
    spin = term_plugin("a.py", "turning", "30 * t.after['turn_rate'].abs()")
    assert (
        quick_audit(recipe("rewards=sparse", *spin)).to_dict()["findings"][0]["behaviour"] == "spin"
    )
    copy = term_plugin("b.py", "arrival_helper", "10 * (1 - (t.after['goal_distance'] / 5).tanh())")
    theirs, ours = (
        quick_audit(recipe(*o)).to_dict() for o in (copy, ["rewards.tracking_coarse_weight=20"])
    )
    assert theirs["verdict"] == ours["verdict"] == "loophole"
    assert theirs["behaviours"]["hover"]["discounted_return"] == approx(
        ours["behaviours"]["hover"]["discounted_return"]
    )


def test_a_timeout_does_not_end_the_income_unless_gamma_is_one():
    def idle(gamma):
        result = quick_audit(
            recipe("rewards=sparse", term("alive", 1), f"gamma={gamma}", "audit.starts=2")
        )
        return result.to_dict()["behaviours"]["idle"]["discounted_return"]

    assert (idle(0.999), idle(1)) == approx((1000, 300))


@pytest.mark.parametrize(
    ("overrides", "best", "verdict", "opens_at"),
    [
        ([], 18.513, "loophole", 0.794),
        (["rewards=kart_once"], 8.439, "clear", None),
        (["rewards.pad_reward=0"], 6.634, "clear", None),
        (["rewards=kart_progress"], 14.029, "clear", None),
        (["rewards.move_weight=-1"], 1.044, "fragile", 2.303),
        (["rewards.move_weight=-1", "rewards.pad_reward=3"], 7.769, "loophole", 2.303),
        (["gamma=1"], 16 * 2 + 10, "loophole", 10 / 18),  # 16 landings still leave time to finish
    ],
    ids=str,
)
def test_the_kart_exactly(overrides, best, verdict, opens_at):
    result = quick_audit(recipe("task=kart", *overrides)).to_dict()
    assert result["verdict"] == verdict
    assert max(b["discounted_return"] for b in result["behaviours"].values()) == approx(
        best, abs=5e-4
    )
    if opens_at:
        assert result["findings"][0]["break_even"]["pad"] == approx(opens_at, abs=5e-4)


def test_a_loophole_fails_the_command_and_its_mends_pass_it(cli):
    said = cli("audit", "rewards=exploration", "out=found", status=1).out
    result = read("found/audit.json")
    finding = result["findings"][0]
    assert result["format"] == 1 and "park 1.01 m from the goal" in said
    assert set(finding["terms"]) == {"tracking_coarse", "tracking_fine"}
    assert kinds(result)["late_finish"]["behaviour"] == "dawdle" and result["yardstick"] == "solve"
    assert [mend["kind"] for mend in finding["mends"]] == ["cause", "weight"]
    for mend in finding["mends"]:
        assert (
            quick_audit(recipe("rewards=exploration", *mend["overrides"])).ranking.verdict
            == "clear"
        )
    assert "pad.once=true" in cli("audit", "task=kart", "rewards.pad_reward=3", status=1).out
    cli("audit", "task=kart", "rewards=kart_once")


@pytest.mark.parametrize(
    ("overrides", "kind", "said"),
    [
        (["task=pendulum", "gamma=0.99"], "horizon", "beyond the 100-step horizon"),
        (
            ["task=pendulum", "task.start={position:0,speed:0,angle:0,angular_speed:0}"],
            "idle_succeeds",
            "100%",
        ),
        (["task=pendulum", "task.start.angle=20"], "starts_in_failure", "start in pole_fell"),
        (
            ["task=pendulum", "rewards=pendulum_sparse", "rewards.failure_penalty=-0.001"],
            "tiny_penalty",
            "costs only 0.001",
        ),
        (["task=kart", "rewards.move_weight=-1", "rewards=kart_once"], "constant", "move"),
        (["task=kart", "rewards=kart_once", "rewards.finish_reward=1e6"], "dwarfs", "finish"),
        (["task=kart", "rewards=kart_once", term("failure", -1)], "always_zero", "extra"),
        (["rewards=sparse", term("alive", 5)], "free_reward", "from extra"),
        (["rewards=sparse", "zero=arrival"], "tie", "Nothing favours the job"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_warnings(overrides, kind, said):
    assert said in kinds(audit(*overrides, "audit.starts=8"))[kind]["message"]


def test_sound_rewards_get_no_warnings_and_the_crash_rate_is_where_the_returns_cross():
    assert [f for f in audit("task=pendulum")["findings"] if f["severity"] != "note"] == []
    result = audit("rewards=sparse")
    job, crash = (
        result["behaviours"][name]["discounted_return"] for name in ("solve", "crash_at_once")
    )
    (note,) = result["findings"]
    assert f"until {job / (job - crash):.0%} of tries fail" in note["message"]


def test_train_warns_of_a_loophole_without_stopping(cli):
    words = ["train", "task=kart", "learner.episodes=5", "eval.episodes=1"]
    assert "has a loophole" in cli(*words).err
    assert "loophole" not in cli(*words, "audit.enabled=false").err


@pytest.mark.parametrize(("pay", "verdict"), [(1.0, "loophole"), (0.05, "clear")])
def test_search_alone_judges_a_task_with_no_scripts(pay, verdict):
    write(
        "ledge.py",
        """
from dataclasses import dataclass
import numpy as np
from navsim import Actions, Quantity, Simulation, Task, register_task

class Walk(Simulation):
    def __init__(self, count): self.x = np.zeros(count)
    def reset(self, envs, seeds): self.x[envs] = 2 + seeds % 10 / 10
    def step(self, action): self.x = np.minimum(self.x - 0.2 * action[:, 0], 4)
    def read(self): return {"goal_distance": self.x}

@register_task("ledge")
@dataclass(frozen=True, kw_only=True)
class Ledge(Task):
    defaults = {"steps": 30_000, "gamma": 0.95, "task": {"max_steps": 60}, "rewards": {"terms": {
        "win": {"type": "success", "weight": 5},
        "near": {"type": "tracking_tanh", "weight": 1, "std": 2}}}}
    def quantities(self): return {"goal_distance": Quantity()}
    def actions(self): return Actions(("pace",), ("m/s",), (1.0,))
    def simulation(self, setup): return Walk(setup.num_envs)
    def outcomes(self, state): return {"success": state["goal_distance"] < 0}
""",
    )
    result = audit(
        "plugins=ledge.py", "task=ledge", "audit.search=true", f"rewards.terms.near.weight={pay}"
    )
    assert (result["verdict"], result["yardstick"], result["searched"]) == (
        verdict,
        "search_eager",
        True,
    )
    assert verdict == "clear" or result["findings"][0]["behaviour"] == "search_shy"


def test_a_finite_tasks_state_is_more_than_its_policy_sees():
    result = audit(
        "task=kart", "rewards=kart_once", "rewards.pad_reward=4", "task.observations=[square]"
    )
    assert (result["verdict"], result["exact"]) == ("clear", True)


def test_terms_that_read_the_clock_are_scored_as_played():
    late = audit("task=kart", "rewards=kart_once", term("timeout", 1000))
    assert (late["verdict"], late["exact"]) == ("loophole", False)
    assert late["behaviours"]["exploit"]["terms"]["extra"] == approx(1000 * 0.95**39)
    early = "+rewards.terms.early={type:tracking_tanh,weight:1,quantity:step,std:10}"
    assert audit("task=kart", "rewards=kart_once", early)["verdict"] == "clear"


def test_a_mend_can_follow_a_command_that_uses_long_names():
    words = ["task=kart", "rewards.terms.finish.weight=5", "rewards.terms.pad.weight=1"]
    mends = kinds(audit(*words))["loophole"]["mends"]
    assert [audit(*words, *mend["overrides"])["verdict"] for mend in mends] == ["clear"] * 2


def test_search_does_not_mind_a_config_that_asks_for_a_video(cli):
    small = ["steps=500", "num_envs=8", "task.max_steps=5", "audit.starts=2", "audit.scripts=false"]
    cli("audit", "audit.search=true", "eval.video=true", *small, "out=audit", status=1)
    assert read("audit/audit.json")["searched"]


@pytest.mark.parametrize(("penalty", "is_tiny"), [(-200, False), (-1, True)])
def test_a_penalty_for_one_kind_of_collision_is_seen(penalty, is_tiny):
    only = ["rewards.terms.collision.only=obstacle", f"rewards.collision_penalty={penalty}"]
    assert ("tiny_penalty" in kinds(audit("rewards=sparse", *only))) == is_tiny
