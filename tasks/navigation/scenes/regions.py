"""Where a start or a goal may lie, as config."""

import math
import operator
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Annotated, Any

import numpy as np
from pydantic import Field, PlainValidator, ValidationInfo

from navsim import Array, Settings, ends_of, parse, per_episode

from ..geometry.planning import Bounds

FURTHEST = 1e4  # metres; single precision is 1 mm out there
Coordinate = Annotated[float, Field(ge=-FURTHEST, le=FURTHEST)]
Range = float | tuple[float, float]


@dataclass(frozen=True)
class Region(Settings):
    """Each is one value, or [low, high]. What is left out may be anything."""

    x: Annotated[Range, per_episode(-FURTHEST, FURTHEST)] | None = None
    y: Annotated[Range, per_episode(-FURTHEST, FURTHEST)] | None = None
    yaw: Annotated[Range, per_episode(-6.3, 6.3)] | None = None  # rad

    def flipped(self, flip: Callable[[float], float]) -> "Region":
        """Return its mirror image, given the function that mirrors a y."""
        return replace(self, y=_reversed(self.y, flip), yaw=_reversed(self.yaw, operator.neg))

    def ranges(self, bounds: Bounds) -> Array:
        """Return the lows of x, y and yaw, and then the highs."""
        anywhere = bounds[::2], bounds[1::2], (-math.pi, math.pi)
        spans = [
            whole if span is None else ends_of(span)
            for span, whole in zip((self.x, self.y, self.yaw), anywhere, strict=True)
        ]
        return np.array(spans, float).T


def _reversed(span: Range | None, flip: Callable[[float], float]) -> Range | None:
    if span is None:
        return None
    low, high = ends_of(span)
    return flip(high), flip(low)


def _parse(data: Any, info: ValidationInfo) -> tuple[Region, ...]:
    """Parse one region or a list of them; or [x, y] or [x, y, yaw], as on a map."""
    if isinstance(data, list) and len(data) in (2, 3) and not isinstance(data[0], dict | list):
        data = dict(zip(("x", "y", "yaw"), data, strict=False))
    listed = data if isinstance(data, list) and data else [data or {}]
    return tuple(parse(Region, region, f"scene.{info.field_name}") for region in listed)


Regions = Annotated[tuple[Region, ...], PlainValidator(_parse)]
