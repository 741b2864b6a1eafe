"""Pictures of episodes as plain arrays, so that a report needs none of the task's code."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image, ImageDraw

from navsim.env.types import Array

COLOUR = 6  # the column of a shape's row
SAME_PLACE = 0.05  # two simulators may put a robot so far apart, at one start


@dataclass(frozen=True)
class Drawing:
    """Boxes and discs, each a row: x, y, half length, half width, yaw, radius, 0xRRGGBB."""

    bounds: Array  # left, bottom, right, top
    backdrop: Array  # (shapes, 7), which stand still
    actors: Array  # (time, shapes, 7); the first one leaves a trail
    unit: str = ""  # of length. With one, pictures get a scale bar
    legend: Mapping[str, int] = field(default_factory=dict)  # each kind of shape's colour
    trails: Sequence[int] = ()  # the colours of the other actors that leave a trail
    marks: Sequence[int] = ()  # the colours of the actors that mark an event, and get a ring

    @classmethod
    def of(
        cls,
        bounds: ArrayLike,
        backdrop: Sequence[Array],
        actors: Sequence[Array],
        unit: str = "",
        *,
        legend: Mapping[str, int] | None = None,
        trails: Sequence[int] = (),
        marks: Sequence[int] = (),
    ) -> Self:
        """Gather the results of `box` and `disc` into a drawing.

        Args:
            bounds: Its left, bottom, right and top.
            backdrop: The shapes that stand still.
            actors: The shapes that move, with time as their first axis. The first is the robot.
            unit: The unit of length, for a scale bar.
            legend: A name for each colour. Colours that are not drawn are left out.
            trails: The colours of the actors that leave a trail, besides the first.
            marks: The colours of the actors that mark an event, such as a contact.
        """
        still = np.vstack([np.zeros((0, 7)), *(shapes.reshape(-1, 7) for shapes in backdrop)])
        moving = np.hstack([shapes.reshape(len(shapes), -1, 7) for shapes in actors])
        drawn = {*still[:, COLOUR], *moving[0, :, COLOUR]}
        return cls(
            bounds=np.asarray(bounds, float),
            backdrop=still,
            actors=moving,
            unit=unit,
            legend={
                name: int(colour) for name, colour in (legend or {}).items() if colour in drawn
            },
            trails=[int(colour) for colour in trails],
            marks=[int(colour) for colour in marks],
        )

    @staticmethod
    def box(
        x: ArrayLike,
        y: ArrayLike,
        half_length: ArrayLike,
        half_width: ArrayLike,
        colour: ArrayLike,
        yaw: ArrayLike = 0,
        radius: ArrayLike = 0,
    ) -> Array:
        """Return a row for each box. The arguments are broadcast against each other."""
        return np.stack(np.broadcast_arrays(x, y, half_length, half_width, yaw, radius, colour), -1)

    @staticmethod
    def disc(x: ArrayLike, y: ArrayLike, radius: ArrayLike, colour: ArrayLike) -> Array:
        """Return a row for each disc. The arguments are broadcast against each other."""
        return Drawing.box(x, y, 0, 0, colour, radius=radius)

    @property
    def scale_bar(self) -> tuple[float, str] | None:
        """A round length of up to a fifth of the width, and its label."""
        if not self.unit:
            return None
        most = float(self.bounds[2] - self.bounds[0]) / 5
        decade = 10.0 ** math.floor(math.log10(most))
        length = decade * max(step for step in (1, 2, 5) if step == 1 or step * decade <= most)
        return length, f"{length:g} {self.unit}"

    def actors_coloured(self, colours: Sequence[int]) -> Array:
        """Return the actors that have one of these colours, with shape (time, shapes, 7)."""
        return self.actors[:, np.isin(self.actors[0, :, COLOUR], colours)]

    def starts_like(self, other: Self) -> bool:
        """Return whether both have one backdrop, and all that leaves a trail starts alike."""
        shapes, other_shapes = (
            np.vstack([drawing.backdrop, drawing.actors_coloured(drawing.trails)[0]])
            for drawing in (self, other)
        )
        if shapes.shape != other_shapes.shape or not np.allclose(shapes, other_shapes, 0, 0.002):
            return False
        return math.dist(self.actors[0, 0, :2], other.actors[0, 0, :2]) < SAME_PLACE

    def around(self, ways: Sequence[Array], margin: float = 0.15) -> Array:
        """Return bounds that hold these points, with that fraction of their extent on each side."""
        points = np.vstack(ways)
        low, high = points.min(axis=0), points.max(axis=0)
        half = (high - low) * (0.5 + margin)
        size = np.ptp(self.bounds.reshape(2, 2), axis=0).max()
        half = np.maximum(half, max(half.max(), size / 4) * np.array([1, 0.6]))
        box = np.array([(low + high) / 2 - half, (low + high) / 2 + half])
        clipped: Array = box.clip(self.bounds[:2], self.bounds[2:]).flatten()
        return clipped

    def frames(self, times: Sequence[int], width: int = 480) -> list[Image.Image]:
        """Return a picture of each of these times, whose longer side has `width` pixels."""
        left, bottom, right, top = self.bounds
        scale = width / max(right - left, top - bottom)
        size = (round((right - left) * scale), round((top - bottom) * scale))
        background = self._paint(Image.new("RGB", size, "white"), self.backdrop, scale)
        if self.scale_bar:
            length, label = self.scale_bar
            pen = ImageDraw.Draw(background)
            y = size[1] - 22
            pen.rectangle((17, y - 17, 27 + length * scale, y + 5), "white")
            pen.line((22, y, 22 + length * scale, y), "black", 2)
            pen.text((22, y - 14), label, "black")
        return [self._paint(background.copy(), self.actors[time], scale) for time in times]

    def _paint(self, image: Image.Image, shapes: Array, scale: float) -> Image.Image:
        """Paint shapes onto an image that has `scale` pixels to a unit, and whose y runs down."""
        pen = ImageDraw.Draw(image)
        for x, y, half_length, half_width, yaw, radius, colour in shapes.tolist():
            column = (x - self.bounds[0]) * scale
            row = (self.bounds[3] - y) * scale
            fill = f"#{int(colour):06x}"
            if radius:
                pixels = radius * scale
                pen.ellipse((column - pixels, row - pixels, column + pixels, row + pixels), fill)
            else:
                corners = _box_corners(half_length * scale, half_width * scale, yaw)
                pen.polygon([(column + dx, row - dy) for dx, dy in corners], fill)
        return image


def _box_corners(half_length: float, half_width: float, yaw: float) -> list[tuple[float, float]]:
    """Return the corners of a turned box, from its centre."""
    cos, sin = math.cos(yaw), math.sin(yaw)
    corners = []
    for ahead, left in ((1, 1), (-1, 1), (-1, -1), (1, -1)):
        x, y = ahead * half_length, left * half_width
        corners.append((cos * x - sin * y, sin * x + cos * y))
    return corners
