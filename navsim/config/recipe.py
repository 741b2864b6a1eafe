"""A checked config together with its code: everything needed to build a run's parts."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, fields
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from navsim.child import available_cores
from navsim.config.aliases import in_short_names
from navsim.config.schema import Config
from navsim.env.task import TASKS, Setup, Split, Task
from navsim.errors import ConfigError, suggest
from navsim.plugins.loading import Plugin
from navsim.records.folder import new_folder
from navsim.reward.table import RewardTable
from navsim.settings import parse

if TYPE_CHECKING:
    from navsim.env.environment import Environment
    from navsim.reward.manager import RewardManager

ENVS_A_WORKER = 6  # with fewer, passing messages costs more than it saves


@dataclass(frozen=True)
class Recipe:
    config: Config
    plugins: tuple[Plugin, ...]
    aliases: Mapping[str, str]
    choices: Mapping[str, str]  # the option chosen for each group
    typed: dict[str, Any]  # the values given as overrides
    hydra: dict[str, Any]  # what the config files say to Hydra about sweeping

    @cached_property
    def table(self) -> RewardTable:
        return RewardTable.parse(self.config.rewards)

    @cached_property
    def task(self) -> Task:
        settings = dict(self.config.task)
        name = str(settings.pop("name", ""))
        cls = TASKS.find(name)
        for group in ("scene", "robot"):
            if (chosen := getattr(self.config, group)) is not None:
                if group not in {field.name for field in fields(cls)}:
                    raise ConfigError(f"task={name} has no use for a {group}. Leave it out.")
                settings[group] = chosen
        config = self.config
        sims = {"sim": config.sim, "eval.sim": config.eval.sim, "audit.sim": config.audit.sim}
        for key, sim in sims.items():
            if sim and sim not in cls.simulators:
                raise ConfigError(f"task={name} has no {key}={sim}. {suggest(sim, cls.simulators)}")
        try:
            return parse(cls, settings, "task")
        except ConfigError as error:
            message = str(error).replace("task.scene", "scene").replace("task.robot", "robot")
            if message.startswith("Unknown key 'scene."):
                message += (
                    f" Other scenes than {self.choices.get('scene', 'this')} have other keys."
                )
            raise ConfigError(message) from None

    @property
    def eval_sim(self) -> str:
        return self.config.eval.sim or self.task.simulators[0]

    @property
    def audit_sim(self) -> str:
        return self.config.audit.sim or self.quickest_sim

    @property
    def quickest_sim(self) -> str:
        return "fast" if "fast" in self.task.simulators else self.config.sim

    @property
    def last_step(self) -> float:
        """The training step at which scheduled weights stand for good."""
        return self.config.steps or math.inf

    def out(self, label: str) -> Path:
        """The folder that the user named, or a new one."""
        return Path(self.config.out).expanduser() if self.config.out else new_folder(label)

    def manager(self, env_steps: float = 0) -> RewardManager:
        from navsim.reward.manager import RewardManager  # torch, which bad input need not wait for

        try:
            manager = RewardManager(self.config.rewards)
        except ConfigError as error:
            raise ConfigError(in_short_names(str(error), self.typed, self.aliases)) from None
        manager.set_step(env_steps)
        return manager

    def environment(self, manager: RewardManager, setup: Setup, resumed_at: int = 0) -> Environment:
        from navsim.env.environment import Environment

        config = self.config
        useful = 1 if setup.sim == "fast" else max(1, setup.num_envs // ENVS_A_WORKER)
        workers = config.workers or min(useful, available_cores())
        seed = (config.seed, resumed_at)
        return Environment(self.task, manager, setup, config.gamma, seed, workers)

    def specimen(self, setup: Setup | None = None) -> Environment:
        """A small environment to look into or to watch: by default one, in the quickest sim."""
        return self.environment(self.manager(), setup or Setup(self.quickest_sim, 1))

    def training_setup(self) -> Setup:
        return Setup(self.config.sim, self.config.num_envs)

    def viewing_setup(self, unseen: bool = False) -> Setup | None:
        """For eval.video or eval.gui, if either was asked for."""
        wanted = self.config.eval
        if not (wanted.video or wanted.gui):
            return None
        return Setup(self.eval_sim, 1, wanted.split, unseen, "window" if wanted.gui else "camera")

    def judging_setup(self, sim: str, split: Split, unseen: bool = False) -> Setup:
        """The batch is of a fixed size, since a network's last digits depend on it."""
        batch = min(self.config.eval.episodes, 200 if sim == "fast" else 16)
        return Setup(sim, batch, split, unseen)
