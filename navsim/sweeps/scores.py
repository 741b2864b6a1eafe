"""The metrics by which variants are described and compared."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

from navsim.agents.intervals import estimate, over_episodes
from navsim.agents.summary import EvalSummary, Meaning, SceneSummary, base_of, in_scene
from navsim.common.errors import ConfigError
from navsim.common.files import read_json
from navsim.config.run_config import Hashes
from navsim.env.types import Array
from navsim.reward.config import read_entries
from navsim.storage.folder import RunFolder
from navsim.storage.result import RunResult
from navsim.sweeps.by_episode import episode_values
from navsim.sweeps.statistics import MetricEstimate

COMMON_METRICS = (
    "success_rate",
    "timeout_rate",
    "training_sim_success_rate",
    "success_auc",
    "baseline_return",
    "episode_length",
)
RESCORED = "baseline_return.json"


def metrics_in(compare: str | Sequence[str] | None) -> list[str]:
    """Return the metrics that a value of `compare` names. None names none, for the main ones."""
    if isinstance(compare, list | tuple):
        return list(dict.fromkeys(map(str, compare)))
    return [str(compare)] if compare else []


def check_compare(compare: str | Sequence[str] | None, prefix: str = "compare=") -> None:
    """Refuse to compare variants by a return that each measures under its own reward."""
    if {"return", "discounted_return"} & set(metrics_in(compare)):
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
    episodes: Mapping[str, Array]  # in a comparison, each seed's value in each episode
    runs: Sequence[RunFolder]
    failures: Sequence[str]  # the outcomes other than success
    scenes: Sequence[str]  # of a mix
    meanings: Mapping[str, Meaning]

    @classmethod
    def of(
        cls, runs: Sequence[RunFolder], scoring: Mapping[str, Any] | None, by_episode: bool = False
    ) -> Self:
        """Gather the runs' metrics. `scoring` is the baseline's, if that has a finished run."""
        rows = []
        seeds = []
        shares = {"success_auc", "training_sim_success_rate"}
        units: dict[str, str] = {}
        outcomes: dict[str, float] = {}
        scenes: list[str] = []
        meanings: dict[str, Meaning] = {}
        for run in runs:
            result = run.result()
            evaluation = result.eval
            in_training_sim = result.eval_in_training_sim
            training_sim_rate = in_training_sim.success_rate if in_training_sim else None
            rates = _rates(evaluation)
            fractions = {*rates, *evaluation.shares}
            by_scene = {}
            for scene, summary in evaluation.by_scene.items():
                for name, value in (_rates(summary) | summary.metrics).items():
                    by_scene[in_scene(name, scene)] = value
                shares |= {in_scene(name, scene) for name in fractions}
            shares |= fractions
            units |= evaluation.units
            outcomes |= evaluation.outcomes
            scenes += evaluation.by_scene
            meanings |= evaluation.meanings
            seeds.append(result.seed)
            rows.append(
                {
                    **rates,
                    "training_sim_success_rate": training_sim_rate,
                    "success_auc": result.success_auc,
                    "baseline_return": return_under(scoring, run) if scoring else None,
                    "episode_length": evaluation.episode_length,
                    **evaluation.metrics,
                    **{f"reward_raw/{name}": term.raw for name, term in evaluation.terms.items()},
                    **by_scene,
                }
            )
        names = dict.fromkeys(name for row in rows for name in row if row[name] is not None)
        episodes = dict(episode_values(runs)) if by_episode and runs else {}
        if episodes and scoring and scoring_of(runs[0].config(), runs[0].provenance()) == scoring:
            episodes["baseline_return"] = episodes["return"]
        values = {name: [row.get(name) for row in rows] for name in names}
        return cls(
            seeds=seeds,
            values=values,
            shares=shares,
            units=units,
            episodes=episodes,
            runs=runs,
            failures=[outcome for outcome in outcomes if outcome != "success"],
            scenes=list(dict.fromkeys(scenes)),
            meanings=meanings,
        )

    @property
    def is_single(self) -> bool:
        """Whether it is one policy, whose intervals are over episodes."""
        return bool(self.episodes) and len(self.seeds) == 1

    def known(self, metric: str) -> list[float]:
        """Return a metric's values, for the seeds that have one."""
        return [value for value in self.values.get(metric, []) if value is not None]

    def where_at_least(self, metric: str, least: float) -> Self:
        """Return the scores of only those seeds whose metric reaches that value."""
        measured = self.values.get(metric, [])
        kept = [index for index, value in enumerate(measured) if (value or 0) >= least]
        if len(kept) == len(self.seeds):
            return self
        return replace(
            self,
            seeds=[self.seeds[index] for index in kept],
            values={name: [row[index] for index in kept] for name, row in self.values.items()},
            episodes={name: table[kept] for name, table in self.episodes.items()},
            runs=[self.runs[index] for index in kept],
        )

    def by_seed(self) -> list[dict[str, float]]:
        """Return each seed's metrics, without those for which it has no value."""
        rows = []
        for seed_values in zip(*self.values.values(), strict=True):
            pairs = zip(self.values, seed_values, strict=True)
            rows.append({metric: value for metric, value in pairs if value is not None})
        return rows

    def estimates(self) -> dict[str, MetricEstimate]:
        """Return each metric's mean and interval: over seeds, or a single policy's episodes."""
        estimates = {}
        for name, values in self.values.items():
            known = self.known(name)
            is_fraction = name in self.shares
            interval = estimate(known, is_fraction)
            dips_below_zero = interval.low is not None and interval.low < 0 <= min(known)
            if dips_below_zero and self._is_size(name):
                interval = replace(interval, low=0.0)
            if self.is_single and name in self.episodes:
                episode_interval = over_episodes(self.episodes[name], is_fraction)
                interval = replace(episode_interval, mean=interval.mean)
            estimates[name] = MetricEstimate(**vars(interval), values=values)
        return estimates

    def _is_size(self, metric: str) -> bool:
        """Return whether no episode had a negative value, as none has of a time or a distance."""
        values = self._by_episode.get(base_of(metric))
        return values is not None and not (values < 0).any()

    @cached_property
    def _by_episode(self) -> Mapping[str, Array]:
        return episode_values(self.runs)


def _rates(summary: EvalSummary | SceneSummary) -> dict[str, float]:
    return {f"{name}_rate": rate for name, rate in summary.outcomes.items()}


def scoring_of(config: Mapping[str, Any], hashes: Hashes) -> dict[str, Any]:
    """Return what decides an episode's return. Shaping terms use gamma."""
    code = hashes["plugins"] | hashes["classes"]
    return {"rewards": config["rewards"], "gamma": config["gamma"], "code": code}


def return_under(scoring: Mapping[str, Any], run: RunFolder) -> float | None:
    """Return a run's return under that scoring, from its raw values or a rescoring, or None."""
    run_scoring = scoring_of(run.config(), run.provenance())
    reweighted = _reweighted(scoring, run_scoring, run.result())
    if reweighted is not None:
        return reweighted
    file = run.path / RESCORED
    if not file.is_file():
        return None
    saved = read_json(file)
    # A rescoring that names no code was made with the run's own.
    saved_scoring = {"code": run_scoring["code"]} | saved["scoring"]
    return saved["return"] if saved_scoring == scoring else None


def _reweighted(
    wanted: Mapping[str, Any], run_scoring: Mapping[str, Any], result: RunResult
) -> float | None:
    """Return the run's return under other weights.

    It is None unless the run measured every weighted term, in just the same way.
    """
    if wanted["gamma"] != run_scoring["gamma"]:
        return None
    if wanted["rewards"].get("scale_by_dt") != run_scoring["rewards"].get("scale_by_dt"):
        return None
    if not wanted["code"].items() <= run_scoring["code"].items():
        return None
    entries = read_entries(run_scoring["rewards"])
    measured = [entry.definition for entry in entries.values()]
    raw = [result.eval.terms[name].raw for name in entries]
    is_same_reward = wanted["rewards"] == run_scoring["rewards"]
    total = 0.0
    for name, entry in read_entries(wanted["rewards"]).items():
        # In a comparison, schedules stand at one step for all, however long each was trained.
        weight = result.eval.terms[name].weight if is_same_reward else entry.weight_at(result.steps)
        if weight:
            if entry.definition not in measured:
                return None
            total += weight * raw[measured.index(entry.definition)]
    return total
