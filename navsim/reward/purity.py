"""Catches code that changes a transition in place, which would corrupt every other term."""

from collections.abc import Callable
from dataclasses import fields, replace
from typing import Any

import torch
from torch import Tensor

from navsim.common.errors import ConfigError
from navsim.reward.transition import Transition


@torch.inference_mode(False)  # in inference mode, torch counts no writes
def check_pure(what: str, compute: Callable[[Transition], Any], t: Transition) -> None:
    """Refuse code that changes a tensor of `t` in place. The error calls that code `what`."""
    watched: dict[str, Tensor] = {}

    def watch(label: str, value: Any) -> Any:
        if isinstance(value, Tensor):
            watched[label] = value.clone()
            return watched[label]
        if hasattr(value, "items"):
            return {key: watch(f"{label}['{key}']", inner) for key, inner in value.items()}
        return value

    copies = {field.name: watch(f"t.{field.name}", getattr(t, field.name)) for field in fields(t)}
    compute(replace(t, **copies))
    for label, copy in watched.items():
        if copy._version:  # torch counts the writes, even those that leave the values as they are
            raise ConfigError(
                f"{what} changes {label} in place. Make a new tensor: d = d - 1, not d -= 1."
            )
