"""What expressions can compute.

A tensor's first axis is the environment, and the rest is what NumPy would see for one of them.
"""

import ast
import math
from collections.abc import Callable
from functools import reduce
from typing import NamedTuple

import torch
from torch import Tensor

Operation = Callable[..., Tensor]


class Function(NamedTuple):
    """A function that an expression may call."""

    arguments: range  # how many it takes
    compute: Operation
    gives_flag: bool = False
    unknown: Operation | None = None  # where absent values leave it open, if NaN would not show it


def aligned(*values: Tensor) -> tuple[Tensor, ...]:
    """Add axes, so that the tensors broadcast within an environment and never across."""
    ndim = max(value.ndim for value in values)
    return tuple(value if value.ndim == ndim else _with_axes(value, ndim) for value in values)


def _with_axes(value: Tensor, ndim: int) -> Tensor:
    """Insert axes after the environment's, until the tensor has `ndim` of them."""
    new_axes = [None] * (ndim - value.ndim)
    return value[:, *new_axes]


def elementwise(compute: Operation) -> Operation:
    """Return the operation, with its arguments aligned first."""
    return lambda *values: compute(*aligned(*values))


def vector(*items: Tensor) -> Tensor:
    """Stack numbers into a vector for each environment."""
    if any(item.ndim > 1 for item in items):
        raise ValueError("a list holds only numbers")
    return torch.stack(torch.broadcast_tensors(*items), dim=1)


def index(value: Tensor, indices: tuple[int | slice, ...]) -> Tensor:
    """Index each environment's value as NumPy would, and refuse an index that picks nothing."""
    if len(indices) >= value.ndim:
        raise ValueError("it has more indices than axes")
    # The last axis goes first, since an integer removes its axis.
    for axis, chosen in reversed(list(enumerate(indices, start=1))):
        places = range(value.shape[axis])
        picked: int | slice | list[int] = chosen
        if isinstance(chosen, int):
            if not -len(places) <= chosen < len(places):
                raise ValueError(f"there is no item {chosen}")
        elif not places[chosen]:
            raise ValueError("the slice is empty")
        elif (chosen.step or 1) < 0:  # torch has no negative steps
            picked = list(places[chosen])
        earlier_axes = [slice(None)] * axis
        value = value[*earlier_axes, picked]
    return value


def _along_vector(compute: Operation) -> Operation:
    """Return an operation that reduces the last axis, and refuses a single number."""

    def reduced(value: Tensor) -> Tensor:
        if value.ndim == 1:
            raise ValueError("with one argument it needs a vector")
        return compute(value, dim=-1)

    return reduced


def _extreme(reduction: Operation, pairwise: Operation) -> Function:
    """Return `min` or `max`, which takes either one vector or several values."""
    along_vector = _along_vector(reduction)

    def extreme(*values: Tensor) -> Tensor:
        if len(values) == 1:
            return along_vector(values[0])
        return reduce(pairwise, aligned(*values))

    return Function(range(1, 100), extreme)


def _norm(*values: Tensor) -> Tensor:
    """Return the length of one vector, or of the vector that several numbers make."""
    is_one_vector = len(values) == 1 and values[0].ndim != 1
    value = values[0] if is_one_vector else vector(*values)
    length: Tensor = value.norm(dim=-1)
    return length


def truth(value: Tensor) -> Tensor:
    """Flag the values that are true. NaN is not."""
    return value.abs() > 0


def _round(value: Tensor, digits: Tensor | None = None) -> Tensor:
    if digits is None:
        return value.round()
    return (value * 10**digits).round() / 10**digits


def _present(value: Tensor) -> Tensor:
    """Flag the environments in which no part of the value is NaN."""
    return ~value.isnan().reshape(len(value), -1).any(1)


def _dot(left: Tensor, right: Tensor) -> Tensor:
    products = torch.mul(*aligned(left, right))
    return _along_vector(torch.sum)(products)


def _stacked(*values: Tensor) -> Tensor:
    return torch.stack(torch.broadcast_tensors(*aligned(*values)), -1)


def _over_arguments(function: Function) -> Function:
    """Return a function that takes several arguments, from one that takes a vector."""
    _, compute, gives_flag, unknown = function
    assert unknown
    return Function(
        arguments=range(2, 100),
        compute=lambda *values: compute(_stacked(*values)),
        gives_flag=gives_flag,
        unknown=lambda *values: unknown(_stacked(*values)),
    )


def any_nan(*values: Tensor) -> Tensor:
    return _stacked(*values).isnan().any(-1)


# Numbers of arguments.
ONE = range(1, 2)
TWO = range(2, 3)
THREE = range(3, 4)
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
    "present": Function(ONE, _present, gives_flag=True),
    "wrap": Function(ONE, lambda angle: (angle + math.pi) % math.tau - math.pi),
    "atan2": Function(TWO, elementwise(torch.atan2)),
    "clip": Function(THREE, elementwise(torch.clamp)),
    "min": _extreme(torch.amin, torch.minimum),
    "max": _extreme(torch.amax, torch.maximum),
    "norm": Function(range(1, 100), _norm),
    "sum": Function(ONE, _along_vector(torch.sum)),
    "mean": Function(ONE, _along_vector(torch.mean)),
    "dot": Function(TWO, _dot),
    "where": Function(
        THREE,
        elementwise(lambda test, yes, no: torch.where(truth(test), yes, no)),
        unknown=elementwise(lambda test, yes, no: test.isnan()),
    ),
    "any": Function(
        ONE,
        lambda value: _along_vector(torch.any)(truth(value)),
        gives_flag=True,
        unknown=lambda value: value.isnan().any(-1) & ~truth(value).any(-1),
    ),
    "all": Function(
        ONE,
        lambda value: _along_vector(torch.all)(truth(value)),
        gives_flag=True,
        unknown=lambda value: value.isnan().any(-1) & (value != 0).all(-1),
    ),
}
NUMPY_NAMES = {
    "arcsin": "asin",
    "arccos": "acos",
    "arctan": "atan",
    "arctan2": "atan2",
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
