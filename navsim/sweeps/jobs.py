"""The jobs of a sweep: their names and their folders."""

import hashlib
import re
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from navsim.config.overrides import parse_overrides
from navsim.config.schema import Seed
from navsim.errors import ConfigError, suggest
from navsim.records.folder import RunFolder
from navsim.settings import Settings, parse


@dataclass(frozen=True)
class Job:
    variant: str
    seed: int
    overrides: list[str]  # what sets its variant apart
    run: str | None = None  # the run that it evaluates, if it does not train

    def folder(self, sweep: Path) -> RunFolder:
        return RunFolder(sweep / folder_name(self.variant) / f"seed_{self.seed}")

    def log(self, sweep: Path) -> Path:
        return sweep / "logs" / f"{folder_name(self.variant)}_seed_{self.seed}.log"

    def error(self, sweep: Path) -> Path:
        return self.log(sweep).with_suffix(".error")


def folder_name(variant: str) -> str:
    name = re.sub(r"[^\w.=,-]", "_", variant)
    if name == variant and len(name) <= 80 and name not in ("logs", "evals", "wandb"):
        return name
    return f"{name[:60].lstrip('.')}_{hashlib.sha256(variant.encode()).hexdigest()[:6]}"


def job_of(swept: Sequence[str], seed: int, names: Mapping[str, str]) -> Job:
    """The job for one value of each swept key. `names` gives some overrides a name of their own."""
    own = [text.lstrip("+") for text in swept]
    for text in [text for text in own if key_of(text) == "seed"]:
        own.remove(text)
        seed = parse(_Seeded, {"seed": parse_overrides([text])[0].value()}).seed
    name = ",".join(names.get(text, text.replace("'", "")) for text in own)
    return Job(name or "base", seed, own)


@dataclass(frozen=True)
class _Seeded(Settings):
    seed: Seed


@dataclass(frozen=True)
class Sweep:
    """What the jobs share. It is plain data, so that it can travel to a worker."""

    out: Path
    common: list[str]
    config_dirs: tuple[Path, ...]
    from_run: Path | None = None
    baseline: dict[str, Any] | None = None  # how the baseline scores an episode
    identities: Mapping[str, Any] = field(default_factory=dict)  # by variant
    command: list[str] = field(default_factory=lambda: list(sys.argv))

    @property
    def group(self) -> str:
        """For W&B. Two sweeps of the same name, in different places, stay apart."""
        place = self.out.resolve()
        return f"{place.name[:100]}_{hashlib.sha256(bytes(place)).hexdigest()[:4]}"

    def overrides(self, job: Job) -> list[str]:
        return [*self.common, *job.overrides, f"seed={job.seed}", "workers=1", "seeds=null"]


def key_of(text: str) -> str:
    return text.partition("=")[0].lstrip("+~")


def find_variant(wanted: str | None, names: Sequence[str]) -> str:
    """By its name, or by its value alone. None means the first."""
    matches = [name for name in names if name == wanted or name.endswith(f"={wanted}")]
    if wanted is not None and wanted not in names and len(matches) != 1:
        raise ConfigError(f"baseline={wanted} is not one variant. {suggest(wanted, names)}")
    return names[0] if wanted is None else wanted if wanted in names else matches[0]
