"""A saved Stable-Baselines3 model as a policy, with its VecNormalize statistics."""

import base64
import io
import json
import math
import pickle
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Literal
from zipfile import BadZipFile, ZipFile

import numpy as np
import torch
from gymnasium import spaces

from navsim.common.errors import ConfigError
from navsim.common.extras import require_extra
from navsim.common.files import user_path
from navsim.env.task import Task
from navsim.env.types import Array, Quantity
from navsim.policies.outside import OutsidePolicy

# What the library's own models and statistics are made of. Nothing here reads, writes or runs.
PLAIN = re.compile(
    r"(stable_baselines3|sb3_contrib)\.[\w.]*(policies \w+Policy|torch_layers FlattenExtractor)"
    r"|stable_baselines3\.common\.(vec_env\.vec_normalize VecNormalize|\w+ RunningMeanStd)"
    r"|gymnasium\.spaces\.\w+ (Box|Dict|Discrete|MultiDiscrete|MultiBinary)"
    r"|torch\.(nn\.modules\.activation|optim\.\w+) [A-Z]\w+"
    r"|stable_baselines3\.common\.sb2_compat\.rmsprop_tf_like RMSpropTFLike"
    r"|numpy (dtype|ndarray)|numpy\._?core\.\w+ (_reconstruct|_frombuffer|scalar)"
    r"|numpy\.random\.\w+ (__(bit_)?generator_ctor|(__pyx_unpickle_)?SeedSequence|PCG64)"
    r"|collections OrderedDict"
)
LARGEST_STATISTICS = 50e6  # bytes. A larger pickle is a replay buffer


class _PlainUnpickler(pickle.Unpickler):
    """Unpickles only the classes in PLAIN."""

    def find_class(self, module: str, name: str) -> Any:
        if not PLAIN.fullmatch(f"{module} {name}"):
            raise ConfigError(
                f"Loading it would run {module}.{name}. If you trust the file, add --trust "
                "(in Python, trust=True)."
            )
        return super().find_class(module, name)


@dataclass
class Sb3Model(OutsidePolicy):
    path: Path
    key: str  # under `policies`
    trust: bool
    normalize: Path | Literal[False] | None = None  # its statistics; None looks beside it

    def prepare(self, task: Task, observed: Mapping[str, Quantity]) -> None:
        require_extra("learners", "A Stable-Baselines3 model")
        from sb3_contrib.ars.policies import ARSPolicy

        super().prepare(task, observed)
        observation_space = self._field("observation_space")
        action_space = self._field("action_space")
        if not isinstance(observation_space, spaces.Box):
            raise ConfigError(
                f"It observes a {type(observation_space).__name__}. Train it on navsim.make_env."
            )
        self.check_size(math.prod(observation_space.shape))
        self._gives_commands = self._check_actions(action_space)
        options = self._field("policy_kwargs")
        if self._field("use_sde"):
            options["use_sde"] = True
        policy_class = self._field("policy_class")
        if not issubclass(policy_class, ARSPolicy):  # which alone learns with no optimiser
            options["lr_schedule"] = lambda _: 0.0
        self._policy = policy_class(observation_space, action_space, **options)
        _, weights = self._saved
        self._policy.load_state_dict(weights)
        self._statistics = self._find_statistics()
        self._state = None
        self._starts = np.zeros(0, bool)

    def reset(self, envs: Array, seeds: Array) -> None:
        if len(self._starts) == 0:
            self._starts = np.zeros(len(envs), bool)
        self._starts[envs] = True

    def act(self, observation: Array) -> Array:
        batch = observation.reshape(-1, *self._policy.observation_space.shape)
        if self._statistics:
            batch = self._statistics.normalize_obs(batch)
        output, self._state = self._policy.predict(
            batch, self._state, self._starts, deterministic=True
        )
        self._starts[:] = False
        if self._gives_commands:
            output = self.actions.action_for(output.reshape(len(batch), -1))
        return np.asarray(output)

    @cached_property
    def _saved(self) -> tuple[dict[str, Any], dict[str, Any]]:
        """Return the model's settings and weights.

        The library's own loader would run any pickle in it.
        """
        try:
            with ZipFile(self.path) as archive:
                weights = io.BytesIO(archive.read("policy.pth"))
                settings = json.loads(archive.read("data"))
            return settings, torch.load(weights, map_location="cpu", weights_only=True)
        except (BadZipFile, KeyError, ValueError, RuntimeError, pickle.UnpicklingError):
            raise ConfigError(
                "It is damaged, or not a Stable-Baselines3 model. Save it with model.save."
            ) from None

    def _field(self, name: str) -> Any:
        """Return one of the model's saved attributes, unpickled if it was pickled."""
        settings, _ = self._saved
        value = settings.get(name)
        if isinstance(value, dict) and ":serialized:" in value:
            return self._unpickled(base64.b64decode(value[":serialized:"]))
        return value

    def _unpickled(self, data: bytes) -> Any:
        unpickler = pickle.Unpickler if self.trust else _PlainUnpickler
        return unpickler(io.BytesIO(data)).load()

    def _check_actions(self, space: Any) -> bool:
        """Refuse actions that do not fit, and return whether they are commands in SI units."""
        actions = self.actions
        if isinstance(space, spaces.Discrete) and space.n == len(actions.choices):
            return False
        if isinstance(space, spaces.Box) and space.low.size == len(actions.names):
            ends = np.ravel(space.low), np.ravel(space.high)
            if np.allclose(ends, [[-1], [1]]):
                return False
            if np.allclose(ends, [actions.least, actions.limits]):
                return True
        raise ConfigError(
            f"Its actions are {space}, and the task's are {', '.join(actions.names)}. "
            "Give the task and the robot that it was trained with."
        )

    def _find_statistics(self) -> Any:
        """Return the model's VecNormalize statistics, or None if it had none.

        Without them a model still acts, and badly. So where it is in doubt, it is refused.
        """
        if self.normalize:
            statistics = self._statistics_in(user_path(self.normalize))
            if statistics:
                return statistics
            raise ConfigError(f"{self.normalize} holds no VecNormalize statistics that fit it.")
        if self.normalize is False or self._saw_raw_observations():
            return None
        candidates = self._statistics_beside()
        last = self._field("_last_obs")
        for statistics in candidates.values():
            was_saved_with_it = np.array_equal(statistics.normalize_obs(statistics.old_obs), last)
            if was_saved_with_it:
                return statistics
        for file, statistics in candidates.items():
            is_named_after_it = re.sub(r"_?vec_?normalize", "", file.stem) == self.path.stem
            if is_named_after_it:
                return statistics
        key = f"policies.{self.key}.normalize"
        raise ConfigError(
            "It may have been trained on normalised observations, and no VecNormalize statistics "
            f"beside it were saved with it. Add {key}=FILE.pkl, or {key}=false if it was not."
        )

    def _statistics_beside(self) -> dict[Path, Any]:
        """Return the statistics that fit the model, in its folder or in one named after it."""
        folder = self.path.parent
        files = [*folder.glob("*.pkl"), *(folder / self.path.stem).glob("*.pkl")]
        candidates = {}
        for file in sorted(files):
            with suppress(ConfigError):
                statistics = self._statistics_in(file)
                if statistics:
                    candidates[file] = statistics
        return candidates

    def _statistics_in(self, file: Path) -> Any:
        """Return the VecNormalize statistics in a file if they fit the model, or else None."""
        if not file.is_file() or file.stat().st_size > LARGEST_STATISTICS:
            return None
        with suppress(pickle.UnpicklingError, EOFError, AttributeError, ImportError):
            content = self._unpickled(file.read_bytes())
            if content.observation_space.shape == self._policy.observation_space.shape:
                return content if hasattr(content, "normalize_obs") else None
        return None

    def _saw_raw_observations(self) -> bool:
        """Return whether the model seems to have trained on observations that were not normalised.

        A model keeps its last observation, and under VecNormalize the original of that too.
        An off-policy one otherwise keeps the one before, with which it shares some values.
        """
        last = self._field("_last_obs")
        original = self._field("_last_original_obs")
        if last is None:  # it was loaded and saved again
            return original is None
        encodings = []
        for quantity in self.observed.values():
            encodings += [quantity.encoding] * math.prod(quantity.shape)
        ranges = last.reshape(len(last), -1)[:, np.array(encodings) == "inverse"]
        # Negative ranges were normalised, if only by a wrapper of the user's own.
        if (ranges < 0).sum() > 0.1 * ranges.size:
            return False
        return original is None or bool(((last == original) & (last != 0)).any())
