"""The jobs that evaluate a whole sweep's policies again."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from navsim.errors import ConfigError
from navsim.runs.evaluate import Reevaluation
from navsim.sweeps.jobs import Job, Sweep, find_variant
from navsim.sweeps.ledger import Ledger
from navsim.sweeps.rescoring import scoring_of
from navsim.sweeps.scores import check_compare


@dataclass(frozen=True)
class SweepReevaluation:
    sweep: Sweep
    ledger: Ledger
    workers: int | None

    @classmethod
    def plan(cls, folder: Path, overrides: list[str], config_dirs: Sequence[Path]) -> Self:
        """Check one run of each variant under these overrides, and that `out` is free."""
        source = Ledger.read(folder)
        variants = {name: runs for name, runs in source.variants().items() if runs}
        if not variants:
            raise ConfigError(f"{folder} holds no finished run. Check the path.")
        samples = {
            name: Reevaluation.plan(runs[0], overrides, config_dirs)
            for name, runs in variants.items()
        }
        recipe = next(iter(samples.values())).recipe
        baseline = find_variant(recipe.config.baseline or source.baseline, list(variants))
        check_compare(compare := recipe.typed.get("compare", source.compare))
        jobs = [
            Job(variant, run.config()["seed"], [], str(run.path.absolute()))
            for variant, runs in variants.items()
            for run in runs
        ]

        everything = repr([jobs, [sample.default_name for sample in samples.values()]])
        default = folder / "evals" / hashlib.sha256(everything.encode()).hexdigest()[:8]
        out = recipe.out("eval") if recipe.config.out else default
        if any(out.glob("[!.]*")) and Ledger.read(out).jobs != jobs:
            raise ConfigError(f"{out} is in use, and not by this evaluation. Choose another out.")
        for job in jobs:
            if job.run == str(samples[job.variant].run.path.absolute()):
                samples[job.variant].check(job.folder(out))

        scoring = scoring_of(samples[baseline].recipe.config.to_dict())
        sweep = Sweep(out, overrides, tuple(config_dirs), baseline=scoring)
        return cls(sweep, Ledger(out, jobs, baseline, compare), recipe.typed.get("workers"))
