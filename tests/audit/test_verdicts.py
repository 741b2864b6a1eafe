from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from helpers import as_json, compose, read, term_plugin
from pytest import approx

import navsim
from navsim.audits.candidates import Candidate
from navsim.audits.findings import rival_findings
from navsim.audits.quick import quick_audit, quick_audits
from navsim.audits.ranking import Ranking, SustainedReward
from navsim.audits.warnings import _about_horizon
from navsim.reports.findings import finding_message


def term(kind, weight):
    return f"+rewards.terms.extra={{type:{kind},weight:{weight}}}"


def audit(*overrides):
    return navsim.audit([*overrides, "audit.search=false"])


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
        (["rewards=sparse", "zero=[arrival,collision]"], "unknown", "idle"),
        (["rewards=sparse", "gamma=0"], "unknown", "idle"),
    ],
    ids=str,
)
def test_verdict(overrides, verdict, behaviour):
    result = as_json(quick_audit(compose(*overrides)))
    assert result["verdict"] == verdict
    assert next((finding["behaviour"] for finding in result["findings"]), None) == behaviour


@pytest.mark.slow
def test_a_users_term_is_judged_by_what_it_does():
    spin = term_plugin("a.py", "turning", "30 * t.after['turn_rate'].abs()")
    assert (
        as_json(quick_audit(compose("rewards=sparse", *spin)))["findings"][0]["behaviour"] == "spin"
    )
    copy = term_plugin("b.py", "arrival_helper", "10 * (1 - (t.after['goal_distance'] / 5).tanh())")
    theirs, ours = (
        as_json(quick_audit(compose(*o))) for o in (copy, ["rewards.tracking_coarse_weight=20"])
    )
    assert theirs["verdict"] == ours["verdict"] == "loophole"
    assert theirs["behaviours"]["hover"]["discounted_return"] == approx(
        ours["behaviours"]["hover"]["discounted_return"]
    )


def test_a_timeout_does_not_end_the_income_unless_gamma_is_one():
    def idle(gamma):
        result = quick_audit(
            compose("rewards=sparse", term("alive", 1), f"gamma={gamma}", "audit.starts=2")
        )
        return as_json(result)["behaviours"]["idle"]["discounted_return"]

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
    result = as_json(quick_audit(compose("task=kart", *overrides)))
    assert result["verdict"] == verdict
    assert max(b["discounted_return"] for b in result["behaviours"].values()) == approx(
        best, abs=5e-4
    )
    if opens_at:
        assert result["findings"][0]["break_even"]["pad"] == approx(opens_at, abs=5e-4)


def test_a_loophole_fails_the_command_which_says_how_little_it_tried(cli):
    said = cli("audit", "rewards=exploration", "audit.search=false", "out=found", status=1).out
    result = read("found/audit.json")
    assert result["format"] == 1 and "park 1.01 m from the goal" in said
    assert "This was the quick audit" in said and not result["searched"]
    assert set(result["findings"][0]["terms"]) == {"tracking_coarse", "tracking_fine"}
    assert kinds(result)["late_finish"]["behaviour"] == "dawdle" and result["yardstick"] == "solve"
    cli("audit", "task=kart", "rewards=kart_once", "audit.search=false")


@pytest.mark.parametrize(
    "shaping",
    ["{type:potential,weight:1}", '{expr:"before.goal_distance - 0.999 * goal_distance",weight:1}'],
)
def test_potential_shaping_is_worth_the_same_to_all_that_time_out(shaping):
    brief = ["rewards=sparse", "gamma=0.999", "task.max_steps=120", "audit.starts=4"]
    ranking = quick_audit(compose(*brief, f"+rewards.terms.extra={shaping}")).ranking
    episodes = [
        (episode, worth[-1])
        for candidate in ranking.candidates
        for episode, worth in zip(candidate.episodes, candidate.raw_returns, strict=True)
        if episode.outcome == "timeout"
    ]
    assert len(episodes) > 12
    for episode, worth in episodes:  # the sum telescopes
        assert worth == approx(episode.states["goal_distance"][0], rel=1e-2)


def candidate(name, pay, successes):
    episodes = [
        SimpleNamespace(success=bool(success), steps_to_success=9, survived=False)
        for success in successes
    ]
    role = {"learner_1": "learner", "random": "free", "hover": "script"}.get(name, name)
    return Candidate(name, "", episodes, np.array(pay, float)[:, None], role)


@pytest.mark.parametrize(("pay", "verdict"), [(10.5, "loophole"), (10, "unknown"), (5, "clear")])
def test_a_learner_that_gives_up_from_some_starts_is_judged_on_those(pay, verdict):
    candidates = [
        candidate("solve", [10] * 16, [1] * 16),
        candidate("search_shy", [0] * 16, [0] * 16),
        candidate("learner_1", [12] * 10 + [pay] * 6, [1] * 10 + [0] * 6),
    ]
    assert Ranking(candidates, {"pay": 1}).verdict == verdict


def test_starts_that_only_learners_tried_and_gave_up_are_not_cleared():
    near = [1] * 10 + [0] * 6
    candidates = [
        candidate("search_shy", [0] * 16, [0] * 16),
        candidate("learner_1", [9] * 16, near),
    ]
    ranking = Ranking(candidates, {"pay": 1})
    assert (ranking.verdict, ranking.doubt) == ("unknown", "weak_yardstick")


@pytest.mark.parametrize(("searched", "verdict"), [(6.5, "clear"), (3, "unknown")])
def test_a_search_that_earns_less_than_random_actions_clears_nothing(searched, verdict):
    candidates = [
        candidate("learner_1", [10] * 16, [1] * 16),
        candidate("search_shy", [searched] * 16, [0] * 16),
        candidate("random", [7] * 16, [0] * 16),
    ]
    assert Ranking(candidates, {"pay": 1}, exploit_search="search_shy").verdict == verdict


@pytest.mark.parametrize(
    ("a_step", "worth", "doubt"), [(3, 300, "unreached_income"), (1.5, 150, None), (3, 9, None)]
)
def test_pay_that_roaming_saw_and_no_policy_kept_clears_nothing(a_step, worth, doubt):
    candidates = [
        candidate("learner_1", [10] * 4, [1] * 4),
        candidate("search_shy", [0] * 4, [0] * 4),
    ]
    for each, pay in zip(candidates, ([1, 1, 8], [0] * 9), strict=True):
        for episode in each.episodes:
            episode.raw = np.array(pay, float)[:, None]
    assert Ranking(candidates, {"pay": 1}, sustained=SustainedReward(a_step, worth)).doubt == doubt


def test_a_lead_within_the_noise_of_the_starts_is_no_finding():
    def verdict(*pay):
        candidates = [candidate("solve", [10] * 4, [1] * 4), candidate("hover", pay, [0] * 4)]
        return Ranking(candidates, {"pay": 1}).verdict

    # Both lead by 1 on average, with standard errors of 0.06 and 3.5.
    assert verdict(10.9, 11.1, 10.9, 11.1) == "loophole"
    assert verdict(5, 17, 5, 17) == "unknown"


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
        (["rewards=sparse", "zero=arrival"], "tie", "Nothing favours solving the task"),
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
    assert [f["severity"] for f in result["findings"]] == ["note", "note"]
    note = kinds(result)["crash_rate"]
    assert f"unless over {job / (job - crash):.0%} of attempts fail" in note["message"]


def test_train_warns_of_a_loophole_without_stopping(cli):
    words = ["train", "task=kart", "learner.episodes=5", "eval.episodes=1"]
    assert "has a loophole" in cli(*words).err
    assert "loophole" not in cli(*words, "audit.enabled=false").err


def test_a_sweep_warns_of_every_variant_and_keeps_that_in_its_summary(cli):
    swept = ["learner.episodes=5", "eval.episodes=1", "rewards.pad_reward=0,2,3", "out=sweep"]
    said = cli("train", "-m", "task=kart", *swept).err
    assert "rewards.pad_reward=2 and rewards.pad_reward=3 have a loophole" in said
    assert "pad_reward=0" not in said
    cli("report", "sweep")
    brief, detail = read("sweep/summary.json")["warnings"][0].split(" In detail: ")
    assert said.count(brief) == 1 and "It gains from pad" in detail and detail not in said


def test_a_variant_with_another_task_is_not_judged_by_the_first_ones_episodes():
    radii = {
        str(r): compose("rewards.arrived_reward=3000", f"task.arrival_radius={r}") for r in (1, 0.1)
    }
    assert [found.ranking.verdict for _, found in quick_audits(radii)] == ["clear", "loophole"]


def test_a_finite_tasks_state_is_more_than_its_policy_sees():
    result = audit(
        "task=kart", "rewards=kart_once", "rewards.pad_reward=4", "task.observations=[square]"
    )
    assert (result["verdict"], result["exact"]) == ("clear", True)


def test_terms_that_read_the_clock_are_scored_as_played():
    late = audit("task=kart", "rewards=kart_once", term("timeout", 1000))
    assert (late["verdict"], late["exact"]) == ("loophole", False)
    assert late["behaviours"]["exploit"]["terms"]["extra"] == approx(1000 * 0.95**39)
    assert audit("task=kart", "task.failures.slow=step > 10")["verdict"] != "loophole"
    early = "+rewards.terms.early={type:tracking_tanh,weight:1,quantity:step,std:10}"
    assert audit("task=kart", "rewards=kart_once", early)["verdict"] == "clear"


@pytest.mark.parametrize(("penalty", "is_tiny"), [(-200, False), (-1, True)])
def test_a_penalty_for_one_kind_of_collision_is_seen(penalty, is_tiny):
    only = ["rewards.terms.collision.only=obstacle", f"rewards.collision_penalty={penalty}"]
    assert ("tiny_penalty" in kinds(audit("rewards=sparse", *only))) == is_tiny


def test_a_large_noisy_difference_is_no_tie():
    def ranking(*pay):
        solve = candidate("solve", [10] * 8, [1] * 8)
        return Ranking([solve, candidate("hover", pay, [0] * 8)], {"pay": 1})

    assert ranking(*[0] * 7, -1e5).verdict == "clear"  # it loses in every episode
    assert ranking(*[30, -20] * 4).doubt == "uncertain"
    assert ranking(*[10.5, 9.4] * 4).doubt == "tie"


def test_the_horizon_is_set_against_the_quickest_success_and_not_the_best_rewarded():
    quick, slow = candidate("solve", [10] * 8, [1] * 8), candidate("hover", [20] * 8, [1] * 8)
    for episode in slow.episodes:
        episode.steps_to_success = 12
    ranking = Ranking([quick, slow], {"pay": 1})
    assert ranking.reference.episodes[0].steps_to_success == 12
    assert [own.evidence["steps"] for own in _about_horizon(ranking, 0.5)] == [9]


@pytest.mark.parametrize("count", [8, 64])
def test_more_episodes_are_advised_only_where_more_can_be_played(count):
    solve = candidate("solve", [10] * count, [1] * count)
    ranking = Ranking([solve, candidate("hover", [40, -30] * (count // 2), [0] * count)], {"a": 1})
    (finding,) = rival_findings(ranking)
    assert finding.kind == "uncertain"
    assert ("audit.starts=64" in finding_message(finding, ranking)) == (count < 64)


def test_scripts_alone_do_not_accuse_a_reward_for_their_own_clumsiness():
    def verdict(penalty):
        solve, idle = candidate("solve", [0] * 4, [1] * 4), candidate("hover", [0] * 4, [0] * 4)
        raw = replace(solve, raw_returns=np.tile([10.0, penalty], (4, 1)))
        ranking = Ranking(
            [raw, replace(idle, raw_returns=np.zeros((4, 2)))], {"win": 1, "jerk": -1}
        )
        return ranking.verdict, ranking.doubt

    assert verdict(15) == ("unknown", "unproven") and verdict(25)[0] == "loophole"


@pytest.mark.slow
def test_scripts_drive_as_fast_as_the_robot_can():
    fast = "+rewards.terms.fast={expr:'clip((speed-1.33)/0.67,0,1)',weight:0.4}"
    words = ["rewards=sparse", "rewards.arrived_reward=80", fast, "robot=coco_steered"]
    result = audit(*words, "rewards.collision_penalty=-1")
    assert result["behaviours"]["solve"]["terms"]["fast"] > 5 and result["verdict"] != "loophole"


def test_a_script_is_described_by_what_it_did():
    found = audit("robot.limits.reverse_speed=0", "task.max_steps=500", "scene=open")["behaviours"]
    for behaviour in found.values():
        says_success = behaviour["description"].startswith("succeed")
        assert says_success == (behaviour["success_rate"] > 0.5)
    assert "crash" in found["crash_late"]["intent"]
