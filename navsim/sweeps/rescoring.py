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
    if (reweighted := _reweighted(scoring, run)) is not None:
        return reweighted
    saved = read_json(run.path / RESCORED) if (run.path / RESCORED).is_file() else {}
    return saved["return"] if saved.get("scoring") == scoring else None


def _reweighted(scoring: Mapping[str, Any], run: RunFolder) -> float | None:
    """None, unless the run measured every term that pays, in just the same way."""
    config, result = run.config(), run.result()
    wanted, own = RewardTable.parse(scoring["rewards"]), RewardTable.parse(config["rewards"])
    if wanted.scale_by_dt != own.scale_by_dt or scoring["gamma"] != config["gamma"]:
        return None
    measured = [(entry.type, entry.parameters) for entry in own.terms.values()]
    raw = [result["eval"]["terms"][name]["raw"] for name in own.terms]
    total = 0.0
    for entry in wanted.terms.values():
        if weight := entry.weight_at(result["steps"]):
            if (term := (entry.type, entry.parameters)) not in measured:
                return None
            total += weight * raw[measured.index(term)]
    return total
