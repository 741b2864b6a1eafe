"""The metrics by which variants are described and compared."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any, Self

from navsim.errors import ConfigError
from navsim.records.folder import RunFolder
from navsim.reports.intervals import estimate
from navsim.reports.units import units_of
from navsim.sweeps.rescoring import return_under

COMMON_METRICS = (
    *("success_rate", "timeout_rate", "training_sim_success_rate", "success_auc"),
    *("baseline_return", "episode_length"),
)


def check_compare(compare: str, prefix: str = "compare=") -> None:
    if compare in ("return", "discounted_return"):
        raise ConfigError(
            f"Returns under different rewards cannot be compared. Use {prefix}baseline_return."
        )


@dataclass(frozen=True)
class Scores:
    """One variant's metrics: for each, a value or None for every seed."""

    seeds: list[int]
    values: dict[str, list[float | None]]
    shares: set[str]  # the metrics that lie between 0 and 1
    units: dict[str, str]

    @classmethod
    def of(cls, runs: Sequence[RunFolder], scoring: Mapping[str, Any] | None) -> Self:
        """`scoring` is the baseline's, if that has a finished run."""
        rows, seeds, shares = [], [], {"success_auc", "training_sim_success_rate"}
        units: dict[str, str] = {}
        for run in runs:
            units |= units_of(result := run.result())
            judged, own = result["eval"], result.get("eval_in_training_sim", {})
            rates = {f"{name}_rate": share for name, share in judged["outcomes"].items()}
            shares |= {*rates, *judged["shares"]}
            seeds.append(result["seed"])
            rows.append(
                {
                    **rates,
                    "training_sim_success_rate": own.get("success_rate"),
                    "success_auc": result["success_auc"],
                    "baseline_return": scoring and return_under(scoring, run),
                    "episode_length": judged["episode_length"],
                    **judged["metrics"],
                    **{f"reward_raw/{name}": term["raw"] for name, term in judged["terms"].items()},
                }
            )
        names = dict.fromkeys(name for row in rows for name in row if row[name] is not None)
        return cls(seeds, {name: [row.get(name) for row in rows] for name in names}, shares, units)

    def known(self, metric: str) -> list[float]:
        return [value for value in self.values.get(metric, []) if value is not None]

    def by_seed(self) -> list[dict[str, float]]:
        rows = zip(*self.values.values(), strict=True)
        return [{m: v for m, v in zip(self.values, r, strict=True) if v is not None} for r in rows]

    def estimates(self) -> dict[str, dict[str, Any]]:
        """Each metric's values, mean and interval."""
        return {
            metric: {
                "values": values,
                **asdict(estimate(self.known(metric), metric in self.shares)),
            }
            for metric, values in self.values.items()
        }
