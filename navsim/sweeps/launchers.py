"""Hands a sweep to Hydra's own launchers and sweepers: joblib, submitit, Optuna."""

import re
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import hydra
from hydra.core.hydra_config import HydraConfig
from hydra.errors import HydraException
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from navsim.config.library import GROUPS, Library
from navsim.config.overrides import quoted
from navsim.errors import ConfigError
from navsim.sweeps.jobs import Sweep, job_of, key_of
from navsim.sweeps.plan import Plan
from navsim.sweeps.pool import Worker

# Hydra only deals out the overrides here; each job composes its own config. Under this prefix
# it takes a choice of group for a plain value.
CHOICE = "choice."


@dataclass(frozen=True)
class _HydraJob:
    """Hydra's task function. Even here a job has a child process, which may die alone."""

    sweep: Sweep
    seed: int
    names: Mapping[str, str]

    def __call__(self, config: Any) -> float:
        swept = [text.lstrip("+").removeprefix(CHOICE) for text in HydraConfig.get().overrides.task]
        worker = Worker()
        try:
            # An optimiser needs a number, so a failed job counts as never succeeding.
            return worker.run(self.sweep, job_of(swept, self.seed, self.names), _ignore) or 0.0
        finally:
            worker.stop()


def _ignore(kind: str, value: Any) -> None:
    pass


def launch(plan: Plan, dry: bool = False) -> None:
    """Run the sweep as a Hydra multirun. With `dry`, only check what is said to Hydra."""
    from hydra._internal.hydra import Hydra
    from hydra.core.global_hydra import GlobalHydra

    sweep = replace(plan.sweep, out=plan.sweep.out.absolute())
    settings = {key: value for key, value in plan.recipe.hydra.items() if key != "groups"}
    settings["sweeper"] = {k: v for k, v in settings.get("sweeper", {}).items() if k != "params"}
    overrides = [
        f"hydra.sweep.dir={quoted(str(sweep.out / '.hydra'))}",
        *("hydra.output_subdir=null", "hydra.job.chdir=false", "hydra/job_logging=none"),
        *plan.hydra,
    ]
    swept = [f"++{CHOICE * (key_of(text) in GROUPS)}{text.lstrip('+')}" for text in plan.swept]
    with tempfile.TemporaryDirectory() as folder:
        OmegaConf.save({"hydra": settings}, Path(folder, "launch.yaml"))
        library = Library([Path(folder), *sweep.config_dirs])
        hydra.version.setbase("1.3")
        try:
            app = Hydra.create_main_hydra2("navsim", library.search_path)
            _check(app, overrides)
            if not dry:
                job = _HydraJob(sweep, plan.recipe.config.seed, plan.names)
                app.multirun("launch", job, [*overrides, *swept])
        finally:
            GlobalHydra.instance().clear()


def _check(app: Any, overrides: list[str]) -> None:
    try:
        app.compose_config("launch", overrides, hydra.types.RunMode.MULTIRUN)
    except (HydraException, OmegaConfBaseException) as error:
        cause = " ".join(re.split(r"\n\nConfig search path", str(error))[0].split())
        raise ConfigError(f"{cause} (Launchers come with the `launchers` extra.)") from None
