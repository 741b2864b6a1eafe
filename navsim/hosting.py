"""What a task needs to host someone else's simulator in processes of its own, as task=gym does.

It imports no torch, so that such a process starts quickly.
"""

from navsim.common.secrets import hidden
from navsim.interop.spaces import (
    SUCCESS_KEYS,
    ActionRange,
    Space,
    actions_of,
    member_of,
    narrowed,
    observed_parts,
    quantity_name,
)
from navsim.plugins.fingerprint import fingerprint
from navsim.plugins.imports import module_hashes, user_modules
from navsim.plugins.loading import loaded_plugins
from navsim.workers.child import on_leaving
from navsim.workers.worker import Worker, with_plugins

__all__ = [
    "SUCCESS_KEYS",
    "ActionRange",
    "Space",
    "Worker",
    "actions_of",
    "fingerprint",
    "hidden",
    "loaded_plugins",
    "member_of",
    "module_hashes",
    "narrowed",
    "observed_parts",
    "on_leaving",
    "quantity_name",
    "user_modules",
    "with_plugins",
]
