"""A run's return under another reward. Returns under their own rewards cannot be compared."""

from collections.abc import Mapping
from typing import Any

from navsim.records.folder import RunFolder
from navsim.reward.table import RewardTable
from navsim.storage import read_json

RESCORED = "baseline_return.json"


def return_under(reward: Mapping[str, Any], run: RunFolder) -> float | None:
    """From the raw values that the run measured, or from a rescoring; else None."""
    wanted, own = RewardTable.parse(reward), RewardTable.parse(run.config()["rewards"])
    result = run.result()
    measured = [
        ((e.type, e.parameters), result["eval"]["terms"][n]["raw"]) for n, e in own.terms.items()
    ]
    shares = [
        next((weight * raw for term, raw in measured if term == (e.type, e.parameters)), None)
        for e in wanted.terms.values()
        if (weight := e.weight_at(result["steps"]))
    ]
    if wanted.scale_by_dt == own.scale_by_dt and None not in shares:
        return float(sum(filter(None, shares)))
    saved = read_json(run.path / RESCORED) if (run.path / RESCORED).is_file() else {}
    return saved["return"] if saved.get("rewards") == reward else None
