"""Measures navsim beside the usual stack, in CPU time on one core, and prints the ratios.

docs/performance.md gives the method and the figures. It needs the `peers` extra.
"""

import argparse
import json
import math
import platform
import shutil
import sys
from collections import defaultdict
from pathlib import Path
from statistics import median
from typing import Any

import torch
from bench import cartpole, learning, peers
from bench.commands import whole_commands
from bench.growth import growth
from bench.stepping import our_steps, plain_steps, rates

PARTS = ("speeds", "races", "peers", "growth", "commands")
LARGE_BATCH = 4096
USUAL_BUDGET = 400_000  # steps; a seed that needs more counts with the time that it spent
TARGETS = (0.95, 0.99)
RACE_BUDGET = 6_000_000  # steps, for each learner. Our default budget ends short of 99%
FORMULAS = {
    "success": 2000,
    "collision": -200,
    "1 - tanh(goal_distance / 5)": 10,
    "1 - tanh(goal_distance)": 50,
    "1 - norm(velocity - target_velocity) / norm(target_velocity)": 10,
}
IN_EXPRESSIONS = [
    "~rewards",
    *(
        f'+rewards.terms.t{k}={{expr:"{formula}",weight:{weight}}}'
        for k, (formula, weight) in enumerate(FORMULAS.items())
    ),
]


def speeds(rounds: int) -> tuple[dict[str, float], dict[str, float]]:
    fast = "sim=fast"
    works = {
        "plain loop": plain_steps(300),
        "pybullet": our_steps(128),
        "fast": our_steps(128, fast, f"num_envs={LARGE_BATCH}"),
        "fast, default batch": our_steps(640, fast),
        "steered, fast": our_steps(128, fast, "robot=racecar"),
        "urban, fast": our_steps(128, fast, "scene=urban"),
        "indoor, fast": our_steps(128, fast, "scene=indoor"),
        "social, fast": our_steps(128, fast, "scene=social"),
        "training, ours": learning.our_updates(2),
        "training, in expressions": learning.our_updates(2, *IN_EXPRESSIONS),
        "training, rsl_rl": peers.rsl_rl_updates(2),
    }
    rate = rates(works, rounds)
    plain = rate["plain loop"]
    usual_batch = rate["fast, default batch"]
    ours = rate["training, ours"]
    rsl_rl = rate["training, rsl_rl"]
    return rate, {
        "our PyBullet steps over the plain loop's": rate["pybullet"] / plain,
        f"fast steps ({LARGE_BATCH} environments) over the plain loop's": rate["fast"] / plain,
        "fast steps (default batch) over the plain loop's": usual_batch / plain,
        "fast steps on urban (default batch) over the plain loop's": rate["urban, fast"] / plain,
        "time of a step of indoor over one of urban": rate["urban, fast"] / rate["indoor, fast"],
        "time of a step of social over one of urban": rate["urban, fast"] / rate["social, fast"],
        "fast steps of a steered robot (default batch) over the same": rate["steered, fast"]
        / plain,
        "training steps on sim=fast over rsl_rl's": ours / rsl_rl,
        "training time with the reward in expressions, over built-in terms": (
            ours / rate["training, in expressions"]
        ),
    }


def races(seeds: int) -> tuple[dict[str, list[dict[str, Any]]], dict[str, float]]:
    passes = learning.evaluator()
    runs: dict[str, list[dict[str, Any]]] = {"usual": [], "pybullet": [], "fast": []}
    for seed in range(seeds):
        for name, results in runs.items():
            ours = learning.ours(seed, f"sim={name}")
            training = learning.usual(seed, USUAL_BUDGET) if name == "usual" else ours
            results.append(learning.time_to_target(training, passes))
            print(f"{name}, seed {seed}: {results[-1]}", file=sys.stderr, flush=True)

    label = "time to 95% success, the usual stack's over ours on sim="
    usual = _median_seconds(runs["usual"], is_ours=False)
    ratios = {
        label + sim: usual / _median_seconds(runs[sim], is_ours=True)
        for sim in ("pybullet", "fast")
    }
    return runs, ratios


def peer_races(seeds: int) -> tuple[dict[str, list[dict[str, Any]]], dict[str, float]]:
    """Race rsl_rl and Stable-Baselines3 to each target, all on the fast environment."""
    score = learning.fast_evaluator()
    runs: dict[str, list[dict[str, Any]]] = defaultdict(list)
    for seed in range(seeds):
        trainings = {
            "ours": learning.ours(seed, "sim=fast", f"steps={RACE_BUDGET}"),
            "rsl_rl": peers.rsl_rl(seed, RACE_BUDGET),
            "Stable-Baselines3": peers.sb3(seed, RACE_BUDGET),
        }
        for name, training in trainings.items():
            results = learning.times_to_targets(training, score, TARGETS, first=200_000)
            print(f"{name}, seed {seed}: {results}", file=sys.stderr, flush=True)
            for target, result in zip(TARGETS, results, strict=True):
                runs[f"{name} to {target:.0%}"].append(result)

    ratios = {}
    for target in TARGETS:
        ours = _median_seconds(runs[f"ours to {target:.0%}"], is_ours=True)
        for name in ("rsl_rl", "Stable-Baselines3"):
            theirs = runs[f"{name} to {target:.0%}"]
            reached = sum(result["reached"] for result in theirs)
            label = f"time to {target:.0%} success, {name}'s over ours"
            if reached < seeds:
                label += f" (at least: {reached} of {seeds} seeds got there)"
            ratios[label] = _median_seconds(theirs, is_ours=False) / ours
    return runs, ratios


def _median_seconds(results: list[dict[str, Any]], is_ours: bool) -> float:
    """Doubt goes against us: a peer that missed is credited with its time, and we are not."""
    return float(
        median(
            math.inf if is_ours and not result["reached"] else result["cpu_seconds"]
            for result in results
        )
    )


def cartpole_races(seeds: int) -> dict[str, float]:
    runs = [cartpole.race(seed) for seed in range(seeds)]
    print(f"CartPole: {runs}", file=sys.stderr, flush=True)
    ours = _median_seconds([run["ours"] for run in runs], is_ours=True)
    return {
        f"time to 95% on CartPole, Stable-Baselines3's ({name}) over ours": median(
            r[name]["cpu_seconds"] for r in runs
        )
        / ours
        for name in ("defaults", "tuned")
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--json", action="store_true", help="print JSON instead of a table")
    parser.add_argument("--rounds", type=int, default=5, help="timings behind each median")
    parser.add_argument("--seeds", type=int, default=3, help="of each race; 0 skips them")
    parser.add_argument("--only", choices=PARTS, nargs="+", default=PARTS, help="parts to run")
    parser.add_argument("--against", metavar="NAVSIM", help="another version's navsim command")
    options = parser.parse_args()
    other = options.against and shutil.which(options.against)
    if options.against and not other:
        parser.error(f"--against {options.against} is not a command. Try OTHER/.venv/bin/navsim")
    if options.rounds < 1 or options.seeds < 0:
        parser.error("--rounds is at least 1, and --seeds at least 0")
    torch.set_num_threads(1)

    rate, ratios = speeds(options.rounds) if "speeds" in options.only else ({}, {})
    runs: dict[str, list[dict[str, Any]]] = {}
    if "races" in options.only and options.seeds:
        runs, more = races(options.seeds)
        ratios |= more | cartpole_races(options.seeds)
    if "peers" in options.only and options.seeds:
        peer_runs, more = peer_races(options.seeds)
        runs |= peer_runs
        ratios |= more
    if "growth" in options.only:
        ratios |= growth(options.rounds)
    if "commands" in options.only:
        ratios |= whole_commands(other and str(Path(other).absolute()))
    if options.json:
        measured = {"steps_per_cpu_second": rate, "races": runs}
        print(json.dumps({"platform": platform.platform(), "ratios": ratios, **measured}, indent=1))
        return
    for name, value in rate.items():
        print(f"{name:<66}{value:>10,.0f} steps a CPU-second")
    print()
    for name, value in ratios.items():
        print(f"{name:<66}{value:>10,.2f}x")


if __name__ == "__main__":
    main()
