"""Dataclasses that spell overrides. `None` leaves the preset's value."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass


@dataclass(frozen=True)
class RewardCfg:
    """The navigation reward, by its aliases."""

    arrived_reward: float | None = None
    collision_penalty: float | None = None
    tracking_coarse_weight: float | None = None
    tracking_coarse_std: float | None = None
    tracking_fine_weight: float | None = None
    tracking_fine_std: float | None = None
    velocity_weight: float | None = None
    preset: str | None = None

    def __iter__(self) -> Iterator[str]:
        for name, value in asdict(self).items():
            if value is not None:
                yield f"rewards={value}" if name == "preset" else f"rewards.{name}={value}"


@dataclass(frozen=True, kw_only=True)
class EnvCfg:
    """A navigation environment. Iterating over it gives the overrides."""

    robot_type: str | None = None
    scene: str | None = None
    scene_path: str | None = None
    sim: str | None = None
    arrival_radius: float | None = None
    max_steps: int | None = None
    rewards: RewardCfg | None = None

    def __iter__(self) -> Iterator[str]:
        values = {
            "task": "navigation",
            "robot": self.robot_type,
            "scene": self.scene,
            "scene.path": self.scene_path,
            "sim": self.sim,
            "task.arrival_radius": self.arrival_radius,
            "task.max_steps": self.max_steps,
        }
        yield from (f"{key}={value}" for key, value in values.items() if value is not None)
        yield from self.rewards or ()
