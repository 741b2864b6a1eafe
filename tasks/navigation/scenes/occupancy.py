"""Reads a ROS map, a YAML file and its image, as Nav2's map server does."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

import numpy as np
from PIL import Image
from pydantic import BeforeValidator, ConfigDict, Field

from navsim import Array, ConfigError, Share, muted, read_settings

from ..geometry.compiled import compiled
from ..geometry.shapes import WALL, shapes_of

FREE, OCCUPIED, UNKNOWN = range(3)
UNEXPLORED_GREY = 205  # as ROS saves it. Some editors save it again as 204
MAX_PIXELS_A_SIDE = 10_000
MAX_PIXELS = 25_000_000
MAX_METRES_A_SIDE = 500
MAX_BOXES = 200_000
BOX_SIZE = 2.0  # metres; long boxes would be near everything

Coordinate = Annotated[float, Field(ge=-1e4, le=1e4)]  # single precision is 1 mm out there


def _lower(value: object) -> str:
    return str(value).lower()


@dataclass(frozen=True)
class MapFile:
    # Mapping tools add keys of their own.
    __pydantic_config__ = ConfigDict(extra="ignore", allow_inf_nan=False)

    image: str
    resolution: Annotated[float, Field(ge=0.001, le=10)]
    origin: tuple[Coordinate, Coordinate, Coordinate]
    occupied_thresh: Share
    free_thresh: Share
    negate: Literal[0, 1, False, True] = 0
    mode: Annotated[Literal["trinary", "scale", "raw"], BeforeValidator(_lower)] = "trinary"

    def __post_init__(self) -> None:
        if self.free_thresh > self.occupied_thresh:
            raise ValueError("free_thresh is above occupied_thresh. Swap them.")


@dataclass(frozen=True)
class Occupancy:
    cells: Array  # (rows, columns) of FREE, OCCUPIED or UNKNOWN; row 0 has the least y
    resolution: float
    origin: tuple[float, float, float]  # the pose of the lower left corner
    image: Path
    unexplored: Array  # flags the cells that are free only by their grey's lying under free_thresh

    def to_world(self, columns: Array, rows: Array) -> tuple[Array, Array]:
        x, y, yaw = self.origin
        cos, sin = math.cos(yaw) * self.resolution, math.sin(yaw) * self.resolution
        return x + cos * columns - sin * rows, y + sin * columns + cos * rows

    def covers(self, x: Array, y: Array) -> Array:
        """Return whether world points lie on the map."""
        u, v = self._from_corner(x, y)
        height, width = np.array(self.cells.shape) * self.resolution
        inside: Array = (u > 0) & (u < width) & (v > 0) & (v < height)
        return inside

    def is_unexplored(self, x: Array, y: Array) -> Array:
        """Return whether world points lie on cells that are flagged as `unexplored`."""
        u, v = self._from_corner(x, y)
        height, width = self.cells.shape
        rows = (v / self.resolution).astype(np.int32).clip(0, height - 1)
        columns = (u / self.resolution).astype(np.int32).clip(0, width - 1)
        flags: Array = self.unexplored[rows, columns]
        return flags

    def _from_corner(self, x: Array, y: Array) -> tuple[Array, Array]:
        """Return world points in the map's own frame, in metres from its lower left corner."""
        corner_x, corner_y, yaw = self.origin
        dx, dy = x - corner_x, y - corner_y
        return math.cos(yaw) * dx + math.sin(yaw) * dy, math.cos(yaw) * dy - math.sin(yaw) * dx

    def boxes(self) -> Array:
        """Return shapes that cover exactly what is not free, and a rim around the map."""
        blocked = np.pad(self.cells != FREE, 1, constant_values=True)
        rectangles = _rectangles(blocked, max(1, int(BOX_SIZE / self.resolution)), MAX_BOXES)
        if len(rectangles) == MAX_BOXES:
            raise ConfigError(
                f"{self.image} is too speckled: it needs over {MAX_BOXES:,} boxes. "
                "Clean it, or crop it."
            )
        row, column, height, width = rectangles.T
        x, y = self.to_world(column - 1 + width / 2, row - 1 + height / 2)
        half = self.resolution / 2
        return shapes_of(x, y, width * half, height * half, self.origin[2], kind=WALL)


def read_map(path: Path, unexplored_is_wall: bool = True) -> Occupancy:
    """Read a map from its YAML file.

    ROS 2 saves a `free_thresh` under which its own grey for unexplored space is free.
    `unexplored_is_wall` overrules that.
    """
    meta = read_settings(MapFile, path)
    image = path.parent / meta.image.replace("\\", "/")
    grey, opaque = _read_image(image, meta.resolution)
    occupancy = grey / 255 if meta.negate else (255 - grey) / 255
    # Under `scale` and `raw`, what lies between free and occupied is a cost, and can be driven on.
    if meta.mode == "raw":  # percentages; the rest is unknown
        free = grey.round() < 100
        occupied = grey.round() == 100
    else:
        free = (meta.mode == "scale") | (occupancy <= np.float32(meta.free_thresh))
        occupied = occupancy >= np.float32(meta.occupied_thresh)
    cells = np.full(grey.shape, UNKNOWN, np.uint8)
    cells[opaque & free] = FREE
    cells[opaque & occupied] = OCCUPIED
    is_thresholded = (cells == FREE) & (meta.mode == "trinary")
    if unexplored_is_wall:
        cells[is_thresholded & (abs(grey - UNEXPLORED_GREY + 0.5) < 1)] = UNKNOWN
    unexplored = (cells == FREE) & is_thresholded & (grey == UNEXPLORED_GREY)
    return Occupancy(cells[::-1], meta.resolution, meta.origin, image, unexplored[::-1])


def _read_image(path: Path, resolution: float) -> tuple[Array, Array]:
    """Return an image's grey levels from 0 to 255, and which of its pixels are opaque."""
    too_large = ConfigError(
        f"{path} is too large. The limits are {MAX_PIXELS_A_SIDE:,} pixels and "
        f"{MAX_METRES_A_SIDE} m a side, and {MAX_PIXELS:,} pixels in all. Crop it."
    )
    try:
        with muted(), Image.open(path) as image:
            side = max(image.size)
            wide = side > MAX_PIXELS_A_SIDE or side * resolution > MAX_METRES_A_SIDE
            if wide or math.prod(image.size) > MAX_PIXELS:
                raise Image.DecompressionBombError
            if image.mode == "F" or (image.mode, image.format) == ("I", "TIFF"):
                raise ValueError("it has 32 bits a pixel, and a map has 8 or 16")
            if image.mode.startswith("I"):  # 16 bits, which converting would clip
                grey = np.asarray(image, np.float32) / 257
                return grey, np.ones(grey.shape, bool)
            pixels = np.asarray(image.convert("RGBA").convert("LA"))  # colours by their luma
    except Image.DecompressionBombError:
        raise too_large from None
    except FileNotFoundError:
        raise ConfigError(
            f"The map's image {path} does not exist. Its path is relative to the YAML file."
        ) from None
    except (OSError, ValueError, SyntaxError) as error:
        raise ConfigError(f"{path} cannot be read as an image ({error}). Save it again.") from None
    return pixels[..., 0].astype(np.float32), pixels[..., 1] == 255


@compiled
def _rectangles(blocked: Array, longest: int, most: int) -> Array:
    """Cover, and clear, the blocked cells greedily: rows of (row, column, height, width)."""
    rectangles = np.empty((most, 4), np.int64)
    count = 0
    rows, columns = blocked.shape
    for row in range(rows):
        for column in range(columns):
            if not blocked[row, column] or count == most:
                continue
            right, top = column + 1, row + 1
            while right < min(column + longest, columns) and blocked[row, right]:
                right += 1
            while top < min(row + longest, rows) and blocked[top, column:right].all():
                top += 1
            blocked[row:top, column:right] = False
            rectangles[count] = row, column, top - row, right - column
            count += 1
    return rectangles[:count]
