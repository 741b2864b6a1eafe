"""Nested dicts, addressed by dotted keys."""

from collections.abc import Mapping
from typing import Any

Tree = dict[str, Any]


def nest(key: str, value: Any) -> Any:
    """Return a tree that holds the value at a dotted key. An empty key gives the value itself."""
    for part in reversed(key.split(".") if key else []):
        value = {part: value}
    return value


def merge(*trees: Mapping[str, Any]) -> Tree:
    """Return a new tree in which the later ones win. Tables merge; anything else replaces."""
    merged: Tree = {}
    for tree in trees:
        for key, value in tree.items():
            earlier = merged.get(key)
            if not isinstance(value, Mapping):
                merged[key] = value
            elif isinstance(earlier, dict):
                merged[key] = merge(earlier, value)
            else:
                merged[key] = merge(value)  # a copy
    return merged


def flatten(tree: Mapping[str, Any], prefix: str = "") -> Tree:
    """Return the tree's leaves by their dotted keys."""
    flat: Tree = {}
    for key, value in tree.items():
        if isinstance(value, Mapping):
            flat |= flatten(value, f"{prefix}{key}.")
        else:
            flat[f"{prefix}{key}"] = value
    return flat


def differences(old: Mapping[str, Any], new: Mapping[str, Any]) -> dict[str, tuple[Any, Any]]:
    """Return the keys whose values differ, with both values. An absent key counts as null."""
    old_values = flatten(old)
    new_values = flatten(new)
    return {
        key: (old_values.get(key), new_values.get(key))
        for key in old_values | new_values
        if old_values.get(key) != new_values.get(key)
    }


def without(tree: Tree, key: str) -> Tree:
    """Return a copy that lacks a dotted key, and any table that this leaves empty."""
    name, _, rest = key.partition(".")
    if rest and isinstance(tree.get(name), dict):
        remainder = without(tree[name], rest)
        if remainder:
            return tree | {name: remainder}
    return {other: value for other, value in tree.items() if other != name}
