"""Scenes are plain geometry: from a seed to a layout, with no simulator involved."""

from typing import Annotated, Any

from pydantic import PlainValidator

from navsim import ConfigError, parse

from . import arena, barn, crossing, listed, rosmap, urban  # noqa: F401  # which registers them
from .scene import SCENES, Scene


def _parse(data: Any) -> Scene:
    if not isinstance(data, dict) or not isinstance(data.get("type"), str):
        raise ConfigError(f"scene.type is missing. Choose from: {', '.join(sorted(SCENES))}.")
    return parse(SCENES.find(data["type"]), data, "scene")


AnyScene = Annotated[Scene, PlainValidator(_parse)]
