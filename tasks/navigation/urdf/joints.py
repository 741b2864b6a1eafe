"""The names of a URDF's joints, as config."""

from dataclasses import dataclass

from navsim import Settings


@dataclass(frozen=True)
class Joints(Settings):
    """The joints that drive and steer. Those that are left out are found from their axes."""

    left: tuple[str, ...] = ()  # the driven wheels
    right: tuple[str, ...] = ()
    steering: tuple[str, ...] = ()
