"""Every command from Python, as in a notebook."""

import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
from helpers import KART, read, rows, write
from pytest import approx

import navsim

SMALL = {"task": "kart", "learner": {"episodes": 10}, "eval.episodes": 2, "audit.enabled": False}


def test_a_dict_flat_or_nested_says_what_a_list_does():
    listed = ["rewards=safety", "rewards.velocity_weight=3", "zero=[arrival]", "out='a, b'"]
    listed += ["learner.hidden=[8,8]", "+rewards.terms.x={type:alive,weight:-1e-05}", "seed=2"]
    flat = {"rewards": "safety", "rewards.velocity_weight": np.float32(3), "zero": ["arrival"]}
    flat |= {"out": Path("a, b"), "learner.hidden": (8, 8), "seed": np.int64(2)}
    flat |= {"rewards.terms.x": {"type": "alive", "weight": -1e-5}}
    assert navsim.compose(flat) == navsim.compose(listed)
    assert navsim.compose({"scene": {"obstacles": 3}})["scene"]["obstacles"] == 3
    with pytest.raises(navsim.ConfigError, match="Did you mean 'collision_penalty'"):
        navsim.compose({"rewards": {"colision_penalty": -500}})
    with pytest.raises(navsim.ConfigError, match="as a list or a dict"):
        navsim.compose("seed=1")


@pytest.mark.slow
def test_each_command_returns_its_file_and_prints_nothing(capfd):
    def as_saved(result, name):
        return result == {**read(Path(result["out"], name)), "out": result["out"]}

    trained = navsim.train(SMALL)
    assert as_saved(trained, "result.json") and as_saved(
        navsim.report(trained["out"]), "result.json"
    )
    again = navsim.evaluate(trained["out"], {"rewards.pad_reward": 0})
    assert as_saved(again, "result.json") and again["eval"]["terms"]["pad"]["weight"] == 0
    assert as_saved(navsim.export(trained["out"], {"out": "deploy"}), "policy.json")
    audit = navsim.audit({"task": "kart", "audit.mends": False})
    assert as_saved(audit, "audit.json") and audit["verdict"] == "loophole"
    assert navsim.terms({"task": "kart"})["aliases"]["rewards.pad_reward"]["value"] == 2
    assert capfd.readouterr().out == ""

    run = navsim.load(trained["out"])
    assert run.config["learner"]["episodes"] == 10 and run.result["steps"] == trained["steps"]
    assert [row.dropna().to_dict() for _, row in run.curves.iterrows()] == rows(trained["out"])
    assert run.episodes["return"].tolist() == [trained["eval"]["return"]] * 2


@pytest.mark.slow
def test_a_sweep_from_a_dict_and_its_frames(capfd):
    grid = {"gamma": [0.9, 0.8], "zero": ["move"], "task.observations": [["square"], ["on_pad"]]}
    summary = navsim.sweep({**SMALL, **grid, "seeds": 2, "baseline": None}, progress=True)
    assert "training 100%" in capfd.readouterr().out
    names = [f"gamma={g},task.observations=[{o}]" for g in (0.9, 0.8) for o in ("square", "on_pad")]
    assert [variant["name"] for variant in summary["variants"]] == names

    sweep = navsim.load(summary["out"])
    assert sweep.config["gamma"] == 0.9 and sweep.result | {"out": summary["out"]} == summary
    assert len(sweep.curves) == 4 * 2 * 2 and "reward/pad" in sweep.curves
    means = sweep.episodes.groupby(["variant", "seed"])["steps"].mean()
    for variant in summary["variants"]:
        assert means[variant["name"]].tolist() == variant["metrics"]["episode_length"]["values"]
    assert len(navsim.evaluate(summary["out"], {"eval.episodes": 1})["variants"]) == 4


def test_a_failed_job_raises_with_the_summary_of_the_others():
    @navsim.register_term("picky")
    class Picky(navsim.RewardTerm):
        def __call__(self, t):
            assert t.gamma != 0.8 or t.after["step"][0] < 5, "not at this gamma"
            return t.success

    term = {"rewards.terms.picky": {"type": "picky", "weight": 1}}
    with pytest.raises(navsim.SweepError, match="not at this gamma") as caught:
        navsim.sweep({**SMALL, **term, "gamma": [0.9, 0.8]})
    assert [len(variant["runs"]) for variant in caught.value.summary["variants"]] == [1, 0]


CELL = """
from __future__ import annotations
from dataclasses import dataclass
import navsim
from navsim import Positive

SCALE = {scale}
def scaled(value): return SCALE * value

@navsim.register_term("flat")
@dataclass(frozen=True)
class Flat(navsim.RewardTerm):
    size: Positive = 1.0
    def __call__(self, t): return scaled(self.size) {sign} 0 * t.after["step"]
"""
FLAT = [*KART, "task.max_steps=5", "+rewards.terms.flat={type:flat,weight:1}"]


@pytest.mark.slow
def test_a_script_without_a_main_guard_can_ablate_its_own_term():
    more = f"""
print("ran")
summary = navsim.ablate({FLAT} + ["seeds=1", "ablate.terms=[flat]"])
print([v["metrics"]["reward_raw/flat"]["mean"] for v in summary["variants"]])
"""
    said = subprocess.check_output([sys.executable, "-c", CELL.format(scale=3, sign="+") + more])
    assert said.decode().splitlines() == ["ran", "[15.0, 15.0]"]


def test_a_term_that_was_redefined_makes_another_run():
    def train(before="", **changes):
        code = CELL.format(**{"scale": 3, "sign": "+"} | changes).replace("annotations", "division")
        exec(compile(before + code, "cell", "exec"), {"__name__": __name__})
        return navsim.train([*FLAT, "out=run"])

    assert train() == train(before="# the same cell, run again\n")
    for change in ({"scale": 4}, {"sign": "-"}):
        with pytest.raises(navsim.ConfigError, match="term type flat was defined differently"):
            train(**change)


def test_a_term_that_cannot_reach_a_worker_is_refused_before_any_job():
    with write(Path("file"), "").open() as file, pytest.raises(navsim.ConfigError) as caught:
        handle = file.buffer

        @navsim.register_term("tied")
        @dataclass(frozen=True)
        class Tied(navsim.RewardTerm):
            def __call__(self, t):
                return t.success * handle.readable()

        navsim.sweep([*KART, "+rewards.terms.tied={type:tied,weight:1}", "seeds=2", "out=sweep"])
    assert "term type tied cannot be sent" in str(caught.value) and not Path("sweep").exists()


@pytest.mark.slow
def test_copies_of_an_environment_differ_unless_they_are_given_a_seed():
    def first(*more, **options):
        return navsim.make_env(["sim=fast", *more]).reset(**options)[0]

    assert len({first().tobytes() for _ in range(4)}) == 4
    assert first("seed=0") == approx(first("seed=0")) and first(seed=1) == approx(first(seed=1))
    starts = [navsim.make_vec_env({"sim": "fast"}, 2).reset()[0] for _ in range(2)]
    assert starts[0] != approx(starts[1])
