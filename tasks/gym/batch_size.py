"""Gives a quick environment more instances, since navsim's own cost is fixed for a batch."""

import hashlib
from contextlib import suppress

from platformdirs import user_cache_path

from .profile import Profile

# Up to this, a batch of eight spends most of its time in navsim.
QUICK_STEP = 2e-4  # seconds
# Further instances must be cheap too. These bound the first one, with its imports.
QUICK_BUILD = 0.5  # seconds
SMALL_BUILD = 40e6  # bytes
MARGIN = 2  # how far a new measurement must cross a line to change an earlier decision
ROLLOUT = 1024  # steps between updates, from all instances together
EPISODE_STEPS = 16_000  # a full-length episode in each instance: a sixth of the default budget


def instances_for(step_limit: int | None) -> int:
    """Return how many instances to train on, for episodes of at most that many steps.

    Long episodes get fewer, or the curves would begin too late in training.
    """
    if step_limit is None:
        return 32
    for count in (64, 32, 16):
        if count * step_limit <= EPISODE_STEPS:
            return count
    return 8


def is_quick(name: str, profile: Profile) -> bool:
    """Return whether the environment is cheap enough to be given more instances.

    Timings vary, and one seed must give one result. So the user's cache keeps the decision.
    """
    step = profile.step_seconds / QUICK_STEP
    build = profile.build_seconds / QUICK_BUILD
    cost = max(step, build, profile.build_bytes / SMALL_BUILD)
    file = user_cache_path("navsim") / "quick" / hashlib.sha256(name.encode()).hexdigest()[:16]
    with suppress(OSError):
        if file.is_file() and 1 / MARGIN < cost < MARGIN:
            return file.read_text() == str(True)
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(str(cost < 1))
    return cost < 1
