import numpy as np
import pytest
from pytest import approx
from scipy import stats

from navsim.agents.intervals import estimate
from navsim.sweeps.statistics import SplitSeeds, difference, seeds_needed, split


def test_students_interval_by_hand():
    found = estimate([1, 2, 3])
    assert (found.low, found.mean, found.high) == approx((2 - 2.4841, 2, 2 + 2.4841), abs=1e-4)
    assert estimate([0.9, 1, 1], is_fraction=True).high == 1
    assert estimate([0.5]).low is None


def test_a_difference_is_welchs_with_bonferronis_correction():
    a, b = [0.8, 0.85, 0.7, 0.9, 0.82], [0.95, 0.96, 0.99, 0.97]
    found, _ = difference(a, b, comparisons=5)
    assert (found.low, found.high) == approx(
        stats.ttest_ind(a, b, equal_var=False).confidence_interval(0.99)
    )


@pytest.mark.parametrize(
    ("values", "baseline", "conclusion"),
    [
        ([0.1], [0.9], "one seed: no conclusion"),
        ([], [0.9, 0.8], "no data: no conclusion"),
        ([1, 1], [0, 0], "too few seeds"),
        ([1] * 5, [1] * 5, "no detectable difference"),
        ([1] * 5, [0] * 5, "higher"),
        ([0, 0.01], [0.9, 0.95], "too few seeds"),
        ([0, 0.01, 0], [0.9, 0.95, 0.97], "lower"),
    ],
)
def test_conclusions(values, baseline, conclusion):
    assert difference(values, baseline, 1, is_fraction=True)[1] == conclusion


@pytest.mark.parametrize(("comparisons", "seeds"), [(1, 3), (2, 4), (5, 4), (7, 5)])
def test_the_seeds_that_are_named_do_tell(comparisons, seeds):
    """Fair coins part n seeds from n others with a chance of 2 / 4^n."""
    assert seeds_needed(comparisons) == seeds
    assert 2 / 4**seeds <= 0.05 / comparisons < 2 / 4 ** (seeds - 1)
    said = [difference([1] * n, [0] * n, comparisons, True)[1] for n in (seeds - 1, seeds)]
    assert said == ["too few seeds", "higher"]


def test_a_gap_that_a_shuffle_could_make_asks_for_more_seeds():
    """Of the 252 ways to halve these ten seeds, 12 part them as far: more than 2.5%."""
    values, baseline = [0, 0, 0, 0, 1], [1] * 5
    assert difference(values, baseline, 2, True)[1] == "too few seeds" and seeds_needed(2, 5) == 10
    assert difference(2 * values, 2 * baseline, 2, True)[1] == "lower"


def test_three_seeds_still_give_an_effect_and_its_interval():
    values, baseline = [0.0, 0.005, 0.01], [0.96, 0.965, 0.98]
    found, conclusion = difference(values, baseline, 5, True)
    expected = stats.ttest_ind(values, baseline, equal_var=False).confidence_interval(0.99)
    assert conclusion == "too few seeds"
    assert expected.low < -1 and (found.low, found.high) == approx((-1, expected.high))


def test_seeds_that_tie_claim_no_certainty():
    assert difference([1, 1], [1, 1], 1, is_fraction=True)[0].low < -0.8
    found, _ = difference([1] * 5, [1] * 5, 1, is_fraction=True)
    assert found.high == -found.low == approx(stats.binomtest(0, 5).proportion_ci().high)


def test_a_split_is_counted():
    assert split([0.98, 0.02, 0.97, 0.15, 0.99]) == SplitSeeds(succeeded=3, failed=2)
    assert split([0.5, 0.7, 0.9]) is split([0.9]) is None


def claims(sweep):
    others = sweep[1:]
    return [difference(list(own), list(sweep[0]), len(others), True)[1] for own in others]


SCATTERS = {
    "binomial": lambda rng, shape: rng.binomial(200, 0.9, shape) / 200,
    "tied": lambda rng, shape: rng.binomial(200, 0.998, shape) / 200,
    "all or nothing": lambda rng, shape: rng.binomial(1, 0.5, shape),
    "split": lambda rng, shape: rng.binomial(200, rng.choice([0.98, 0.03], shape)) / 200,
}


def false_claims(scatter, variants, seeds, sweeps):
    rng = np.random.default_rng(0)
    draws = (SCATTERS[scatter](rng, (variants, seeds)) for _ in range(sweeps))
    return sum(bool({"higher", "lower"} & set(claims(draw))) for draw in draws)


@pytest.mark.parametrize("scatter", SCATTERS)
@pytest.mark.parametrize(("variants", "seeds"), [*((2, n) for n in range(2, 11)), (6, 3), (6, 5)])
def test_false_claims_are_rare(scatter, variants, seeds):
    count = false_claims(scatter, variants, seeds, 400)
    assert stats.binomtest(count, 400, 0.05, "greater").pvalue > 0.05


@pytest.mark.slow
def test_a_ten_point_gap_is_found():
    rng, truth = np.random.default_rng(0), np.array([0.9, 0.8, 0.9, 0.9, 0.9, 0.9])[:, None]
    rate = np.mean([claims(rng.normal(truth, 0.02, (6, 5)))[0] == "lower" for _ in range(1000)])
    print(f"found in {rate:.1%} of sweeps")
    assert rate >= 0.95
