"""Scenes are plain geometry: from a seed to a layout, with no simulator involved."""

from typing import Annotated

from pydantic import Field

from .arena import Arena
from .barn import Barn
from .rosmap import RosMap
from .urban import Urban

AnyScene = Annotated[Arena | Urban | RosMap | Barn, Field(discriminator="type")]
