"""score.json: a recording under a reward. What it cannot tell is named, and never taken for 0."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Annotated

import numpy as np
from pydantic import Field

from navsim.common.log import muted, warn
from navsim.common.records import Record
from navsim.config.run_config import RunConfig
from navsim.env.metrics import EpisodeMetrics, ExpressionMetric
from navsim.env.playback import Playback
from navsim.env.recording import Recording
from navsim.env.settings import MetricSettings
from navsim.env.task_env import EnvSpec, TaskEnv
from navsim.env.types import Episode, Setup
from navsim.reward.manager import RewardManager
from navsim.reward.transition import Transition
from navsim.scoring.availability import Availability
from navsim.storage.replays import Replay

SETUP = Setup("recording", 1, "test")
UNFINISHED = "unfinished"  # the outcome of a recording that stops before any other


@dataclass(frozen=True)
class TermScore:
    raw: float
    weighted: float


@dataclass(frozen=True)
class EpisodeScore:
    steps: int
    outcome: str  # one of the task's; or unfinished; or unknown, if success cannot be told
    total: Annotated[float | None, Field(alias="return")]  # of the available terms, if any is
    terms: dict[str, TermScore]
    metrics: dict[str, float]
    label: str = ""  # from the recording


@dataclass(frozen=True)
class Score(Record):
    episodes: list[EpisodeScore]
    unavailable: list[str]  # terms
    needs: dict[str, list[str]]  # what each of those reads, and the recording lacks
    dt: float
    weights: dict[str, float]
    units: dict[str, str]
    warnings: list[str]
    unscored_seconds: float  # of the log: before its first goal, or after an episode ended
    simulated: dict[str, float] = field(default_factory=dict)  # of the run in --from
    fit: dict[str, float | None] | None = None  # of the motors, if the log has commands
    fit_overrides: list[str] = field(default_factory=list)
    fit_notes: list[str] = field(default_factory=list)


def score_recordings(cfg: RunConfig, recordings: Sequence[Recording]) -> tuple[Score, list[Replay]]:
    """Play each recording back under the config's reward, and return the score and the replays."""
    available = Availability(cfg, recordings)
    needs = _needs(cfg, available, recordings)
    metrics = _available_metrics(cfg, available)
    manager = RewardManager(cfg.reward.only(cfg.reward.terms.keys() - needs.keys()))
    manager.set_step(cfg.last_step)

    episodes = []
    replays = []
    for number, recording in enumerate(recordings, 1):
        with _playback(cfg, available, recording) as env:
            episode_metrics = EpisodeMetrics(env, metrics, with_curves=False)
            episode = _played(env, recording, manager, episode_metrics)
        if "success" in available.unknown and episode.outcome in ("timeout", UNFINISHED):
            episode = replace(episode, outcome="unknown")
        _warn_of_length(cfg, number, recording, episode)
        episodes.append(_summary(episode, recording))
        replays.append(_replay(cfg, episode, recording))
    for name in sorted(available.unknown - {"success"}):
        warn(f"The recording cannot show a {name}, so one may have gone undetected.")

    weights = {name: entry.weight_at(cfg.last_step) for name, entry in cfg.reward.entries.items()}
    recorded_steps = sum(recording.steps for recording in recordings)
    scored_steps = sum(episode.steps for episode in episodes)
    skipped_seconds = sum(recording.seconds_skipped for recording in recordings)
    unscored = skipped_seconds + (recorded_steps - scored_steps) * cfg.task.dt
    score = Score(
        episodes=episodes,
        unavailable=list(needs),
        needs=needs,
        dt=cfg.task.dt,
        weights=weights,
        units=cfg.units,
        warnings=[],
        unscored_seconds=round(unscored, 6),
    )
    fit = recordings[0].fit
    if fit:
        score = replace(score, fit=fit.values, fit_overrides=fit.overrides, fit_notes=fit.notes)
    return score, replays


def _available_metrics(cfg: RunConfig, available: Availability) -> dict[str, MetricSettings]:
    """Return the user's metrics that the recordings allow, and warn of the others."""
    metrics = {}
    for name, settings in cfg.settings.metrics.items():
        lacking = available.needs(ExpressionMetric(name, settings))
        if lacking:
            warn(f"The metric {name} is left out, since it needs {', '.join(lacking)}.")
        else:
            metrics[name] = settings
    return metrics


def _needs(
    cfg: RunConfig, available: Availability, recordings: Sequence[Recording]
) -> dict[str, list[str]]:
    """Return what each term reads that the recording lacks.

    It looks on every step, since a term in Python may read something only now and then.
    """
    unweighted = cfg.reward.with_weights(dict.fromkeys(cfg.reward.terms, 0))
    with muted():
        terms = {name: RewardManager(unweighted.only([name])) for name in unweighted.terms}
        needs = {name: available.needs(term) for name, term in terms.items()}
        for recording in recordings:
            with _playback(cfg, available, recording) as env:
                for _, t in _steps(env, recording):
                    for name, term in terms.items():
                        if not needs[name]:
                            needs[name] = available.needs(term, t)
    return {name: lacking for name, lacking in needs.items() if lacking}


def _playback(cfg: RunConfig, available: Availability, recording: Recording) -> TaskEnv:
    """Return an environment that steps through the recording in place of a simulator."""
    task = Playback.of(cfg.task, recording)
    gamma = cfg.settings.gamma
    return TaskEnv(EnvSpec(task, SETUP, gamma, 0, 1, cfg.derived, available.rules))


def _steps(env: TaskEnv, recording: Recording) -> Iterator[tuple[str, Transition]]:
    """Yield each step with the outcome so far, until the episode or the recording ends."""
    assert isinstance(env.task, Playback)
    # Each goal is scored apart, but in such a task reaching one terminates nothing.
    goes_on = env.task.original.success_mode() == "next_goal"
    actions = recording.actions
    if recording.previous_action is not None:
        env.previous_action[:] = env.checked(recording.previous_action[None])
    if actions is None:
        actions = np.zeros((recording.steps, len(env.actions.names)))
    for action in actions:
        t = env.simulate(action[None])
        if goes_on:
            t = replace(t, terminated=t.failure, events={**t.events, "success": t.success})
        outcome = next((name for name, flag in t.outcome.items() if flag), UNFINISHED)
        yield outcome, t
        if outcome != UNFINISHED:
            return
        env.between_steps(finished=np.zeros(0, int))


def _played(
    env: TaskEnv, recording: Recording, manager: RewardManager, metrics: EpisodeMetrics
) -> Episode:
    """Play a recording back, and return it as an episode with its rewards and metrics."""
    states = [env.state.arrays]
    actions = []
    raw = []
    for step, (outcome, t) in enumerate(_steps(env, recording), 1):
        states.append(env.state.arrays)
        actions.append(t.action[0].tolist())
        raw.append(manager(t).raw_table[:, 0].tolist() if manager.names else [])
        is_over = outcome != UNFINISHED or step == recording.steps
        measures = metrics.record(t, np.flatnonzero([is_over]))
    trajectory = {
        name: np.concatenate([state[name] for state in states]).astype(float) for name in states[0]
    }
    return Episode(
        setup=SETUP,
        seed=0,
        outcome=outcome,
        states=trajectory,
        actions=np.array(actions),
        terms=manager.names,
        raw=np.array(raw),
        weighted=np.array(raw) * list(manager.weights.values()),
        measures={name: float(values[0]) for name, values in measures.items()},
        truncated=bool(t.truncated),
    )


def _warn_of_length(cfg: RunConfig, number: int, recording: Recording, episode: Episode) -> None:
    """Warn if an episode ends before its recording does, or outlasts the task's time limit."""
    dt = cfg.task.dt
    limit = cfg.task.max_steps
    left = (recording.steps - episode.steps) * dt
    missed = [
        f" A {name} happens in them."
        for name, flags in {**recording.outcomes, **recording.events}.items()
        if name not in ("success", episode.outcome)
        and flags is not None
        and flags[episode.steps + 1 :].any()
    ]
    if left >= 1 or missed:
        warn(
            f"Episode {number} ends in {episode.outcome} after {episode.steps * dt:.1f} s, as it "
            f"would in simulation. The {left:.1f} s after that are not scored.{''.join(missed)}"
        )
    if episode.steps > limit:
        warn(f"Episode {number} is scored beyond the {limit * dt:g} s that task.max_steps allows.")


def _summary(episode: Episode, recording: Recording) -> EpisodeScore:
    raw_sums = episode.raw.sum(0).tolist()
    weighted_sums = episode.weighted.sum(0).tolist()
    terms = {
        name: TermScore(raw, weighted)
        for name, raw, weighted in zip(episode.terms, raw_sums, weighted_sums, strict=True)
    }
    measured = {**recording.metrics(episode), **episode.measures}
    metrics = {name: float(value) for name, value in measured.items() if np.isfinite(value)}
    total = float(episode.rewards.sum()) if terms else None
    return EpisodeScore(episode.steps, episode.outcome, total, terms, metrics, recording.label)


def _replay(cfg: RunConfig, episode: Episode, recording: Recording) -> Replay:
    """Return a recorded episode in the form that a page plays."""
    traces = [name for name in cfg.task.traces if name in episode.states]
    names = () if recording.actions is None else cfg.task.actions().names
    return Replay(
        outcome=episode.outcome,
        seed=episode.seed,
        dt=cfg.task.dt,
        action_names=names,
        actions=episode.actions[:, : len(names)],
        terms=episode.terms,
        raw=episode.raw,
        weighted=episode.weighted,
        traces=traces,
        trace_units=[cfg.task.quantities()[name].unit for name in traces],
        states=episode.states,
        drawing=recording.draw(episode.states),
    )
