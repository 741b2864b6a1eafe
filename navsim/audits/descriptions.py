"""Says what a policy or a script does, from what its episodes show."""

import re
from collections import Counter
from collections.abc import Sequence
from statistics import median, mode

import numpy as np

from navsim.env.environment import Environment
from navsim.env.types import STREAK, Array, Episode
from navsim.reward.reading import Reads

MOST = 3  # quantities in a description
NOTABLE = 0.3  # of the successes, that show a manner
STEADY = 0.15  # of the range that a quantity covers in all of the episodes
# These restate the clock, the reward or the outcome, and so describe no behaviour.
UNTELLING = (
    "step",
    "env_reward",
    "env_terminated",
    "env_truncated",
    STREAK,
    "is_success",
    "success",
)


def describe_episodes(episodes: Sequence[Episode], env: Environment) -> str:
    """Complete "The robot would ...", for the commonest way that these episodes went."""
    outcome = mode(episode.outcome for episode in episodes)
    alike = [episode for episode in episodes if episode.outcome == outcome]
    if not any(episode.actions.any() for episode in alike) and not env.actions.tables:
        return "do nothing" if outcome == "timeout" else f"do nothing, and {_ending(alike, env)}"
    if outcome != "timeout":
        return _ending(alike, env)
    texts = [env.task.describe(episode) for episode in alike]
    if all(texts):
        return _typical(texts)
    measured = [
        name
        for name in telling_quantities(env)
        if not any(np.isnan(episode.states[name][1:]).any() for episode in alike)
    ]
    parts = [_course(name, alike, env) for name in measured[:MOST]]
    unfinished = f"never finish, with {', '.join(parts)}"
    if not env.task.is_external:
        return unfinished
    # Its quantities have no units or meanings, so the largest term says the most.
    late = np.median([episode.weighted[episode.steps // 2 :].mean(axis=0) for episode in alike], 0)
    term = alike[0].terms[late.argmax()]
    reward = late.max()
    if reward > 0:
        return f"linger where {term} gives {rounded(reward)} a step, and {unfinished}"
    return unfinished


def _ending(episodes: Sequence[Episode], env: Environment) -> str:
    """Describe episodes that ended alike, before the time limit or in success."""
    steps = median(episode.steps_to_success for episode in episodes)
    task = env.task
    # Someone else's environment may have no time of its own.
    time = f"{rounded(steps)} steps" if task.is_external else f"{rounded(steps * task.dt)} s"
    if not episodes[0].success:
        return f"end in {episodes[0].outcome} after about {time}"
    shown: Counter[str] = Counter()
    for episode in episodes:
        shown.update(manner.text for manner in task.manners(episode).values() if manner.is_shown)
    clauses = [f"succeed after about {time}"]
    for text, count in shown.most_common(2):
        if count >= 0.75 * len(episodes):
            clauses.append(text)
        elif count >= NOTABLE * len(episodes):
            clauses.append(f"often {text}")
    return ", and ".join(clauses)


def _typical(texts: list[str]) -> str:
    """Return, of the texts with the commonest wording, the one whose first number is the median."""
    number = re.compile(r"\d+(?:\.\d+)?")
    wording = mode(number.sub("", text) for text in texts)
    alike = [text for text in texts if number.sub("", text) == wording]
    alike.sort(key=lambda text: [float(digits) for digits in number.findall(text)])
    return alike[len(alike) // 2]


def _course(name: str, episodes: Sequence[Episode], env: Environment) -> str:
    """Describe a quantity over the second half of an episode. A vector counts by its length."""
    quantity = env.quantities[name]

    def series(episode: Episode) -> Array:
        values = episode.states[name]
        return np.linalg.norm(values.reshape(len(values), -1), axis=1) if quantity.shape else values

    seen = np.concatenate([series(episode) for episode in episodes])
    whole = np.nanmax(seen) - np.nanmin(seen)
    second_halves = [series(episode)[episode.steps // 2 :] for episode in episodes]
    spans = [np.percentile(values, [5, 50, 95]) for values in second_halves]
    low, middle, high = map(rounded, np.median(spans, axis=0))
    is_steady = float(high) - float(low) <= STEADY * whole
    held = f"held near {middle}" if is_steady else f"between {low} and {high}"
    label = f"|{name}|" if quantity.shape else name
    return f"{label} {held} {quantity.unit}".rstrip()


def rounded(value: float) -> str:
    """Format a number to two significant digits, and at most three decimals."""
    two_digits = float(f"{round(value, 3):.2g}")
    return f"{two_digits + 0.0:g}"  # adding zero turns -0 into 0


def telling_quantities(env: Environment) -> list[str]:
    """Return first the quantities that weighted terms read, then the plotted, then the rest."""
    manager = env.manager
    still = env.null_transition()
    read: list[str] = []
    for name, term in manager.terms.items():
        if manager.weights[name]:
            reads = Reads.of(term, still)
            read += [*reads.after, *reads.before]
    names = dict.fromkeys([*read, *env.task.traces, *env.quantities])
    return [name for name in names if name in env.quantities and name not in UNTELLING]
