"""From a folder of runs to an answer: summary.json, summary.csv, curves.csv and the page."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from navsim.common.errors import ConfigError, suggest
from navsim.common.files import write_csv, write_json
from navsim.reports.bands import bands_of
from navsim.reports.run import run_notes
from navsim.reports.sweep import write_sweep_page
from navsim.runs.folder import RunFolder
from navsim.runs.trends import rising_curves
from navsim.sweeps.naming import find_variant
from navsim.sweeps.scores import Scores, check_compare, scoring_of
from navsim.sweeps.statistics import TOO_FEW, difference, seeds_needed, split

Variants = Mapping[str, Sequence[RunFolder]]


def summary_of(
    folder: Path,
    variants: Variants,
    baseline: str | None,
    compare: str,
    failed: Sequence[Mapping[str, Any]] = (),
    warnings: Sequence[str] = (),
) -> dict[str, Any]:
    check_compare(compare)
    baseline = find_variant(baseline, list(variants)) if variants else None
    reference = variants[baseline] if baseline else []
    scoring = scoring_of(reference[0].config(), reference[0].provenance()) if reference else None
    scores = {name: Scores.of(runs, scoring) for name, runs in variants.items()}
    metrics = {metric for own in scores.values() for metric in own.values}
    if metrics and compare not in metrics:
        raise ConfigError(
            f"compare={compare} is not among the metrics. {suggest(compare, metrics)} "
            f"The runs are safe: navsim report {folder} compare=... sums them up."
        )
    entries = []
    for name, own in scores.items():
        change, conclusion, tried = None, "baseline", 0
        if baseline and name != baseline:
            pair = own.known(compare), scores[baseline].known(compare)
            change, conclusion = difference(*pair, len(variants) - 1, compare in own.shares)
            tried = min(map(len, pair))
        runs, is_open = variants[name], conclusion.startswith((TOO_FEW, "one seed"))
        entries.append(
            {
                "name": name,
                "overrides": runs[0].provenance().get("overrides", []) if runs else [],
                "runs": [os.path.relpath(run.path, folder) for run in runs],
                "seeds": own.seeds,
                "conclusion": conclusion,
                "difference": change and asdict(change),
                "seeds_needed": seeds_needed(len(variants) - 1, tried) if is_open else None,
                "split": split(own.known("success_rate")),
                "rising": 2 * sum(bool(rising_curves(run.rows())) for run in runs) > len(runs),
                "metrics": own.estimates(),
            }
        )
    notes = _warnings(variants, scores[baseline] if baseline else None)
    return {
        "baseline": baseline,
        "compare": compare,
        "shares": sorted(metrics & {name for own in scores.values() for name in own.shares}),
        "units": {name: unit for own in scores.values() for name, unit in own.units.items()},
        "failed": list(failed),
        "warnings": [*(text for text in warnings if not any(text in n for n in notes)), *notes],
        "variants": entries,
    }


def summary_rows(summary: Mapping[str, Any]) -> list[dict[str, Any]]:
    """A row for each variant and metric."""
    rows = []
    for variant in summary["variants"]:
        for metric, own in variant["metrics"].items():
            tested = metric == summary["compare"]
            change = (variant["difference"] if tested else None) or {}
            by_seed = zip(variant["seeds"], own["values"], strict=True)
            rows.append(
                {
                    "variant": variant["name"],
                    "metric": metric,
                    **{part: own[part] for part in ("mean", "low", "high")},
                    "difference": change.get("mean"),
                    **{f"difference_{part}": change.get(part) for part in ("low", "high")},
                    "conclusion": variant["conclusion"] if tested else None,
                    **{f"seed_{seed}": value for seed, value in by_seed},
                }
            )
    return rows


def _warnings(variants: Variants, baseline: Scores | None) -> list[str]:
    """What a reader must know beside the conclusions: each variant's first run to warn, too."""
    warned: dict[str, list[str]] = {}
    for name, runs in variants.items():
        for text in next(filter(None, (run.result().get("warnings") for run in runs)), []):
            warned.setdefault(text, []).append(name)
        notes = {run: run_notes(run) for run in runs}
        for run in runs:
            for text in notes[run]:
                is_shared = all(text in own for own in notes.values())
                place = name if is_shared else f"{name} seed {run.result()['seed']}"
                warned.setdefault(text, []).append(place)
    lines = [f"In {', '.join(dict.fromkeys(names))}: {text}" for text, names in warned.items()]
    if baseline and set(baseline.known("success_rate")) == {0} and len(variants) > 1:
        lines.append("The baseline never succeeded, so no variant can show a loss of success.")
    return lines


def write_summary(folder: Path, summary: Mapping[str, Any], variants: Variants) -> None:
    curves = {name: bands_of(runs) for name, runs in variants.items()}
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
