"""Scenes are plain geometry: from a seed to a layout, with no simulator involved."""

from typing import Annotated

from pydantic import PlainValidator

from . import arena, barn, crossing, indoor, listed, rosmap, urban  # noqa: F401  # to register them
from .mix import parse_scene
from .scene import Scene

AnyScene = Annotated[Scene, PlainValidator(lambda data: parse_scene(data))]
