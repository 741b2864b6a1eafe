"""Random rewards for navigation: built-in terms at any weight, and formulas that nobody foresaw."""

import math
from random import Random

# Each with its usual sign, and what brings its raw value to about 1 a step.
BUILT_IN = [
    ("type:tracking_tanh,std:5", 1),
    ("type:tracking_tanh,std:1", 3),
    ("type:tracking_gaussian,std:3", 1),
    ("type:velocity_alignment", 1),
    ("type:goal_speed", 1),
    ("type:heading", 1),
    ("type:progress", 10),
    ("type:potential", 10),
    ("type:alive", 1),
    ("type:alive", -1),
    ("type:action_l2", -1),
    ("type:action_rate", -1),
    ("type:jerk", -0.1),
    ("type:proximity,margin:0.5", -5),
    ("type:proximity,margin:1", -5),
]
# Each lies roughly between -1 and 1.
SIGNALS = [
    "forward_speed",
    "speed",
    "turn_rate / 2",
    "goal_bearing / pi",
    "goal_distance / 10",
    "goal_distance / start_distance",
    "clearance / 2",
    "mean(lidar) / 5",
    "min(lidar[12:21]) / 3",
    "10 * (before.goal_distance - goal_distance)",
    "5 * (clearance - before.clearance)",
    "norm(position) / 10",
    "sin(yaw)",
    "action[0]",
    "action[1]",
]
KERNELS = ["{}", "abs({})", "relu({})", "({}) ** 2", "1 - abs({})", "cos(2 * ({}))"]
KERNELS += ["exp(-4 * ({}) ** 2)", "tanh(3 * ({}))", "{} > 0.5", "abs({}) < 0.2"]


def random_reward(seed: int, index: int) -> list[str]:
    """As overrides. Its terms give from 3% to 300% of the bonus, over a typical episode."""
    rng = Random(f"{seed}/{index}")

    def spread(low: float, high: float) -> float:
        return math.exp(rng.uniform(math.log(low), math.log(high)))

    scale = spread(1, 3000)
    overrides = [
        "rewards=sparse",
        f"rewards.arrived_reward={scale * (rng.random() > 0.08):.2g}",
        f"rewards.collision_penalty={-scale * spread(0.03, 3):.2g}",
        f"gamma={rng.choice([0.98, 0.99, 0.99, 0.99, 0.995])}",
        f"scene={rng.choice(['clutter', 'clutter', 'clutter', 'open'])}",
    ]
    terms = rng.sample(BUILT_IN, rng.randint(1, 3))
    terms += [(f'expr:"{_formula(rng)}"', rng.choice([1, 1, -1])) for _ in range(rng.randint(0, 2))]
    return overrides + [
        f"+rewards.terms.t{k}={{{term},weight:{size * scale / 100 * spread(0.03, 3):.2g}}}"
        for k, (term, size) in enumerate(terms)
    ]


def _formula(rng: Random) -> str:
    factors = [rng.choice(KERNELS).format(s) for s in rng.sample(SIGNALS, rng.randint(1, 2))]
    return " * ".join(f"({factor})" for factor in factors)
