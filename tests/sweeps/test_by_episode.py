import numpy as np
import pytest
from pytest import approx
from scipy import stats

from navsim.agents.intervals import over_episodes
from navsim.sweeps.by_episode import paired_difference


def test_intervals_are_wilsons_and_students():
    flags, times = np.arange(50) < 41, np.array([3.0, np.nan, 4.5, 8, 2])
    rate, time = over_episodes(flags * 1.0, True), over_episodes(times, False)
    assert (rate.low, rate.high) == approx(stats.binomtest(41, 50).proportion_ci(method="wilson"))
    assert (time.low, time.high) == approx(
        stats.ttest_1samp([3, 4.5, 8, 2], 0).confidence_interval()
    )


def test_pairing_finds_a_small_gap_among_unlike_episodes():
    rng = np.random.default_rng(0)
    slow = rng.uniform(5, 50, 40)
    quick = slow - 0.2 + rng.normal(0, 0.1, 40)
    quick[0] = np.nan
    change, conclusion = paired_difference(quick[None], slow[None], 2, False)
    expected = stats.ttest_rel(quick[1:], slow[1:]).confidence_interval(0.975)
    assert ((change.low, change.high), conclusion) == (approx(expected), "lower")


def test_policies_that_never_differ_may_yet():
    change, conclusion = paired_difference(np.ones((1, 200)), np.ones((1, 200)), 1, True)
    assert conclusion == "no detectable difference" and 0.01 < change.high == -change.low < 0.02


def test_a_seed_on_the_other_side_leaves_doubt():
    seeds = 1.0 * (np.arange(200) < np.array([[196], [194], [198], [195], [139]]))
    single = 1.0 * (np.arange(200) < 140)[None]
    assert paired_difference(seeds[:4], single, 1, True)[1] == "higher"
    assert paired_difference(seeds, single, 1, True)[1] == "too few seeds"


@pytest.mark.parametrize(
    ("seeds", "episodes", "rate"), [(1, 20, 0.5), (1, 200, 0.95), (3, 50, 0.8)]
)
def test_equal_policies_are_seldom_told_apart(seeds, episodes, rate):
    draws = np.random.default_rng(0).random((400, seeds + 1, episodes)) < rate
    found = [paired_difference(1.0 * own[1:], 1.0 * own[:1], 1, True)[1] for own in draws]
    assert np.mean([conclusion.is_difference for conclusion in found]) <= 0.05
