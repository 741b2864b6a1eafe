import random
from pathlib import Path

import numpy as np
import pytest
import torch
from helpers import TINY, compose, env_of, raw_value, read, rows, transition, write
from random_expressions import number

import navsim
from navsim import ConfigError, RewardManager
from navsim.reward.expression.expression import Expression

AS_EXPRESSIONS = [
    ({"type": "alive"}, "1"),
    ({"type": "success"}, "success"),
    ({"type": "arrival"}, "success"),
    ({"type": "failure"}, "failure"),
    ({"type": "timeout"}, "timeout"),
    ({"type": "collision"}, "collision"),
    ({"type": "collision", "only": "pedestrian"}, "collision and hit_pedestrian"),
    ({"type": "action_l2"}, "sum(action ** 2)"),
    ({"type": "action_rate"}, "sum((action - previous_action) ** 2)"),
    ({"type": "jerk"}, "norm(acceleration - before.acceleration) / dt"),
    ({"type": "tracking_tanh", "std": 5}, "1 - tanh(goal_distance / 5)"),
    ({"type": "tracking_gaussian", "std": 4}, "exp(-(goal_distance / 4) ** 2)"),
    ({"type": "progress"}, "before.goal_distance - goal_distance"),
    ({"type": "potential"}, "before.goal_distance - (0 if terminated else gamma * goal_distance)"),
    (
        {"type": "velocity_alignment"},
        "1 - norm(velocity - target_velocity) / norm(target_velocity)",
    ),
    ({"type": "goal_speed"}, "dot(velocity, target_velocity) / norm(target_velocity)"),
    ({"type": "heading"}, "cos(atan2(waypoint[1], waypoint[0]))"),
    ({"type": "proximity"}, "clip(1 - clearance / 0.5, 0, 1)"),
    ({"type": "personal_space", "margin": 2}, "relu(1 - pedestrian_clearance / 2)"),
    ({"type": "time_to_collision"}, "relu(1 - time_to_collision / 3)"),
]


def test_each_built_in_term_written_as_an_expression_gives_the_same_values():
    built_in = RewardManager(
        {"terms": {f"t{k}": {**term, "weight": 1} for k, (term, _) in enumerate(AS_EXPRESSIONS)}}
    )
    written = RewardManager(
        {
            "terms": {
                f"t{k}": {"expr": text, "weight": 1} for k, (_, text) in enumerate(AS_EXPRESSIONS)
            }
        }
    )
    assert {term["type"] for term, _ in AS_EXPRESSIONS} >= set(navsim.terms()["types"]) - {
        "expr",
        "pad",
        "keep_right",  # which looks at each person in turn
    }
    rng, was_nonzero = np.random.default_rng(0), torch.zeros(len(AS_EXPRESSIONS), dtype=bool)
    scene = ["sim=fast", "scene=urban", "scene.goal_distance=[2,4]", "task.max_steps=40"]
    with env_of(*scene, num_envs=64) as env:
        for _ in range(100):
            t = env.step(rng.uniform((0, -1), 1, (64, 2))).transition
            expected = built_in(t).raw_table
            torch.testing.assert_close(written(t).raw_table, expected, atol=1e-5, rtol=1e-5)
            was_nonzero |= expected.any(dim=1)
    assert was_nonzero.all()


def random_step(count=3):
    """As many robots as a vector has items, so that a wrong axis would go unrefused."""
    rng = np.random.default_rng(0)
    shapes = {"a": (), "b": (), "v": (3,), "m": (2, 3)}
    before, after = (
        {n: rng.normal(size=(count, *s)).tolist() for n, s in shapes.items()} for _ in "ba"
    )
    return transition(before, after, rng.uniform(-1, 1, (count, 2)).tolist(), dt=0.1)


def test_random_expressions_agree_with_numpy():
    rng, t = random.Random(0), random_step()
    for _ in range(500):
        ours, theirs = number(rng, rng.randint(1, 4))
        robots = [
            {
                "np": np,
                "dt": 0.1,
                "before_a": t.before["a"][k].item(),
                "action": t.action[k].numpy(),
            }
            | {name: value[k].double().numpy() for name, value in t.after.items()}
            for k in range(3)
        ]
        expected = [float(eval(theirs, robot)) for robot in robots]
        assert Expression(ours, "it").number(t).tolist() == pytest.approx(
            expected, rel=1e-3, abs=1e-4
        ), ours


def test_random_text_gives_a_value_or_a_clear_refusal():
    words = [
        "a",
        "b",
        "v",
        "m",
        "before",
        ".",
        "action",
        "success",
        "0",
        "1",
        "2",
        "1e400",
        "1j",
        "99999999999999999999",
        "-1",
        "0.5",
        "+",
        "-",
        "*",
        "**",
        "/",
        "//",
        "%",
        "@",
        "^",
        "~",
        "<",
        "==",
        "is",
        "in",
        "(",
        ")",
        "(",
        ")",
        "[",
        "]",
        "[",
        "]",
        "{",
        "}",
        ",",
        ":",
        ":=",
        "if",
        "else",
        "and",
        "or",
        "not",
        "lambda",
        "for",
        "None",
        "...",
        "min",
        "norm",
        "clip",
        "any",
        "'x'",
        "f'{a}'",
        "__import__",
        "\\",
        "\x00",
        "\n",
        "é",
        "∞",
        "#",
        ";",
        "=",
    ]
    rng, t, values = random.Random(0), random_step(), 0
    for _ in range(6000):
        parts = rng.choices(words, k=rng.randint(0, 6))
        if rng.random() < 0.5:  # a sound one, spoilt in one place
            sound = number(rng, 2)[0]
            place = rng.randrange(len(sound))
            parts = [sound[:place], *parts[:1], sound[place + rng.randint(0, 2) :]]
        try:
            value = Expression(rng.choice(["", " "]).join(parts), "my.key").number(t)
        except ConfigError as error:
            assert str(error).startswith("my.key") and "\n" not in str(error)
        else:
            assert value.shape == (3,) and value.dtype == torch.float32
            values += 1
    assert 300 < values < 3000


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (
            "relu(0.8 - clearence)",
            "column 12 of `relu(0.8 - >>clearence)`: there is no quantity 'clearence'. "
            "Did you mean 'clearance'",
        ),
        ("before.sped", "Did you mean 'speed'"),
        ("sqroot(speed)", "Did you mean 'sqrt'"),
        ("lidar", "gives shape (32,), and must give one number"),
        ("sum(lidar + goal)", "shape (32,) and (2,)"),
        ("goal[2]", "there is no item 2"),
        ("min(speed)", "needs a vector"),
        ("speed ^ 2", "For a power, write **."),
        ("lidar.min()", "Write min(...)."),
        ("(speed", "was never closed"),
        ("log(speed - 9)", "returned nan"),
        ("__import__('os').system('touch hacked')", "cannot have this"),
        ("open('hacked', 'w')", "no function 'open'"),
        ("speed.__class__", "cannot have this"),
        ("[x for x in lidar]", "cannot have this"),
        ("1+" * 1000 + "1", "over 2,000 characters"),
        ("-" * 70 + "1", "nested over 64 deep"),
    ],
    ids=lambda text: text[:20],
)
def test_a_mistake_is_refused_before_anything_is_written(refused, text, said):
    error = refused("train", *TINY, f'rewards.terms.it.expr="{text}"', "rewards.terms.it.weight=1")
    assert said in error and ("rewards.terms.it.expr" in error or "The term 'it'" in error)
    assert "Error" not in error and ".py" not in error


def test_a_gate_closes_any_term_even_where_that_is_not_finite():
    t = transition(after={"x": [-1.0, 4.0, 9.0]}, action=[[0.0]] * 3)
    assert raw_value(t, expr="sqrt(x)", when="0 < x < top", params={"top": 5}) == [0, 2, 0]
    assert raw_value(t, type="alive", when="x > 0") == [0, 1, 1]


def test_a_kind_decides_whether_an_expression_is_scaled_by_dt():
    terms = {kind: {"expr": 3, "kind": kind, "weight": 1} for kind in ("rate", "event")}
    paid = RewardManager({"terms": terms, "scale_by_dt": True})(transition(dt=0.5)).weighted
    assert (paid["rate"], paid["event"]) == (1.5, 3)


def test_a_function_is_a_term_and_parameters_may_stand_under_params():
    @navsim.register_term("soft")
    def soft(t, std: float = 1.0):
        return t.after["x"] / std

    t = transition(after={"x": [6.0], "goal_distance": [0.0]})
    assert soft(t).tolist() == raw_value(t, type="soft") == [6]
    assert raw_value(t, type="soft", std=2) == raw_value(t, type="soft", params={"std": 2}) == [3]
    with pytest.raises(ConfigError, match="Did you mean 'std'"):
        raw_value(t, type="soft", params={"sdt": 2})
    fine = navsim.compose(["rewards.terms.tracking_fine.params.std=0.25"])["rewards"]["terms"]
    assert fine["tracking_fine"]["std"] == 0.25


def test_a_users_own_fields_and_names_keep_their_meaning(cli):
    write(
        "mine.py",
        """from dataclasses import dataclass
import navsim

@navsim.register_term("mine")
@dataclass(frozen=True)
class Mine(navsim.RewardTerm):
    when: str = "early"
    params: tuple[float, ...] = ()

    def __call__(self, t):
        return t.after["start_distance"] * len(self.when) * sum(self.params)

@navsim.register_quantity("start_distance")
class One(navsim.DerivedQuantity):
    def read(self, state):
        return state["speed"] * 0 + 1
""",
    )
    term = "rewards.terms.it={type:mine,weight:1,params:{when:late,params:[1,2]}}"
    with pytest.raises(ConfigError, match=r"Write rewards.terms.it.params.when for the parameter"):
        compose("plugins=mine.py", "rewards.terms.it={type:mine,weight:1,when:late}")
    saved = compose("plugins=mine.py", term).reward
    assert saved.parse(saved.to_dict()).terms["it"] == saved.terms["it"]
    with env_of("sim=fast", "plugins=mine.py", term) as env:
        assert env.step(np.zeros((1, 2))).reward.raw["it"] == 12


@pytest.mark.slow
def test_expressions_sweep_ablate_audit_and_log_like_the_rest(cli):
    term = 'rewards.terms.wide={expr:"relu(margin-clearance)",params:{margin:1},weight:-2}'
    margins = "rewards.terms.wide.params.margin=0.01,4"
    cli("ablate", *TINY, term, margins, "ablate.terms=[wide]", "seeds=1", "workers=1", "out=it")
    variants = {v["name"]: v for v in read("it/summary.json")["variants"]}
    raw = [v["metrics"]["reward_raw/wide"]["mean"] for v in variants.values()]
    assert len(raw) == 4 and max(raw[:2]) < 0.1 < 10 < min(raw[2:])
    last = rows(Path("it", variants[f"{margins[:-6]}4,full"]["runs"][0]))[-1]
    assert last["reward/wide"] == pytest.approx(-2 * last["reward_raw/wide"]) != 0
    cli(
        "audit",
        "rewards=sparse",
        "rewards.terms.still.expr=speed < 0.1",
        "rewards.terms.still.weight=50",
        "audit.search=false",
        "out=audit",
        status=1,
    )
    assert read("audit/audit.json")["findings"][0]["terms"] == ["still"]


def test_as_difference_pays_the_change_in_a_rate(refused):
    t = transition(before={"x": [1.0, 3.0]}, after={"x": [2.0, 3.0]}, action=[[0.0], [0.0]])
    assert raw_value(t, expr="x ** 2", as_difference=True) == [3, 0]
    assert "is for a rate" in refused("train", *TINY, "rewards.terms.arrival.as_difference=true")


@pytest.mark.parametrize(
    "text", ["x > 0 and 10 or -1", "x or 5", "x > 0 or -1", "x > 0 and x", "2 * (x > 0 and x + 1)"]
)
def test_and_or_do_not_choose_between_numbers(text):
    with pytest.raises((ConfigError, navsim.RewardError), match="a if condition else b"):
        raw_value(transition(after={"x": [3.0]}), expr=text)


def test_and_or_still_join_flags_and_test_numbers_in_a_condition():
    t = transition(after={"hit": [0.0, 1.0], "x": [3.0, 0.0]}, action=[[0.0]] * 2)
    assert raw_value(t, expr="hit or x > 5") == [0, 1]
    assert raw_value(t, expr="7 if x and not hit else 2") == [7, 2]
    assert raw_value(t, expr=1, when="x and true") == [1, 0]


def test_the_sign_of_nan_is_nan():
    t = transition(after={"x": [-4.0, 0.0, 4.0]}, action=[[0.0]] * 3)
    assert Expression("sign(sqrt(x))", "it").number(t).tolist() == pytest.approx(
        [np.nan, 0, 1], nan_ok=True
    )


@pytest.mark.parametrize(
    "text",
    [
        *("hypot(a, b)", "degrees(a)", "round(9 * a)", "round(a, 2)", "where(a > b, a, 2)"),
        *("log10(abs(a))", "log2(abs(a))", "arctan2(a, b)", "maximum(a, b)", "power(abs(a), b)"),
    ],
)
def test_functions_that_numpy_users_reach_for(text):
    t = random_step()
    expected = eval(text, vars(np) | {name: t.after[name].double().numpy() for name in "ab"})
    assert raw_value(t, expr=text) == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize(
    ("term", "read"),
    [
        ("expr:'1 if goal_distance < before.goal_distance else -1'", "before.goal_distance"),
        ("expr:speed,when:'before.speed > 0'", "before.speed"),
        ("expr:'speed * (1 - collision)'", "collision"),
        ("type:action_rate", "previous_action"),
    ],
)
def test_only_a_function_of_the_state_has_a_difference(refused, term, read):
    added = f"+rewards.terms.it={{{term},weight:1,as_difference:true}}"
    for command in ("train", "terms"):
        assert f"reads {read}, and as_difference is for" in refused(command, "sim=fast", added)


def test_terms_refuses_a_reward_that_could_not_train(refused):
    said = refused("terms", "+rewards.terms.t={expr:no_such_quantity,weight:-1}")
    assert "no quantity 'no_such_quantity'" in said
