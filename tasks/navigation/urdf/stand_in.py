"""The model of a robot that has no URDF: its outline, on wheels or on casters."""

from ..drives.chassis import Wheel
from ..drives.drive import WHEEL_RADIUS, Drive
from .model import Model

STEERED_RATE = 60  # Hz
USUAL_DEMAND = 4.0  # m/s^2 that its wheels give at normal gravity
MOST_GRIP = 10
MATERIALS = """
  <material name="paint"><color rgba="0.93 0.36 0.55 1"/></material>
  <material name="rubber"><color rgba="0.15 0.15 0.15 1"/></material>"""


def stand_in(drive: Drive) -> Model:
    """Build the model of a robot from its drive alone."""
    chassis = drive.chassis
    height = chassis.wheels[0].radius if chassis.wheels else WHEEL_RADIUS
    # A wheel's inertia includes its geared motor's, and a faster robot is geared down less.
    driven_inertia = 0.2 / max(1, drive.limits.speed) ** 2 * (height / WHEEL_RADIUS) ** 2
    idle_inertia = 1.5 * height**2
    parts = [_body(drive, height)]
    for wheel in chassis.wheels:
        parts.append(_wheel(wheel, driven_inertia if wheel.is_driven else idle_inertia))
    text = f'<robot name="stand_in">{MATERIALS}{"".join(parts)}</robot>'
    least_rate = STEERED_RATE if chassis.steered else 0
    return Model(text, height, is_stand_in=True, least_rate=least_rate, grip=_grip(drive))


def _grip(drive: Drive) -> float:
    """Return how many times the usual grip the robot needs to reach its limits.

    A stand-in gets that much, since it has no tyres to be true to.
    """
    if not drive.chassis.wheels:
        return 1
    limits = drive.limits
    swing = limits.turn_acceleration * drive.chassis.reach
    cornering = limits.speed * drive.top_turn_rate
    demand = max(limits.acceleration, swing, cornering)
    return min(max(demand / USUAL_DEMAND, 1), MOST_GRIP)


def _body(drive: Drive, height: float) -> str:
    """Return the URDF of the chassis link: the hull, and the casters that keep it level."""
    chassis = drive.chassis
    half_length, half_width, radius = chassis.outline
    if radius:
        hull = f'<cylinder radius="{radius}" length="0.4"/>'
    else:
        hull = f'<box size="{2 * half_length} {2 * half_width} 0.4"/>'
    nose = 0.8 * (half_length + radius)
    side = 0.8 * (half_width + radius)
    spots: list[tuple[float, float]] = []
    if not chassis.steered:
        spots += [(nose, 0), (-nose, 0)]
    if not chassis.wheels:
        spots += [(0, side), (0, -side)]
    # Casters hang a hair above the ground, so that any wheels bear the weight.
    caster_height = 0.0105 if chassis.wheels else 0.01
    z = round(caster_height - height, 6)
    casters = "".join(_shape("collision", f"{x} {y} {z}", _sphere(0.01)) for x, y in spots)
    inertia = 6 * chassis.reach**2
    # The battery lies low, which keeps the robot from rocking as it brakes. The hull is the last
    # visual, because PyBullet's window gives a whole link its last colour.
    return f"""
  <link name="chassis">
    {_inertial(20, inertia, round(-0.7 * height, 6))}
    {_shape("visual", f"{nose} 0 0.42", '<box size="0.08 0.16 0.04"/>', "rubber")}
    {_shape("visual", "0 0 0.2", hull, "paint")}
    {_shape("collision", "0 0 0.2", hull)}
    {casters}
  </link>"""


def _wheel(wheel: Wheel, inertia: float) -> str:
    """Return a wheel's URDF. It rolls on a sphere, which has one point of contact."""
    name = wheel.joint
    hinge = wheel.hinge
    place = f"{wheel.x} {wheel.y} 0"
    tyre = f'<cylinder radius="{wheel.radius}" length="0.05"/>'
    link = f"""
  <link name="{name}">
    {_inertial(3, inertia)}
    {_shape("visual", "0 0 0", tyre, "rubber", roll=1.5708)}
    {_shape("collision", "0 0 0", _sphere(wheel.radius))}
  </link>"""
    if not hinge:
        return link + _joint(name, "chassis", place, "0 1 0")
    knuckle = f'<link name="{hinge}">{_inertial(1, 0.02)}</link>'
    joints = _joint(hinge, "chassis", place, "0 0 1") + _joint(name, hinge, "0 0 0", "0 1 0")
    return knuckle + link + joints


def _joint(name: str, parent: str, place: str, axis: str) -> str:
    """Return the URDF of a continuous joint, whose child link has the same name."""
    return f"""
  <joint name="{name}" type="continuous">
    <parent link="{parent}"/><child link="{name}"/><origin xyz="{place}"/><axis xyz="{axis}"/>
  </joint>"""


def _inertial(mass: float, inertia: float, z: float = 0) -> str:
    moments = f'ixx="{inertia}" iyy="{inertia}" izz="{inertia}" ixy="0" ixz="0" iyz="0"'
    return f'<inertial><origin xyz="0 0 {z}"/><mass value="{mass}"/><inertia {moments}/></inertial>'


def _shape(tag: str, place: str, geometry: str, material: str = "", roll: float = 0) -> str:
    """Return the URDF of a <visual> or a <collision>, as `tag` says."""
    look = f'<material name="{material}"/>' if material else ""
    origin = f'<origin xyz="{place}" rpy="{roll} 0 0"/>'
    return f"<{tag}>{origin}<geometry>{geometry}</geometry>{look}</{tag}>"


def _sphere(radius: float) -> str:
    return f'<sphere radius="{radius}"/>'
