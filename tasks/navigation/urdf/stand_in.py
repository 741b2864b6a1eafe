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
    chassis = drive.chassis
    height = chassis.wheels[0].radius if chassis.wheels else WHEEL_RADIUS
    # A wheel's inertia includes its geared motor's, and a faster robot is geared down less.
    spin = 0.2 / max(1, drive.limits.speed) ** 2 * (height / WHEEL_RADIUS) ** 2
    parts = [
        _body(drive, height),
        *(_wheel(wheel, spin if wheel.is_driven else 1.5 * height**2) for wheel in chassis.wheels),
    ]
    text = f'<robot name="stand_in">{MATERIALS}{"".join(parts)}</robot>'
    rate = STEERED_RATE * bool(chassis.steered)
    return Model(text, height, is_stand_in=True, least_rate=rate, grip=_grip(drive))


def _grip(drive: Drive) -> float:
    """Enough for the limits, since a stand-in has no tyres to be true to."""
    limits = drive.limits
    swing = limits.turn_acceleration * drive.chassis.reach
    demand = max(limits.acceleration, swing, limits.speed * drive.top_turn_rate)
    return min(max(demand / USUAL_DEMAND, 1), MOST_GRIP) if drive.chassis.wheels else 1


def _body(drive: Drive, height: float) -> str:
    half_length, half_width, radius = drive.chassis.outline
    hull = f'<box size="{2 * half_length} {2 * half_width} 0.4"/>'
    hull = f'<cylinder radius="{radius}" length="0.4"/>' if radius else hull
    nose = 0.8 * (half_length + radius)
    side = 0.8 * (half_width + radius)
    spots: list[tuple[float, float]] = [] if drive.chassis.steered else [(nose, 0), (-nose, 0)]
    spots += [] if drive.chassis.wheels else [(0, side), (0, -side)]
    # Casters hang a hair above the ground, so that any wheels bear the weight.
    low = round((0.0105 if drive.chassis.wheels else 0.01) - height, 6)
    casters = "".join(_shape("collision", f"{x} {y} {low}", _sphere(0.01)) for x, y in spots)
    inertia = 6 * drive.chassis.reach**2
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


def _wheel(wheel: Wheel, spin: float) -> str:
    """Return a wheel's URDF. It rolls on a sphere, which has one point of contact."""
    name = wheel.joint
    hinge = wheel.hinge
    place = f"{wheel.x} {wheel.y} 0"
    tyre = f'<cylinder radius="{wheel.radius}" length="0.05"/>'
    link = f"""
  <link name="{name}">
    {_inertial(3, spin)}
    {_shape("visual", "0 0 0", tyre, "rubber", roll=1.5708)}
    {_shape("collision", "0 0 0", _sphere(wheel.radius))}
  </link>"""
    if not hinge:
        return link + _joint(name, "chassis", place, "0 1 0")
    knuckle = f'<link name="{hinge}">{_inertial(1, 0.02)}</link>'
    joints = _joint(hinge, "chassis", place, "0 0 1") + _joint(name, hinge, "0 0 0", "0 1 0")
    return knuckle + link + joints


def _joint(name: str, parent: str, place: str, axis: str) -> str:
    return f"""
  <joint name="{name}" type="continuous">
    <parent link="{parent}"/><child link="{name}"/><origin xyz="{place}"/><axis xyz="{axis}"/>
  </joint>"""


def _inertial(mass: float, inertia: float, z: float = 0) -> str:
    moments = f'ixx="{inertia}" iyy="{inertia}" izz="{inertia}" ixy="0" ixz="0" iyz="0"'
    return f'<inertial><origin xyz="0 0 {z}"/><mass value="{mass}"/><inertia {moments}/></inertial>'


def _shape(tag: str, place: str, geometry: str, material: str = "", roll: float = 0) -> str:
    look = f'<material name="{material}"/>' if material else ""
    origin = f'<origin xyz="{place}" rpy="{roll} 0 0"/>'
    return f"<{tag}>{origin}<geometry>{geometry}</geometry>{look}</{tag}>"


def _sphere(radius: float) -> str:
    return f'<sphere radius="{radius}"/>'
