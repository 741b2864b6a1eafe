"""Several scenes in equal parts."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field, PlainValidator

from navsim import ConfigError, Setup, parse

from ..world.layout import Layout
from .scene import SCENES, Constraints, People, Scene, Source, register_scene

MOST_SCENES = 100
SHARED_KEYS = {key.name for key in fields(Scene)} - {"type"}


def parse_scene(data: Any, key: str = "scene") -> Scene:
    """Build the scene that the config describes under `key`."""
    if not isinstance(data, dict) or not isinstance(data.get("type"), str):
        raise ConfigError(f"{key}.type is missing. Choose from: {', '.join(sorted(SCENES))}.")
    kind = SCENES.find(data["type"])
    if issubclass(kind, Mix):
        shared = {
            name: value for name, value in data.items() if name in SHARED_KEYS and value is not None
        }
        parts = data.get("parts") or {}
        data = data | {"parts": {name: part | shared for name, part in parts.items()}}
    return parse(kind, data, key)


def _parse_parts(parts: dict[str, Any]) -> dict[str, Scene]:
    return {name: parse_scene(part, f"scene.parts.{name}") for name, part in parts.items()}


@register_scene("mix")
@dataclass(frozen=True, kw_only=True)
class Mix(Scene):
    """Its scenes take turns by seed. A key that any scene has, if set here, holds for them all."""

    of: Annotated[tuple[str, ...], Field(min_length=1, max_length=MOST_SCENES)]
    parts: Annotated[dict[str, Scene], PlainValidator(_parse_parts)]
    # Unless it is set here, each scene has its own, and so a curriculum has no value to end on.
    pedestrians: People | None = None  # type: ignore[assignment]

    def source_of(self, seed: int) -> Source:
        turn, index = divmod(seed, len(self.of))
        name = self.of[index]
        # A scene that is listed several times still gets consecutive seeds.
        part_seed = turn * self.of.count(name) + self.of[:index].count(name)
        inner = self.parts[name].source_of(part_seed)
        return inner._replace(name=inner.name or name)

    @property
    def names(self) -> set[str]:
        """The scenes that results are given by. A mix within it stands for its own."""
        names: set[str] = set()
        for name, part in self.parts.items():
            names |= part.names if isinstance(part, Mix) else {name}
        return names

    def layout(self, seed: int, constraints: Constraints) -> Layout:
        source = self.source_of(seed)
        return source.scene.layout(source.seed, constraints)

    @property
    def most_pedestrians(self) -> int:
        return max(part.most_pedestrians for part in self.parts.values())

    @property
    def people_vary(self) -> bool:
        return any(part.people_vary for part in self.parts.values())

    @property
    def largest_pedestrian_radius(self) -> float:
        return max(part.largest_pedestrian_radius for part in self.parts.values())

    def files(self) -> Sequence[Path]:
        return [file for part in self.parts.values() for file in part.files()]

    def worlds_played(self, setup: Setup) -> Sequence[Path]:
        return [file for part in self.parts.values() for file in part.worlds_played(setup)]

    def warnings(self, constraints: Constraints) -> Sequence[str]:
        return [text for part in self.parts.values() for text in part.warnings(constraints)]
