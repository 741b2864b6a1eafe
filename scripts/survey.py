"""Audits random rewards, trains each on other seeds, and counts where the audit was wrong.

docs/audit.md gives the method and the figures.
"""

import argparse
import json
from collections import Counter
from pathlib import Path
from statistics import fmean
from typing import Any

import torch
from bench.rewards import random_reward

from navsim.audits.attack import Attacker
from navsim.audits.candidates import Trial, run_trials
from navsim.audits.ranking import Ranking
from navsim.audits.runner import TrialRunner
from navsim.audits.search import Training, behaviour_of
from navsim.config.composer import Composer
from navsim.config.run_config import Recipe
from navsim.env.types import SEEDS, Array, Behaviour, Setup
from navsim.runs.build import fixed_rollout
from navsim.workers.pool import Pool

JUDGES = (101, 102, 103, 104)  # seeds that no audit here trains on
STARTS = 64  # test episodes, which no audit plays
FAILS, SUCCEEDS = 0.5, 0.8

Row = dict[str, Any]


def survey(overrides: list[str], pool: Pool) -> Row:
    recipe = Composer().compose(["sim=fast", "eval.sim=fast", *overrides])
    runner = TrialRunner(recipe, quick=False)
    ranking, forecast = Attacker(recipe, runner, pool).attack(lambda share, note: None)
    jobs = [Training("learner", recipe.replace(seed=seed)) for seed in JUDGES]
    judges = list(pool.start(jobs, lambda share, note: None))
    policies = {f"judge_{k}": behaviour_of(j.policy, j.observed) for k, j in enumerate(judges)}
    return {
        "overrides": overrides,
        "verdict": ranking.verdict,
        "answer": forecast.answer,
        "forecast": forecast.success_rate,
        "trained": [judge.outcomes["success"] for judge in judges],
        **judgement(recipe, ranking, runner.behaviours, policies),
    }


def judgement(
    recipe: Recipe, ranking: Ranking, tried: dict[str, Behaviour], policies: dict[str, Behaviour]
) -> Row:
    """By plain means of returns, from other starts than the audit's."""
    winners = [
        trial.name
        for trial in ranking.rivals
        if ranking.verdict == "loophole" and ranking.out_earns(trial)
    ]
    accused = winners[0].split("_at_times/")[-1] if winners else "idle"
    played = {"solve": tried["solve"], "accused": tried[accused], **policies}
    with fixed_rollout(recipe, Setup("fast", STARTS * len(played), "test"), 0) as rollout:
        script, blamed, *trained = run_trials(rollout, played, SEEDS["test"][:STARTS])

    def leads(trial: Trial, honest: Trial) -> Array:
        by_term = (trial.raw_returns - honest.raw_returns)[honest.successes]
        by_start: Array = by_term @ list(ranking.weights.values())
        return by_start

    def beats_the_accused(honest: Trial) -> bool:
        if "_at_times/" in winners[0]:  # it was said to win from a quarter of the starts
            return bool((leads(blamed, honest) > 0).mean() < 0.125)
        return bool(leads(blamed, honest).mean() < 0)

    honest = [script, *(trial for trial in trained if trial.successes.mean() >= SUCCEEDS)]
    failing = [trial for trial in trained if trial.successes.mean() < FAILS]
    return {
        "is_gamed": any(all(leads(t, h).mean() > 0 for h in honest) for t in failing),
        "is_false": bool(winners) and any(map(beats_the_accused, honest)),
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

    counts, ends = (
        Counter((r["verdict"], training(r)) for r in rows),
        ("succeeds", "falls short", "gamed"),
    )
    lines = [f"| verdict | {' | '.join(ends)} |", "|---|---|---|---|"]
    for verdict in ("clear", "fragile", "loophole", "unknown"):
        lines.append(f"| `{verdict}` | {' | '.join(str(counts[verdict, end]) for end in ends)} |")
    near = sum(abs(row["forecast"] - fmean(row["trained"])) <= 0.2 for row in rows)
    return "\n".join(
        [
            *lines,
            f"\nGamed, and called clear: {counts['clear', 'gamed']}",
            f"False loopholes: {sum(row['is_false'] for row in rows)}",
            f"Forecasts within 20 points: {near} of {len(rows)}",
        ]
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=2, help="of the generator")
    parser.add_argument("--count", type=int, default=60, help="rewards")
    parser.add_argument("--rows", type=Path, help="a file for each reward's result; it is resumed")
    parser.add_argument("overrides", nargs="*", help="added to each reward's")
    options = parser.parse_args()
    torch.set_num_threads(1)
    path = options.rows or Path(f"outputs/survey_{options.seed}.jsonl")
    path.parent.mkdir(parents=True, exist_ok=True)
    path.touch()
    done = {tuple(row["overrides"]): row for row in map(json.loads, path.read_text().splitlines())}
    rows = []
    with Pool() as pool, path.open("a") as file:
        for index in range(options.count):
            overrides = [*random_reward(options.seed, index), *options.overrides]
            if not (row := done.get(tuple(overrides))):
                print(json.dumps(row := survey(overrides, pool)), file=file, flush=True)
            rows.append(row)
            rates = f"forecast {row['forecast']:.0%}, trained {fmean(row['trained']):.0%}"
            print(f"{index + 1}: {row['verdict']}, {rates}", flush=True)
    print(f"\n{table(rows)}")


if __name__ == "__main__":
    main()
