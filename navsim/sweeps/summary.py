"""From a folder of runs to an answer: summary.json, summary.csv, curves.csv and the page."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from navsim.config.tree import differences
from navsim.errors import ConfigError, suggest
from navsim.records.folder import RunFolder
from navsim.report.charts import bands
from navsim.report.intervals import difference, estimate
from navsim.report.pages import write_sweep_page
from navsim.runs.identity import identity
from navsim.storage import write_csv, write_json
from navsim.sweeps.jobs import find_variant
from navsim.sweeps.rescoring import return_under, scoring_of

Variants = Mapping[str, Sequence[RunFolder]]

COMMON_METRICS = (
    *("success_rate", "timeout_rate", "training_sim_success_rate", "success_auc"),
    *("baseline_return", "episode_length"),
)


def check_compare(compare: str) -> None:
    if compare in ("return", "discounted_return"):
        raise ConfigError(
            "Returns under different rewards cannot be compared. Use compare=baseline_return."
        )


def group_runs(runs: Sequence[RunFolder]) -> dict[str, list[RunFolder]]:
    """Runs that differ only in their seed form a variant. Each seed counts once."""
    groups: list[tuple[dict[str, Any], dict[int, RunFolder]]] = []
    for run in runs:
        decisive = identity(run.config(), run.provenance())
        seed = decisive.pop("seed")
        alike = next((by_seed for other, by_seed in groups if other == decisive), None)
        if alike is None:
            groups.append((decisive, alike := {}))
        alike.setdefault(seed, run)
    varied = list({key: 0 for other, _ in groups for key in differences(groups[0][0], other)})
    named: dict[str, list[RunFolder]] = {}
    for decisive, by_seed in groups:
        its = [by_seed[seed] for seed in sorted(by_seed)]
        spelt = (
            ",".join(f"{key}={decisive.get(key)}" for key in varied) if len(varied) <= 2 else None
        )
        name = its[0].provenance().get("variant") or spelt or its[0].path.name
        named[name if name not in named else f"{name} ({its[0].path})"] = its
    return named


@dataclass(frozen=True)
class _Scores:
    """One variant's metrics: for each, a value or None for every seed."""

    seeds: list[int]
    values: dict[str, list[float | None]]
    shares: set[str]

    def known(self, metric: str) -> list[float]:
        return [value for value in self.values.get(metric, []) if value is not None]


def _scores(runs: Sequence[RunFolder], scoring: Mapping[str, Any] | None) -> _Scores:
    rows, seeds, shares = [], [], {"success_auc", "training_sim_success_rate"}
    for run in runs:
        result = run.result()
        judged = result["eval"]
        rates = {f"{name}_rate": share for name, share in judged["outcomes"].items()}
        shares |= {*rates, *judged["shares"]}
        seeds.append(result["seed"])
        rows.append(
            {
                **rates,
                "training_sim_success_rate": result.get("eval_in_training_sim", {}).get(
                    "success_rate"
                ),
                "success_auc": result["success_auc"],
                "baseline_return": scoring and return_under(scoring, run),
                "episode_length": judged["episode_length"],
                **judged["metrics"],
                **{f"reward_raw/{name}": term["raw"] for name, term in judged["terms"].items()},
            }
        )
    names = dict.fromkeys(name for row in rows for name in row if row[name] is not None)
    return _Scores(seeds, {name: [row.get(name) for row in rows] for name in names}, shares)


def summarise(
    folder: Path,
    variants: Variants,
    baseline: str | None,
    compare: str,
    failed: Sequence[Mapping[str, Any]] = (),
) -> dict[str, Any]:
    check_compare(compare)
    baseline = find_variant(baseline, list(variants)) if variants else None
    reference = variants[baseline] if baseline else []
    scoring = scoring_of(reference[0].config()) if reference else None
    scores = {name: _scores(runs, scoring) for name, runs in variants.items()}
    metrics = {metric for own in scores.values() for metric in own.values}
    if metrics and compare not in metrics:
        raise ConfigError(
            f"compare={compare} is not among the metrics. {suggest(compare, metrics)} "
            f"The runs are safe: navsim report {folder} compare=... sums them up."
        )
    entries = []
    for name, own in scores.items():
        change, conclusion = None, "baseline"
        if baseline and name != baseline:
            pair = own.known(compare), scores[baseline].known(compare)
            change, conclusion = difference(*pair, len(variants) - 1, compare in own.shares)
        runs = variants[name]
        entries.append(
            {
                "name": name,
                "overrides": runs[0].provenance().get("overrides", []) if runs else [],
                "runs": [os.path.relpath(run.path, folder) for run in runs],
                "seeds": own.seeds,
                "conclusion": conclusion,
                "difference": change and asdict(change),
                "metrics": {
                    metric: {
                        "values": values,
                        **asdict(estimate(own.known(metric), metric in own.shares)),
                    }
                    for metric, values in own.values.items()
                },
            }
        )
    summary = {
        "baseline": baseline,
        "compare": compare,
        "failed": list(failed),
        "variants": entries,
    }
    _write(folder, summary, variants)
    return summary


def summary_rows(summary: Mapping[str, Any]) -> list[dict[str, Any]]:
    """A row for each variant and metric."""
    rows = []
    for variant in summary["variants"]:
        for metric, own in variant["metrics"].items():
            tested = metric == summary["compare"]
            change = (variant["difference"] if tested else None) or {}
            rows.append(
                {
                    "variant": variant["name"],
                    "metric": metric,
                    **{part: own[part] for part in ("mean", "low", "high")},
                    "difference": change.get("mean"),
                    **{f"difference_{part}": change.get(part) for part in ("low", "high")},
                    "conclusion": variant["conclusion"] if tested else None,
                    **{
                        f"seed_{s}": v for s, v in zip(variant["seeds"], own["values"], strict=True)
                    },
                }
            )
    return rows


def _write(folder: Path, summary: Mapping[str, Any], variants: Variants) -> None:
    curves = {name: bands([run.rows() for run in runs]) for name, runs in variants.items()}
    points = [
        {"variant": name, "key": key, **dict(zip(band, point, strict=True))}
        for name, own in curves.items()
        for key, band in own.items()
        for point in zip(*(part.tolist() for part in band.values()), strict=True)
    ]
    write_json(folder / "summary.json", summary)
    write_csv(folder / "summary.csv", summary_rows(summary))
    write_csv(folder / "curves.csv", points)
    write_sweep_page(folder, summary, variants, curves)
