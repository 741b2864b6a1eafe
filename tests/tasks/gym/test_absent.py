"""A value that the environment did not give is absent, and never 0."""

import math
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from helpers import by_name, env_of, line, play, read
from line import Line
from pytest import approx

import navsim

BRIEF = ["steps=240", "num_envs=2", "eval.episodes=2"]
STUCK = {"reports": "at_end", "gain": 0}  # 5 away for good, which only its last step says


def episode_of(*overrides, action=-1):
    with env_of(*overrides) as env:
        return next(play(env, lambda env: np.array([[action]]), [0]))[1]


def raw(term, *overrides):
    episode = episode_of(*overrides, f"rewards.terms.it={{weight:1,{term}}}")
    return episode.raw[:, episode.terms.index("it")].tolist()


def test_a_robot_that_cannot_move_never_succeeds():
    result = navsim.train([*line(**STUCK), "task.success=final_distance < 0.5", *BRIEF])
    assert result["eval"]["outcomes"] == {"success": 0, "failure": 0, "timeout": 1}


@pytest.mark.parametrize(
    ("rule", "step"),
    [
        ("final_distance < 9", 30),
        ("final_distance != 1", 30),
        ("final_distance", 30),
        ("min(final_distance, 1) < 2", 30),
        ("0 if final_distance > 9 else 1", 30),
        ("all([final_distance, 1])", 30),
        ("sign(final_distance) >= 0", 30),
        ("final_distance < 9 or step == 4", 4),
        ("step == 3 and not present(final_distance)", 3),
        ("step == 2 and not (step > 9 and final_distance > 1)", 2),
    ],
)
def test_a_rule_first_holds_when_it_is_known_to(rule, step):
    episode = episode_of(*line(**STUCK), f"task.success='{rule}'", "task.on_success=end")
    assert (episode.outcome, episode.steps) == ("success", step)


def test_negating_an_absent_value_is_refused_and_the_fix_works(cli):
    words = [*line(**STUCK), "task.success=step == 5 and not bumped", "task.on_success=end"]
    said = cli("train", *words, *BRIEF, status=2).err
    assert "did not give 'bumped'" in said and "task.info_defaults.bumped=0" in said
    assert episode_of(*words, "task.info_defaults.bumped=0").steps == 5


@pytest.mark.parametrize(
    ("term", "each"),
    [
        ("type:progress,quantity:distance", 0.5),
        ("expr:'before.distance - distance'", 0.5),
        ("expr:distance,as_difference:true", -0.5),
        ("expr:'distance < 9',as_difference:true", 0),
        ("expr:'obs[0]',when:'distance < 9',as_difference:true", -0.5),
        ("expr:gained", 0.5),
    ],
)
def test_the_first_step_has_no_difference_where_reset_gives_nothing(term, each):
    gained = "task.quantities.gained=before.distance - distance"
    assert raw(term, *line(), gained) == [0] + [each] * 9


@pytest.mark.parametrize(
    ("term", "last"),
    [
        ("expr:final_distance", 5),
        ("expr:'10 * (final_distance < 9)'", 10),
        ("expr:'3 if final_distance < 9 else 0'", 3),
        (
            "type:tracking_tanh,std:5,quantity:final_distance,when:'present(final_distance)'",
            1 - math.tanh(1),
        ),
    ],
)
def test_a_term_adds_nothing_on_a_step_that_lacks_its_input(term, last):
    assert raw(term, *line(**STUCK), "task.success=0") == approx([0] * 29 + [last])


@pytest.mark.parametrize(
    "term", ["type:tracking_tanh,quantity:final_distance", "expr:'step + final_distance'"]
)
def test_a_term_whose_meaning_is_then_unclear_is_refused(cli, term):
    words = [*line(**STUCK), "task.success=0", f"rewards.terms.it={{weight:1,{term}}}"]
    said = cli("train", *words, *BRIEF, status=2).err
    assert "reads 'final_distance', which is absent at step 1" in said


def test_a_nan_of_the_terms_own_making_still_stops_it():
    with pytest.raises(navsim.RewardError, match="returned nan"):
        raw("expr:'sqrt(-distance)'", *line())
    with pytest.raises(navsim.RewardError, match="must be finite"):
        episode_of(*line(), "task.quantities.root=sqrt(obs[0] - 4)")


def test_metrics_count_only_the_steps_that_have_the_value():
    metrics = [f"metrics.{how}={{expr:final_distance,reduce:{how}}}" for how in ("mean", "min")]
    near = "metrics.near={expr:'final_distance < 0.5',reduce:max}"
    episode = episode_of(*line(**STUCK), "task.success=0", *metrics, near)
    assert episode.measures == {"mean": 5, "min": 5, "near": 0}


def test_a_memory_begins_with_the_first_value():
    @navsim.register_quantity("furthest")
    class Furthest(navsim.DerivedQuantity):
        def read(self, state):
            return state["distance"]

        def update(self, t):
            return t.before["furthest"].maximum(t.after["distance"])

    assert raw("expr:furthest", *line()) == [4.5] * 10


def test_a_policy_and_the_audit_cope_with_absent_values():
    words = [*line(), "task.observations=[obs,distance,bumped]", "task.noise.obs=0.1"]
    words += ["rewards.terms.on={type:progress,quantity:distance,weight:1}"]
    assert navsim.train([*words, "steps=4000", "eval.episodes=2"])["eval"]["success_rate"] == 1
    audit = navsim.audit([*words, "audit.search=false", "audit.starts=2"])
    assert audit["behaviours"]["idle"]["raw"]["on"] == 0


@pytest.mark.parametrize(
    ("kwargs", "more", "key"),
    [
        ({"reports": "never"}, [], "is_success"),
        ({"reports": "late"}, ["task.max_steps=20"], "is_success"),
        (STUCK, ["task.max_steps=20", "task.success=final_distance < 9"], "final_distance"),
    ],
)
def test_a_key_of_success_that_never_comes_is_an_error(cli, kwargs, more, key):
    said = cli("train", *line(**kwargs), *more, *BRIEF, "out=run", status=2)
    assert f"info['{key}'], which never came" in said.err and "task.success" in said.err
    assert "Success:" not in said.out and not Path("run/result.json").exists()
    cli("eval", "run", "task.success=abs(obs[0]) < 99", "out=again")  # the training is not lost
    assert read("again/result.json")["eval"]["success_rate"] == 1


def test_it_is_an_error_for_an_audit_and_for_a_whole_sweep_too(cli):
    words = [*line(reports="never"), *BRIEF, "workers=1"]
    assert "never came" in cli("audit", *words, "audit.search=false", status=2).err
    assert "never came" in cli("train", *words, "seeds=1", status=2).err


@pytest.mark.slow
def test_a_variant_that_never_succeeds_counts_if_another_shows_the_key():
    words = [*line(reports="on_arrival"), "task.kwargs.gain=0,9", "task.kwargs.stays=false"]
    navsim.sweep([*words, "steps=2000", "eval.episodes=2", "workers=1", "out=sweep"])
    assert by_name("sweep")["task.kwargs.gain=0"]["metrics"]["success_rate"]["mean"] == 0
    assert read("sweep/summary.json")["failed"] == []


def wrapped_steps(env, quantities, **term):
    env = gymnasium.wrappers.TimeLimit(env, 30)
    env = navsim.RewardWrapper(env, quantities, {"terms": {"it": {"weight": 1, **term}}})
    env.reset(seed=0)
    steps = []
    while not (steps and (steps[-1][2] or steps[-1][3])):
        steps.append(env.step(np.float32([-1 if len(steps) < 10 else 0])))
    return steps


@pytest.mark.parametrize(
    "quantities", [lambda _, info: info, lambda _, info: {"distance": info.get("distance")}]
)
def test_the_wrapper_gives_no_difference_from_an_absent_value(quantities):
    steps = wrapped_steps(Line(), quantities, type="progress", quantity="distance")
    assert [step[1] for step in steps] == [0] + [0.5] * 9


def test_the_wrapper_takes_a_vector_that_comes_and_goes():
    def quantities(seen, info):
        return {"push": [3, 4] if "bumped" in info else None}

    steps = wrapped_steps(Line(), quantities, expr="norm(push)")
    assert [step[1] for step in steps] == [0, 5] + [0] * 8


@pytest.mark.parametrize(("gain", "outcome"), [(0.5, "success"), (0, "timeout")])
def test_the_wrapper_keeps_a_success_at_the_time_limit(gain, outcome):
    steps = wrapped_steps(Line(gain=gain, stays=True), lambda *_: {}, type="success")
    *_, reward, terminated, truncated, info = steps[-1]
    assert (info["outcome"], terminated, truncated) == (outcome, False, True)
    assert info["is_success"] == reward == (outcome == "success")
    assert [step[4]["is_success"] for step in steps[8:10]] == [False, gain > 0]


@pytest.mark.parametrize("text", ["bumped and not before.bumped", "bumped - before.bumped"])
def test_an_edge_of_a_sparse_key_is_refused_and_never_lost(text):
    term = f"expr:'{text}',when:'step == 2'"
    with pytest.raises(navsim.RewardError, match=r"task\.info_defaults\.bumped=0"):
        raw(term, *line())
    assert raw(term, *line(), "task.info_defaults.bumped=0") == [0, 1] + [0] * 8


@pytest.mark.parametrize("quantity", ["distance", "twice"])
def test_a_nan_that_the_environment_gives_is_not_absent(quantity):
    words = [*line(reports="nan_later"), "task.success=0"]
    assert episode_of(*words).steps == 10  # nothing reads it
    words += ["task.quantities.twice=2 * distance"] * (quantity == "twice")
    with pytest.raises(navsim.RewardError, match=r"returned nan .* step 4|must be finite"):
        raw(f"type:progress,quantity:{quantity}", *words)
    with pytest.raises(navsim.RewardError, match=r"returned nan .* step 4"):
        wrapped_steps(Line("nan_later"), lambda _, info: info, type="progress", quantity="distance")
