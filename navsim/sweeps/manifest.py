"""sweep.json: the jobs that a sweep's folder should hold, so that missing ones are noticed."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Self

from navsim.common.errors import ConfigError
from navsim.common.files import read_json, write_json
from navsim.runs.folder import RunFolder, find_runs
from navsim.sweeps.grouping import check_comparable, group_runs
from navsim.sweeps.naming import JobId
from navsim.sweeps.summary import summary_of, write_summary


@dataclass(frozen=True)
class Manifest:
    folder: Path
    jobs: Sequence[JobId] = ()  # none, for any folder of runs
    baseline: str | None = None
    compare: str = "success_rate"
    warnings: Sequence[str] = ()  # from before the jobs ran
    lacking: Sequence[dict[str, Any]] = ()  # the failures of the sweep that this one evaluates

    @classmethod
    def read(cls, folder: Path) -> Self:
        if not (folder / "sweep.json").is_file():
            return cls(folder)
        data = read_json(folder / "sweep.json", "jobs", "baseline", "compare")
        jobs = [JobId(**job) for job in data["jobs"]]
        notes = data.get("warnings", ()), data.get("lacking", ())
        return cls(folder, jobs, data["baseline"], data["compare"], *notes)

    def write(self) -> None:
        data = {"baseline": self.baseline, "compare": self.compare, "warnings": self.warnings}
        jobs = [asdict(job) for job in self.jobs]
        write_json(self.folder / "sweep.json", {**data, "jobs": jobs, "lacking": self.lacking})

    def variants(self) -> dict[str, list[RunFolder]]:
        """The finished runs of each variant."""
        if not self.jobs:
            return group_runs([run for run in find_runs(self.folder) if run.is_finished])
        variants: dict[str, list[RunFolder]] = {job.variant: [] for job in self.jobs}
        for job in self.jobs:
            if not self._fault(job):
                variants[job.variant].append(job.folder(self.folder))
        return variants

    def failures(self) -> list[dict[str, Any]]:
        if self.jobs:
            faults = [(job, fault) for job in self.jobs if (fault := self._fault(job))]
        else:
            unfinished = [run for run in find_runs(self.folder) if not run.is_finished]
            faults = [(job, job.failure(self.folder)) for job in map(_job_in, unfinished)]
        own = [{"name": job.variant, "seed": job.seed, "error": fault} for job, fault in faults]
        return [*self.lacking, *own]

    def summary(self, out: Path | None = None) -> dict[str, Any]:
        """`out` is where it would be written, from which the runs' paths lead."""
        folder, variants, failed = out or self.folder, self.variants(), self.failures()
        is_sweep = (self.folder / "sweep.json").is_file()
        warnings = [*self.warnings, *check_comparable(self.folder, variants, is_sweep)]
        summary = summary_of(folder, variants, self.baseline, self.compare, failed, warnings)
        # Only a sweep that trains can be given more seeds.
        return summary | {"takes_seeds": is_sweep and not any(job.run for job in self.jobs)}

    def summarise(self) -> dict[str, Any]:
        """After its jobs have run."""
        variants = self.variants()
        results = [run.result() for runs in variants.values() for run in runs]
        if results and all("unreported_success" in result for result in results):
            raise ConfigError(results[0]["unreported_success"])
        write_summary(self.folder, self.summary(), variants)
        return read_json(self.folder / "summary.json")

    def _fault(self, job: JobId) -> str:
        """Why its folder does not count, if it does not."""
        if not (run := job.folder(self.folder)).is_finished:
            return job.failure(self.folder)
        there, source = _job_in(run), run.provenance().get("run")
        is_own = source == job.run if job.run else there.variant == job.variant
        if is_own and there.seed == job.seed:
            return ""
        return (
            f"{run.path} holds {there.variant}, seed {there.seed}, and is left out. "
            "Delete it, and run the sweep again."
        )


def _job_in(run: RunFolder) -> JobId:
    return JobId(run.provenance().get("variant", run.path.name), run.config()["seed"], [])
