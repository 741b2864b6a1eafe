"""Optimal reciprocal collision avoidance (van den Berg and others, 2011).

The planner `orca` and the people who follow ORCA share it. Vectors are complex numbers. A
constraint is a unit normal and a bound, and allows the velocities v with dot(v, normal) >= bound.
"""

import math

from navsim import Array

from .compiled import compiled, inlined

BISECTIONS = 16
ROUNDING = 1e-9  # m/s by which even a hard constraint gives way


@inlined
def dot(a: complex, b: complex) -> float:
    return a.real * b.real + a.imag * b.imag


@inlined
def avoiding(
    offset: complex,
    velocity: complex,
    their_velocity: complex,
    radius: float,
    horizon: float,
    dt: float,
    responsibility: float,
) -> tuple[complex, float]:
    """Return the constraint that keeps an agent off a neighbour for `horizon` seconds.

    The neighbour is at `offset`, and the two touch when their centres are `radius` apart. The agent
    makes the fraction `responsibility` of the least change that would avoid that.
    """
    relative = velocity - their_velocity
    distance = math.sqrt(dot(offset, offset))
    overlaps = distance <= radius
    rate = 1 / dt if overlaps else 1 / horizon
    from_cap = relative - offset * rate  # from the centre of the velocity obstacle's round end
    length = math.sqrt(dot(from_cap, from_cap))
    if overlaps or dot(from_cap, offset) < -radius * length:
        normal = from_cap * (1 / length) if length > 0 else 1 + 0j
        change = radius * rate - length
    else:
        side = 1.0 if dot(from_cap, 1j * offset) > 0 else -1.0
        tangent = math.sqrt(distance**2 - radius**2)
        leg = offset * complex(tangent, side * radius) * (1 / distance**2)
        normal = 1j * side * leg
        change = -dot(relative, normal)
    return normal, dot(velocity, normal) + responsibility * change


@compiled
def nearest_allowed(
    preferred: complex, top_speed: float, normals: Array, bounds: Array, hard: int
) -> complex:
    """Return the allowed velocity that is nearest to the preferred one.

    If none meets every constraint, all but the first `hard` give way equally, and no further.
    """
    is_feasible, velocity = _solve(preferred, top_speed, normals, bounds, hard, 0.0)
    if is_feasible:
        return velocity
    velocity = 0j
    too_little = 0.0
    enough = top_speed + max(bounds.max(), 0.0)
    for _ in range(BISECTIONS):
        slack = (too_little + enough) / 2
        is_feasible, candidate = _solve(preferred, top_speed, normals, bounds, hard, slack)
        if is_feasible:
            enough = slack
            velocity = candidate
        else:
            too_little = slack
    return velocity


@inlined
def _solve(
    preferred: complex, top_speed: float, normals: Array, bounds: Array, hard: int, slack: float
) -> tuple[bool, complex]:
    """Add the constraints one by one. Where one is broken, the best velocity lies on its edge."""
    speed = math.sqrt(dot(preferred, preferred))
    best = preferred * (top_speed / speed) if speed > top_speed else preferred
    for k in range(len(normals)):
        bound = bounds[k] - (ROUNDING if k < hard else slack)
        if dot(best, normals[k]) >= bound:
            continue
        if bound > top_speed:
            return False, 0j
        # The edge is foot + t * along, for t from low to high.
        foot = bound * normals[k]
        along = 1j * normals[k]
        high = math.sqrt(max(top_speed**2 - bound**2, 0.0))
        low = -high
        for j in range(k):
            lacking = bounds[j] - (ROUNDING if j < hard else slack) - dot(foot, normals[j])
            gain = dot(along, normals[j])
            if gain > 1e-9:
                low = max(low, lacking / gain)
            elif gain < -1e-9:
                high = min(high, lacking / gain)
            elif lacking > 0:
                return False, 0j
        if low > high:
            return False, 0j
        best = foot + min(max(dot(preferred, along), low), high) * along
    return True, best
