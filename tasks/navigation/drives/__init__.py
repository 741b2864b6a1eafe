"""Drives: what a robot is commanded, and how its wheels turn that into motion."""

from .ackermann import Ackermann
from .differential import Differential
from .drive import Drive
from .holonomic import Holonomic

__all__ = ["DRIVES", "Ackermann", "Differential", "Drive", "Holonomic"]

DRIVES: dict[str, type[Drive]] = {
    "differential": Differential,
    "ackermann": Ackermann,
    "holonomic": Holonomic,
}
