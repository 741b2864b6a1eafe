"""navsim's environment behind Gymnasium's two interfaces."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode
from gymnasium.vector.utils import batch_space

from navsim.common.errors import ConfigError
from navsim.config.run_config import RunConfig
from navsim.env.environment import Environment
from navsim.env.scoring import Step
from navsim.env.types import SEEDS, Array, Setup, Split
from navsim.interop.info import Info, blank_rows, first_row, step_info, with_masks
from navsim.runs.build import evaluation_env, training_env
from navsim.storage.folder import RunFolder
from navsim.storage.held_out import is_unseen


class _Batch:
    """A batch of navsim's environments, which both the single and the vector interface wrap."""

    def __init__(self, cfg: RunConfig, render_mode: str | None, run: RunFolder | None) -> None:
        if render_mode not in (None, "rgb_array"):
            raise ConfigError(f"render_mode is 'rgb_array' or None, not {render_mode!r}.")
        env = training_env(cfg, curves=False)
        self.env = env  # the one that is playing now
        self._cfg = cfg
        self._run = run
        # The training environment under None, and one for each split whose episodes are asked for.
        self._envs: dict[Split | None, Environment] = {None: env}
        self.manager = self.env.manager
        # Gymnasium's rule: unless someone chose a seed, each copy plays other episodes.
        if not (cfg.settings.seed or "seed" in cfg.origin.typed):
            env.rng = np.random.default_rng()
        frames_per_second = max(round(1 / env.task.dt), 1)
        self.metadata = {"render_modes": ["rgb_array"], "render_fps": frames_per_second}
        self.observation_space = spaces.Box(-np.inf, np.inf, self.env.observe().shape[1:])
        self._choices = np.array(env.actions.choices)
        self.action_space: spaces.Space[Any]
        if len(self._choices):
            self.action_space = spaces.Discrete(len(self._choices))
        else:
            self.action_space = spaces.Box(-1, 1, (len(env.actions.names),))

    def reset(self, chosen: Array, rng: np.random.Generator, options: Info | None) -> None:
        """Begin new episodes in the environments that `chosen` flags.

        With the option `episode_seed`, it plays as an evaluation does, until a reset without one.
        """
        seeds = (options or {}).get("episode_seed")
        split = None
        if seeds is not None:
            seeds, split = _episode_seeds(seeds, self.env.num_envs)
        if chosen.all():
            if split and split not in self._envs:
                self._envs[split] = self._evaluation_env(split)
            self.env = self._envs[split]
        elif split and self.env is not self._envs.get(split):
            raise ConfigError("The first reset with episode_seed takes no reset_mask. Drop it.")
        self.env.rng = rng
        self.env.reset(np.flatnonzero(chosen), None if seeds is None else seeds[chosen])

    def close(self) -> None:
        for env in self._envs.values():
            env.close()

    def _evaluation_env(self, split: Split) -> Environment:
        """Build the environment in which an evaluation would play a split's episodes."""
        cfg = self._cfg
        run = self._run
        unseen = False
        steps = 0
        if run:
            unseen = bool(run.provenance().get("unseen") or is_unseen(cfg, run))
            if run.is_finished:
                steps = run.result().steps
        setup = Setup(cfg.eval_sim, self.env.num_envs, split, unseen)
        eval_cfg = cfg.replace(sim=cfg.eval_sim, num_envs=setup.num_envs)
        return evaluation_env(eval_cfg, setup, steps or cfg.last_step)

    def step(self, actions: Any) -> Step:
        count = self.env.num_envs
        if len(self._choices):
            actions = self._choices[np.reshape(actions, count)]
        return self.env.step(np.reshape(actions, (count, -1)), reset=False)

    def observe(self) -> tuple[Array, Info]:
        """Return the observations, and a copy of the true state for `info`."""
        truth = {name: value.copy() for name, value in self.env.state.arrays.items()}
        return self.env.observe().numpy(), truth

    def render(self, index: int) -> Array:
        """Return an image of one environment: the task's drawing, or else the simulator's."""
        env = self.env
        now = {name: value[index : index + 1] for name, value in env.state.arrays.items()}
        drawing = env.task.draw(env.setup, int(env.seeds[index]), now)
        if drawing is not None:
            return np.array(drawing.frames([0])[0])
        photograph = env.simulation.photograph() if index == 0 else None
        if photograph is None:
            raise ConfigError("This task has no `draw` method, so it cannot be rendered.")
        return photograph


def _episode_seeds(option: Any, count: int) -> tuple[Array, Split]:
    """Check the option `episode_seed`, and return its seeds and the split that they belong to."""
    seeds = np.ravel(option)
    if seeds.dtype.kind in "iuf" and len(seeds) == count and (seeds % 1 == 0).all():
        for split, span in SEEDS.items():
            if span.start <= seeds.min() and seeds.max() < span.stop:
                return seeds.astype(np.int64), split
    raise ConfigError(
        f"episode_seed takes a seed from episodes.csv for each of the {count} environments, all "
        f"of one split, and not {option!r}."
    )


class SingleEnv(gymnasium.Env[Array, Any]):
    """One of navsim's environments as a `gymnasium.Env`."""

    metadata = {"render_modes": ["rgb_array"], "render_fps": 10}  # noqa: RUF012

    def __init__(self, cfg: RunConfig, render_mode: str | None, run: RunFolder | None) -> None:
        batch = _Batch(cfg, render_mode, run)
        self._batch = batch
        self.observation_space = batch.observation_space
        self.action_space = batch.action_space
        self.metadata = batch.metadata
        self.render_mode = render_mode
        self.manager = batch.manager
        self.np_random = batch.env.rng

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Array, Info]:
        super().reset(seed=seed)
        self._batch.reset(np.ones(1, bool), self.np_random, options)
        observation, values = self._batch.observe()
        return observation[0], first_row(values)

    def step(self, action: Any) -> tuple[Array, float, bool, bool, Info]:
        step = self._batch.step(action)
        observation, values = self._batch.observe()
        t = step.transition
        info = first_row(values | step_info(step))
        return observation[0], float(step.reward.total), bool(t.terminated), bool(t.truncated), info

    def render(self) -> Any:
        return self._batch.render(0) if self.render_mode else None

    def close(self) -> None:
        self._batch.close()


class VectorEnv(gymnasium.vector.VectorEnv[Array, Array, Array]):
    """A batch of navsim's environments as a `gymnasium.vector.VectorEnv`."""

    def __init__(
        self, cfg: RunConfig, mode: AutoresetMode, render_mode: str | None, run: RunFolder | None
    ) -> None:
        batch = _Batch(cfg, render_mode, run)
        self._batch = batch
        self.num_envs = batch.env.num_envs
        self.render_mode = render_mode
        self.manager = batch.manager
        self.metadata = {**batch.metadata, "autoreset_mode": mode}
        self._mode = mode
        self.single_observation_space = batch.observation_space
        self.single_action_space = batch.action_space
        self.observation_space = batch_space(batch.observation_space, self.num_envs)
        self.action_space = batch_space(batch.action_space, self.num_envs)
        self.np_random = batch.env.rng
        self._ended = np.zeros(self.num_envs, bool)

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Array, Info]:
        super().reset(seed=seed)
        chosen = (options or {}).get("reset_mask", np.ones(self.num_envs, bool))
        self._batch.reset(np.asarray(chosen), self.np_random, options)
        self._ended[chosen] = False
        observation, values = self._batch.observe()
        return observation, with_masks(values, self.num_envs)

    def step(self, actions: Array) -> tuple[Array, Array, Array, Array, Info]:
        step = self._batch.step(actions)
        t = step.transition
        info = step_info(step)
        rewards = step.reward.total.numpy()
        terminated = t.terminated.numpy()
        truncated = t.truncated.numpy()
        if self._mode is AutoresetMode.NEXT_STEP and self._ended.any():
            # For these the step was only a reset: nothing happened, and there is no reward.
            self._batch.env.reset(np.flatnonzero(self._ended))
            blank_rows(info, self._ended)
            for column in (rewards, terminated, truncated):
                column[self._ended] = 0
        self._ended = terminated | truncated
        observation, values = self._batch.observe()
        result = with_masks(values | info, self.num_envs)
        if self._mode is AutoresetMode.SAME_STEP and self._ended.any():
            result |= {
                "final_obs": observation,
                "final_info": dict(result),
                "_final_obs": self._ended.copy(),
                "_final_info": self._ended.copy(),
            }
            self._batch.env.reset(step.done)
            observation, values = self._batch.observe()
            result |= values
        return observation, rewards, terminated, truncated, result

    def render(self) -> Any:
        if not self.render_mode:
            return None
        return tuple(self._batch.render(index) for index in range(self.num_envs))

    def close_extras(self, **options: Any) -> None:
        self._batch.close()
