"""A job's place in a sweep: its variant, its seed and its folder."""

import hashlib
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from navsim.common.errors import ConfigError, suggest
from navsim.common.secrets import hidden
from navsim.storage.folder import RunFolder


@dataclass(frozen=True)
class JobId:
    variant: str
    seed: int
    overrides: list[str]  # what sets its variant apart
    run: str | None = None  # the run that it evaluates, if it does not train

    def __post_init__(self) -> None:
        object.__setattr__(self, "overrides", list(map(hidden, self.overrides)))

    def folder(self, sweep: Path) -> RunFolder:
        return RunFolder(sweep / folder_name(self.variant) / f"seed_{self.seed}")

    def log(self, sweep: Path) -> Path:
        return sweep / "logs" / f"{folder_name(self.variant)}_seed_{self.seed}.log"

    def error(self, sweep: Path) -> Path:
        return self.log(sweep).with_suffix(".error")

    def failure(self, sweep: Path) -> str:
        """Return why it has no result."""
        file = self.error(sweep)
        return file.read_text("utf-8") if file.is_file() else "It did not finish."


def folder_name(variant: str) -> str:
    """Return a variant's name if it is safe for a folder, or else a safe form with a hash."""
    name = re.sub(r"[^\w.=,-]", "_", variant)
    if name == variant and len(name) <= 80 and name not in ("logs", "evals", "wandb"):
        return name
    return f"{name[:60].lstrip('.')}_{hashlib.sha256(variant.encode()).hexdigest()[:6]}"


def variant_name(overrides: Sequence[str]) -> str:
    """Name a variant after the overrides that set it apart."""
    return hidden(",".join(text.lstrip("+").replace("'", "") for text in overrides)) or "base"


def wandb_group(sweep: Path) -> str:
    """Return the sweep's W&B group.

    Two sweeps of the same name, in different places, stay apart.
    """
    place = sweep.resolve()
    return f"{place.name[:100]}_{hashlib.sha256(bytes(place)).hexdigest()[:4]}"


def find_variant(wanted: str | None, names: Sequence[str]) -> str:
    """Find a variant by its name, or by its value alone. None means the first.

    One that is there under several conditions is found under the first.
    """
    if wanted is None:
        return names[0]
    if wanted in names:
        return wanted
    matches = [name for name in names if name.endswith(f"={wanted}")]
    if not matches:
        matches = [name for name in names if f",{wanted}," in f",{name},"][:1]
    if len(matches) != 1:
        raise ConfigError(f"baseline={wanted} is not one variant. {suggest(wanted, names)}")
    return matches[0]
