"""What expressions can compute. A tensor's first axis is the environment, and the rest is what
NumPy would see for one of them."""

import ast
import math
from collections.abc import Callable
from functools import reduce
from typing import NamedTuple

import torch
from torch import Tensor

Operation = Callable[..., Tensor]


class Function(NamedTuple):
    arguments: range  # how many it takes
    compute: Operation
    gives_flag: bool = False
    unknown: Operation | None = None  # where absent values leave it open, if NaN would not show it


def aligned(*values: Tensor) -> tuple[Tensor, ...]:
    """Add axes, so that the tensors broadcast within an environment and never across."""
    most = max(value.ndim for value in values)
    return tuple(v if v.ndim == most else v[:, *[None] * (most - v.ndim)] for v in values)


def elementwise(compute: Operation) -> Operation:
    return lambda *values: compute(*aligned(*values))


def vector(*items: Tensor) -> Tensor:
    if any(item.ndim > 1 for item in items):
        raise ValueError("a list holds only numbers")
    return torch.stack(torch.broadcast_tensors(*items), dim=1)


def index(value: Tensor, indices: tuple[int | slice, ...]) -> Tensor:
    if len(indices) >= value.ndim:
        raise ValueError("it has more indices than axes")
    for axis, chosen in reversed(list(enumerate(indices, start=1))):
        places = range(value.shape[axis])
        if isinstance(chosen, int) and not -len(places) <= chosen < len(places):
            raise ValueError(f"there is no item {chosen}")
        if isinstance(chosen, slice) and not places[chosen]:
            raise ValueError("the slice is empty")
        # torch has no negative steps.
        is_backward = isinstance(chosen, slice) and (chosen.step or 1) < 0
        picked = list(places[chosen]) if isinstance(chosen, slice) and is_backward else chosen
        value = value[*[slice(None)] * axis, picked]
    return value


def _along_vector(compute: Operation) -> Operation:
    def reduced(value: Tensor) -> Tensor:
        if value.ndim == 1:
            raise ValueError("with one argument it needs a vector")
        return compute(value, dim=-1)

    return reduced


def _extreme(of_vector: Operation, of_two: Operation) -> Function:
    along = _along_vector(of_vector)
    return Function(range(1, 100), lambda *v: reduce(of_two, aligned(*v)) if v[1:] else along(*v))


def _norm(*values: Tensor) -> Tensor:
    value = vector(*values) if values[1:] or values[0].ndim == 1 else values[0]
    length: Tensor = value.norm(dim=-1)
    return length


def truth(value: Tensor) -> Tensor:
    """Flag the values that are true. NaN is not."""
    return value.abs() > 0


def _round(value: Tensor, digits: Tensor | None = None) -> Tensor:
    return value.round() if digits is None else (value * 10**digits).round() / 10**digits


def _stacked(*values: Tensor) -> Tensor:
    return torch.stack(torch.broadcast_tensors(*aligned(*values)), -1)


def _over_arguments(function: Function) -> Function:
    """Return a function that takes several arguments, from one that takes a vector."""
    _, compute, gives_flag, unknown = function
    assert unknown
    return Function(
        range(2, 100),
        lambda *values: compute(_stacked(*values)),
        gives_flag,
        lambda *values: unknown(_stacked(*values)),
    )


def any_nan(*values: Tensor) -> Tensor:
    return _stacked(*values).isnan().any(-1)


ONE, TWO, THREE = (range(count, count + 1) for count in (1, 2, 3))
_PLAIN = (
    "abs relu square sqrt exp expm1 log log1p log2 log10 floor ceil "
    "sigmoid sin cos tan asin acos atan sinh cosh tanh"
)

FUNCTIONS = {
    **{name: Function(ONE, getattr(torch, name)) for name in _PLAIN.split()},
    "sign": Function(ONE, lambda value: torch.where(value.isnan(), value, value.sign())),
    "round": Function(range(1, 3), elementwise(_round)),
    "radians": Function(ONE, torch.deg2rad),
    "degrees": Function(ONE, torch.rad2deg),
    "hypot": Function(TWO, elementwise(torch.hypot)),
    "pow": Function(TWO, elementwise(torch.pow)),
    "present": Function(ONE, lambda value: ~value.isnan().reshape(len(value), -1).any(1), True),
    "wrap": Function(ONE, lambda angle: (angle + math.pi) % math.tau - math.pi),
    "atan2": Function(TWO, elementwise(torch.atan2)),
    "clip": Function(THREE, elementwise(torch.clamp)),
    "min": _extreme(torch.amin, torch.minimum),
    "max": _extreme(torch.amax, torch.maximum),
    "norm": Function(range(1, 100), _norm),
    "sum": Function(ONE, _along_vector(torch.sum)),
    "mean": Function(ONE, _along_vector(torch.mean)),
    "dot": Function(TWO, lambda a, b: _along_vector(torch.sum)(torch.mul(*aligned(a, b)))),
    "where": Function(
        THREE,
        elementwise(lambda test, yes, no: torch.where(truth(test), yes, no)),
        unknown=elementwise(lambda test, yes, no: test.isnan()),
    ),
    "any": Function(
        ONE,
        lambda v: _along_vector(torch.any)(truth(v)),
        gives_flag=True,
        unknown=lambda v: v.isnan().any(-1) & ~truth(v).any(-1),
    ),
    "all": Function(
        ONE,
        lambda v: _along_vector(torch.all)(truth(v)),
        gives_flag=True,
        unknown=lambda v: v.isnan().any(-1) & (v != 0).all(-1),
    ),
}
NUMPY_NAMES = {
    **{f"arc{name}": f"a{name}" for name in ("sin", "cos", "tan", "tan2")},
    "minimum": "min",
    "maximum": "max",
    "power": "pow",
    "deg2rad": "radians",
    "rad2deg": "degrees",
}
FUNCTIONS |= {name: FUNCTIONS[ours] for name, ours in NUMPY_NAMES.items()}
LOGIC: dict[type, Function] = {
    ast.And: _over_arguments(FUNCTIONS["all"]),
    ast.Or: _over_arguments(FUNCTIONS["any"]),
}
NOT = Function(ONE, lambda value: ~truth(value), gives_flag=True, unknown=torch.isnan)
ARITHMETIC: dict[type, Operation] = {
    ast.Add: torch.add,
    ast.Sub: torch.sub,
    ast.Mult: torch.mul,
    ast.Div: torch.div,
    ast.FloorDiv: torch.floor_divide,
    ast.Mod: torch.remainder,
    ast.Pow: torch.pow,
}
COMPARISONS: dict[type, Operation] = {
    ast.Lt: torch.lt,
    ast.LtE: torch.le,
    ast.Gt: torch.gt,
    ast.GtE: torch.ge,
    ast.Eq: torch.eq,
    ast.NotEq: torch.ne,
}
