"""Generates a floor plan: a corridor, with rooms and side corridors on both sides of it.

A cell is a room or a corridor, and is a rectangle. Each door joins two cells, and has a node of
the roadmap on either side. All the nodes of one cell see each other.
"""

import numpy as np

from navsim import Array

from ..geometry.compiled import compiled
from ..geometry.shapes import OBSTACLE, WALL
from ..geometry.sight import is_clear
from ..world.roadmap import link, no_links
from .scene import Span

LEFT, BOTTOM, RIGHT, TOP = range(4)
MAIN_CORRIDOR = 0  # its cell
HALF_THICKNESS = 0.06  # metres, of a wall
JAMB = 0.3  # metres of wall beside a door, at least
# The chances that a strip is a side corridor, that a deep one is two rooms, and that two rooms
# side by side have a door between them.
SIDE_CORRIDOR = 0.2
BACK_ROOM = 0.5
SIDE_DOOR = 0.35
FURNITURE_SIZE = (0.2, 1.6)  # metres across


@compiled
def divide(
    seed: int, length: float, width: float, corridors: Span, rooms: Span, doors: Span
) -> tuple[Array, Array, Array]:
    """Return a plan's cells, its inner walls, and its doors.

    A door is a row: x, y, 1 if its wall runs along y, and the cells below and above it, or left and
    right of it. This seeds Numba's generator, from which the rest of the layout is then drawn.
    """
    np.random.seed(seed)
    corridor = np.random.uniform(corridors[0], corridors[1])
    middle = np.random.uniform(0.35, 0.65) * width
    low, high = middle - corridor / 2, middle + corridor / 2
    cells = [(0.0, low, length, high)]
    # Slices of one row, because Numba cannot tell the type of an empty list.
    walls = [(0.0, 0.0, 0.0, 0.0)][:0]
    openings = [(0.0, 0.0, 0.0, 0.0, 0.0)][:0]
    for front, back in ((low, 0.0), (high, width)):
        left = 0.0
        neighbour = -1  # the last strip's cell on the corridor
        while left < length:
            is_corridor = left > 0 and np.random.random() < SIDE_CORRIDOR
            sizes = corridors if is_corridor else rooms
            right = left + np.random.uniform(sizes[0], sizes[1])
            if length - right < rooms[0]:
                right = length
            cell = len(cells)
            rear = back
            fits_two_rooms = not is_corridor and abs(back - front) >= 2 * rooms[0]
            if fits_two_rooms and np.random.random() < BACK_ROOM:
                rear = (front + back) / 2
            cells.append((left, min(front, rear), right, max(front, rear)))

            door = right - left if is_corridor else np.random.uniform(doors[0], doors[1])
            x = _wall_with_door(walls, False, front, left, right, door)
            below, above = (cell, MAIN_CORRIDOR) if back < front else (MAIN_CORRIDOR, cell)
            openings.append((x, front, 0.0, float(below), float(above)))
            if rear != back:
                cells.append((left, min(rear, back), right, max(rear, back)))
                door = np.random.uniform(doors[0], doors[1])
                x = _wall_with_door(walls, False, rear, left, right, door)
                below, above = (cell + 1, cell) if back < front else (cell, cell + 1)
                openings.append((x, rear, 0.0, float(below), float(above)))
            if neighbour >= 0:
                # Only the stretch along which both front cells lie can have a door.
                start = max(cells[cell][BOTTOM], cells[neighbour][BOTTOM])
                end = min(cells[cell][TOP], cells[neighbour][TOP])
                if np.random.random() < SIDE_DOOR:
                    door = np.random.uniform(doors[0], doors[1])
                    y = _wall_with_door(walls, True, left, start, end, door)
                    openings.append((left, y, 1.0, float(neighbour), float(cell)))
                    _wall(walls, True, left, min(front, back), start)
                    _wall(walls, True, left, end, max(front, back))
                else:
                    _wall(walls, True, left, min(front, back), max(front, back))
            neighbour = cell
            left = right
    return np.array(cells), np.array(walls), np.array(openings)


@compiled
def _wall_with_door(
    walls: list[tuple[float, float, float, float]],
    along_y: bool,
    across: float,
    start: float,
    end: float,
    door: float,
) -> float:
    """Add a wall with a door of that clear width, and return the door's place along it."""
    play = (end - start - door) / 2 - JAMB
    if play < -JAMB + 2 * HALF_THICKNESS:  # it is all door
        return (start + end) / 2
    middle = (start + end) / 2 + np.random.uniform(-1, 1) * max(play, 0.0)
    _wall(walls, along_y, across, start, middle - door / 2 - HALF_THICKNESS)
    _wall(walls, along_y, across, middle + door / 2 + HALF_THICKNESS, end)
    return middle


@compiled
def _wall(
    walls: list[tuple[float, float, float, float]],
    along_y: bool,
    across: float,
    start: float,
    end: float,
) -> None:
    """Add a wall as its centre and its halves, unless it has no length."""
    if end <= start:
        return
    middle = (start + end) / 2
    half = (end - start) / 2 + HALF_THICKNESS
    if along_y:
        walls.append((across, middle, HALF_THICKNESS, half))
    else:
        walls.append((middle, across, half, HALF_THICKNESS))


@compiled
def connect(cells: Array, doors: Array, room: float) -> tuple[Array, Array, Array]:
    """Return the roadmap's points, the cell of each, and the lengths between them.

    The first points are a destination in each cell. Every point is `room` from the walls.
    """
    count = len(cells) + 2 * len(doors)
    points = np.empty((count, 2))
    cell_of = np.empty(count, np.int64)
    lengths = no_links(count)
    for cell in range(len(cells)):
        points[cell] = spot_in(cells[cell], room)
        cell_of[cell] = cell
    for k, (x, y, along_y, first, second) in enumerate(doors):
        node = len(cells) + 2 * k
        dx, dy = (room, 0.0) if along_y else (0.0, room)
        points[node] = x - dx, y - dy
        points[node + 1] = x + dx, y + dy
        cell_of[node], cell_of[node + 1] = first, second
        link(lengths, points, node, node + 1)
    for node in range(count):
        for other in range(node):
            if cell_of[node] == cell_of[other]:
                link(lengths, points, node, other)
    return points, cell_of, lengths


@compiled
def spot_in(cell: Array, room: float) -> tuple[float, float]:
    """Draw a point of a cell that is `room` from its sides, or as near to that as it allows."""
    half_x = max((cell[RIGHT] - cell[LEFT]) / 2 - room, 0.0)
    half_y = max((cell[TOP] - cell[BOTTOM]) / 2 - room, 0.0)
    x = (cell[LEFT] + cell[RIGHT]) / 2 + np.random.uniform(-half_x, half_x)
    y = (cell[BOTTOM] + cell[TOP]) / 2 + np.random.uniform(-half_y, half_y)
    return x, y


@compiled
def furnish(
    rim: Array, walls: Array, cells: Array, points: Array, cell_of: Array, pieces: int, room: float
) -> Array:
    """Return all the shapes. Up to `pieces` of furniture stand `room` off the roadmap's ways."""
    shapes = np.empty((len(rim) + len(walls) + pieces, 8))
    shapes[: len(rim)] = rim
    for k, (x, y, half_x, half_y) in enumerate(walls):
        shapes[len(rim) + k] = x, y, half_x, half_y, 1.0, 0.0, 0.0, float(WALL)
    count = len(rim) + len(walls)
    for _ in range(4 * pieces):
        if count == len(shapes):
            break
        cell = np.random.randint(len(cells))
        half_x = np.random.uniform(FURNITURE_SIZE[0], FURNITURE_SIZE[1]) / 2
        half_y = np.random.uniform(FURNITURE_SIZE[0], FURNITURE_SIZE[1]) / 2
        if np.random.random() < 0.3:  # a post, a bin or a round table
            radius = min(half_x, half_y) / 1.5
            x, y = spot_in(cells[cell], radius)
            shapes[count] = x, y, 0.0, 0.0, 1.0, 0.0, radius, float(OBSTACLE)
        else:
            x, y = spot_in(cells[cell], max(half_x, half_y))
            shapes[count] = x, y, half_x, half_y, 1.0, 0.0, 0.0, float(OBSTACLE)
        if _leaves_ways_free(shapes[count : count + 1], points[cell_of == cell], room):
            count += 1
    return shapes[:count]


@compiled
def _leaves_ways_free(shape: Array, points: Array, room: float) -> bool:
    """Return whether a shape stands `room` off the straight line between every two points."""
    for a in range(len(points)):
        for b in range(a):
            start = points[a, 0], points[a, 1]
            end = points[b, 0], points[b, 1]
            if not is_clear(shape, start, end, room):
                return False
    return True
