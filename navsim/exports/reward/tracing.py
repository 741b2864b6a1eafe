"""Turns a term that is written in Python into torch code, by recording what it asks of torch."""

import re
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode, resolve_name

from navsim.exports.reward.code import Code, NotExportableError, number
from navsim.reward.transition import Transition

BATCH = 1009  # no term has such a constant, so in a call it can only be the number of environments
FLAGS = ("success", "failure", "terminated", "truncated")
SIGNS = {
    "add": "+",
    "sub": "-",
    "mul": "*",
    "div": "/",
    "truediv": "/",
    "pow": "**",
    "mod": "%",
    "lt": "<",
    "le": "<=",
    "gt": ">",
    "ge": ">=",
    "eq": "==",
    "ne": "!=",
    "and": "&",
    "or": "|",
}
OF_SHAPE = ("__len__", "size", "dim", "numel", "is_floating_point", "__get__")
LARGEST_CONSTANT = 1000  # values


def traced(compute: Callable[[Transition], Tensor], sample: Transition) -> Code:
    """`sample` has one environment. Its values do not matter."""
    tracer = _Tracer()

    def named(value: Tensor, name: str) -> Tensor:
        return tracer.known_as(value.expand(BATCH, *value.shape[1:]).clone(), name)

    def all_named(values: Mapping[str, Tensor], name: str) -> dict[str, Tensor]:
        return {key: named(value, f"t.{name}[{key!r}]") for key, value in values.items()}

    fields: dict[str, Any] = {
        **{n: all_named(getattr(sample, n), n) for n in ("before", "after", "outcome", "events")},
        **{n: named(getattr(sample, n), f"t.{n}") for n in ("action", "previous_action", *FLAGS)},
        "dt": tracer.known_as(torch.tensor(sample.dt), "t.dt"),
        "gamma": tracer.known_as(torch.tensor(sample.gamma), "GAMMA"),
    }
    with tracer:
        result = compute(replace(sample, **fields))
        result = result if result.dtype is torch.float32 else result.float()
    return tracer.code_of(result)


class _Tracer(TorchFunctionMode):
    def __init__(self) -> None:
        super().__init__()
        self._names: dict[int, tuple[str, Tensor]] = {}  # it keeps each, so that no id comes twice
        self._steps: dict[str, str] = {}  # the source of each variable, in order
        self._mutates = False

    def known_as(self, tensor: Tensor, name: str) -> Tensor:
        self._names[id(tensor)] = name, tensor
        return tensor

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        result = func(*args, **kwargs)
        name = getattr(func, "__name__", "")
        parts = result if isinstance(result, tuple | list) else [result]
        if name != "__setitem__" and not any(isinstance(part, Tensor) for part in parts):
            if name in OF_SHAPE or not any(id(argument) in self._names for argument in args):
                return result
            raise NotExportableError(
                "it takes values out of torch, as `if`, float(), .item() and NumPy do"
            )
        self._mutates |= bool(
            re.fullmatch(r".*[^_]_|__i(add|sub|mul|\w*div|pow|and|or)__|__setitem__", name)
        )
        variable = f"x{len(self._steps)}"
        self._steps[variable] = self._call(func, args, kwargs)
        for k, part in enumerate(parts):
            if isinstance(part, Tensor):
                self.known_as(part, variable if part is result else f"{variable}[{k}]")
        return result

    def code_of(self, result: Tensor) -> Code:
        """A value that is used once stands where it is used, unless some are changed in place."""
        value = self._source(result)
        kept = dict(self._steps)
        for variable in () if self._mutates else reversed(self._steps):
            uses = Counter(re.findall(r"(?<![\w'])x\d+\b", " ".join([value, *kept.values()])))
            if uses[variable] < 2:
                source = f"({kept.pop(variable)})"
                pattern = rf"(?<![\w']){variable}\b"
                value = re.sub(pattern, source, value)
                kept = {name: re.sub(pattern, source, text) for name, text in kept.items()}
        return Code(value, tuple(f"{name} = {source}" for name, source in kept.items()))

    def _call(self, func: Any, args: Any, kwargs: Mapping[str, Any]) -> str:
        full = resolve_name(func)
        if not full:
            raise NotExportableError(f"it calls {func}, which is not one of torch's own functions")
        given = [*map(self._source, args), *(f"{k}={self._source(v)}" for k, v in kwargs.items())]
        if not full.startswith("torch.Tensor."):
            makes_one = not re.search(
                r"\b(t\.|x\d|GAMMA)", " ".join(given).replace("len(t.action)", "")
            )
            arguments = [*given, "device=t.action.device"] if makes_one else given
            return f"{full}({', '.join(arguments)})"
        method = full.split(".")[2]
        (operand, *others) = given
        plain = method.strip("_")
        is_binary = len(others) == 1 and not kwargs
        is_pure = method.startswith("__") or not method.endswith("_")
        if full.endswith("__get__"):
            return f"{operand}.{method}"
        if method == "__getitem__":
            index = args[1] if isinstance(args[1], tuple) else (args[1],)
            return f"{operand}[{', '.join(map(self._index, index))}]"
        if plain in ("neg", "invert") and is_pure:
            return f"{'-' if plain == 'neg' else '~'}{operand}"
        if is_binary and is_pure and plain in SIGNS:
            return f"{operand} {SIGNS[plain]} {others[0]}"
        if is_binary and method.startswith("__r") and plain[1:] in SIGNS:
            return f"{others[0]} {SIGNS[plain[1:]]} {operand}"
        return f"{operand}.{method}({', '.join(others)})"

    def _index(self, index: Any) -> str:
        if not isinstance(index, slice):
            return self._source(index)
        ends = (index.start, index.stop, index.step)
        return ":".join("" if end is None else self._source(end) for end in ends)

    def _source(self, value: Any) -> str:
        match value:
            case Tensor() if id(value) in self._names:
                return self._names[id(value)][0]
            case Tensor() if value.numel() <= LARGEST_CONSTANT:
                return f"torch.tensor({self._source(value.tolist())}, device=t.action.device)"
            case bool() | None | torch.dtype():
                return repr(value)
            case int():
                return "len(t.action)" if value == BATCH else f"({value})"
            case float():
                return number(float(value))
            case str() if value.isidentifier():
                return repr(value)
            case list():
                return f"[{', '.join(map(self._source, value))}]"
            case tuple():
                return f"({''.join(f'{self._source(item)}, ' for item in value)})"
            case slice():
                return f"slice{self._source((value.start, value.stop, value.step))}"
            case torch.device():
                return "t.action.device"
        if value is ...:
            return "..."
        raise NotExportableError(f"it hands torch a {type(value).__name__} that no file can hold")
