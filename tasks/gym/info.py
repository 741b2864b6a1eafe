"""What an environment's `info` says, and what it might."""

import ast
import inspect
import textwrap
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

import gymnasium
import numpy as np

from navsim import Array

GENERAL = ("gymnasium.core", "gymnasium.wrappers")  # these know nothing of the task


def numbers_in(info: Mapping[Any, Any], prefix: str = "") -> dict[str, Array]:
    """Return the numbers, flags and arrays in `info`.

    The keys of an inner dict are joined by a dot.
    """
    numbers: dict[str, Array] = {}
    for key, value in info.items():
        if isinstance(value, float):  # the usual case, which is far quicker to tell
            numbers[f"{prefix}{key}"] = np.asarray(value)
            continue
        if isinstance(value, Mapping):
            numbers |= numbers_in(value, f"{prefix}{key}.")
            continue
        with suppress(ValueError, TypeError):  # a ragged list, or some object
            array = np.asarray(value)
            if array.dtype.kind in "biuf" and array.size:
                numbers[f"{prefix}{key}"] = array
    return numbers


def keys_in_source(env: gymnasium.Env[Any, Any]) -> list[str]:
    """Return the keys that its code may set, even if random play never brings them about."""
    keys: list[str] = []
    classes = [cls for layer in _layers(env) for cls in type(layer).__mro__]
    for cls in classes:
        if cls.__module__.startswith(GENERAL):
            continue
        with suppress(OSError, TypeError, SyntaxError):  # it has no source
            keys += _keys(ast.parse(textwrap.dedent(inspect.getsource(cls))))
    return list(dict.fromkeys(keys))


def _layers(env: gymnasium.Env[Any, Any]) -> list[object]:
    """Return the environment and then its wrappers, from the inside out."""
    return [*_layers(env.env), env] if isinstance(env, gymnasium.Wrapper) else [env]


def _keys(tree: ast.AST) -> Iterator[str]:
    """Yield the keys that this code puts in `info`, or returns as the fifth value of a step."""
    for node in ast.walk(tree):
        match node:
            case ast.Subscript(value=info, slice=ast.Constant(value=str(key)), ctx=ast.Store()):
                if _is_info(info):
                    yield key
            case ast.Assign(targets=[info], value=value) if _is_info(info):
                yield from _listed(value)
            case ast.Return(value=ast.Tuple(elts=[_, _, _, _, value])):
                yield from _listed(value)


def _is_info(node: ast.expr) -> bool:
    return ast.unparse(node).endswith("info")


def _listed(node: ast.expr) -> Iterator[str]:
    """Yield the keys of a dict literal, apart from those that hold a dict or a string."""
    if isinstance(node, ast.IfExp):
        yield from _listed(node.body)
        yield from _listed(node.orelse)
    elif isinstance(node, ast.Dict):
        for key, value in zip(node.keys, node.values, strict=True):
            is_text = isinstance(value, ast.Constant) and isinstance(value.value, str)
            if is_text or isinstance(value, ast.Dict):
                continue
            if isinstance(key, ast.Constant) and isinstance(key.value, str):
                yield key.value
