"""A run's return under another reward. Returns under their own rewards cannot be compared."""

from collections.abc import Mapping
from typing import Any

from navsim.records.folder import RunFolder
from navsim.reward.table import RewardTable
from navsim.storage import read_json

RESCORED = "baseline_return.json"


def scoring_of(config: Mapping[str, Any]) -> dict[str, Any]:
    """What decides an episode's pay. Shaping terms use gamma."""
    return {key: config[key] for key in ("rewards", "gamma")}


def return_under(scoring: Mapping[str, Any], run: RunFolder) -> float | None:
    """From the raw values that the run measured, or from a rescoring; else None."""
    config = run.config()
    wanted, own = RewardTable.parse(scoring["rewards"]), RewardTable.parse(config["rewards"])
    result = run.result()
    measured = [
        ((e.type, e.parameters), result["eval"]["terms"][n]["raw"]) for n, e in own.terms.items()
    ]
    shares = [
        next((weight * raw for term, raw in measured if term == (e.type, e.parameters)), None)
        for e in wanted.terms.values()
        if (weight := e.weight_at(result["steps"]))
    ]
    if (wanted.scale_by_dt, scoring["gamma"]) == (
        own.scale_by_dt,
        config["gamma"],
    ) and None not in shares:
        return float(sum(filter(None, shares)))
    saved = read_json(run.path / RESCORED) if (run.path / RESCORED).is_file() else {}
    return saved["return"] if saved.get("scoring") == scoring else None
