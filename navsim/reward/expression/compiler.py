"""Turns a syntax tree into torch operations. What is not matched here is refused."""

import ast
import math
from collections.abc import Callable, Mapping
from functools import cache, partial, reduce
from itertools import pairwise
from typing import Any, NamedTuple

import torch
from torch import Tensor

from navsim.common.errors import suggest
from navsim.reward.expression import operations
from navsim.reward.expression.operations import (
    ARITHMETIC,
    COMPARISONS,
    FUNCTIONS,
    LOGIC,
    NOT,
    Function,
    Operation,
    elementwise,
)
from navsim.reward.expression.syntax import ExpressionText
from navsim.reward.transition import Transition

Compute = Callable[[Transition], Tensor]

CONSTANTS = {"pi": math.pi, "true": True, "false": False}
FIELDS = ("action", "previous_action", "dt", "gamma", "failure", "terminated", "truncated")
INSTEAD: dict[type, str] = {
    ast.BitXor: "For a power, write **.",
    ast.BitAnd: "Write and.",
    ast.BitOr: "Write or.",
}


class Node(NamedTuple):
    """A compiled part of an expression."""

    compute: Compute
    is_flag: bool = False  # it gives 0 or 1, perhaps as booleans

    @property
    def number(self) -> Compute:
        """Return the function that computes the value as floats."""
        compute = self.compute
        if self.is_flag:
            return lambda t: compute(t).float()
        return compute


class Compiler:
    """Compiles the nodes of one expression, and notes the names that they read."""

    def __init__(self, source: ExpressionText, params: Mapping[str, Any]) -> None:
        self._source = source
        self._params = params
        self.names: set[str] = set()  # those read, with `before.` where they have it
        self.negations: list[tuple[ast.expr, Compute]] = []  # each `not`, with its operand

    def compile(self, node: ast.expr, as_condition: bool = False) -> Node:
        """Compile a node. `as_condition` says that only its truth is used, and not its value."""
        match node:
            case ast.Constant(value=bool() | int() | float() as value) if abs(value) < 1e38:
                return _constant(value)
            case ast.Name(id=name):
                return self._name(node, name)
            case ast.Attribute(value=ast.Name(id="before"), attr=name):
                self.names.add(f"before.{name}")
                return Node(partial(self._read, node, name, True))
            case ast.List(elts=[_, *_] as items):
                return self._apply(node, operations.vector, *self._numbers(items))
            case ast.Subscript(value=value, slice=chosen):
                return self._subscript(node, value, chosen)
            case ast.UnaryOp(op=ast.USub() | ast.UAdd() as op, operand=value):
                sign = torch.neg if isinstance(op, ast.USub) else torch.positive
                return self._apply(node, sign, self.compile(value).number)
            case ast.UnaryOp(op=ast.Not(), operand=value):
                operand = self._condition(value)
                self.negations.append((node, operand))
                return self._evaluate(node, NOT, operand)
            case ast.BinOp(left=left, op=op, right=right) if type(op) in ARITHMETIC:
                arithmetic = elementwise(ARITHMETIC[type(op)])
                return self._apply(node, arithmetic, *self._numbers([left, right]))
            case ast.BoolOp(op=op, values=values):
                operands = [self._operand(value, as_condition) for value in values]
                return self._evaluate(node, LOGIC[type(op)], *operands)
            case ast.Compare(left=left, ops=ops, comparators=rest) if (
                set(map(type, ops)) <= COMPARISONS.keys()
            ):
                chain = elementwise(partial(_chained, [COMPARISONS[type(op)] for op in ops]))
                parts = self._numbers([left, *rest])
                return self._apply(node, chain, *parts, is_flag=True, unknown=operations.any_nan)
            case ast.IfExp(test=test, body=body, orelse=other):
                parts = [self._condition(test), *self._numbers([body, other])]
                return self._evaluate(node, FUNCTIONS["where"], *parts)
            case ast.Call(func=ast.Name(id=name), args=arguments, keywords=[]):
                return self._call(node, name, arguments)
            case ast.Call(func=ast.Attribute(attr=name)) if name in FUNCTIONS:
                raise self._source.error(node, "there are no methods", f"Write {name}(...).")
        usual = "It takes quantities, numbers, arithmetic, comparisons and functions."
        fix = INSTEAD.get(type(getattr(node, "op", None)), usual)
        raise self._source.error(node, "an expression cannot have this", fix)

    def _subscript(self, node: ast.expr, value: ast.expr, chosen: ast.expr) -> Node:
        index_nodes = chosen.elts if isinstance(chosen, ast.Tuple) else [chosen]
        indices = tuple(self.index(index_node) for index_node in index_nodes)
        pick = partial(operations.index, indices=indices)
        return self._apply(node, pick, self.compile(value).number)

    def _numbers(self, nodes: list[ast.expr]) -> list[Compute]:
        return [self.compile(node).number for node in nodes]

    def _condition(self, node: ast.expr) -> Compute:
        return self.compile(node, as_condition=True).number

    def _operand(self, node: ast.expr, as_condition: bool) -> Compute:
        """Compile an operand of `and` or `or`.

        These give 0 or 1, where Python's would give an operand's own value.
        """
        problem = "`and` and `or` join conditions, and this is a number"
        fix = "To choose between numbers, write `a if condition else b`. To test one, compare it."
        operand = self.compile(node, as_condition)
        match node:
            case ast.Constant(value=0 | 1):
                pass
            case ast.Constant() | ast.UnaryOp(op=ast.USub(), operand=ast.Constant()):
                raise self._source.error(node, problem, fix)
        if operand.is_flag or as_condition:
            return operand.number

        def checked(t: Transition) -> Tensor:
            value = operand.compute(t)
            if operations.truth(value * (value - 1)).any():
                raise self._source.error(node, problem, fix)
            return value

        return checked

    def _name(self, node: ast.expr, name: str) -> Node:
        self.names.add(name)
        if name in self._params:
            return _constant(self._params[name])
        return Node(partial(self._read, node, name, False))

    def _read(self, node: ast.expr, name: str, is_before: bool, t: Transition) -> Tensor:
        """Return what a name stands for: a quantity, or else a field, an outcome or a constant."""
        state = t.before if is_before else t.after
        value: Any = state.get(name)
        if value is None and not is_before:
            if name in FIELDS:
                value = getattr(t, name)
            elif name in t.outcome:
                value = t.happened(name)
            else:
                value = CONSTANTS.get(name)
        if value is None:
            known = [*state] if is_before else [*state, *t.outcome, *FIELDS, *self._params]
            raise self._source.error(node, f"there is no quantity '{name}'", suggest(name, known))
        if isinstance(value, Tensor):
            return value.float()
        return _constant(float(value)).compute(t)

    def _call(self, node: ast.expr, name: str, arguments: list[ast.expr]) -> Node:
        if name not in FUNCTIONS:
            raise self._source.error(
                node, f"there is no function '{name}'", suggest(name, FUNCTIONS)
            )
        counts = FUNCTIONS[name].arguments
        if len(arguments) not in counts:
            wanted = f"{counts[0]} to {counts[-1]}" if len(counts) > 1 else counts[0]
            raise self._source.error(
                node, f"{name} has {len(arguments)} arguments", f"Give it {wanted}."
            )
        return self._evaluate(node, FUNCTIONS[name], *self._numbers(arguments))

    def index(self, node: ast.expr) -> int | slice:
        """Return the whole number or the slice that a node between brackets stands for."""
        if not isinstance(node, ast.Slice):
            return self._whole_number(node)
        parts = (node.lower, node.upper, node.step)
        start, stop, step = (None if part is None else self._whole_number(part) for part in parts)
        return slice(start, stop, step)

    def _whole_number(self, node: ast.expr) -> int:
        match node:
            case ast.Constant(value=int(value)) if value < 10**6:
                return int(value)
            case ast.UnaryOp(op=ast.USub(), operand=inner):
                return -self._whole_number(inner)
            case ast.Name(id=name) if isinstance(self._params.get(name), int | float):
                self.names.add(name)
                return round(float(self._params[name]))
        raise self._source.error(node, "this cannot be an index", "Give a whole number.")

    def _evaluate(self, node: ast.expr, function: Function, *parts: Compute) -> Node:
        return self._apply(
            node, function.compute, *parts, is_flag=function.gives_flag, unknown=function.unknown
        )

    def _apply(
        self,
        node: ast.expr,
        operation: Operation,
        *parts: Compute,
        is_flag: bool = False,
        unknown: Operation | None = None,
    ) -> Node:
        """Return a node that applies an operation to the values of its parts.

        Where quantities may be absent, the result is NaN wherever `unknown` flags it.
        """

        def compute(t: Transition) -> Tensor:
            values = [part(t) for part in parts]
            try:
                result = operation(*values)
                if unknown and t.may_be_absent:
                    return torch.where(unknown(*values), math.nan, result.float())
                return result
            except (RuntimeError, ValueError) as error:
                problem = str(error) if isinstance(error, ValueError) else "the shapes do not fit"
                shapes = " and ".join(str(tuple(value.shape[1:])) for value in values)
                raise self._source.error(node, problem, f"It is given shape {shapes}.") from None

        return Node(compute, is_flag)


def _chained(tests: list[Operation], *values: Tensor) -> Tensor:
    """Flag where every comparison in a chain such as `a < b <= c` holds."""
    pairs = zip(tests, pairwise(values), strict=True)
    results = [test(left, right) for test, (left, right) in pairs]
    return reduce(torch.logical_and, results)


def _constant(value: Any) -> Node:
    """Compile a constant as a batch of one, on whichever device the transition is."""

    @cache
    def tensor_on(device: torch.device) -> Tensor:
        return torch.tensor([value], dtype=torch.float32, device=device)

    return Node(lambda t: tensor_on(t.action.device))
