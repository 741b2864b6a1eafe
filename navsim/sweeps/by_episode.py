"""Intervals over episodes, for single policies. They say nothing of another seed's policy."""

from collections.abc import Mapping, Sequence

import numpy as np

from navsim.agents.intervals import ALPHA, Estimate, t_quantile
from navsim.agents.summary import in_scene
from navsim.env.types import Array
from navsim.storage.folder import RunFolder
from navsim.sweeps.statistics import Conclusion

MOST_FLIPPED = 2000  # with more episodes that differ, Student's interval needs no check


def episode_values(runs: Sequence[RunFolder]) -> Mapping[str, Array]:
    """Return a table for each metric.

    It has a row for each run and a column for each episode, with NaN where there is no value.
    """
    tables = []
    for run in runs:
        table = run.episodes()
        evaluation = run.result().eval
        rates = {
            f"{name}_rate": (table["outcome"] == name).astype(float) for name in evaluation.outcomes
        }
        numbers = table.select_dtypes("number")
        columns = {**numbers, **rates, "episode_length": table["steps"]}
        for scene, summary in evaluation.by_scene.items():
            is_there = table["scene"] == scene
            for name in columns.keys() & {*rates, *summary.metrics}:
                columns[in_scene(name, scene)] = columns[name].where(is_there)
        tables.append(columns)
    names = {name for table in tables for name in table}
    absent = np.nan * tables[0]["steps"]
    return {name: np.array([table.get(name, absent) for table in tables], float) for name in names}


def paired_difference(
    values: Array, baseline: Array, comparisons: int, is_fraction: bool
) -> tuple[Estimate, Conclusion]:
    """Estimate the difference on the episodes that both have, with Bonferroni's correction.

    At least one side is a single policy. If the other has several seeds, their spread widens the
    interval, and they must agree.
    """
    count = min(values.shape[1], baseline.shape[1])
    alpha = ALPHA / comparisons
    gaps = np.ma.masked_invalid(values[:, :count] - baseline[:, :count])
    by_seed = gaps.mean(axis=1).compressed()
    by_episode = gaps.mean(axis=0).compressed()
    if len(by_episode) < 2:
        return Estimate.point(*by_episode.tolist()), Conclusion.NO_DATA
    # One win and one loss more, or two policies that never differed would seem surely equal.
    is_rate = is_fraction and np.isin(gaps.compressed(), (-1, 0, 1)).all()
    samples = [np.append(by_episode, [-1, 1]) if is_rate else by_episode]
    if len(by_seed) > 1:
        samples.append(by_seed)
    variances = np.array([sample.var(ddof=1) / len(sample) for sample in samples])
    if not variances.any():  # every episode differed by the same amount
        variances += np.finfo(float).tiny
    sample_degrees = [len(sample) - 1 for sample in samples]
    degrees = 1 / (np.square(variances / variances.sum()) / sample_degrees).sum()
    mean = float(by_seed.mean())
    half_width = t_quantile(degrees, alpha) * float(np.sqrt(variances.sum()))
    limit = 1.0 if is_fraction else np.inf
    low, high = max(mean - half_width, -limit), min(mean + half_width, limit)
    if low <= 0 <= high:
        return Estimate(mean, low, high), Conclusion.NONE_FOUND
    seeds_agree = np.ptp(np.sign(by_seed)) == 0
    if not (seeds_agree or _withstands_flipping(by_seed, alpha)):
        return Estimate(mean, min(low, 0), max(high, 0)), Conclusion.TOO_FEW
    if not _withstands_flipping(by_episode, alpha):
        return Estimate(mean, min(low, 0), max(high, 0)), Conclusion.NONE_FOUND
    return Estimate(mean, low, high), Conclusion.HIGHER if low > 0 else Conclusion.LOWER


def _withstands_flipping(gaps: Array, alpha: float) -> bool:
    """Return whether the gaps pass a permutation test.

    Were the two policies alike, each gap might as well have the other sign.
    """
    from scipy.stats import permutation_test

    gaps = gaps[gaps != 0]
    if len(gaps) < 2:
        return False
    # Hoeffding's bound on the p-value settles most cases at once.
    bound = 2 * np.exp(-(gaps.sum() ** 2) / (2 * np.square(gaps).sum()))
    if bound <= alpha or len(gaps) > MOST_FLIPPED:
        return True
    test = permutation_test(
        (gaps,),
        lambda flipped, axis: abs(flipped.sum(axis)),
        permutation_type="samples",
        n_resamples=round(100 / alpha),
        batch=1000,
        alternative="greater",
        random_state=0,
    )
    return bool(test.pvalue <= alpha)
