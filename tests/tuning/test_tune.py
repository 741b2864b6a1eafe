import os
import shlex
import signal
from pathlib import Path
from statistics import fmean

import pytest
import yaml
from browsers import needs_chromium, opened
from helpers import SHORT_TRACK, TINY, corridor, finish, read, start, wait_for, write
from pytest import approx
from wandb_stand_in import offline_run

import navsim

FINISH = ["tune.require=success_rate >= 0.95", "tune.trials=4", "tune.seeds=2"]
# From this pad reward, landing on it at steps 2, 4, … for ever beats finishing at step 5.
BREAK_EVEN = 10 * 0.95**4 / (0.95**3 / (1 - 0.95**2))


@pytest.fixture(scope="module")
def tuned(tmp_path_factory):
    """From a reward that is gamed."""
    out = tmp_path_factory.mktemp("tunes") / "my tune"
    return navsim.tune(
        [*SHORT_TRACK, *FINISH, "tune.trials=6", "tune.minimize=pad_landings", f"out={out}"]
    )


def configs(folder, pattern):
    return [yaml.safe_load(p.read_text()) for p in Path(folder).glob(f"{pattern}/*/config.yaml")]


@pytest.mark.slow
def test_a_gamed_reward_is_the_first_trial_and_no_other_loophole_is_trained(tuned):
    own, *others = tuned["trials"]
    assert own["overrides"] == [] and own["loophole"] and own["metrics"]["success_rate"] == 0
    assert all(trial["values"]["pad.weight"] < BREAK_EVEN for trial in others)
    assert tuned["status"] == "met" and tuned["audit"]["verdict"] == "clear"


def test_only_the_confirmation_sees_the_test_episodes_and_on_seeds_of_its_own(tuned):
    searching, confirming = (configs(tuned["out"], kind) for kind in ("trial_*", "confirm_*"))
    assert {config["eval"]["split"] for config in searching} == {"validation"}
    assert [config["eval"]["split"] for config in confirming] == ["test"] * 2
    assert not {c["seed"] for c in searching} & {c["seed"] for c in confirming}


def test_the_printed_overrides_and_the_preset_repeat_the_confirmation(cli, tuned):
    said = cli("report", tuned["out"]).out
    confirmed = read(Path(tuned["out"], tuned["runs"][0], "result.json"))["eval"]
    for label in ("Overrides", "Preset"):
        words = shlex.split(said.partition(f"{label}: ")[2].splitlines()[0])
        cli("train", *SHORT_TRACK, *words, f"out={label}")
        assert read(f"{label}/result.json")["eval"] == confirmed


@pytest.mark.slow
@pytest.mark.parametrize(
    "own", [["--config-dir=conf", "experiment=mine"], ["rewards.pad_reward=3"]], ids=str
)
def test_a_preset_that_would_lose_to_the_users_settings_is_not_offered(cli, own):
    write("conf/experiment/mine.yaml", "rewards: {terms: {pad: {weight: 3}}}")
    said = cli("tune", *SHORT_TRACK, *own, *FINISH, "tune.trials=2", "tune.seeds=1", "out=t").out
    assert "Preset:" not in said and "win over the preset" in said
    cli(
        "train",
        *SHORT_TRACK,
        *own,
        *shlex.split(said.partition("Overrides: ")[2].splitlines()[0]),
        "out=r",
    )
    assert 0 < read("r/result.json")["eval"]["terms"]["pad"]["weight"] < BREAK_EVEN


@pytest.mark.slow
@needs_chromium
def test_the_page_shows_the_trials_and_replays_before_and_after(tuned):
    with opened(tuned["out"]) as page:
        assert page.locator(".answer").inner_text().startswith("met: trial")
        page.get_by_label("across", exact=True).select_option(label="episode_length (steps)")
        plot = page.locator(".plane .js-plotly-plot")
        shown = plot.evaluate("plot => plot.data.slice(0, 4).flatMap((trace) => trace.x)")
        assert sorted(shown) == sorted(t["metrics"]["episode_length"] for t in tuned["trials"])
        before, after = page.locator(".player .view figcaption").all_inner_texts()
        assert "timeout" in before and "success" in after
        assert before.split()[2] == after.split()[2]
        assert f"Why trial {tuned['winner']}:" in page.locator(".answer").inner_text()
        verdicts = page.locator("#trials td[data-column=result]").all_inner_texts()
        assert [text == "met" for text in verdicts] == [
            trial["met"] and not trial["loophole"] for trial in tuned["trials"]
        ]


def test_its_figures(cli, tuned):
    cli("figures", tuned["out"], "out=paper")
    assert {p.stem for p in Path("paper").glob("*.pdf")} == {"curves", "trials", "paths"}
    assert "| success (%) | 0.0 | 100.0" in Path("paper/table.md").read_text()


@pytest.mark.slow
def test_what_cannot_be_done_is_unmet_and_the_nearest_is_named(cli):
    said = cli(
        "tune", *SHORT_TRACK, *FINISH, "tune.require=steps_to_finish <= 3", "out=t", status=1
    ).out
    assert read("t/tune.json")["status"] == "unmet" and "unmet: the nearest of 4 trials" in said
    assert "It misses steps_to_finish <= 3: steps_to_finish is 5" in said
    assert "No trial met steps_to_finish <= 3, even alone." in said


@pytest.mark.slow
def test_a_loophole_is_unmet_though_every_metric_is_met(cli):
    space = "tune.space={pad:{weight:[2,5]}}"
    said = cli(
        "tune", *SHORT_TRACK, *FINISH, "tune.require=pad_landings >= 1", space, "out=t", status=1
    )
    result = read("t/tune.json")
    assert result["requirements"][0]["met"] and "finds a loophole" in said.out
    assert [trial["status"] for trial in result["trials"]] == ["trained", *["loophole"] * 3]
    assert len(configs("t", "trial_*")) == 1 and "its reward has a loophole" in said.out


@pytest.mark.slow
def test_when_every_finalist_has_a_loophole_the_next_best_is_tried():
    unscreened = ["audit.enabled=false", "tune.seeds=1", "rewards.pad_reward=50"]
    goal = ["tune.require=episode_length <= 100", "tune.maximize=pad_landings"]
    result = navsim.tune(
        [*SHORT_TRACK, *FINISH, *unscreened, *goal, "tune.space={pad:{weight:[0.1,50]}}"]
    )
    assert result["status"] == "met" and "was passed over" in " ".join(result["warnings"])
    assert result["trials"][result["winner"]]["values"]["pad.weight"] < BREAK_EVEN


@pytest.mark.slow
def test_figures_keep_the_doubts_of_a_met_tune(cli):
    cli("tune", *SHORT_TRACK, *FINISH, "tune.trials=2", "tune.seeds=1", "out=t")
    assert navsim.figures("t")["warnings"] == [
        "One seed gives no interval, so another may not do the same."
    ]


@pytest.mark.slow
def test_luck_on_the_validation_episodes_does_not_make_it_met():
    """The metric is 1 on any validation episode, and 0 on a test episode."""
    from navsim_tasks.kart.task import Kart

    @navsim.register_task("lucky")
    class Lucky(Kart):
        def simulation(self, setup):
            os.environ["SPLIT"] = setup.split
            return super().simulation(setup)

        def metrics(self, episode):
            return {"luck": float(os.environ["SPLIT"] != "test")}

    result = navsim.tune([*SHORT_TRACK, *FINISH, "task.name=lucky", "tune.require=luck > 0.5"])
    assert all(trial["met"] for trial in result["trials"]) and result["status"] == "unmet"
    os.environ.pop("SPLIT", None)


@pytest.mark.slow
def test_a_killed_search_goes_on_and_more_trials_extend_it(cli):
    words = ["tune", *SHORT_TRACK, *FINISH, "out=t"]
    killed = start(*words)
    wait_for(lambda: list(Path("t").glob("trial_1/*/result.json")))
    os.killpg(killed.pid, signal.SIGKILL)
    killed.communicate()
    assert "unfinished" in cli("report", "t", status=2).err
    done = {path: path.stat().st_mtime_ns for path in Path("t").glob("*/*/result.json")}
    cli(*words)
    first = read("t/tune.json")["trials"]
    cli(*words, "tune.trials=5")
    assert [t["values"] for t in read("t/tune.json")["trials"][:-1]] == [t["values"] for t in first]
    assert done == {path: path.stat().st_mtime_ns for path in done}
    assert "another space" in cli(*words, "tune.space={pad:{weight:[0.1,0.2]}}", status=2).err


@pytest.mark.slow
def test_a_finished_tune_is_audited_again_only_under_other_settings(cli):
    words, audit = ["tune", *SHORT_TRACK, *FINISH, "tune.trials=2", "out=t"], "t/audit_1/audit.json"
    cli(*words, "audit.starts=2")
    written = Path(audit).stat().st_mtime_ns
    cli(*words, "audit.starts=2")
    assert Path(audit).stat().st_mtime_ns == written
    cli(*words, "audit.starts=3")
    assert Path(audit).stat().st_mtime_ns > written


@pytest.mark.slow
def test_an_edited_preset_outlasts_a_repeat_of_the_tune(cli):
    words = ["tune", *SHORT_TRACK, *FINISH, "tune.trials=2", "tune.seeds=1", "out=t"]
    cli(*words)
    preset = Path("t/conf/rewards/tuned.yaml")
    found = preset.read_text()
    for number, weight in enumerate((0.125, 0.25), 1):
        edited = yaml.safe_load(found)
        edited["terms"]["pad"]["weight"] = weight
        preset.write_text(yaml.safe_dump(edited))
        assert f"rewards=tuned_earlier_{number}" in cli(*words).err
    cli(*words)
    assert preset.read_text() == found and len(list(preset.parent.iterdir())) == 3
    shown = cli(
        "train", "task=kart", "--config-dir", "t/conf", "rewards=tuned_earlier_1", "--cfg", "job"
    )
    assert yaml.safe_load(shown.out)["rewards"]["terms"]["pad"]["weight"] == 0.125


def test_a_confirmation_in_one_simulator_is_not_taken_for_one_in_another(cli):
    brief = ["tune.trials=1", "tune.seeds=1", "audit.search=false", "workers=1", "out=t"]
    # A rate that is no share may be asked to exceed 1.
    goal = ["+metrics.yaw_rate={expr:turn_rate}", "tune.require=yaw_rate >= 1.5"]
    cli("tune", *TINY, *brief, *goal, status=1)
    error = cli("tune", *TINY, *brief, *goal, "eval.sim=pybullet", status=2).err
    assert "eval.sim was fast and is now pybullet" in error


@pytest.mark.slow
def test_an_objective_that_was_never_measured_is_unmet(cli):
    never = ["task.max_steps=3", "tune.trials=1", "tune.seeds=1", "audit.search=false", "out=t"]
    said = cli("tune", *TINY, *never, "tune.minimize=time_to_goal", status=1).out
    assert "unmet" in said and "time_to_goal was not measured" in said


@pytest.mark.slow
def test_under_a_launcher_the_trials_go_to_one_wandb_group():
    words = [*SHORT_TRACK, *FINISH, "tune.trials=2", "tune.seeds=1", "wandb.mode=offline", "out=t"]
    finish(start("tune", *words, "hydra/launcher=joblib", "hydra.launcher.n_jobs=1"))
    records = [offline_run(folder) for folder in [*Path("t").glob("*/seed_*"), "t"]]
    assert len(records) == 5 and len({record["group"] for record in records}) == 1
    assert records[-1]["summary"]["status"] == "met"


@pytest.mark.slow
def test_a_failed_trial_costs_only_itself(cli):
    space = "tune.space={pad:{weight:[0.1,0.2]},odd:{expr:'sqrt(k)',k:[-1,3],weight:0.01}}"
    cli("tune", *SHORT_TRACK, *FINISH, space, "audit.enabled=false", "tune.trials=6", "out=t")
    for trial in read("t/tune.json")["trials"][1:]:
        assert (trial["status"] == "failed") == (trial["values"]["odd.params.k"] < 0)


@pytest.mark.slow
def test_a_gymnasium_environment_with_a_metric_of_ones_own():
    own = [
        "+metrics.effort={expr:costs_effort}",
        "+rewards.terms.calm={expr:costs_effort,weight:-0.01}",
    ]
    small = ["steps=2000", "eval.episodes=4", "audit.search=false", "tune.trials=2", "workers=1"]
    result = navsim.tune([*corridor(), *own, *FINISH, *small, "tune.maximize=effort"])
    assert [dimension["key"] for dimension in result["space"]] == ["calm.weight"]
    runs = [read(Path(result["out"], run, "result.json")) for run in result["runs"]]
    efforts = [run["eval"]["metrics"]["effort"] for run in runs]
    assert result["confirmed"]["effort"]["mean"] == approx(fmean(efforts))


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ([], "Say what the robot must do"),
        (["tune.require=succes_rate >= 0.9"], "Did you mean 'success_rate'"),
        (["tune.require=success >= 0.9"], "'success_auc' or 'success_rate'"),
        (["tune.minimize=time_to_gaol"], "Did you mean 'time_to_goal'"),
        (["tune.require=success_rate >= 95"], "at most 1"),
        (["tune.require=spl"], "not a comparison"),
        (["tune.minimize=spl", "tune.maximize=spl"], "one objective"),
        (["tune.maximize=spl", "tune.space={velocity:{weight:3}}"], "0 ranges"),
        (["tune.maximize=spl", "tune.space={}"], "0 ranges"),
        (["tune.maximize=spl", "tune.space={velocty:{weight:[1,3]}}"], "velocty"),
        (["task=kart", "zero=pad", "tune.maximize=success_rate"], "nothing to search"),
    ],
)
def test_bad_input_is_refused_before_any_trial(refused, words, cause):
    assert cause in refused("tune", *TINY[:2], *words)
