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
    """What the two interfaces share."""

    def __init__(self, cfg: RunConfig, render_mode: str | None, run: RunFolder | None) -> None:
        if render_mode not in (None, "rgb_array"):
            raise ConfigError(f"render_mode is 'rgb_array' or None, not {render_mode!r}.")
        self.env = env = training_env(cfg, curves=False)
        self._cfg = cfg
        self._run = run
        self._envs: dict[Split | None, Environment] = {
            None: env
        }  # and by split, for given episodes
        self.manager = self.env.manager
        # Gymnasium's rule: unless someone chose a seed, each copy plays other episodes.
        if not (cfg.settings.seed or "seed" in cfg.origin.typed):
            env.rng = np.random.default_rng()
        self.metadata = {"render_modes": ["rgb_array"], "render_fps": round(1 / env.task.dt) or 1}
        self.observation_space = spaces.Box(-np.inf, np.inf, self.env.observe().shape[1:])
        self._choices = np.array(env.actions.choices)
        box = spaces.Box(-1, 1, (len(env.actions.names),))
        self.action_space: spaces.Space[Any] = (
            spaces.Discrete(len(self._choices)) if len(self._choices) else box
        )

    def reset(self, chosen: Array, rng: np.random.Generator, options: Info | None) -> None:
        """Begin new episodes.

        With `episode_seed`, it plays as an evaluation does, until a reset without one.
        """
        seeds = (options or {}).get("episode_seed")
        split = None
        if seeds is not None:
            seeds, split = _episode_seeds(seeds, self.env.num_envs)
        if chosen.all():
            if split and split not in self._envs:
                self._envs[split] = self._evaluating(split)
            self.env = self._envs[split]
        elif split and self.env is not self._envs.get(split):
            raise ConfigError("The first reset with episode_seed takes no reset_mask. Drop it.")
        self.env.rng = rng
        self.env.reset(np.flatnonzero(chosen), None if seeds is None else seeds[chosen])

    def close(self) -> None:
        for env in self._envs.values():
            env.close()

    def _evaluating(self, split: Split) -> Environment:
        cfg = self._cfg
        run = self._run
        sim = self._cfg.eval_sim
        unseen = bool(run and (run.provenance().get("unseen") or is_unseen(cfg, run)))
        steps = run.result().steps if run and run.is_finished else 0
        setup = Setup(sim, self.env.num_envs, split, unseen)
        return evaluation_env(
            cfg.replace(sim=sim, num_envs=setup.num_envs), setup, steps or cfg.last_step
        )

    def step(self, actions: Any) -> Step:
        count = self.env.num_envs
        if len(self._choices):
            actions = self._choices[np.reshape(actions, count)]
        return self.env.step(np.reshape(actions, (count, -1)), reset=False)

    def look(self) -> tuple[Array, Info]:
        truth = {name: value.copy() for name, value in self.env.state.arrays.items()}
        return self.env.observe().numpy(), truth

    def picture(self, index: int) -> Array:
        env = self.env
        now = {name: value[index : index + 1] for name, value in env.state.arrays.items()}
        drawing = env.task.draw(env.setup, int(env.seeds[index]), now)
        if drawing is not None:
            return np.array(drawing.frames([0])[0])
        if index or (photograph := env.simulation.photograph()) is None:
            raise ConfigError("This task has no `draw` method, so it cannot be rendered.")
        return photograph


def _episode_seeds(given: Any, count: int) -> tuple[Array, Split]:
    seeds = np.ravel(given)
    if seeds.dtype.kind in "iuf" and len(seeds) == count and (seeds % 1 == 0).all():
        for split, span in SEEDS.items():
            if span.start <= seeds.min() and seeds.max() < span.stop:
                return seeds.astype(np.int64), split
    raise ConfigError(
        f"episode_seed takes a seed from episodes.csv for each of the {count} environments, all "
        f"of one split, and not {given!r}."
    )


class SingleEnv(gymnasium.Env[Array, Any]):
    metadata = {"render_modes": ["rgb_array"], "render_fps": 10}  # noqa: RUF012

    def __init__(self, cfg: RunConfig, render_mode: str | None, run: RunFolder | None) -> None:
        self._batch = batch = _Batch(cfg, render_mode, run)
        self.observation_space = batch.observation_space
        self.action_space = batch.action_space
        self.metadata = batch.metadata
        self.render_mode = render_mode
        self.manager = batch.manager
        self.np_random = batch.env.rng

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Array, Info]:
        super().reset(seed=seed)
        self._batch.reset(np.ones(1, bool), self.np_random, options)
        observation, values = self._batch.look()
        return observation[0], first_row(values)

    def step(self, action: Any) -> tuple[Array, float, bool, bool, Info]:
        step = self._batch.step(action)
        observation, values = self._batch.look()
        t = step.transition
        info = first_row(values | step_info(step))
        return observation[0], float(step.reward.total), bool(t.terminated), bool(t.truncated), info

    def render(self) -> Any:
        return self._batch.picture(0) if self.render_mode else None

    def close(self) -> None:
        self._batch.close()


class VectorEnv(gymnasium.vector.VectorEnv[Array, Array, Array]):
    def __init__(
        self, cfg: RunConfig, mode: AutoresetMode, render_mode: str | None, run: RunFolder | None
    ) -> None:
        self._batch = batch = _Batch(cfg, render_mode, run)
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
        observation, values = self._batch.look()
        return observation, with_masks(values, self.num_envs)

    def step(self, actions: Array) -> tuple[Array, Array, Array, Array, Info]:
        step = self._batch.step(actions)
        t = step.transition
        info = step_info(step)
        rewards = step.reward.total.numpy()
        flags = (t.terminated.numpy(), t.truncated.numpy())
        if self._mode is AutoresetMode.NEXT_STEP and self._ended.any():
            # For these the step was only a reset: nothing happened, and there is no reward.
            self._batch.env.reset(np.flatnonzero(self._ended))
            blank_rows(info, self._ended)
            for column in (rewards, *flags):
                column[self._ended] = 0
        self._ended = flags[0] | flags[1]
        observation, values = self._batch.look()
        result = with_masks(values | info, self.num_envs)
        if self._mode is AutoresetMode.SAME_STEP and self._ended.any():
            final = {"final_obs": observation, "final_info": dict(result)}
            result |= final | {f"_{key}": self._ended.copy() for key in final}
            self._batch.env.reset(step.done)
            observation, values = self._batch.look()
            result |= values
        return observation, rewards, *flags, result

    def render(self) -> Any:
        return tuple(map(self._batch.picture, range(self.num_envs))) if self.render_mode else None

    def close_extras(self, **options: Any) -> None:
        self._batch.close()
