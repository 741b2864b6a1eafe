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


def score_recordings(cfg: RunConfig, recordings: Sequence[Recording]) -> tuple[Score, list[Replay]]:
    available = Availability(cfg, recordings)
    metrics = dict(cfg.settings.metrics)
    needs = _needs(cfg, available, recordings)
    for name, settings in cfg.settings.metrics.items():
        lacking = available.needs(ExpressionMetric(name, settings))
        if lacking:
            warn(f"The metric {name} is left out, since it needs {', '.join(lacking)}.")
            del metrics[name]
    manager = RewardManager(cfg.reward.only(cfg.reward.terms.keys() - needs.keys()))
    manager.set_step(cfg.last_step)

    episodes = list[EpisodeScore]()
    replays = []
    for recording in recordings:
        with _playback(cfg, available, recording) as env:
            episode = _played(
                env, recording, manager, EpisodeMetrics(env, metrics, with_curves=False)
            )
        if "success" in available.unknown and episode.outcome in ("timeout", UNFINISHED):
            episode = replace(episode, outcome="unknown")
        _warn_of_length(cfg, len(episodes) + 1, recording, episode)
        episodes.append(_summary(episode, recording))
        replays.append(_replay(cfg, episode, recording))
    for name in sorted(available.unknown - {"success"}):
        warn(f"The recording cannot show a {name}, so one may have gone undetected.")
    weights = {name: entry.weight_at(cfg.last_step) for name, entry in cfg.reward.entries.items()}
    steps_left = sum(r.steps for r in recordings) - sum(episode.steps for episode in episodes)
    unscored = sum(r.seconds_skipped for r in recordings) + steps_left * cfg.task.dt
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
    return score, replays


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
                    needs = {
                        n: lacking or available.needs(terms[n], t) for n, lacking in needs.items()
                    }
    return {name: lacking for name, lacking in needs.items() if lacking}


def _playback(cfg: RunConfig, available: Availability, recording: Recording) -> TaskEnv:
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
    for action in (
        np.zeros((recording.steps, len(env.actions.names))) if actions is None else actions
    ):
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
    states = [env.state.arrays]
    actions = []
    raw = []
    for step, (outcome, t) in enumerate(_steps(env, recording), 1):
        states.append(env.state.arrays)
        actions.append(t.action[0].tolist())
        raw.append(manager(t).raw_table[:, 0].tolist() if manager.names else [])
        is_over = outcome != UNFINISHED or step == recording.steps
        measures = metrics.record(t, np.flatnonzero([is_over]))
    return Episode(
        SETUP,
        0,
        outcome,
        {
            name: np.concatenate([state[name] for state in states]).astype(float)
            for name in states[0]
        },
        np.array(actions),
        manager.names,
        np.array(raw),
        np.array(raw) * list(manager.weights.values()),
        {name: float(values[0]) for name, values in measures.items()},
        bool(t.truncated),
    )


def _warn_of_length(cfg: RunConfig, number: int, recording: Recording, episode: Episode) -> None:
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
    sums = zip(episode.raw.sum(0).tolist(), episode.weighted.sum(0).tolist(), strict=True)
    terms = {
        name: TermScore(*term_sums) for name, term_sums in zip(episode.terms, sums, strict=True)
    }
    measured = {**recording.metrics(episode), **episode.measures}
    metrics = {name: float(value) for name, value in measured.items() if np.isfinite(value)}
    total = float(episode.rewards.sum()) if terms else None
    return EpisodeScore(episode.steps, episode.outcome, total, terms, metrics)


def _replay(cfg: RunConfig, episode: Episode, recording: Recording) -> Replay:
    traces = [name for name in cfg.task.traces if name in episode.states]
    names = () if recording.actions is None else cfg.task.actions().names
    return Replay(
        episode.outcome,
        episode.seed,
        cfg.task.dt,
        names,
        episode.actions[:, : len(names)],
        episode.terms,
        episode.raw,
        episode.weighted,
        traces,
        [cfg.task.quantities()[name].unit for name in traces],
        episode.states,
        recording.draw(episode.states),
    )
