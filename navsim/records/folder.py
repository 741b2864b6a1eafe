"""The run folder, which is the record of a run."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from navsim.errors import ConfigError
from navsim.storage import read_json, require, write_json, write_text
from navsim.text import read_yaml

Row = dict[str, float]
CONFIG_KEYS = ("task", "rewards", "learner", "seed", "gamma", "eval", "wandb")  # wandb stands last


@dataclass(frozen=True)
class RunFolder:
    path: Path

    @property
    def is_started(self) -> bool:
        return all((self.path / name).is_file() for name in ("provenance.json", "config.yaml"))

    @property
    def is_finished(self) -> bool:
        return (self.path / "result.json").is_file()

    @property
    def checkpoint(self) -> Path:
        return self.path / "checkpoint.pt"

    @property
    def plugins(self) -> Path:
        return self.path.absolute() / "plugins"

    def config(self) -> dict[str, Any]:
        if not self.is_started:
            raise ConfigError(f"{self.path} is not a run. Check the path.")
        config, _ = read_yaml(path := self.path / "config.yaml")
        return require(config, CONFIG_KEYS, path)

    def provenance(self) -> dict[str, Any]:
        return read_json(self.path / "provenance.json", "choices", "aliases", "plugins", "files")

    def result(self) -> dict[str, Any]:
        return read_json(self.path / "result.json", "task", "sim", "seed", "steps", "eval")

    def start(self, config: Mapping[str, Any], provenance: Mapping[str, Any]) -> None:
        write_json(self.path / "provenance.json", provenance)
        text = yaml.safe_dump(dict(config), sort_keys=False, allow_unicode=True)
        write_text(self.path / "config.yaml", text)  # last: it is what makes the folder a run

    def finish(self, result: Mapping[str, Any]) -> None:
        write_json(self.path / "result.json", result)

    def rows(self) -> list[Row]:
        """The logged rows. One that a kill cut short has no line end, and is left out."""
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


def _line(row: Row) -> str:
    return json.dumps(row, allow_nan=False) + "\n"


def find_runs(folder: Path) -> list[RunFolder]:
    """The runs in a folder and below it, without the evaluations inside them."""
    if RunFolder(folder).is_started:
        return [RunFolder(folder)]
    inner = sorted(folder.iterdir(), key=lambda p: (len(p.name), p.name)) if folder.is_dir() else []
    visible = [p for p in inner if not p.name.startswith(".") and p.name not in ("evals", "wandb")]
    return [run for path in visible if not path.is_symlink() for run in find_runs(path)]
