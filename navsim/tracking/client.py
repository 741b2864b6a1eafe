"""Asks the wandb client how it is set up: its mode, its login and its project."""

import os
from typing import Any

from navsim.common.log import warn
from navsim.config.schema import WandbSettings

PROJECT = "navsim"
RUN_VARIABLES = ("WANDB_RUN_ID", "WANDB_RESUME", "WANDB_SWEEP_ID", "WANDB_SWEEP_PARAM_PATH")


def client() -> Any:
    """Import the wandb module, and return it."""
    os.environ.setdefault("WANDB_ERROR_REPORTING", "false")  # its telemetry
    import wandb  # a second to import, which wandb.mode=disabled need not spend

    return wandb


def is_disabled(settings: WandbSettings) -> bool:
    """Return whether W&B is disabled, as far as that shows without the client."""
    if settings.mode == "auto":
        return os.environ.get("WANDB_MODE") == "disabled"
    return settings.mode == "disabled"


def client_settings() -> Any:
    """Return the client's settings, from its files and its environment variables."""
    _drop_invalid_variables()
    return client().setup(client().Settings(silent=True)).settings


def resolve_mode(settings: WandbSettings) -> str:
    """Return "online", "offline" or "disabled", without asking a server or prompting the user."""
    if is_disabled(settings):
        return "disabled"
    configured = client_settings()
    mode = configured.mode if settings.mode == "auto" else settings.mode
    if mode == "disabled":
        return "disabled"
    if mode in ("offline", "dryrun"):
        return "offline"
    if _is_logged_in(configured):
        return "online"
    if settings.mode == "online" or os.environ.get("WANDB_MODE"):
        warn("You are not logged in to W&B, so this run is logged offline.")
    return "offline"


def leave_shared_run() -> None:
    """Keep a sweep's job out of the summary's run, which an agent or WANDB_RUN_ID names."""
    for name in RUN_VARIABLES:
        os.environ.pop(name, None)


def first_line(error: Exception) -> str:
    """Return the start of an error's message, or its type if it has no message."""
    lines = str(error).strip().splitlines()
    line = lines[0] if lines else type(error).__name__
    return line[:160]


def _is_logged_in(configured: Any) -> bool:
    wandb = client()
    mode = configured.mode
    if wandb.run is not None:  # the caller's own, during which the client will not say
        return not (wandb.run.offline or wandb.run.disabled)
    configured.mode = "online"  # nor will it in another mode, which navsim's key may overrule
    try:
        return bool(wandb.login(prompt=False, verify=False))
    except wandb.Error as error:
        warn(f"W&B's login is unusable ({first_line(error)}).")
        return False
    finally:
        configured.mode = mode


def _drop_invalid_variables() -> None:
    """Drop the variables that the client would refuse.

    One would keep it from starting at all, even offline.
    """
    names = [name for name in os.environ if name.startswith("WANDB_")]
    for name in names:
        value = os.environ[name].strip()
        os.environ[name] = value
        try:
            client().Settings().update_from_env_vars({name: value})
        except Exception as error:
            reason = error.errors()[0]["msg"] if hasattr(error, "errors") else first_line(error)
            warn(f"W&B refuses {name}, so it is ignored: {reason if value else 'It is empty.'}")
            value = ""
        if not value:
            del os.environ[name]
