"""A hash of what a class does, for code that has no file: that of a notebook cell."""

import hashlib
import re
from collections.abc import Iterator, Mapping
from functools import cached_property
from inspect import getclosurevars
from pathlib import PurePath
from types import CodeType, FunctionType, ModuleType
from typing import Any

GENERATED = re.compile(r"_abc_impl|__(?!call__|init__|post_init__)\w+__")


def fingerprint(value: Any, module: str) -> tuple[str, set[str]]:
    """Return a hash of what a class or a function does, and the other modules that it uses.

    The hash covers methods, and the values and helpers in `module` that they use. It does not cover
    comments or line numbers.
    """
    others: set[str] = set()
    text = "\n".join(_describe(value, module, set(), others))
    return hashlib.sha256(text.encode()).hexdigest(), others


def _describe(value: Any, module: str, outer: set[int], others: set[str]) -> Iterator[str]:
    """Yield lines that describe a value, and add the modules that it uses to `others`.

    `outer` holds the ids of the values that contain it, so that a cycle ends.
    """
    if isinstance(value, str | bytes | int | float | complex | PurePath | None):
        yield repr(value)
    elif hasattr(value, "tolist") and not isinstance(value, type):  # arrays and tensors
        yield repr(value.tolist())
    elif isinstance(value, set | frozenset):
        yield from sorted(line for item in value for line in _describe(item, module, outer, others))
    elif isinstance(value, type | FunctionType) and value.__module__ != module:
        others.add(str(value.__module__))
        yield value.__qualname__
    elif id(value) not in outer:
        others.add(value.__name__ if isinstance(value, ModuleType) else type(value).__module__)
        for part in _parts(value):
            yield from _describe(part, module, outer | {id(value)}, others)


def _parts(value: Any) -> list[Any]:
    """Return the values that decide what this one does."""
    match value:
        case tuple() | list():
            return list(value)
        case Mapping():
            return list(value.items())
        case type():
            members = {
                name: member
                for name, member in vars(value).items()
                if not GENERATED.fullmatch(name)
            }
            return [*value.__bases__, members]
        case FunctionType():
            nonlocals = getclosurevars(value).nonlocals
            used_globals = _globals(value, value.__code__)
            defaults = [value.__defaults__, value.__kwdefaults__]
            return [value.__code__, *defaults, nonlocals, used_globals]
        case CodeType():
            return [value.co_code, value.co_names, value.co_consts]
        case property():
            return [value.fget]
        case cached_property():
            return [value.func]
        case staticmethod() | classmethod():
            return [value.__func__]
    return [type(value).__qualname__]


def _globals(function: FunctionType, code: CodeType) -> dict[str, Any]:
    """Return the globals that a function's code reads, including in any code nested in it."""
    namespace = function.__globals__
    used = {name: namespace[name] for name in code.co_names if name in namespace}
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            used |= _globals(function, constant)
    return used
