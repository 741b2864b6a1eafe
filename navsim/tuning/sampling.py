"""Where to try next: Optuna's constrained Gaussian-process search, over the unit cube."""

from collections.abc import Sequence
from importlib.util import find_spec

import numpy as np

from navsim.env.types import Array
from navsim.errors import ConfigError
from navsim.tuning.selection import spread


def check_installed() -> None:
    """An extra, because hydra-optuna-sweeper needs an Optuna that is too old for this."""
    if find_spec("optuna"):
        import optuna

        if int(optuna.__version__.split(".")[0]) >= 5:
            return
    raise ConfigError(
        "navsim tune needs Optuna 5, which is in the extra `tune`: pip install 'optuna>=5.1,<6'"
    )


def propose(
    tried: Array, costs: Array, slacks: Array, count: int, seed: Sequence[int], at_random: bool
) -> list[list[float]]:
    """`tried` and `slacks` have a row for each trial. NaN is a result that was not measured.

    The study is made anew each time, since the slacks change as the seeds' scatter is learnt.
    """
    import optuna

    optuna.logging.set_verbosity(optuna.logging.WARNING)
    size, state = tried.shape[1], int(np.random.SeedSequence(seed).generate_state(1)[0])
    sampler: optuna.samplers.BaseSampler = optuna.samplers.RandomSampler(state)
    if not at_random:
        sampler = optuna.samplers.GPSampler(seed=state, n_startup_trials=min(size + 1, 10))
    study = optuna.create_study(sampler=sampler)
    cube: dict[str, optuna.distributions.BaseDistribution] = {
        f"{k:02}": optuna.distributions.FloatDistribution(0, 1) for k in range(size)
    }
    # A training that went wrong is a little worse than a near miss, or it would be all that is fit.
    least = np.fmin.reduce(costs, initial=np.inf)
    values = _filled(np.arcsinh((costs - least) / spread(costs)))
    violations = [_filled(np.arcsinh(-column)) for column in slacks.T]
    for row, shares in enumerate(tried.tolist()):
        study.add_trial(
            optuna.trial.create_trial(
                params=dict(zip(cube, shares, strict=True)),
                distributions=cube,
                value=values[row],
                constraints={str(k): column[row] for k, column in enumerate(violations)},
            )
        )
    return [list(study.ask(cube).params.values()) for _ in range(count)]


def _filled(values: Array) -> list[float]:
    """What was not measured counts as the worst, and as no success."""
    is_known = np.isfinite(values)
    filled: list[float] = np.where(is_known, values, values[is_known].max(initial=1)).tolist()
    return filled
