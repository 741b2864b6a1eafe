import numpy as np
import pytest
from pytest import approx
from scipy import stats

from navsim.reports.intervals import difference, estimate


def test_students_interval_by_hand():
    found = estimate([1, 2, 3])
    assert (found.low, found.mean, found.high) == approx((2 - 2.4841, 2, 2 + 2.4841), abs=1e-4)
    assert estimate([0.9, 1, 1], is_share=True).high == 1
    assert estimate([0.5]).low is None


def test_a_difference_is_welchs_with_bonferronis_correction():
    a, b = [0.8, 0.85, 0.7, 0.9], [0.95, 0.96, 0.99]
    found, _ = difference(a, b, comparisons=5)
    assert (found.low, found.high) == approx(
        stats.ttest_ind(a, b, equal_var=False).confidence_interval(0.99)
    )


@pytest.mark.parametrize(
    ("values", "baseline", "conclusion"),
    [
        ([0.1], [0.9], "one seed: no conclusion"),
        ([], [0.9, 0.8], "no data: no conclusion"),
        ([1, 1], [0, 0], "no detectable difference"),
        ([1] * 5, [1] * 5, "no detectable difference"),
        ([1] * 5, [0] * 5, "higher"),
        ([0, 0.01, 0], [0.9, 0.95, 0.97], "lower"),
    ],
)
def test_conclusions(values, baseline, conclusion):
    assert difference(values, baseline, 1, is_share=True)[1] == conclusion


def claims(sweep):
    return [difference(list(variant), list(sweep[0]), len(sweep) - 1)[1] for variant in sweep[1:]]


@pytest.mark.parametrize(
    "draw",
    [
        lambda rng: rng.normal(0.9, 0.02, (6, 5)),
        lambda rng: rng.normal(0.9, 0.02, (2, 3)),
        lambda rng: rng.binomial(200, 0.99, (6, 5)) / 200,
        lambda rng: rng.binomial(1, 0.5, (6, 5)),
    ],
    ids=["six variants", "three seeds", "near the ceiling", "all or nothing"],
)
def test_false_claims_are_rare(draw):
    rng = np.random.default_rng(0)
    rate = np.mean([{"higher", "lower"} & set(claims(draw(rng))) != set() for _ in range(2000)])
    print(f"false claims in {rate:.1%} of sweeps")
    assert rate <= 0.055


def test_a_ten_point_gap_is_found():
    rng, truth = np.random.default_rng(0), np.array([0.9, 0.8, 0.9, 0.9, 0.9, 0.9])[:, None]
    rate = np.mean([claims(rng.normal(truth, 0.02, (6, 5)))[0] == "lower" for _ in range(1000)])
    print(f"found in {rate:.1%} of sweeps")
    assert rate >= 0.9
