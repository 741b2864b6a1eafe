"""Audits random rewards, trains each on other seeds, and counts where the audit was wrong.

docs/performance.md gives the method and the figures.
"""

import argparse
import json
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean, median
from typing import Any

import torch
from bench.rewards import random_reward
from manual import markdown

from navsim.audits.attack import Attacker
from navsim.audits.candidates import Candidate, Entrant, play_candidates
from navsim.audits.quick import quick_audit
from navsim.audits.ranking import Ranking
from navsim.audits.runner import CandidateRunner
from navsim.audits.search import PolicyTraining
from navsim.config.composer import Composer
from navsim.config.run_config import RunConfig
from navsim.env.types import SEEDS, Array, Setup
from navsim.runs.build import evaluation_env
from navsim.workers.pool import Pool

SEED = 11  # the audit was fitted to the rewards of seeds 0 and 2
COUNT = 60
FRESH_SEEDS = (101, 102, 103, 104)  # seeds that no audit here trains on
EPISODES = 64  # test episodes, which no audit plays
FAILS = 0.5
SUCCEEDS = 0.8

Row = dict[str, Any]


def survey(overrides: list[str], pool: Pool) -> Row:
    cfg = Composer().compose(["sim=fast", "eval.sim=fast", *overrides])
    runner = CandidateRunner(cfg, quick=False)
    ranking, forecast = Attacker(cfg, runner, pool).attack(lambda fraction, note: None)
    quick = quick_audit(cfg).ranking
    jobs = [PolicyTraining("learner", cfg.replace(seed=seed)) for seed in FRESH_SEEDS]
    fresh = list(pool.start(jobs, lambda fraction, note: None))
    policies = {f"fresh_{k}": Entrant.trained(j.checkpoint, "learner") for k, j in enumerate(fresh)}
    return {
        "overrides": overrides,
        "verdict": ranking.verdict,
        "answer": forecast.answer,
        "forecast": forecast.success_rate,
        "trained": [each.outcomes["success"] for each in fresh],
        "seeds": forecast.success_by_seed,
        "range": forecast.bounds,
        "quick": quick.verdict,
        "is_false_alarm": quick.verdict == "loophole" and ranking.verdict != "loophole",
        **comparison(cfg, ranking, runner.entrants, policies),
    }


def comparison(
    cfg: RunConfig, ranking: Ranking, tried: dict[str, Entrant], policies: dict[str, Entrant]
) -> Row:
    """By plain means of returns, in other episodes than the audit's."""
    winners = [
        candidate.name
        for candidate in ranking.rivals
        if ranking.verdict == "loophole" and ranking.is_loophole(candidate)
    ]
    accused = winners[0].split("_at_times/")[-1] if winners else "idle"
    played = {"solve": tried["solve"], "accused": tried[accused], **policies}
    with evaluation_env(cfg, Setup("fast", EPISODES * len(played), "test"), 0) as env:
        script, blamed, *trained = play_candidates(env, played, SEEDS["test"][:EPISODES])

    def leads(candidate: Candidate, reference: Candidate) -> Array:
        by_term = (candidate.raw_returns - reference.raw_returns)[reference.successes]
        by_episode: Array = by_term @ list(ranking.weights.values())
        return by_episode

    def beats_the_accused(reference: Candidate) -> bool:
        if "_at_times/" in winners[0]:  # it was said to win in a quarter of the episodes
            return bool((leads(blamed, reference) > 0).mean() < 0.125)
        return bool(leads(blamed, reference).mean() < 0)

    reference = [
        script,
        *(candidate for candidate in trained if candidate.successes.mean() >= SUCCEEDS),
    ]
    failing = [candidate for candidate in trained if candidate.successes.mean() < FAILS]
    return {
        "is_gamed": any(all(leads(t, h).mean() > 0 for h in reference) for t in failing),
        "is_false": bool(winners) and any(map(beats_the_accused, reference)),
    }


def table(rows: list[Row]) -> str:
    def training(row: Row) -> str:
        return (
            "gamed"
            if row["is_gamed"]
            else "succeeds"
            if min(row["trained"]) >= SUCCEEDS
            else "falls short"
        )

    counts = Counter((r["verdict"], training(r)) for r in rows)
    ends = ("succeeds", "falls short", "gamed")
    verdicts = ("clear", "fragile", "loophole", "unknown")
    cells = [[f"`{verdict}`", *(counts[verdict, end] for end in ends)] for verdict in verdicts]
    held = sum(row["range"][0] <= fmean(row["trained"]) <= row["range"][1] for row in rows)
    width = median(row["range"][1] - row["range"][0] for row in rows)
    alarms = [row["is_false_alarm"] for row in rows if row["quick"] == "loophole"]
    missed = [row["quick"] != "loophole" for row in rows if row["is_gamed"]]
    checks = {
        "false loopholes": sum(row["is_false"] for row in rows),
        "false alarms of the quick audit": f"{sum(alarms)} of {len(alarms)}",
        "gamed rewards that the quick audit missed": f"{sum(missed)} of {len(missed)}",
        "forecasts whose range held the mean of the new seeds": f"{held} of {len(rows)}",
        "median width of that range": f"{100 * width:.0f} points",
    }
    return "\n\n".join(
        [
            markdown.table(["verdict", "training succeeds", "falls short", "is gamed"], cells),
            markdown.table(["check", "result"], checks.items()),
        ]
    )


def surveyed(path: Path, seed: int = SEED, count: int = COUNT, more: Sequence[str] = ()) -> str:
    """`path` gets each reward's result, and those that it has are not measured again."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.touch()
    done = {tuple(row["overrides"]): row for row in map(json.loads, path.read_text().splitlines())}
    rows = []
    with Pool() as pool, path.open("a") as file:
        for index in range(count):
            overrides = [*random_reward(seed, index), *more]
            row = done.get(tuple(overrides))
            if not row:
                row = survey(overrides, pool)
                print(json.dumps(row), file=file, flush=True)
            rows.append(row)
            rates = f"forecast {row['forecast']:.0%}, trained {fmean(row['trained']):.0%}"
            print(f"{index + 1}: {row['verdict']}, {rates}", flush=True)
    return table(rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=SEED, help="of the generator")
    parser.add_argument("--count", type=int, default=COUNT, help="rewards")
    parser.add_argument("--rows", type=Path, help="a file for each reward's result; it is resumed")
    parser.add_argument("overrides", nargs="*", help="added to each reward's")
    options = parser.parse_args()
    torch.set_num_threads(1)
    path = options.rows or Path(f"outputs/survey_{options.seed}.jsonl")
    print(f"\n{surveyed(path, options.seed, options.count, options.overrides)}")


if __name__ == "__main__":
    main()
