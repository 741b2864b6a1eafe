"""A wheeled robot drives to a goal."""

from . import planners
from .geometry.shapes import OBSTACLE, WALL, distances, shapes_of, walls_around
from .scenes.scene import Constraints, Scene, register_scene
from .sensors.sensor import Sensor, register_sensor
from .shorthand import EnvCfg, RewardCfg
from .task import Navigation
from .world.layout import Layout

__all__ = [
    "OBSTACLE",
    "WALL",
    "Constraints",
    "EnvCfg",
    "Layout",
    "Navigation",
    "RewardCfg",
    "Scene",
    "Sensor",
    "distances",
    "planners",
    "register_scene",
    "register_sensor",
    "shapes_of",
    "walls_around",
]
