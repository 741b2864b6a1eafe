"""The names of a URDF's joints, as config."""

from dataclasses import dataclass

from navsim import Settings


@dataclass(frozen=True)
class Joints(Settings):
    """What is left out is found from the joints' axes."""

    left: tuple[str, ...] = ()  # the driven wheels
    right: tuple[str, ...] = ()
    steering: tuple[str, ...] = ()
