"""Nested dicts, addressed by dotted keys."""

from collections.abc import Mapping
from typing import Any

Tree = dict[str, Any]


def nest(key: str, value: Any) -> Any:
    for part in reversed(key.split(".") if key else []):
        value = {part: value}
    return value


def merge(*trees: Mapping[str, Any]) -> Tree:
    """Return a new tree in which the later ones win. Tables merge; anything else replaces."""
    merged: Tree = {}
    for tree in trees:
        for key, value in tree.items():
            below = merged.get(key)
            is_table = isinstance(value, Mapping)
            merged[key] = (
                merge(below if isinstance(below, dict) else {}, value) if is_table else value
            )
    return merged


def flatten(tree: Mapping[str, Any], prefix: str = "") -> Tree:
    flat: Tree = {}
    for key, value in tree.items():
        if isinstance(value, Mapping):
            flat |= flatten(value, f"{prefix}{key}.")
        else:
            flat[f"{prefix}{key}"] = value
    return flat


def differences(old: Mapping[str, Any], new: Mapping[str, Any]) -> dict[str, tuple[Any, Any]]:
    """Return the keys whose values differ, with both values. An absent key counts as null."""
    a, b = flatten(old), flatten(new)
    return {key: (a.get(key), b.get(key)) for key in a | b if a.get(key) != b.get(key)}


def without(tree: Tree, key: str) -> Tree:
    """Return a copy that lacks a dotted key, and any table that this leaves empty."""
    name, _, rest = key.partition(".")
    inner = without(tree[name], rest) if rest and isinstance(tree.get(name), dict) else None
    return tree | {name: inner} if inner else {k: v for k, v in tree.items() if k != name}
