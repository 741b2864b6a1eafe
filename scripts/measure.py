"""Measures the tables of docs/performance.md again, and writes each into that page."""

import argparse
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory

import benchmark
import survey
import torch
from bench.commands import Cost, compile_kernels, cost
from bench.influence import rank_correlations
from manual.markdown import DOCS, table, with_part

SEEDS = (0, 1, 2)
LEARNERS = {"clutter": ("ppo", "sac", "td3", "recurrent_ppo"), "urban": ("ppo", "sac")}
PLANNERS = ("dwa", "mppi", "pure_pursuit", "orca")
ENCOUNTERS = ("frontal", "overtaking", "intersection", "doorway", "blind_corner", "group")
REQUIRED = '"success_rate >= 0.95 and min_clearance >= 0.7 and angular_jerk <= 8"'
# Each is a limit, beside success_rate >= 0.9: the definition of its metric, and other overrides.
LIMITS = {
    "near <= 0.5": ['+metrics.near={expr:speed,reduce:mean,when:"clearance < 0.8"}'],
    "top_speed <= 0.7": ["+metrics.top_speed={expr:speed,reduce:max}"],
    "top_turn <= 0.6": ['+metrics.top_turn={expr:"abs(turn_rate)",reduce:max}'],
    "top_thrust <= 1": [
        '+metrics.top_thrust={expr:"abs(forward_speed - before.forward_speed) / dt",reduce:max}'
    ],
    "min_clearance >= 0.75": [],
    "min_pedestrian_distance >= 0.45": ["scene=social"],
}
SETUPS = (
    *(f"robot={name}" for name in ("coco_steered", "holonomic", "husky", "racecar")),
    *(f"experiment={name}" for name in ("isaac_navigation", "urban_sim", "crowd", "parking")),
    "experiment=crowdnav_plus_plus",
    "scene=indoor",
    "task=pendulum",
    "task=gym task.id=CartPole-v1 task.success=env_truncated",
)


def commands() -> str:
    rows = []
    for command in ("train", "train sim=fast", "audit rewards=exploration", "ablate sim=fast"):
        spent = cost(*command.split())
        answer = spent.result.get("verdict") or f"{spent.metric('success_rate'):.1%} success"
        times = f"{spent.seconds:.0f} s", f"{spent.cpu_seconds:.0f} s"
        rows.append([f"`navsim {command}`", answer, *times, f"{spent.memory / 1e9:.1f} GB"])
    return table(["command", "result", "time", "CPU time", "memory"], rows)


def policies() -> str:
    jobs = {}
    for scene, learners in LEARNERS.items():
        for name in learners:
            jobs[scene, name] = _seeded("train", "sim=fast", f"scene={scene}", f"learner={name}")
        jobs |= {(scene, name): [["compare", name, f"scene={scene}"]] for name in PLANNERS}
    rows = [
        [
            *(f"`{name}`" for name in names),
            _successes(costs),
            f"{_mean(costs, 'time_to_goal'):.1f} s",
            f"{_mean(costs, 'min_clearance'):.2f} m",
            _cpu_time(costs),
        ]
        for names, costs in zip(jobs, _costs(jobs.values()), strict=True)
    ]
    return table(["scene", "policy", "success", "time to goal", "clearance", "CPU time"], rows)


def people() -> str:
    words = ["scene=social", "rewards=social", "eval.episodes=600"]
    training = ["train", "sim=fast", *words]
    jobs = {
        "`ppo`": _seeded(*training),
        "`ppo`, to keep left": _seeded(*training, "rewards.terms.keep_right.side=left"),
        **{f"`{name}`": [["compare", name, *words]] for name in PLANNERS},
    }
    rows = []
    for name, costs in zip(jobs, _costs(jobs.values()), strict=True):
        successes = [f"{min(_in(scene, 'success_rate', costs)):.0%}" for scene in ENCOUNTERS]
        kept_right = ", ".join(f"{rate:.0%}" for rate in _in("frontal", "kept_right", costs))
        distance = f"{_mean(costs, 'min_pedestrian_distance'):.2f} m"
        rows.append([name, *successes, kept_right or "-", distance, _cpu_time(costs)])
    scenes = [f"`{scene}`" for scene in ENCOUNTERS]
    return table(["policy", *scenes, "`kept_right` in `frontal`", "nearest", "CPU time"], rows)


def requirements() -> str:
    jobs = {
        "`train`": _seeded("train", "sim=fast"),
        "`train require=…`": _seeded("train", "sim=fast", f"require={REQUIRED}"),
        "`tune`": _seeded("tune", "sim=fast", f"require={REQUIRED}", "tune.minimize=time_to_goal"),
    }
    rows = [
        [
            name,
            f"{sum(map(_is_met, costs))} of {len(costs)}",
            f"{_mean(costs, 'success_rate'):.1%}",
            f"{_mean(costs, 'min_clearance'):.2f} m",
            f"{_mean(costs, 'angular_jerk'):.1f} rad/s³",
            f"{_mean(costs, 'time_to_goal'):.1f} s",
            _cpu_time(costs),
        ]
        for name, costs in zip(jobs, _costs(jobs.values()), strict=True)
    ]
    header = ["command", "met", "success", "clearance", "jerk", "time to goal", "CPU time"]
    return table(header, rows)


def limits() -> str:
    jobs = (
        _seeded("train", "sim=fast", f'require="success_rate >= 0.9 and {limit}"', *words)
        for limit, words in LIMITS.items()
    )
    rows = []
    for limit, costs in zip(LIMITS, _costs(jobs), strict=True):
        verdicts = [spent.result["requirements"] for spent in costs]
        met = sum(all(part["met"] for part in verdict) for verdict in verdicts)
        values = ", ".join(f"{verdict[1]['value']:.2f}" for verdict in verdicts)
        cells = [f"{met} of {len(costs)}", values, _successes(costs), _cpu_time(costs)]
        rows.append([f"`{limit}`", *cells])
    return table(["limit", "met", "value", "success", "CPU time"], rows)


def setups() -> str:
    jobs = (
        _seeded("train", *setup.split(), *["sim=fast"] * ("task=gym" not in setup))
        for setup in SETUPS
    )
    rows = [
        [f"`{setup}`", _successes(costs), _cpu_time(costs)]
        for setup, costs in zip(SETUPS, _costs(jobs), strict=True)
    ]
    return table(["overrides", "success", "CPU time"], rows)


def speed() -> str:
    _, ratios = benchmark.speeds(rounds=5)
    for race in (benchmark.races, benchmark.peer_races):
        ratios |= race(len(SEEDS))[1]
    rows = [[name, f"{ratio:.{int(ratio < 10)}f}×"] for name, ratio in ratios.items()]
    return table(["ratio", "measured"], rows)


def audits() -> str:
    with TemporaryDirectory() as folder:
        return survey.surveyed(Path(folder, "rows.jsonl"))


def influence() -> str:
    with TemporaryDirectory() as folder:
        correlations = rank_correlations(Path(folder), survey.SEED)
    rows = [[name, f"{correlation:.2f}"] for name, correlation in correlations.items()]
    return table(["terms ranked by", "rank correlation with the effect of removing them"], rows)


TABLES: dict[str, Callable[[], str]] = {
    each.__name__: each
    for each in (commands, policies, people, requirements, limits, setups, speed, audits, influence)
}


def _seeded(*words: str) -> list[list[str]]:
    return [[*words, f"seed={seed}"] for seed in SEEDS]


def _costs(rows: Iterable[Sequence[list[str]]]) -> list[list[Cost]]:
    """Each command has one core, and a process of its own to count its time."""
    with ProcessPoolExecutor(mp_context=get_context("spawn")) as pool:
        futures = [[pool.submit(cost, *words, "workers=1") for words in row] for row in rows]
        return [[future.result() for future in row] for row in futures]


def _is_met(spent: Cost) -> bool:
    if "status" in spent.result:
        return bool(spent.result["status"] == "met")
    success, clearance, jerk = map(spent.metric, ("success_rate", "min_clearance", "angular_jerk"))
    return success >= 0.95 and clearance >= 0.7 and jerk <= 8


def _in(scene: str, metric: str, costs: list[Cost]) -> list[float]:
    """Return a metric in one scene of a mix, for each seed that has it."""
    summaries = [spent.by_scene[scene] for spent in costs]
    values = [(summary["metrics"] | summary).get(metric) for summary in summaries]
    return [value for value in values if value is not None]


def _mean(costs: list[Cost], metric: str) -> float:
    return fmean(each.metric(metric) for each in costs)


def _successes(costs: list[Cost]) -> str:
    return ", ".join(f"{each.metric('success_rate'):.1%}" for each in costs)


def _cpu_time(costs: list[Cost]) -> str:
    return f"{fmean(each.cpu_seconds for each in costs):.0f} s"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=TABLES, nargs="+", default=TABLES, help="tables")
    names = parser.parse_args().only
    page = DOCS / "performance.md"
    torch.set_num_threads(1)
    compile_kernels()
    for name in names:
        measured = TABLES[name]()
        print(measured, flush=True)
        page.write_text(with_part(page.read_text("utf-8"), name, measured), "utf-8")


if __name__ == "__main__":
    main()
