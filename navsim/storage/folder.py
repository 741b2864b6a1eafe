"""The run folder, which is the record of a run."""

import csv
import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from importlib.machinery import all_suffixes
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

import yaml

from navsim.agents.summary import CAUSE
from navsim.common.errors import ConfigError
from navsim.common.files import (
    file_hash,
    read_json,
    read_text,
    read_yaml,
    require,
    write_json,
    write_text,
)
from navsim.common.secrets import signature
from navsim.config.run_config import CHECKPOINT
from navsim.storage.migrations import (
    REVISION,
    migrated_config,
    migrated_provenance,
    migrated_result,
)
from navsim.storage.provenance import Provenance
from navsim.storage.result import RunResult

if TYPE_CHECKING:
    import pandas as pd

Row = dict[str, float]
EpisodeRow = dict[str, str | float]
TEXT_COLUMNS = ("outcome", "scene", CAUSE)
COUNT_COLUMNS = ("episode", "seed", "steps")
CONFIG_KEYS = ("task", "rewards", "learner", "seed", "gamma", "eval", "wandb")  # wandb stands last


@dataclass(frozen=True)
class RunFolder:
    """Reads and writes the files of one run."""

    path: Path

    @property
    def is_started(self) -> bool:
        return all((self.path / name).is_file() for name in ("provenance.json", "config.yaml"))

    @property
    def is_finished(self) -> bool:
        return (self.path / "result.json").is_file()

    @property
    def checkpoint(self) -> Path:
        return self.path / CHECKPOINT

    @property
    def best(self) -> Path:
        return self.path / "best.pt"

    @property
    def episodes_file(self) -> Path:
        return self.path / "episodes.csv"

    def episode_rows(self) -> list[EpisodeRow]:
        """Return a row for each evaluation episode. A metric that it lacks is NaN."""
        file = self.episodes_file
        if not file.is_file():
            raise ConfigError(f"{file} does not exist. Finish the training, or evaluate the run.")
        rows = csv.DictReader(read_text(file).splitlines())
        try:
            return [{name: _cell(name, text) for name, text in row.items()} for row in rows]
        except (TypeError, ValueError):
            raise ConfigError(f"{file} is damaged. Restore it, or evaluate the run.") from None

    def episodes(self) -> "pd.DataFrame":
        """Return those rows as a table."""
        import pandas as pd  # slow to import, and training has no use for it

        return pd.DataFrame(self.episode_rows())

    def policy_file(self, choice: str) -> Path:
        """Return the checkpoint for a value of `eval.checkpoint`."""
        if choice not in ("last", "best"):
            raise ConfigError(f"eval.checkpoint is last or best, not '{choice}'.")
        if choice == "best" and self.checkpoint.is_file() and not self.best.is_file():
            raise ConfigError(f"{self.path} kept no best.pt. Leave eval.checkpoint out.")
        return self.best if choice == "best" else self.checkpoint

    @property
    def plugins(self) -> Path:
        return self.path.absolute() / "plugins"

    def config(self) -> dict[str, Any]:
        """Return the content of config.yaml, in today's form."""
        if not self.is_started:
            raise ConfigError(f"{self.path} is not a run. Check the path.")
        path = self.path / "config.yaml"
        config, _ = read_yaml(path)
        return migrated_config(require(config, CONFIG_KEYS, path), self.path)

    def budget(self) -> int | None:
        """Return the most steps that the run trains for, or None if its learner counts episodes."""
        config = self.config()
        steps: int | None = config.get("require_steps") or config.get("steps")
        return steps

    def provenance(self) -> Provenance:
        saved = read_json(self.path / "provenance.json", "choices", "aliases", "plugins", "files")
        return cast(Provenance, migrated_provenance(saved))

    def result(self) -> RunResult:
        path = self.path / "result.json"
        return RunResult.from_json(migrated_result(read_json(path)), path)

    def start(self, config: Mapping[str, Any], provenance: Provenance) -> None:
        """Write the run's config and provenance.

        Its plugins must be in place, since they are signed.
        """
        text = _as_yaml(config)
        marks = {"revision": REVISION, "signature": self.signature(text.encode())}
        write_json(self.path / "provenance.json", {**provenance, **marks})
        write_text(self.path / "config.yaml", text)  # last: it is what makes the folder a run

    def save_migrated_config(self) -> None:
        """Save the config in today's form, for a run that is resumed.

        Some of an older run's defaults can be worked out only while it is unfinished.
        """
        config = self.config()
        if config == read_yaml(self.path / "config.yaml")[0]:
            return
        text = _as_yaml(config)
        provenance = read_json(self.path / "provenance.json")
        if provenance.get("signature") == self.signature():  # it stays the user's own
            signed = provenance | {"signature": self.signature(text.encode())}
            write_json(self.path / "provenance.json", signed)
        write_text(self.path / "config.yaml", text)

    def code_files(self) -> list[Path]:
        """Return the files in `plugins/` that Python could import."""
        suffixes = tuple(all_suffixes())
        return sorted(path for path in self.plugins.rglob("*") if path.name.endswith(suffixes))

    def signature(self, config: bytes | None = None) -> str | None:
        """Return this user's signature of the run's code and a config, by default the saved one."""
        if config is None:
            config = (self.path / "config.yaml").read_bytes()
        code = [
            (path.relative_to(self.plugins).as_posix(), file_hash(path))
            for path in self.code_files()
        ]
        return signature(json.dumps(code).encode() + config)

    def finish(self, result: RunResult) -> None:
        result.write(self.path / "result.json")

    def rows(self) -> list[Row]:
        """Return the logged rows. One that a kill cut short has no line end, and is left out."""
        path = self.path / "metrics.jsonl"
        lines = path.read_bytes().split(b"\n")[:-1] if path.is_file() else []
        try:
            return [json.loads(line) for line in lines]
        except ValueError:
            raise ConfigError(f"{path} is damaged. Restore it, or train again.") from None

    def replace_rows(self, rows: Iterable[Row]) -> None:
        write_text(self.path / "metrics.jsonl", "".join(map(_line, rows)))

    def append_row(self, row: Row) -> None:
        with (self.path / "metrics.jsonl").open("a", encoding="utf-8") as file:
            file.write(_line(row))


def _cell(column: str, text: str) -> str | float:
    """Return the value in a cell of episodes.csv."""
    if column in TEXT_COLUMNS:
        return text
    if column in COUNT_COLUMNS:
        return int(text)
    return float(text or "nan")


def _as_yaml(config: Mapping[str, Any]) -> str:
    return yaml.safe_dump(dict(config), sort_keys=False, allow_unicode=True)


def _line(row: Row) -> str:
    return json.dumps(row, allow_nan=False) + "\n"


def find_runs(folder: Path) -> list[RunFolder]:
    """Return the runs in a folder and below it, without the evaluations inside them."""
    if RunFolder(folder).is_started:
        return [RunFolder(folder)]
    if not folder.is_dir():
        return []
    runs = []
    # Shorter names first, so that seed_2 comes before seed_10.
    for path in sorted(folder.iterdir(), key=lambda path: (len(path.name), path.name)):
        if path.name.startswith(".") or path.name in ("evals", "wandb") or path.is_symlink():
            continue
        runs += find_runs(path)
    return runs
