"""Hands a sweep to Hydra's own launchers and sweepers: joblib, submitit, Optuna."""

import logging
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import hydra
from hydra._internal.hydra import Hydra
from hydra.core.global_hydra import GlobalHydra
from hydra.core.hydra_config import HydraConfig
from hydra.errors import HydraException
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from navsim.config.library import GROUPS, Library
from navsim.config.overrides import quoted
from navsim.errors import ConfigError
from navsim.plugins.blame import describe
from navsim.records.folder import find_runs
from navsim.sweeps.jobs import Job, Sweep, job_of, key_of
from navsim.sweeps.plan import Plan
from navsim.sweeps.pool import Worker

# Hydra only deals out values here; each job composes its own config. Under this prefix it takes
# a choice of group for a plain value.
CHOICE = "choice."


@dataclass(frozen=True)
class _HydraJob:
    """Hydra's task function. Even here a job has a child process, which may die alone."""

    sweep: Sweep
    jobs: Sequence[Job]  # none, if an optimising sweeper chooses them
    seed: int
    names: Mapping[str, str]

    def __call__(self, config: Any) -> float:
        swept = [text.lstrip("+").removeprefix(CHOICE) for text in HydraConfig.get().overrides.task]
        job = self.jobs[config.job] if self.jobs else job_of(swept, self.seed, self.names)
        worker = Worker()
        try:
            # An optimiser needs a number, so a failed job counts as never succeeding.
            return worker.run(self.sweep, job, _ignore) or 0.0
        finally:
            worker.stop()


def _ignore(kind: str, value: Any) -> None:
    pass


def launch(plan: Plan, jobs: Sequence[Job]) -> None:
    """Run these of the plan's jobs as a Hydra multirun. If it has none, the sweeper chooses."""
    if jobs:
        swept = [f"++job=range({len(jobs)})"]
    else:
        swept = [f"++{CHOICE * (key_of(text) in GROUPS)}{text.lstrip('+')}" for text in plan.swept]
    sweep = replace(plan.sweep, out=plan.sweep.out.absolute())
    task = _HydraJob(sweep, jobs, plan.recipe.config.seed, plan.names)
    with _hydra(plan) as app:
        try:
            app.multirun("launch", task, [*_overrides(plan), *swept])
        except Exception as error:  # the launcher's own: a job's faults stay in its process
            problem = f"Hydra's launcher or sweeper failed: {describe(error, [])}"
            if not any(run.is_finished for run in find_runs(sweep.out)):
                raise ConfigError(f"{problem} Mend that, or run without it.") from error
            logging.getLogger("navsim").warning(problem)


def check_launch(plan: Plan) -> None:
    """Refuse what Hydra would refuse, without starting anything."""
    with _hydra(plan) as app:
        try:
            app.compose_config("launch", _overrides(plan), hydra.types.RunMode.MULTIRUN)
        except (HydraException, OmegaConfBaseException) as error:
            cause = " ".join(str(error).partition("\n\nConfig search path")[0].split())
            raise ConfigError(f"{cause} (Launchers come with the `launchers` extra.)") from None


def _overrides(plan: Plan) -> list[str]:
    return [
        f"hydra.sweep.dir={quoted(str(plan.sweep.out.absolute() / '.hydra'))}",
        *("hydra.output_subdir=null", "hydra.job.chdir=false", "hydra/job_logging=none"),
        *plan.hydra,
    ]


@contextmanager
def _hydra(plan: Plan) -> Iterator[Hydra]:
    """A Hydra whose only config, `launch`, is what the user's files say under `hydra`."""
    settings = {key: value for key, value in plan.recipe.hydra.items() if key != "groups"}
    settings["sweeper"] = {k: v for k, v in settings.get("sweeper", {}).items() if k != "params"}
    with tempfile.TemporaryDirectory() as folder:
        OmegaConf.save({"hydra": settings}, Path(folder, "launch.yaml"))
        library = Library([Path(folder), *plan.sweep.config_dirs])
        hydra.version.setbase("1.3")
        try:
            yield Hydra.create_main_hydra2("navsim", library.search_path)
        finally:
            GlobalHydra.instance().clear()
