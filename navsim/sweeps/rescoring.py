"""A run's return under another reward. Returns under their own rewards cannot be compared."""

from collections.abc import Mapping
from typing import Any

from navsim.records.folder import RunFolder
from navsim.reward.table import read_entries
from navsim.storage import read_json

RESCORED = "baseline_return.json"


def scoring_of(config: Mapping[str, Any], hashes: Mapping[str, Any]) -> dict[str, Any]:
    """What decides an episode's pay. Shaping terms use gamma."""
    code = hashes["plugins"] | hashes.get("classes", {})
    return {"rewards": config["rewards"], "gamma": config["gamma"], "code": code}


def return_under(scoring: Mapping[str, Any], run: RunFolder) -> float | None:
    """From the raw values that the run measured, or from a rescoring; else None."""
    own = scoring_of(run.config(), run.provenance())
    if (reweighted := _reweighted(scoring, own, run.result())) is not None:
        return reweighted
    saved = read_json(run.path / RESCORED) if (run.path / RESCORED).is_file() else {"scoring": {}}
    # One that names no code was made with the run's own.
    return saved["return"] if {"code": own["code"]} | saved["scoring"] == scoring else None


def _reweighted(
    wanted: Mapping[str, Any], own: Mapping[str, Any], result: Mapping[str, Any]
) -> float | None:
    """None, unless the run measured every term that pays, in just the same way."""
    settings = [(s["gamma"], s["rewards"].get("scale_by_dt")) for s in (wanted, own)]
    if settings[0] != settings[1] or not wanted["code"].items() <= own["code"].items():
        return None
    entries = read_entries(own["rewards"])
    measured = [entry.definition for entry in entries.values()]
    raw = [result["eval"]["terms"][name]["raw"] for name in entries]
    total = 0.0
    for entry in read_entries(wanted["rewards"]).values():
        if weight := entry.weight_at(result["steps"]):
            if entry.definition not in measured:
                return None
            total += weight * raw[measured.index(entry.definition)]
    return total
