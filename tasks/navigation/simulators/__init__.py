"""The simulators, which move the robots and say what they hit."""

from collections.abc import Callable

from navsim import Setup

from ..rules import NavigationRules
from ..world.state import World
from .fast import FastSimulator
from .simulator import Simulator


def _start_pybullet(rules: NavigationRules, world: World, setup: Setup) -> Simulator:
    from .bullet import BulletSimulator  # only now, so that sim=fast runs without PyBullet

    return BulletSimulator(world, setup, rules.dt, rules.physics_rate, rules.solver_iterations)


def _start_fast(rules: NavigationRules, world: World, setup: Setup) -> Simulator:
    return FastSimulator(world, rules.dt)


# The first is the default for evaluation.
SIMULATORS: dict[str, Callable[[NavigationRules, World, Setup], Simulator]] = {
    "pybullet": _start_pybullet,
    "fast": _start_fast,
}
