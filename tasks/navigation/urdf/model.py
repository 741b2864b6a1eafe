"""A URDF that is ready for PyBullet, and the names of its joints."""

from dataclasses import dataclass

from navsim import Settings


@dataclass(frozen=True)
class Model:
    """A robot's model. Its root link lies at the centre of the outline, with x ahead."""

    text: str
    height: float  # of that link, at rest on the ground
    visual_text: str | None = None  # the same with its looks, where those are slow to load
    is_stand_in: bool = False  # its chassis is the outline, and its wheels meet only the ground
    is_sprung: bool = False  # all but its wheels give a little, so that the wheels bear its weight
    overhang: float = 0.0  # metres by which it reaches beyond the outline
    least_rate: float = 0.0  # physics steps a second that it needs
    least_iterations: int = 0  # of the solver, that it needs in each physics step
    grip: float = 1.0  # how many times harder than usual it is pressed down, and driven
    warnings: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()  # what was read from the user's file, and what was assumed
    centre: tuple[float, float] = (0.0, 0.0)  # of its outline, in the frame of the URDF's root


@dataclass(frozen=True)
class Joints(Settings):
    """The joints that drive and steer. Those that are left out are found from their axes."""

    left: tuple[str, ...] = ()  # the driven wheels
    right: tuple[str, ...] = ()
    steering: tuple[str, ...] = ()
