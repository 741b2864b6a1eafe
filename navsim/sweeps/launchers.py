"""Hands a sweep to Hydra's own launchers and sweepers: joblib, submitit, Optuna."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from hydra.core.config_store import ConfigStore
from hydra.core.hydra_config import HydraConfig

from navsim.common.errors import ConfigError
from navsim.common.log import warn
from navsim.common.secrets import KNOWN
from navsim.common.tree import Tree, flatten, merge, nest
from navsim.config.app import hydra_app
from navsim.config.composer import Composer
from navsim.config.draft import Draft
from navsim.config.overrides import key_of
from navsim.plugins.loading import locate_error
from navsim.storage.folder import find_runs
from navsim.sweeps.grid import Grid
from navsim.sweeps.jobs import SweepJob
from navsim.sweeps.naming import JobId, variant_name
from navsim.workers.pool import Pool

RUNNERS = ("hydra/launcher", "hydra/sweeper")
CHOICE = "choice."  # under this prefix, Hydra takes a choice of group for a plain value
MAXIMISE = {"direction": "maximize", "optim.maximize": True}  # Optuna's key, and Nevergrad's


def needs_hydra(draft: Draft) -> bool:
    """Return whether the config asks for a launcher, sweeper, callback or job environment."""
    choices = draft.files.choices
    settings = draft.hydra
    is_basic = all(choices[group] == "basic" for group in RUNNERS)
    return bool(not is_basic or settings["callbacks"] or settings["job"]["env_set"])


def launch(composer: Composer, draft: Draft, out: Path, jobs: Sequence[SweepJob] | Grid) -> None:
    """Run these jobs as a Hydra multirun, or those that the sweeper chooses from a grid."""
    out = out.absolute()
    # Hydra only deals out the jobs, so its config holds nothing but its own settings.
    ConfigStore.instance().store("navsim_launch", {"hydra": _hydra_settings(draft, out)})
    overrides = [f"{group}={draft.files.choices[group]}" for group in RUNNERS]
    task: _Planned | _Chosen
    if isinstance(jobs, Grid):
        task = _Chosen(composer, out, jobs.common, jobs.first)
        swept = [_as_plain_value(text) for text in jobs.swept]
    else:
        task = _Planned([replace(job, out=out) for job in jobs])
        swept = [f"job=range({len(jobs)})"]
    overrides += ["hydra/job_logging=none", *(f"++{text}" for text in swept)]
    launcher = draft.hydra["launcher"]["_target_"]
    with hydra_app(composer.config_dirs) as app, waiting_for_all(launcher):
        assert app.hydra
        try:
            app.hydra.multirun("navsim_launch", task, overrides)
        except Exception as error:  # the launcher's own: a job's faults stay in its process
            problem = f"Hydra's launcher or sweeper failed: {locate_error(error, [])}"
            if not find_runs(out):
                raise ConfigError(f"{problem} Fix that, or run without it.") from error
            warn(problem)
        finally:
            if KNOWN:  # submitit's copy of a job holds its secrets
                for job_file in (out / ".hydra").rglob("*_submitted.pkl"):
                    job_file.unlink()


def _hydra_settings(draft: Draft, out: Path) -> Tree:
    """Return the `hydra` node of the multirun that deals out the jobs."""
    hydra = draft.hydra
    return {
        "launcher": hydra["launcher"],
        "callbacks": hydra["callbacks"],
        "searchpath": hydra["searchpath"],
        "sweeper": {key: value for key, value in _maximising(draft).items() if key != "params"},
        "job": {"chdir": False, "env_set": hydra["job"]["env_set"]},
        "sweep": {"dir": str(out / ".hydra")},
        "output_subdir": None,
    }


def _as_plain_value(override: str) -> str:
    """Return a swept override in a form that Hydra cannot take for a choice of config group."""
    prefix = "" if "." in key_of(override) else CHOICE
    return prefix + override.lstrip("+")


def _maximising(draft: Draft) -> Tree:
    """Return the sweeper's config, set to maximise.

    A job returns its rate of success, and optimisers minimise unless they are told.
    """
    sweeper = draft.hydra["sweeper"]
    typed = set(map(key_of, draft.overrides))
    unset = [k for k in MAXIMISE if k in flatten(sweeper) and f"hydra.sweeper.{k}" not in typed]
    return merge(sweeper, *(nest(key, MAXIMISE[key]) for key in unset))


@dataclass(frozen=True)
class _Planned:
    """Hydra's task function. Even here a job has a worker, which may die alone."""

    jobs: Sequence[SweepJob]

    def __call__(self, config: Any) -> float:
        return _score(self.jobs[config.job])


@dataclass(frozen=True)
class _Chosen:
    """Hydra's task function for an optimiser. A failed job scores 0, since it needs a number."""

    composer: Composer
    out: Path
    common: list[str]
    baseline: list[str]

    def __call__(self, config: Any) -> float:
        point = [text.lstrip("+").removeprefix(CHOICE) for text in HydraConfig.get().overrides.task]
        variant_overrides = [text for text in point if key_of(text) != "seed"]
        try:
            baseline = self.composer.draft(self.baseline).check()
            cfg = self.composer.draft([*self.common, *point]).check()
        except ConfigError as error:
            warn(f"{variant_name(point)} cannot run: {error}")
            return 0.0
        job = JobId(variant_name(variant_overrides), cfg.settings.seed, variant_overrides)
        return _score(SweepJob.of(job, self.out, cfg, baseline))


def _score(job: SweepJob) -> float:
    """Run a job in a worker, and return its validation success rate, or 0 if it has none."""
    with Pool(1) as pool:
        results = pool.start([replace(job, is_launched=True)], lambda fraction, note: None)
        return next(results) or 0.0


@contextmanager
def waiting_for_all(launcher: str) -> Iterator[None]:
    """Make the launcher wait for every job.

    It keeps its jobs to itself, so the waiting is done by the executor that it makes.
    """
    if "submitit" not in launcher:
        yield
        return
    import submitit

    usual = submitit.AutoExecutor

    class Waiting(submitit.AutoExecutor):
        def map_array(self, *arguments: Any) -> Any:
            jobs = super().map_array(*arguments)
            for job in jobs:
                job.wait()
            return jobs

    setattr(submitit, "AutoExecutor", Waiting)  # noqa: B010
    try:
        yield
    finally:
        setattr(submitit, "AutoExecutor", usual)  # noqa: B010
