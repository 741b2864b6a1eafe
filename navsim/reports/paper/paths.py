"""The figure of an episode: each policy's path, the people's trails, and where all were when."""

import math
from collections.abc import Iterator, Mapping, Sequence

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import PatchCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Circle, Patch, Rectangle
from matplotlib.patheffects import withStroke
from matplotlib.ticker import MaxNLocator

from navsim.env.drawing import COLOUR, Drawing
from navsim.env.types import Array
from navsim.reports.paper.labels import Labels
from navsim.reports.paper.style import MARKERS, add_legend, line_style, wrapped
from navsim.storage.replays import Replay

PANEL = 2.2  # inches across, at least
AXIS = 0.45  # inches, that a panel's ticks and labels take
TITLE = 0.25  # inches
LABEL = 0.17  # inches between two labels of time, at least
MOST_TIMES = 6  # that are marked along a path
MOST_PEOPLE = 4  # whose times are marked: those who come nearest
MOST_DOTS = 150  # in a trail


def paths_figure(replays: Mapping[str, Replay], labels: Labels, width: float) -> Figure:
    """Plot the policies in one episode. People react to a robot, so then each has its own panel."""
    drawings = {name: replay.drawing for name, replay in replays.items() if replay.drawing}
    scene = next(iter(drawings.values()))
    has_people = scene.actors_coloured(scene.trails).size > 0
    panels = [[name] for name in drawings] if has_people else [list(drawings)]
    bounds = scene.bounds  # a path that fails may end far from the goal
    if any(replay.outcome == "success" for replay in replays.values()):
        bounds = scene.around([drawing.actors[:, 0, :2] for drawing in drawings.values()])
    left, bottom, right, top = bounds
    columns = min(max(int(width / PANEL), 1), len(panels))
    rows = math.ceil(len(panels) / columns)
    shape = (top - bottom) / (right - left)
    height = (width / columns - AXIS) * min(shape, 1)
    figure = Figure((width, 0.15 + rows * (height + AXIS + TITLE / 3) + TITLE), layout="compressed")
    times = _times_to_mark(max(len(replay.actions) * replay.dt for replay in replays.values()))

    handles: dict[str, Artist] = {}
    for place, names in enumerate(panels, 1):
        axes = figure.add_subplot(rows, columns, place, aspect=1)
        axes.set(xlim=(left, right), ylim=(bottom, top))
        paths = np.concatenate([drawings[name].actors[:, 0, :2] for name in names])
        panel = _Panel(axes, times, paths, spacing=LABEL * (top - bottom) / height)
        panel.add_shapes(scene.backdrop)
        panel.add_shapes(_other_actors(scene))
        for name in names:
            replay = replays[name]
            label = f"{labels(name)}: {replay.outcome}"
            line = panel.add_policy(drawings[name], replay.dt, names.index(name))
            if has_people:
                panel.add_shapes(drawings[name].actors[-1, :1])  # the robot, to scale
                title = f"{label} at {len(replay.actions) * replay.dt:.1f} s"
                axes.set_title(wrapped(title, width / columns - AXIS))
                panel.add_people(drawings[name], replay.dt)
            else:
                handles[label] = line
    unit = f" ({scene.unit})" if scene.unit else ""
    for axes in figure.axes[-columns:]:
        axes.set_xlabel(f"x{unit}; numbers are seconds")
    for axes in figure.axes[::columns]:
        axes.set_ylabel(f"y{unit}")
    add_legend(figure, handles | dict(_key(list(drawings.values()))))
    return figure


def _other_actors(drawing: Drawing) -> Array:
    """Return the actors at their starts, other than the robot and those with a trail or a mark."""
    shapes = drawing.actors[0]
    x, y, half_length, half_width, _, radius, _ = shapes[0]
    reach = math.hypot(half_length, half_width) + radius
    is_robot = np.linalg.norm(shapes[:, :2] - [x, y], axis=1) <= reach
    is_drawn_apart = np.isin(shapes[:, COLOUR], [*drawing.trails, *drawing.marks])
    others: Array = shapes[~is_robot & ~is_drawn_apart]
    return others


def _times_to_mark(duration: float) -> Array:
    ticks = MaxNLocator(MOST_TIMES, steps=[1, 2, 3, 5, 10]).tick_values(0, duration)
    return np.array([tick for tick in ticks if 0 <= tick <= duration])


def _key(drawings: Sequence[Drawing]) -> Iterator[tuple[str, Artist]]:
    """Yield the legend's entry for each kind of shape that is drawn, other than the robot."""
    for drawing in drawings:
        for name, colour in drawing.legend.items():
            if colour in drawing.marks:
                yield name, Line2D([], [], color=_hex(colour), marker="X", linestyle="")
            elif colour in drawing.trails:
                yield name, Line2D([], [], color=_hex(colour), marker="o", linestyle=":")
            elif colour in drawing.backdrop[:, COLOUR]:
                yield name, Patch(color=_pale(colour))


class _Panel:
    """Axes with one scene. It leaves out a label of time that would cover another, or a path."""

    def __init__(self, axes: Axes, times: Array, paths: Array, spacing: float) -> None:
        self._axes = axes
        self._times = times
        self._paths = paths  # the points that any robot in the panel passed
        self._spacing = spacing
        self._labelled: list[Array] = []

    def add_shapes(self, shapes: Array) -> None:
        colours = [_pale(colour) for colour in shapes[:, COLOUR]]
        patches = [_patch(shape) for shape in shapes.tolist()]
        self._axes.add_collection(
            PatchCollection(patches, facecolor=colours, edgecolor=colours, linewidth=0.2)
        )

    def add_policy(self, drawing: Drawing, dt: float, index: int) -> Artist:
        """Draw the robot's path with its times and the marks of its events. Return its line."""
        path = drawing.actors[:, 0, :2]
        style = line_style(index)
        marker = MARKERS[index % len(MARKERS)]
        (line,) = self._axes.plot(*path.T, **style, marker=marker, markevery=[-1], zorder=3)
        for time, shape in self._at_times(drawing.actors[:, 0], dt):
            x, y, _, _, yaw, *_ = shape
            self._axes.plot(x, y, ".", color=style["color"], zorder=3)
            aside = self._spacing / 2 * np.array([-math.sin(yaw), math.cos(yaw)])
            self._label(time, [shape[:2] + aside, shape[:2] - aside], style["color"])
        for x, y, *_, colour in drawing.actors_coloured(drawing.marks)[-1]:
            self._axes.plot(x, y, "X", color=_hex(colour), markersize=6, zorder=5)
        return line

    def add_people(self, drawing: Drawing, dt: float) -> None:
        """Draw a dotted trail for each, and where they end. The nearest get their times."""
        tracks = drawing.actors_coloured(drawing.trails).transpose(1, 0, 2)
        gaps = np.linalg.norm(tracks[..., :2] - drawing.actors[:, 0, :2], axis=2).min(axis=1)
        above = np.array([0, self._spacing])
        for rank, track in enumerate(tracks[np.argsort(gaps)]):
            colour = track[0, COLOUR]
            x, y = track[:: max(math.ceil(len(track) / MOST_DOTS), 2), :2].T
            self._axes.plot(x, y, ".", color=_hex(colour), markersize=1.4, markeredgewidth=0)
            self.add_shapes(track[-1:])
            has_walked = np.ptp(track[:, :2], axis=0).any()
            if rank < MOST_PEOPLE and has_walked:
                for time, shape in self._at_times(track, dt):
                    self.add_shapes(shape[None])
                    centre = shape[:2]
                    self._label(time, [centre, centre + above, centre - above], "0.25")

    def _at_times(self, track: Array, dt: float) -> Iterator[tuple[float, Array]]:
        for time in self._times:
            if round(time / dt) < len(track):
                yield time, track[round(time / dt)]

    def _has_room(self, place: Array) -> bool:
        low, high = np.transpose([self._axes.get_xlim(), self._axes.get_ylim()])
        margin = self._spacing / 3
        is_inside = (low + margin < place).all() and (place < high - margin).all()
        is_off_the_paths = np.linalg.norm(self._paths - place, axis=1).min() > margin
        is_apart = all(math.dist(place, other) >= self._spacing for other in self._labelled)
        return bool(is_inside and is_off_the_paths and is_apart)

    def _label(self, time: float, places: Sequence[Array], colour: str) -> None:
        """Write a time at the first of the places that has room for it."""
        place = next(filter(self._has_room, places), None)
        if place is None:
            return
        self._labelled.append(place)
        halo = [withStroke(linewidth=1.2, foreground="white")]
        x, y = place
        centred = {"ha": "center", "va": "center"}
        self._axes.text(
            x, y, f"{time:g}", centred, color=colour, size=6, path_effects=halo, zorder=6
        )


def _hex(colour: float) -> str:
    return f"#{int(colour):06x}"


def _pale(colour: float) -> tuple[float, float, float]:
    """Return a colour paler than on a screen, so that the paths stand out in grey."""
    red, green, blue = (0.5 + part / 510 for part in int(colour).to_bytes(3))
    return red, green, blue


def _patch(shape: Sequence[float]) -> Patch:
    x, y, half_length, half_width, yaw, radius, _ = shape
    if radius:
        return Circle((x, y), radius)
    corner = (x - half_length, y - half_width)
    return Rectangle(
        corner, 2 * half_length, 2 * half_width, angle=math.degrees(yaw), rotation_point="center"
    )
