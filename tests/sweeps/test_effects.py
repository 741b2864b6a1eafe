"""The table of effects, on scores that are made up, and on real sweeps."""

import re
import shlex
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from helpers import BRIEF, KART, TINY, by_name, read
from pytest import approx
from scipy import stats

import navsim
from navsim.agents.summary import Meaning
from navsim.config.composer import Composer
from navsim.reports.effects import effects_tables, scene_effects_table
from navsim.reports.hints import hint_lines
from navsim.reports.sentences import TRY_STRONGER, effect_sentences
from navsim.sweeps.conditions import places_of
from navsim.sweeps.effects import default_metrics, effects_of, meanings_of
from navsim.sweeps.plan import SweepPlan
from navsim.sweeps.scores import Scores
from navsim.sweeps.statistics import Conclusion, difference
from navsim.sweeps.summary import Summary, Variant

NEAREST = "min_pedestrian_distance"
MEANINGS = {
    "time_to_goal": Meaning("lower", True, wording=("arrives {} sooner", "arrives {} later")),
    NEAREST: Meaning("higher", True, wording=("passes {} closer", "passes {} further")),
}
JITTER = np.array([-5, -3, -1, 1, 3, 5, 0, 0]) / 1000


def scores(scenes=(), **values):
    count = len(values["success_rate"])
    return Scores(
        seeds=list(range(count)),
        values={name: list(map(float, column)) for name, column in values.items()},
        shares={name for name in values if name.endswith("_rate")},
        units={"time_to_goal": "s", NEAREST: "m"},
        episodes={},
        runs=[None] * count,
        failures=[],
        scenes=scenes,
        meanings=MEANINGS,
    )


def policy(success=0.95, time=9.0, nearest=0.55, in_doorway=None):
    means = {"success_rate": success, "time_to_goal": time, NEAREST: nearest}
    if in_doorway is None:
        return scores(**{name: mean + JITTER for name, mean in means.items()})
    for scene, there in (("hall", nearest), ("doorway", in_doorway)):
        means |= {f"by_scene/{scene}/success_rate": success, f"by_scene/{scene}/{NEAREST}": there}
    return scores(["hall", "doorway"], **{name: mean + JITTER for name, mean in means.items()})


def ablation(**variants):
    """Summarise made-up scores, as an ablation of the terms that the variants' names give."""
    meanings = meanings_of(variants.values())
    compared = default_metrics(meanings, compares_trainings=True)
    effects = effects_of(variants, dict.fromkeys(variants, "full"), compared, meanings)
    entries = [
        Variant(
            name=name,
            label=name,
            conditions="",
            baseline="full",
            overrides=["zero=[]", f"rewards.terms.{name.partition('_x')[0]}.weight=1"],
            runs=[],
            seeds=variant.seeds,
            effects=effects[name],
            conclusion=None,
            difference=None,
            seeds_needed=None,
            split=None,
            rising=False,
            metrics=variant.estimates(),
        )
        for name, variant in variants.items()
    ]
    full = variants["full"]
    return Summary(
        "full",
        compared[0],
        compared,
        meanings,
        list(full.shares),
        full.units,
        [],
        [],
        entries,
        True,
    )


def test_a_cell_is_better_or_worse_or_bounded_and_a_sentence_says_so():
    summary = ablation(full=policy(), no_space=policy(time=8.6, nearest=0.28), no_idle=policy())
    (table,) = effects_tables(summary)
    # Six cells share the 5%. Both sides have the same spread, so there are 14 degrees of freedom.
    bound = stats.t.ppf(1 - 0.05 / 6 / 2, 14) * JITTER.std(ddof=1) * np.sqrt(2 / 8)
    assert 0.0048 < bound < 0.0049
    assert table.rows == [
        ["full", "95.0%", "9 s", "0.55 m"],
        ["no_space", "within ±0.49 pts", "-0.4 s better", "-27 cm worse"],
        ["no_idle", "within ±0.49 pts", "within ±0.0049 s", "within ±0.49 cm"],
    ]
    assert list(effect_sentences(summary)) == [
        "Without space the robot arrives 0.4 s sooner, and passes 27 cm closer.",
        "Without idle the robot shows no clear difference.",
        TRY_STRONGER,
    ]


def test_a_robot_that_parks_is_not_called_polite():
    summary = ablation(full=policy(), no_arrival=policy(success=0.02, time=3, nearest=4))
    assert effects_tables(summary)[0].rows[1] == ["no_arrival", "-93 pts worse", "n/a", "n/a"]
    assert list(effect_sentences(summary)) == ["Without arrival the robot hardly ever succeeds."]


def test_the_seeds_that_park_are_left_out_of_comfort():
    parks = np.arange(8) < 3
    split = policy(success=np.where(parks, 0.02, 0.95), nearest=np.where(parks, 4, 0.55))
    _, variant = ablation(full=policy(), no_arrival=split).variants
    assert variant.effects[NEAREST].mean == approx(JITTER[3:].mean())


def test_seeds_that_go_their_own_way_are_not_called_alike():
    coin = policy(success=np.where(np.arange(8) < 3, 0.45, 0.95))
    (sentence,) = effect_sentences(ablation(full=policy(), no_side=coin))
    assert sentence == (
        "Without side the robot shows no clear difference, but on 3 of 8 seeds it succeeds "
        "50 points less often, which may be chance."
    )


def test_one_seed_that_is_far_out_hides_no_effect():
    """No seed overlaps the baseline's, as in 2 of the 12,870 ways to halve 16 seeds."""
    times = np.array([9.2, 9.3, 9.3, 9.4, 9.5, 9.5, 10, 30])
    assert stats.ttest_ind(times, 9 + JITTER, equal_var=False).pvalue > 0.05
    _, variant = ablation(full=policy(), no_hurry=policy(time=times)).variants
    effect = variant.effects["time_to_goal"]
    assert (effect.conclusion, effect.low) == ("higher", 0)


def test_a_weak_term_is_told_from_one_that_does_nothing():
    summary = ablation(
        full=policy(),
        no_weak=policy(),
        weak_x10=policy(nearest=0.75),
        no_idle=policy(),
        idle_x10=policy(),
    )
    weak, idle = effect_sentences(summary)
    assert weak.startswith("weak is too weak to matter: without weak the robot shows no")
    assert weak.endswith("with weak 10 times as strong the robot passes 20 cm further.")
    assert idle == "idle does nothing that shows, from 0 to 10 times its weight."


def test_a_term_for_doorways_is_judged_in_doorways():
    summary = ablation(full=policy(in_doorway=0.5), no_door=policy(in_doorway=0.2))
    (row,) = scene_effects_table(summary).rows
    assert row[:2] == ["no_door", "min pedestrian distance"]
    assert row[2].startswith("within") and row[3] == "-30 cm worse"
    assert list(effect_sentences(summary)) == [
        "Without door the robot passes 30 cm closer in doorway."
    ]


def null_metrics(rng, kind, seeds):
    """Draw six metrics for a variant's seeds. Every variant has the same distribution."""
    noise = rng.normal(size=(6, seeds))
    shared = rng.normal(size=seeds)
    return {
        "correlated": noise + 2 * shared,
        "two peaks together": 0.02 * noise + (shared > 0),
        "two peaks each": 0.02 * noise + (rng.random((6, seeds)) < 0.5),
        "skewed": np.exp(noise + shared),
    }[kind]


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["correlated", "two peaks together", "two peaks each", "skewed"])
@pytest.mark.parametrize("seeds", [6, 8])
def test_a_table_with_no_true_effect_rarely_claims_one(kind, seeds):
    rng = np.random.default_rng(0)
    metrics = list("abcdef")
    tables = 200
    false_tables = 0
    for _ in range(tables):
        variants = {}
        for name in range(6):
            values = dict(zip(metrics, null_metrics(rng, kind, seeds), strict=True))
            variants[name] = scores(success_rate=np.ones(seeds), **values)
        effects = effects_of(variants, dict.fromkeys(variants, 0), metrics, {})
        cells = [effect for row in effects.values() for effect in row.values()]
        assert len(cells) == 30
        false_tables += any(effect.conclusion.is_difference for effect in cells)
    print(f"false claims in {false_tables} of {tables} tables")
    assert stats.binomtest(false_tables, tables, 0.05, "greater").pvalue > 0.05


@pytest.mark.parametrize(
    ("words", "seeds"),
    [
        (["compare=success_rate"], 5),
        ([], 6),  # 30 cells, and 2 / 4^5 is more than 5% / 30
        (["scene=social", "rewards=social"], 8),  # over 409 cells, and the same for 2 / 4^7
    ],
)
def test_an_ablation_has_the_seeds_to_show_an_effect(words, seeds):
    plan = SweepPlan.of(Composer(), ["sim=fast", *words], ablate=True)
    assert {job.seed for job, _ in plan.jobs} == set(range(seeds))


def test_a_scaled_variant_is_what_its_overrides_compose():
    words = ["rewards=sparse", "+rewards.terms.collision.schedule={to:-30,end:9}"]
    scaled = ["ablate.terms=[collision]", "ablate.scales=[0,0.5,10]", "seeds=1"]
    plan = SweepPlan.of(Composer(), [*words, *scaled], ablate=True)
    assert list(plan.variants) == ["full", "no_collision", "collision_x0.5", "collision_x10"]
    weight = plan.cfg.reward.entries["collision"].weight
    for (job, cfg), scale in zip(plan.jobs, [1, 0, 0.5, 10], strict=True):
        entry = cfg.reward.entries["collision"]
        assert (entry.weight_at(0), entry.weight_at(9)) == (scale * weight, scale * -30)
        assert Composer().compose([*words, *job.overrides]).reward.entries == cfg.reward.entries


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["ablate.scales=[0,1]"], "is the full reward"),
        (["ablate.scales=[-1]"], "ablate.scales"),
        (["ablate.scales=[]"], "ablate.scales"),
        (["ablate.scales=[10]", "ablate.keep_one=true"], "Drop scales"),
        (["compare=[success_rate,pad_landing]"], "Did you mean 'pad_landings'?"),
        (["compare=[success_rate,return]"], "baseline_return"),
    ],
)
def test_an_ablation_that_makes_no_sense_is_refused(refused, words, message):
    assert message in refused("ablate", *KART, *words)


@pytest.mark.parametrize(
    ("overrides", "baselines"),
    [
        (  # nothing but the conditions varies
            {"scene=a": ["scene=a"], "scene=b": ["scene=b"]},
            ["scene=a", "scene=a"],
        ),
        (  # a policy's inputs are no condition
            {
                f"gamma={gamma},task.history={k}": [f"gamma={gamma}", f"task.history={k}"]
                for gamma in (0, 1)
                for k in (1, 4)
            },
            ["gamma=0,task.history=1"] * 4,
        ),
        (  # an ablation has its own full reward
            {
                f"learner={learner},{label}": [f"learner={learner}", "zero=[]"]
                for learner in ("ppo", "sac")
                for label in ("full", "no_x")
            },
            ["learner=ppo,full"] * 2 + ["learner=sac,full"] * 2,
        ),
    ],
)
def test_each_variant_gets_its_baseline(overrides, baselines):
    places = places_of(overrides, baseline=next(iter(overrides)))
    assert [place.baseline for place in places.values()] == baselines


@pytest.mark.slow
def test_a_sweep_that_is_evaluated_under_two_conditions_compares_like_with_like(cli):
    gammas = ["gamma=0.9,0.1", "seeds=2", "workers=1"]
    cli("train", "-m", *KART, *gammas, "out=sweep")
    said = cli("eval", "sweep", "task.max_steps=3,30", "workers=1", "out=again").out
    variants = by_name("again")
    for limit in (3, 30):
        baseline = variants[f"gamma=0.9,task.max_steps={limit}"]
        variant = variants[f"gamma=0.1,task.max_steps={limit}"]
        assert baseline["conclusion"] == "baseline" and not baseline["effects"]
        gap = variant["metrics"]["pad_landings"]["mean"]
        gap -= baseline["metrics"]["pad_landings"]["mean"]
        assert variant["effects"]["pad_landings"]["mean"] == approx(gap)
        assert f"Effects, against gamma=0.9, under task.max_steps={limit}" in said


def test_a_sweep_tests_the_main_metrics_and_the_users_own(cli):
    near = "+metrics.near={expr:speed,reduce:mean}"
    cli("train", "-m", *TINY, near, "gamma=0.9,0.8", "workers=1", "out=sweep")
    compared = read("sweep/summary.json")["compared"]
    assert compared[:2] == ["success_rate", "collision_rate"]
    assert {"min_clearance", "angular_jerk", "near"} <= set(compared) and "spl" not in compared

    summary = navsim.report("sweep", {"compare": ["spl", "near"], "out": "other"})
    _, variant = summary["variants"]
    assert (summary["compare"], list(variant["effects"])) == ("spl", ["spl", "near"])
    assert variant["effects"]["spl"] == variant["difference"] | {
        "conclusion": variant["conclusion"]
    }


@pytest.mark.slow
def test_the_terminal_the_page_and_the_figures_give_one_answer(cli):
    hacked = ["learner.episodes=60", "learner.epsilon_episodes=30", "rewards.pad_reward=6"]
    words = ["task=kart", *hacked, "gamma=0.9", "task.max_steps=15", *BRIEF, "out=sweep"]
    said = cli("ablate", *words).out
    cli("figures", "sweep")
    files = ["report.html", "figures/effects.md", "figures/effects.tex"]
    for text in [said, *(Path("sweep", name).read_text("utf-8") for name in files)]:
        assert re.search(r"\+100 pts( better|\*\*|\})", text)  # in print it is bold
        assert "Without pad the robot succeeds 100 points more often" in text
    assert "add 'ablate.scales=[0,10]'" in said
    said = cli("ablate", *words, "ablate.scales=[0,10]").out
    assert "15 of 25 jobs are already done" in said


def test_a_large_change_in_an_untested_metric_is_named_as_such():
    def variant(jerk, success=0.95, spread=1):
        return scores(success_rate=success + JITTER, linear_jerk=jerk + spread * JITTER)

    summary = ablation(
        full=variant(26),
        no_gentle=variant(4),
        no_small=variant(24),
        no_noisy=variant(13, spread=3000),  # which overlaps
        no_arrival=variant(1, success=0.01),
    )
    hint, advice = hint_lines(replace(summary, compared=["success_rate"]))
    assert hint.startswith("Not tested") and "no_gentle, linear_jerk goes from 26 to 4." in hint
    assert shlex.split(advice)[-2:] == ["seed=8", "compare=[linear_jerk]"]


def test_seeds_that_do_not_overlap_are_never_said_to_show_nothing():
    near, far = [0.033, 0.04, 0.05, 0.06, 0.065], [0.153, 0.16, 0.17, 0.26, 0.36]
    assert difference(near, far, comparisons=9)[1] is Conclusion.TOO_FEW
    assert difference(near, far, comparisons=1)[1] is Conclusion.LOWER
