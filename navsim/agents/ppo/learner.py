"""The learners' settings. conf/learner/ holds their values and says what each does."""

from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import Field

from navsim.common.settings import Count, NonNegative, Positive, Settings, Share


@dataclass(frozen=True)
class PPOSettings(Settings):
    hidden: Annotated[tuple[Annotated[int, Field(ge=1, le=4096)], ...], Field(max_length=8)]
    rollout: Count
    epochs: Count
    minibatch: Count
    learning_rate: NonNegative
    gae_lambda: Share
    clip: Positive
    entropy: NonNegative
    initial_action: tuple[float, ...]
    initial_std: Positive
    max_grad_norm: Positive
    return_memory: Count | None = None
    name: Literal["ppo"] = "ppo"


@dataclass(frozen=True)
class QLearningSettings(Settings):
    episodes: Count
    step_size: Share
    final_epsilon: Share
    epsilon_episodes: Count
    name: Literal["q_learning"] = "q_learning"


LearnerSettings = Annotated[PPOSettings | QLearningSettings, Field(discriminator="name")]
