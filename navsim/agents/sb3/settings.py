"""The keys of these learners. Their files in conf/learner say what each does."""

from dataclasses import dataclass
from typing import Annotated

from pydantic import Field

from navsim.common.settings import Count, NonNegative, Positive, Settings, Share

Width = Annotated[int, Field(ge=1, le=4096)]


@dataclass(frozen=True)
class NetworkSettings(Settings):
    hidden: Annotated[tuple[Width, ...], Field(max_length=8)]
    minibatch: Annotated[int, Field(ge=2)]
    learning_rate: NonNegative


@dataclass(frozen=True)
class OffPolicySettings(NetworkSettings):
    buffer: Count
    warmup: Count
    steps_per_update: Positive
    n_steps: Annotated[int, Field(ge=1, le=100)]
    tau: Share


@dataclass(frozen=True)
class SacSettings(OffPolicySettings):
    initial_entropy: Positive


@dataclass(frozen=True)
class Td3Settings(OffPolicySettings):
    exploration_std: NonNegative


@dataclass(frozen=True)
class RecurrentSettings(NetworkSettings):
    lstm: Width
    rollout: Annotated[int, Field(ge=2)]
    epochs: Count
    gae_lambda: Share
    clip: Positive
    entropy: NonNegative
    initial_action: tuple[float, ...]
    initial_std: Positive
