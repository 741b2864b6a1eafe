"""search.json: the candidates so far, from which a search resumes. Their runs hold the results."""

from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Self

from navsim.common.errors import ConfigError
from navsim.common.files import read_json, write_json
from navsim.common.tree import Tree
from navsim.tuning.space import Point, Space

FILE = "search.json"


@dataclass(frozen=True)
class Trial:
    number: int  # 0 is the user's own reward
    point: Point
    loophole: str = ""  # what the quick audit found

    @property
    def name(self) -> str:
        return f"trial_{self.number}"

    @property
    def is_trained(self) -> bool:
        """Whether it gets a training. The user's own reward always does, as the baseline."""
        return self.number == 0 or not self.loophole


@dataclass
class Journal:
    folder: Path
    space: Tree
    trials: list[Trial] = field(default_factory=list)
    retrained: dict[str, list[int]] = field(default_factory=dict)  # by the occasion
    confirmed: list[int] = field(default_factory=list)  # those that have met the test episodes

    @classmethod
    def open(cls, folder: Path, space: Space) -> Self:
        """Read the folder's journal, or start one. Refuse a journal of another space."""
        outline = space.fixed | {d.key: [d.low, d.high] for d in space.dimensions}
        if not (folder / FILE).is_file():
            return cls(folder, outline)
        data = read_json(folder / FILE, "space", "trials", "retrained", "confirmed")
        if list(data["space"].items()) != list(outline.items()):
            raise ConfigError(f"{folder} holds a tune of another space. Choose another out.")
        trials = [Trial(**trial) for trial in data["trials"]]
        return cls(folder, outline, trials, data["retrained"], data["confirmed"])

    def write(self) -> None:
        data = asdict(self)
        del data["folder"]
        write_json(self.folder / FILE, data)
