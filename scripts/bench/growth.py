"""Time and memory for ten times the work."""

import math
from collections.abc import Callable
from functools import partial

from .commands import cost
from .stepping import Work, our_steps, peak_memory, rates

# Trainings that cost next to nothing, so that the search's own growth shows.
TUNE = (
    *("tune", "task=kart", "learner.episodes=20", "eval.episodes=2", "audit.search=false"),
    *("tune.require=success_rate >= 0.5", "tune.minimize=episode_length"),
)


def with_environments(count: int) -> Work:
    return our_steps(128, "sim=fast", f"num_envs={count}")


def with_steps(count: int) -> Work:
    return our_steps(count, "sim=fast")


def with_shapes(count: int) -> Work:
    """Posts on a grid, in the same 60 m square however many they are."""
    side = math.ceil(math.sqrt(count))
    places = [[60 * (k + 0.5) / side for k in divmod(n, side)] for n in range(count)]
    posts = ",".join(f"{{x:{x:.2f},y:{y:.2f},radius:0.1}}" for x, y in places)
    layout = "scene=layout", "scene.bounds=[0,0,60,60]", f"scene.cylinders=[{posts}]"
    return our_steps(128, "sim=fast", *layout, "scene.goal_distance=[5,15]")


def with_expressions(count: int) -> Work:
    terms = (
        f'+rewards.terms.t{k}={{expr:"1 - tanh(goal_distance / {k + 1})",weight:1}}'
        for k in range(count)
    )
    return our_steps(128, "sim=fast", "~rewards", *terms)


SIZES: dict[str, tuple[Callable[[int], Work], int]] = {
    "environments": (with_environments, 256),
    "steps": (with_steps, 128),
    "shapes of a layout": (with_shapes, 50),
    "expression terms": (with_expressions, 5),
}


def growth(rounds: int) -> dict[str, float]:
    ratios = {}
    for name, (make, size) in SIZES.items():
        small = make(size)
        large = make(10 * size)
        # Each counts as one job, so the rates are of jobs.
        rate = rates({"small": partial(_once, small), "large": partial(_once, large)}, rounds)
        memory = [peak_memory(partial(make, count)) for count in (size, 10 * size)]
        ratios[f"time for ten times the {name}"] = rate["small"] / rate["large"]
        ratios[f"peak memory for ten times the {name}"] = memory[1] / memory[0]
    few, many = (cost(*TUNE, f"tune.trials={count}") for count in (16, 160))
    return ratios | {
        "time for ten times the trials": many.cpu_seconds / few.cpu_seconds,
        "peak memory for ten times the trials": many.memory / few.memory,
    }


def _once(work: Work) -> int:
    work()
    return 1
