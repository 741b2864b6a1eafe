import math
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from helpers import BRIEF, TINY, compose, env_of, read, rows
from pytest import approx

import navsim
from navsim.agents.evaluation import evaluate
from navsim.agents.policy import Policy
from navsim.config.requirements import requirements_in
from navsim.env.types import SEEDS
from navsim.runs.requirements.adaptation import Adaptation
from navsim.runs.requirements.costs import Aim, MetricCost, definition_of
from navsim.runs.requirements.measuring import Standing
from navsim.runs.requirements.verdict import decide
from navsim.runs.train import Context, train_run
from navsim.storage.folder import RunFolder

pytestmark = pytest.mark.filterwarnings("ignore::navsim.common.log.NavsimWarning")
FAST = ["sim=fast", "eval.sim=fast", "audit.enabled=false"]
NEAR = [*FAST, "scene.goal_distance=[1.5,3]", "task.max_steps=50", "eval.episodes=40"]


def require(text):
    return f"require='{text}'"


class Straight(Policy):
    privileged = True

    def __init__(self, speed=1.0):
        self.speed = speed

    def act(self, state):
        error = state["goal_bearing"]
        return np.column_stack([self.speed * np.cos(error).clip(0), 2 * error])


def evaluation(*overrides, speed=1.0, episodes=50):
    with env_of(*FAST, *overrides, num_envs=episodes) as env:
        return evaluate(env, Straight(speed), episodes)


def summed_over_episodes(metric, *overrides, aim=(-1, 1, 0), speed=1.0):
    """Each episode's summed cost, and its metric. By default the metric is to be kept low."""
    words, totals = [*FAST, *overrides], np.zeros(50)
    with env_of(*words, num_envs=50) as env:
        cost = MetricCost(definition_of(metric, compose(*words), env), 50)
        cost.aim = Aim(*aim)
        env.with_costs = lambda step: (changes.append(cost(step)), step.reward)[1]
        changes, live = [], np.ones(50, bool)
        env.reset(seeds=np.array(SEEDS["test"][:50]))
        while live.any():
            step = env.step(Straight(speed).act(env.state.arrays))
            totals += changes[-1] * live
            live[step.done] = False
    column = "steps" if metric == "episode_length" else metric
    return totals, np.array([row.get(column, np.nan) for row in evaluation(*overrides).rows])


@pytest.mark.parametrize(
    ("metric", "definition"),
    [
        ("m", "{expr:speed,reduce:sum,when:'step>3'}"),
        ("m", "{expr:'-speed*(step>1)',reduce:min}"),
        ("m", "{expr:'yaw*(step>1)',reduce:last}"),
        ("episode_length", "{expr:1}"),
        ("reward_raw/velocity", "{expr:1}"),
    ],
)
def test_an_episodes_costs_add_up_to_its_metric(metric, definition):
    totals, values = summed_over_episodes(metric, f"+metrics.m={definition}")
    assert values.std() > 0 and totals == approx(values, rel=1e-4, abs=1e-4)


@pytest.mark.parametrize("metric", ["average", "rms", "spl"])
def test_other_costs_rank_episodes_as_the_metric_does(metric):
    own = ["+metrics.average={expr:clearance}", "+metrics.rms={expr:clearance,reduce:rms}"]
    totals, values = summed_over_episodes(metric, *own)
    assert np.corrcoef(totals, values)[0, 1] > 0.7


@pytest.mark.slow
@pytest.mark.parametrize("reduce", ["mean", "rms", "max"])
def test_a_limit_on_speed_costs_nothing_below_it_and_parking_earns_nothing(reduce):
    words = [f"+metrics.m={{expr:speed,reduce:{reduce}}}", "scene=open", "task.max_steps=60"]
    parked, slow, quick, quicker = (
        summed_over_episodes("m", *words, aim=(-1, 1, 0.5), speed=speed)[0]
        for speed in (0, 0.45, 0.7, 1)
    )
    assert not parked.any() and not slow.any()
    assert 0 < quick.mean() < quicker.mean() / 2


def test_a_floor_costs_each_step_beneath_it():
    words = ["+metrics.m={expr:clearance,reduce:min}"]
    totals, least = summed_over_episodes("m", *words, aim=(1, 0, 0.5))
    assert 0 < (least < 0.5).mean() < 1 and np.array_equal(totals > 0, least < 0.5)


@pytest.mark.slow
def test_a_robot_can_be_required_to_slow_down_near_obstacles():
    near = '+metrics.near={expr:speed,reduce:mean,when:"clearance < 0.8"}'
    result = navsim.train([*FAST, near, require("success_rate >= 0.9 and near <= 0.5")])
    assert result["eval"]["success_rate"] >= 0.9 and result["eval"]["metrics"]["near"] <= 0.5


def test_a_verdict_has_the_value_and_its_interval():
    found = evaluation()
    clearances = np.array([row["min_clearance"] for row in found.rows])
    rate, mean = found.summary.success_rate, clearances.mean()
    text = f"success_rate >= {rate} and 9 < 2 * min_clearance and min_clearance_p5 >= 0"
    success, doubled, tail, either = decide(
        compose(require(f"{text} and (spl > 2 or spl < 1)")), found
    )
    assert (success.value, success.met, success.is_close) == (rate, True, True)
    for end in (success.low, success.high):  # Wilson's ends lie 1.96 of their own errors away
        assert abs(end - rate) == approx(1.96 * math.sqrt(end * (1 - end) / 50), rel=1e-3)
    half = 2.0096 * clearances.std(ddof=1) / math.sqrt(50)
    expected = [2 * (mean + side * half) for side in (0, -1, 1)]
    assert [doubled.value, doubled.low, doubled.high] == approx(expected, rel=1e-3)
    assert not (doubled.met or doubled.is_close)
    assert tail.value == approx(np.percentile(clearances, 5)) and either.met


def test_a_robot_that_stands_still_meets_nothing_unless_that_is_allowed():
    idle = evaluation(speed=0)
    room, time = decide(compose(require("min_clearance > 0.1 and time_to_goal < 9")), idle)
    assert (room.met, room.gave_up, time.met, time.value) == (False, True, False, None)
    assert decide(compose(require("min_clearance > 0.1 and success_rate >= 0")), idle)[0].met


def test_weights_wait_for_success_are_bounded_and_back_off():
    words, idle = [*FAST, "scene=open", require("episode_length <= 5")], evaluation(speed=0)
    good, weights = evaluation("scene=open"), []
    with env_of(*words) as env:
        adaptation = Adaptation(compose(*words), env, {})
    for k, validated in enumerate([idle, *[good] * 12, idle, idle], 1):
        adaptation.adapt(
            SimpleNamespace(steps=k, policy_state={"k": k}, learner={}), validated, k / 24
        )
        weights.append(-adaptation.row()["weight/cost_episode_length"])
    assert weights[0] == 0 and weights[2] / weights[1] == approx(1.65, abs=0.01)
    assert weights[11] == weights[12] == approx(40 * weights[1])
    assert weights[14] == approx(0.49 * weights[12])
    assert adaptation.state.chosen["steps"] == 13 and not adaptation.state.is_done


def test_a_small_factor_still_gives_a_cost():
    (requirement,) = requirements_in("episode_length / 3600 <= 0.001")
    assert Standing.of(requirement, evaluation()).slopes() == {
        "episode_length": approx(-1 / 3600, 0.01)
    }


def test_the_budget():
    def limit(*overrides):
        return compose("sim=fast", *overrides).settings.require_steps

    asked = require("spl > 0.5")
    assert [limit(), limit(asked), limit(asked, "steps=9000")] == [None, 12_000_000, None]
    assert limit(asked, "require_steps=3000000") == 3_000_000


@pytest.mark.slow
def test_it_meets_a_metric_of_the_users_own_and_shows_how(cli):
    words = [*NEAR, "+metrics.pace={expr:speed}", "steps=60000", "num_envs=64"]
    assert navsim.train([*words, "out=plain"])["eval"]["metrics"]["pace"] > 0.55
    asked = require("pace <= 0.5 and success_rate >= 0.7")
    said = cli("train", *words, asked, "require_steps=400000", "out=run").out
    result, logged = read("run/result.json"), rows("run")
    assert [own["met"] for own in result["requirements"]] == [True, True]
    assert result["requirements"][0]["value"] == approx(result["eval"]["metrics"]["pace"])
    assert result["eval"]["metrics"]["pace"] <= 0.5
    assert "cost_pace" in said and "may not learn under the last ones" in said
    assert logged[0]["weight/cost_pace"] == 0 > logged[-1]["weight/cost_pace"]
    assert "margin/pace" in logged[-1] and "margin/pace" in Path("run/report.html").read_text()
    assert "cost_pace" not in result["eval"]["terms"]
    assert sum(result["influence"].values()) == approx(1) and result["influence"]["cost_pace"]
    cli("eval", "run", "out=again")
    assert read("again/result.json")["eval"] == result["eval"]
    assert "Did you mean 'pace'" in cli("eval", "run", require("pase <= 1"), status=2).err
    assert "unmet: pace <= 0.1" in cli("eval", "run", require("pace <= 0.1"), status=1).out


@pytest.mark.slow
def test_the_test_episodes_decide_nothing_in_training(monkeypatch):
    words = [*NEAR, "steps=40000", "num_envs=64", require("min_clearance >= 2")]
    first = navsim.train([*words, "out=a"])
    monkeypatch.setitem(SEEDS, "test", SEEDS["test"][500:])
    second = navsim.train([*words, "out=b"])
    assert rows("a") == rows("b") and rows("a")[-1]["weight/cost_min_clearance"] < 0
    assert first["requirements"][0]["value"] != second["requirements"][0]["value"]


@pytest.mark.slow
def test_the_weights_survive_a_resume():
    cfg = compose(*NEAR, "steps=80000", "num_envs=64", require("episode_length <= 3"))

    def interrupt(row, progress):
        if progress > 0.6:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        train_run(cfg, run := RunFolder(Path("run")), Context(), interrupt)
    earlier = rows("run")
    result = train_run(cfg, run, Context(), lambda row, progress: None)
    before, after = (
        row["weight/cost_episode_length"] for row in rows("run")[len(earlier) - 1 :][:2]
    )
    assert result.resumed and rows("run")[: len(earlier)] == earlier
    assert before < 0 and 0.69 < after / before < 1.66
    assert sum("margin/episode_length" in row for row in rows("run")) == 24


@pytest.mark.parametrize("path", ["run", "run/checkpoint.pt"])
def test_a_policy_stopped_past_the_usual_budget_is_still_called_unfinished(path):
    asked = require("episode_length < 1")
    cfg = compose(*NEAR, "steps=4000", "require_steps=40000", "num_envs=16", asked)

    def interrupt(row, progress):
        if row["env_steps"] > 8000:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        train_run(cfg, RunFolder(Path("run")), Context(), interrupt)
    with pytest.warns(UserWarning, match="unfinished: .* of 40,000 steps"):
        navsim.load_policy(path)


def test_a_sweep_counts_its_seeds(cli):
    asked = require("success_rate >= 0 and episode_length < 1")
    said = cli("train", *TINY, asked, "seeds=2", "workers=1", "out=sweep", status=1).out
    assert "success_rate >= 0 is met on 2 of 2" in said and "< 1 is met on 0 of 2" in said


@pytest.mark.parametrize(
    ("command", "text", "said"),
    [
        ("ablate", "spl > 0.9", "hide what it does"),
        ("train", "min_clearence > 1", "Did you mean 'min_clearance'"),
        ("train", "success_rate >= 95", "at most 1"),
        ("train", "collision_rate <= 5", "at most 1"),
        ("train", "spl", "not a comparison"),
        ("train", "min_pedestrian_distance >= 0.3", "there are no people"),
        ("train", "min_pedestrian_distance_p5 >= 0.3", "there are no people"),
        ("train", "contacts < 1", "Add task.on_collision=continue"),
        ("train", "success_auc > 0.5", "not measured per episode"),
    ],
)
def test_bad_requirements_are_refused(refused, command, text, said):
    assert said in refused(command, *TINY, require(text))


@pytest.mark.slow
def test_tune_reads_it_and_its_trials_have_no_costs(cli):
    brief = ["tune.trials=1", "tune.seeds=1", "audit.search=false", "workers=1"]
    both = require("success_rate >= 0.99"), "tune.require='spl >= 0'"
    cli("tune", *TINY, *brief, *both, "out=tuned", status=1)
    texts = [own["text"] for own in read("tuned/tune.json")["requirements"]]
    assert texts == ["success_rate >= 0.99", "spl >= 0"]
    assert not any("cost_" in path.read_text() for path in Path("tuned").rglob("metrics.jsonl"))


@pytest.mark.slow
def test_an_impossible_requirement_leaves_the_task_solved(cli):
    said = cli("train", "sim=fast", *BRIEF[1:], require("time_to_goal <= 2"), "out=run", status=1)
    assert "traded off against success_rate" in said.out and "conflict" not in said.out
    assert read("run/result.json")["eval"]["success_rate"] > 0.8


def test_a_compound_requirement_gives_each_metric_and_not_its_margin(cli):
    asked = require("not collision_rate > 0.2 and (angular_jerk < 1 or episode_length < 200)")
    words = [*TINY, "scene=open", "task.max_steps=2", asked, "out=run"]  # too short to crash
    said = " ".join(cli("train", *words, status=1).out.split())
    crashes, either = read("run/result.json")["requirements"]
    assert crashes["value"] is None and crashes["metrics"]["collision_rate"]["mean"] == 0
    assert either["value"] is None and either["metrics"]["episode_length"]["mean"] == 2
    assert "not collision_rate > 0.2, with collision_rate at 0 [" in said
    assert "and episode_length at 2" in said
