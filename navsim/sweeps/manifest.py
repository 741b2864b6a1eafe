"""sweep.json: the jobs that a sweep's folder should hold, so that missing ones are noticed."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Self

from navsim.common.errors import ConfigError
from navsim.common.files import read_json, write_json
from navsim.storage.folder import RunFolder, find_runs
from navsim.sweeps.grouping import check_comparable, group_runs
from navsim.sweeps.naming import JobId
from navsim.sweeps.summary import FailedJob, Summary, Variants, summary_of


@dataclass(frozen=True)
class Manifest:
    """The jobs that a sweep's folder should hold, and how their results are compared."""

    folder: Path
    jobs: Sequence[JobId] = ()  # none, for any folder of runs
    baseline: str | None = None
    compare: str | Sequence[str] | None = None  # None is the main metrics
    warnings: Sequence[str] = ()  # from before the jobs ran
    lacking: Sequence[FailedJob] = ()  # the failures of the sweep that this one evaluates
    is_comparison: bool = False  # a variant of one policy is then compared episode by episode

    @classmethod
    def read(cls, folder: Path) -> Self:
        """Read the folder's sweep.json. A folder without one gives a manifest with no jobs."""
        if not (folder / "sweep.json").is_file():
            return cls(folder)
        data = read_json(folder / "sweep.json", "jobs", "baseline", "compare")
        return cls(
            folder=folder,
            jobs=[JobId(**job) for job in data["jobs"]],
            baseline=data["baseline"],
            compare=data["compare"],
            warnings=data.get("warnings", ()),
            lacking=[FailedJob(**job) for job in data.get("lacking", ())],
            is_comparison="comparison" in data,
        )

    def write(self) -> None:
        data: dict[str, object] = {
            "baseline": self.baseline,
            "compare": self.compare,
            "warnings": self.warnings,
        }
        if self.is_comparison:
            data["comparison"] = True
        data["jobs"] = [asdict(job) for job in self.jobs]
        data["lacking"] = [asdict(job) for job in self.lacking]
        write_json(self.folder / "sweep.json", data)

    def variants(self) -> dict[str, list[RunFolder]]:
        """Return the finished runs of each variant."""
        if not self.jobs:
            return group_runs([run for run in find_runs(self.folder) if run.is_finished])
        variants: dict[str, list[RunFolder]] = {job.variant: [] for job in self.jobs}
        for job in self.jobs:
            if not self._fault(job):
                variants[job.variant].append(job.folder(self.folder))
        return variants

    def failures(self) -> list[FailedJob]:
        """Return the jobs that have no usable result, each with the reason."""
        if self.jobs:
            checked = [(job, self._fault(job)) for job in self.jobs]
            faults = [(job, fault) for job, fault in checked if fault]
        else:
            unfinished = [run for run in find_runs(self.folder) if not run.is_finished]
            faults = [(job, job.failure(self.folder)) for job in map(_job_in, unfinished)]
        failed_here = [FailedJob(job.variant, job.seed, fault) for job, fault in faults]
        return [*self.lacking, *failed_here]

    def summary(self, out: Path | None = None) -> Summary:
        """Summarise the finished runs. Their paths lead from `out`, or from the sweep's folder."""
        variants = self.variants()
        failed = self.failures()
        is_sweep = (self.folder / "sweep.json").is_file()
        warnings = [*self.warnings, *check_comparable(self.folder, variants, is_sweep)]
        only_evaluates = any(job.run for job in self.jobs)
        return summary_of(
            folder=out or self.folder,
            variants=variants,
            overrides=self._overrides(variants),
            baseline=self.baseline,
            compare=self.compare,
            failed=failed,
            warnings=warnings,
            takes_seeds=is_sweep and not only_evaluates,
            only_evaluates=only_evaluates,
            by_episode=self.is_comparison,
        )

    def check_success_was_reported(self) -> None:
        """Refuse a sweep in which no job's environment ever said whether it succeeded."""
        problems = [
            run.result().unreported_success for runs in self.variants().values() for run in runs
        ]
        if problems and all(problems):
            raise ConfigError(problems[0])

    def _overrides(self, variants: Variants) -> dict[str, list[str]]:
        """Return what sets each variant apart: its jobs' overrides, or else its runs' own."""
        planned = {job.variant: job.overrides for job in self.jobs}
        overrides = {}
        for name, runs in variants.items():
            recorded = runs[0].provenance().get("overrides", []) if runs else []
            overrides[name] = planned.get(name) or recorded
        return overrides

    def _fault(self, job: JobId) -> str:
        """Return why a job's folder does not count, or "" if it does."""
        run = job.folder(self.folder)
        if not run.is_finished:
            return job.failure(self.folder)
        saved = _job_in(run)
        source = run.provenance().get("run")
        is_same_variant = source == job.run if job.run else saved.variant == job.variant
        if is_same_variant and saved.seed == job.seed:
            return ""
        return (
            f"{run.path} holds {saved.variant}, seed {saved.seed}, and is left out. "
            "Delete it, and run the sweep again."
        )


def _job_in(run: RunFolder) -> JobId:
    return JobId(run.provenance().get("variant", run.path.name), run.config()["seed"], [])
