import numpy as np
import pytest
from helpers import TINY, by_name, compose, env_of, play, read, rows

import navsim
from navsim import Setup
from navsim.reports.formatting import labelled
from navsim.runs.build import training_env


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        *[(f"reduce:{r}", v) for r, v in {"min": 0, "max": 2, "sum": 4, "last": 0}.items()],
        ("reduce:rms", 1.5**0.5),
        ("reduce:mean", 1),
        ("reduce:mean,when:'step>1'", 1),
        ("reduce:min,when:'step<3'", 1),
        ("reduce:last,when:'action[0]>0'", 2),
        ("reduce:max,when:false", np.nan),
    ],
)
def test_reductions_over_the_squares_1_2_1_0(settings, expected):
    metric = f"metrics.it={{expr:square,{settings}}}"
    with env_of("task=kart", "task.max_steps=4", metric) as env:
        for _ in range(2):
            *_, last = (env.step(np.array([[way]])) for way in (1, 1, -1, -1))
            assert last.metrics["it"] == pytest.approx([expected], nan_ok=True)


def test_the_curves_of_clearance_and_jerk_measure_what_the_evaluation_does():
    rng = np.random.default_rng(0)
    with training_env(compose("sim=fast", "num_envs=4", "task.max_steps=20")) as env:
        played = play(env, lambda _: rng.uniform(-1, 1, (4, 2)), range(8))
        for _, episode in played:
            evaluated = env.task.metrics(episode)
            assert episode.measures.keys() == {"min_clearance", "linear_jerk", "angular_jerk"}
            assert episode.measures == pytest.approx(
                {n: evaluated[n] for n in episode.measures}, rel=1e-3
            )
    assert episode.setup == Setup("fast", 4)


def test_a_metric_appears_wherever_the_built_in_ones_do(cli):
    metrics = [
        'metrics.safe={expr:"clearance>=1",reduce:min}',
        "metrics.room={expr:clearance,reduce:min}",
        "metrics.turn_rate={expr:3}",
    ]
    words = [*TINY, *metrics, "eval.episodes=40", "compare=safe", "workers=1", "out=it"]
    said = cli("train", "-m", *words, "scene.obstacles=0,40").out
    assert read("it/summary.json")["compare"] == "safe" and "300.0%" not in said
    crowded = by_name("it")["scene.obstacles=40"]
    run = navsim.load(f"it/{crowded['runs'][0]}")
    evaluated, room = run.result["eval"], run.episodes["room"]
    assert (
        0 < evaluated["metrics"]["safe"] == (room >= 1).mean() == crowded["metrics"]["safe"]["mean"]
    )
    assert evaluated["metrics"]["room_p5"] == pytest.approx(np.percentile(room, 5))
    assert evaluated["metrics"]["min_clearance_p5"] < evaluated["metrics"]["min_clearance"]
    assert "safe" in evaluated["shares"] and "room" not in evaluated["shares"]
    assert rows(run.path)[-1]["metric/turn_rate"] == 3
    assert "metric/safe" in (run.path.parents[1] / "report.html").read_text()


@pytest.mark.parametrize(
    ("override", "said"),
    [
        ("metrics.it={expr:sped}", "metrics.it.expr, column 1"),
        ("metrics.it={expr:speed,reduce:median}", "'rms' or 'last'"),
        ("metrics.it=speed", "should be a table"),
        ("metrics.steps={expr:speed}", "Rename it"),
        ("metrics.collision_rate={expr:speed}", "Rename it"),
    ],
)
def test_bad_metrics(refused, override, said):
    assert said in refused("train", *TINY, override)


@pytest.mark.parametrize(
    ("name", "label"), [("min_clearance_pct", ""), ("min_clearance_p5", " (m)")]
)
def test_only_a_percentile_has_its_metrics_unit(name, label):
    assert labelled(name, {"min_clearance": "m"}) == name + label
