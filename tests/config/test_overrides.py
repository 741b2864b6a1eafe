import subprocess
import sys

import pytest
from helpers import TINY, compose


@pytest.mark.parametrize(
    "typed",
    [
        *([f"rewards.collision_penalty={v}"] for v in ("-500", "-500.0", "-5e2", "−500", "–500")),
        ["+rewards.collision_penalty=-500"],
        ["rewards.terms.collision.weight=-500"],
        ["rewards.terms.collision.weight=-500", "rewards.collision_penalty=-500"],
        ["rewards=safety"],
    ],
)
def test_ways_to_say_the_same_thing(typed):
    expected = compose().to_dict()
    expected["rewards"]["terms"]["collision"]["weight"] = -500
    assert repr(compose(*typed).to_dict()) == repr(expected)


@pytest.mark.parametrize("million", ["1e6", "1_000_000", "1000000.0"])
def test_a_million_steps(million):
    assert repr(compose(f"steps={million}").settings.steps) == "1000000"


@pytest.mark.parametrize(
    "value", ["None", "null", "true", "nan", "inf", "heavy", "'5'", "[1]", "", "1e300"]
)
def test_a_weight_must_be_a_number(refused, value):
    assert "rewards.collision_penalty should" in refused(
        "train", f"rewards.collision_penalty={value}"
    )


@pytest.mark.parametrize(
    ("typed", "said"),
    [
        ("rewards.colision_penalty=-500", "Did you mean 'collision_penalty'?"),
        ("+rewards.colision_penalty=-500", "Did you mean 'collision_penalty'?"),
        ("rewards.terms.colision.weight=-500", "Did you mean 'collision'?"),
        ("rewards.terms.collision=-500", "Set rewards.terms.collision.weight"),
        ("rewards.terms.collision.wieght=-500", "Did you mean 'weight'?"),
        ("+rewards.terms.x={type:action_rat,weight:1}", "Did you mean 'action_rate'?"),
        ("+rewards.terms.x={type:alive}", "rewards.terms.x.weight is missing"),
        (
            "rewards.terms.tracking_fine.sdt=1",
            "'rewards.terms.tracking_fine.sdt'. Did you mean 'std'?",
        ),
        ("rewards.terms.tracking_fine.quantity=goal_distanse", "Did you mean 'goal_distance'?"),
        ("+rewards.terms.collision.schedule={to:1,start:5,end:2}", "end comes before start"),
        ("rewards.collision_penalty=-5 rewards.terms.collision.weight=-6", "are the same setting"),
        ("task=pendulm", "Did you mean 'pendulum'?"),
        ("rewards=safty", "Did you mean 'safety'?"),
        ("zero=[velocty]", "Did you mean 'velocity'?"),
        ("stepz=5", "Did you mean 'steps'?"),
        ("learner.epoch=5", "'learner.epoch'. Did you mean 'epochs'?"),
        ("scene.obstacle=5", "'scene.obstacle'. Did you mean 'obstacles'?"),
        ("robot.limits.sped=5", "'robot.limits.sped'. Did you mean 'speed'?"),
        ("task.observations=[lidr]", "Did you mean 'lidar'?"),
        ("rewards.tracking_fine_std=0", "rewards.tracking_fine_std should be greater than 0"),
        ("gamma=1.5", "gamma should be less than or equal to 1"),
        ("steps=0", "steps should be greater than or equal to 1"),
        ("rewards=sparse zero=[arrival,collision]", "Every weight is 0"),
        ("seed=1,2", "Add -m"),
        ("-m seed=range(0,0)", "has no values"),
        ("-m seed=0,x", "seed should be a valid integer"),
        ("-m seed=range(0,1000000)", "at most 1,000 jobs"),
        ("-m seed=range(0,100) gamma=range(0,1,0.01)", "at most 1,000 jobs"),
        ("-m gamma=0.9,1.5", "gamma should be less"),
        ("-m gamma=0.9,0.8 baseline=0.7", "baseline=0.7 is not one variant"),
        ("-m gamma=0.9,0.8 compare=return", "compare=baseline_return"),
        ("-m seed=0,1 hydra/launcher=joblb", "joblib"),
        ("num_envs=1e9", "num_envs should be less than or equal to 16384"),
        ("num_envs=1000", "at most 256 in PyBullet"),
        (
            "task=kart rewards=safety",
            "The term 'collision' reads 'collision', which this task lacks",
        ),
        (
            "task=kart +rewards.terms.near={type:proximity,weight:0}",
            "'near' reads 'clearance', which this task lacks",
        ),
        ("task=kart scene=open", "task=kart has no use for a scene"),
        ("task=kart scene.size=4", "task=kart has no use for a scene"),
        ("task=kart sim=pybullet", "task=kart has no sim=pybullet"),
        ("task=kart steps=100", "Set learner.episodes"),
        ("learner=q_learning", "Use learner=ppo"),
        ("task.arrival_radius=6", "would start at the goal"),
        ("scene.size=3", "has no room"),
        ("robot.footprint.length=1", "give a radius, or else"),
        ("device=abacus", "Use device=cpu"),
        ("wandb.project=a/b", "none of /"),
        ("eval.sim=fast eval.video=true", "has no camera"),
        ("rewards.terms.<b>x</b>.weight=1", "Cannot read"),
        ("+rewards.terms.a={expr:abs(x)>1,weight:1}", '{expr:"abs(x)"'),
        ("seed", "Write key=value"),
        ("--form x", "Did you mean '--from'?"),
        ("rewards=null", "rewards"),
        ("task=3", "Unknown task"),
        ("eval=3", "eval should be a table"),
        ("seed=${nowhere}", "nowhere"),
    ],
)
def test_bad_input_is_refused_with_its_mend(refused, typed, said):
    assert said in refused("train", *typed.split())


def test_an_unknown_command(refused):
    assert "Did you mean 'train'?" in refused("trian")


def test_a_window_needs_a_display(refused, monkeypatch):
    monkeypatch.delenv("DISPLAY", raising=False)
    monkeypatch.setattr(sys, "platform", "linux")
    assert "no display" in refused("train", "eval.gui=true")


def test_a_positive_penalty_runs_with_a_warning(cli):
    assert (
        "'collision' now has a reward of +500"
        in cli("train", *TINY, "rewards.collision_penalty=500").err
    )
    assert "now pays" not in cli("train", *TINY, "rewards=potential").err


def test_zero_keeps_the_term_and_drops_its_schedule():
    terms = compose("zero=velocity", "+rewards.terms.velocity.schedule={to:5}").to_dict()[
        "rewards"
    ]["terms"]
    assert terms["velocity"] == {"type": "velocity_alignment", "weight": 0}


@pytest.mark.parametrize(
    "words", [["--help"], ["train", "rewards.colision_penalty=1"], ["ablate", "gamma=2"]]
)
def test_help_and_config_errors_do_not_wait_for_torch(words):
    code = f"""
import sys
from navsim.cli.main import main
main({words})
print(sorted({{"torch", "pybullet", "wandb"}} & set(sys.modules)))
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True).endswith("[]\n")


def test_terms_lists_types_quantities_and_short_names(cli):
    lines = [" ".join(line.split()) for line in cli("terms", "task=pendulum").out.splitlines()]
    below = lines.index("tracking_tanh rate 1 - tanh(d / std).") + 1
    assert lines[below] == "quantity=goal_distance, target=0.0, std=1.0"
    assert "pole_angle () rad world From upright, toward +x" in lines
    assert "rewards.effort_weight rewards.terms.effort.weight -0.001" in lines
