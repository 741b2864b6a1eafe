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
SHAPE_QUERIES = ("__len__", "size", "dim", "numel", "is_floating_point", "__get__")
IN_PLACE = re.compile(r".*[^_]_|__i(add|sub|mul|\w*div|pow|and|or)__|__setitem__")  # by name
LARGEST_CONSTANT = 1000  # values


def traced(compute: Callable[[Transition], Tensor], sample: Transition) -> Code:
    """Return the code that `compute` runs on a transition.

    `sample` has one environment. Only its shapes matter, and not its values.
    """
    tracer = _Tracer()

    def named(value: Tensor, name: str) -> Tensor:
        return tracer.known_as(value.expand(BATCH, *value.shape[1:]).clone(), name)

    fields: dict[str, Any] = {}
    for field in ("before", "after", "outcome", "events"):
        values = getattr(sample, field)
        fields[field] = {key: named(value, f"t.{field}[{key!r}]") for key, value in values.items()}
    for field in ("action", "previous_action", *FLAGS):
        fields[field] = named(getattr(sample, field), f"t.{field}")
    fields["dt"] = tracer.known_as(torch.tensor(sample.dt), "t.dt")
    fields["gamma"] = tracer.known_as(torch.tensor(sample.gamma), "GAMMA")
    with tracer:
        result = compute(replace(sample, **fields))
        if result.dtype is not torch.float32:
            result = result.float()
    return tracer.code_of(result)


class _Tracer(TorchFunctionMode):
    """Records each call of torch as an assignment to a variable: x0, x1 and so on."""

    def __init__(self) -> None:
        super().__init__()
        self._names: dict[int, tuple[str, Tensor]] = {}  # it keeps each, so that no id comes twice
        self._steps: dict[str, str] = {}  # the source of each variable, in order
        self._mutates = False

    def known_as(self, tensor: Tensor, name: str) -> Tensor:
        """Remember the source that stands for a tensor, and return the tensor."""
        self._names[id(tensor)] = name, tensor
        return tensor

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        result = func(*args, **kwargs)
        name = getattr(func, "__name__", "")
        parts = result if isinstance(result, tuple | list) else [result]
        if name != "__setitem__" and not any(isinstance(part, Tensor) for part in parts):
            reads_traced_tensor = any(id(argument) in self._names for argument in args)
            if name in SHAPE_QUERIES or not reads_traced_tensor:
                return result
            raise NotExportableError(
                "it takes values out of torch, as `if`, float(), .item() and NumPy do"
            )
        if IN_PLACE.fullmatch(name):
            self._mutates = True
        variable = f"x{len(self._steps)}"
        self._steps[variable] = self._call(func, args, kwargs)
        for k, part in enumerate(parts):
            if isinstance(part, Tensor):
                self.known_as(part, variable if part is result else f"{variable}[{k}]")
        return result

    def code_of(self, result: Tensor) -> Code:
        """Return the code that computes a traced tensor."""
        value = self._source(result)
        steps = self._steps
        if not self._mutates:  # else the order of the statements matters
            value, steps = _inlined(value, steps)
        return Code(value, tuple(f"{name} = {source}" for name, source in steps.items()))

    def _call(self, func: Any, args: Any, kwargs: Mapping[str, Any]) -> str:
        """Return the source of a call, with an operator in place of a method where there is one."""
        full_name = resolve_name(func)
        if not full_name:
            raise NotExportableError(f"it calls {func}, which is not one of torch's own functions")
        arguments = [self._source(argument) for argument in args]
        arguments += [f"{key}={self._source(value)}" for key, value in kwargs.items()]
        if not full_name.startswith("torch.Tensor."):
            if not _reads_tensor(arguments):  # as with torch.zeros, nothing else gives the device
                arguments.append("device=t.action.device")
            return f"{full_name}({', '.join(arguments)})"

        method = full_name.split(".")[2]
        operand, *others = arguments
        if full_name.endswith("__get__"):
            return f"{operand}.{method}"
        if method == "__getitem__":
            indices = args[1] if isinstance(args[1], tuple) else (args[1],)
            return f"{operand}[{', '.join(map(self._index, indices))}]"
        operation = method.strip("_")
        is_binary = len(others) == 1 and not kwargs
        is_pure = method.startswith("__") or not method.endswith("_")
        if is_pure and operation == "neg":
            return f"-{operand}"
        if is_pure and operation == "invert":
            return f"~{operand}"
        if is_binary and is_pure and operation in SIGNS:
            return f"{operand} {SIGNS[operation]} {others[0]}"
        if is_binary and method.startswith("__r") and operation[1:] in SIGNS:
            return f"{others[0]} {SIGNS[operation[1:]]} {operand}"
        return f"{operand}.{method}({', '.join(others)})"

    def _index(self, index: Any) -> str:
        if not isinstance(index, slice):
            return self._source(index)
        ends = (index.start, index.stop, index.step)
        return ":".join("" if end is None else self._source(end) for end in ends)

    def _source(self, value: Any) -> str:
        """Return the source of an argument: a traced tensor's name, or a literal."""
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


def _reads_tensor(arguments: list[str]) -> bool:
    """Return whether the source of a call's arguments reads any traced tensor's values."""
    source = " ".join(arguments).replace("len(t.action)", "")
    return bool(re.search(r"\b(t\.|x\d|GAMMA)", source))


def _inlined(value: str, steps: Mapping[str, str]) -> tuple[str, dict[str, str]]:
    """Replace each variable that is used at most once by its source.

    Returns the new source of the value, and the steps that are left.
    """
    kept = dict(steps)
    for variable in reversed(list(steps)):
        all_source = " ".join([value, *kept.values()])
        uses = Counter(re.findall(r"(?<![\w'])x\d+\b", all_source))
        if uses[variable] < 2:
            source = f"({kept.pop(variable)})"
            pattern = rf"(?<![\w']){variable}\b"
            value = re.sub(pattern, source, value)
            kept = {name: re.sub(pattern, source, text) for name, text in kept.items()}
    return value, kept
