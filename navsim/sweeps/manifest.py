"""sweep.json: the jobs that a sweep's folder should hold, so that missing ones are noticed."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Self

from navsim.records.folder import RunFolder, find_runs
from navsim.storage import read_json, write_json
from navsim.sweeps.grouping import group_runs
from navsim.sweeps.naming import JobId
from navsim.sweeps.summary import summarise


@dataclass(frozen=True)
class Manifest:
    folder: Path
    jobs: Sequence[JobId] = ()  # none, for any folder of runs
    baseline: str | None = None
    compare: str = "success_rate"
    warnings: Sequence[str] = ()  # from before the jobs ran

    @classmethod
    def read(cls, folder: Path) -> Self:
        if not (folder / "sweep.json").is_file():
            return cls(folder)
        data = read_json(folder / "sweep.json", "jobs", "baseline", "compare")
        jobs = [JobId(**job) for job in data["jobs"]]
        return cls(folder, jobs, data["baseline"], data["compare"], data.get("warnings", ()))

    def write(self) -> None:
        data = {"baseline": self.baseline, "compare": self.compare, "warnings": self.warnings}
        write_json(self.folder / "sweep.json", {**data, "jobs": [asdict(job) for job in self.jobs]})

    def variants(self) -> dict[str, list[RunFolder]]:
        """The finished runs of each variant."""
        if not self.jobs:
            return group_runs([run for run in find_runs(self.folder) if run.is_finished])
        variants: dict[str, list[RunFolder]] = {job.variant: [] for job in self.jobs}
        for job in self.jobs:
            if (run := job.folder(self.folder)).is_finished:
                variants[job.variant].append(run)
        return variants

    def failures(self) -> list[dict[str, Any]]:
        if self.jobs:
            missing = [job for job in self.jobs if not job.folder(self.folder).is_finished]
        else:
            missing = [_job_in(run) for run in find_runs(self.folder) if not run.is_finished]
        return [
            {"name": job.variant, "seed": job.seed, "error": job.failure(self.folder)}
            for job in missing
        ]

    def summarise(self, out: Path | None = None) -> dict[str, Any]:
        folder, variants, failed = out or self.folder, self.variants(), self.failures()
        return summarise(folder, variants, self.baseline, self.compare, failed, self.warnings)


def _job_in(run: RunFolder) -> JobId:
    return JobId(run.provenance().get("variant", run.path.name), run.config()["seed"], [])
