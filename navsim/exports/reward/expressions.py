"""Turns an expression into torch code that reads as the expression did."""

import ast
from functools import reduce
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from navsim.exports.reward.code import Code, number
from navsim.reward.expression.compiler import CONSTANTS, FIELDS, Compiler
from navsim.reward.expression.expression import Expression
from navsim.reward.expression.operations import NUMPY_NAMES
from navsim.reward.transition import Transition

SIGNS: dict[type, str] = {
    ast.Add: "+",
    ast.Sub: "-",
    ast.Mult: "*",
    ast.Div: "/",
    ast.FloorDiv: "//",
    ast.Mod: "%",
    ast.Pow: "**",
    ast.Lt: "<",
    ast.LtE: "<=",
    ast.Gt: ">",
    ast.GtE: ">=",
    ast.Eq: "==",
    ast.NotEq: "!=",
    ast.And: "&",
    ast.Or: "|",
}
NUMBERS = {"dt": "t.dt", "gamma": "GAMMA"}  # the fields that are Python numbers, and their code
# By name and number of arguments. Any other is torch's function of that name.
FORMS = {
    ("radians", 1): "torch.deg2rad({})",
    ("degrees", 1): "torch.rad2deg({})",
    ("round", 2): "torch.round({0} * 10 ** {1}) / 10 ** {1}",
    ("wrap", 1): "({} + torch.pi) % (2 * torch.pi) - torch.pi",
    ("present", 1): "~{}.isnan().reshape(len(t.action), -1).any(1)",
    ("clip", 3): "torch.clamp({}, {}, {})",
    ("dot", 2): "({} * {}).sum(-1)",
    ("min", 1): "{}.amin(-1)",
    ("max", 1): "{}.amax(-1)",
    ("sum", 1): "{}.sum(-1)",
    ("mean", 1): "{}.mean(-1)",
}


class Value(NamedTuple):
    """The code for a part of an expression, and what kind of value it gives."""

    code: str  # in brackets, where it needs any
    rank: int | None  # its axes after the environment's; None for a Python number
    is_flag: bool = False


def as_number(expression: Expression, sample: Transition) -> Code:
    """Return code that gives the expression's value as a tensor of floats."""
    return Code(_tensor(_Translator(expression, sample).root()))


def as_condition(expression: Expression, sample: Transition) -> Code:
    """Return code that flags where the expression holds."""
    return Code(_truth(_Translator(expression, sample).root()).code)


class _Translator:
    """Translates one expression. A sample transition tells what its names are, and their shapes."""

    def __init__(self, expression: Expression, sample: Transition) -> None:
        self._expression = expression
        self._sample = sample

    def root(self) -> Value:
        return self._value(self._expression.source.tree())

    def _value(self, node: ast.expr) -> Value:
        """Translate a node. One that reads only parameters and constants becomes its value."""
        compiler = Compiler(self._expression.source, self._expression.params)
        t = self._sample
        result = compiler.compile(node, as_condition=True).number(t)
        constants = CONSTANTS.keys() - t.after.keys()  # a quantity hides a constant of its name
        if compiler.names <= self._expression.params.keys() | constants:
            items = [number(float(str(item))) for item in np.ravel(result[0].numpy())]
            if result.ndim == 1:
                return Value(items[0], rank=None)
            return Value(f"t.constant([{', '.join(items)}])", rank=1)
        if isinstance(node, ast.Name) and node.id in NUMBERS and node.id not in t.after:
            return Value(NUMBERS[node.id], rank=None)
        code, is_flag = self._code(node, compiler)
        return Value(f"({code})", result.ndim - 1, is_flag)

    def _values(self, nodes: list[ast.expr]) -> list[Value]:
        return [self._value(node) for node in nodes]

    def _code(self, node: ast.expr, compiler: Compiler) -> tuple[str, bool]:
        """Return the code for a node, and whether it gives booleans."""
        t = self._sample
        match node:
            case ast.Name(id=name) if name in t.after:
                return f"t.after[{name!r}]", False
            case ast.Name(id=name) if name in FIELDS:
                return f"t.{name}", "action" not in name
            case ast.Name(id=name) if name in t.events:
                return f"t.events[{name!r}]", True
            case ast.Name(id=name):
                return f"t.outcome[{name!r}]", True
            case ast.Attribute(attr=name):
                return f"t.before[{name!r}]", False
            case ast.List(elts=items):
                return _stack(self._values(items)), False
            case ast.Subscript(value=value, slice=chosen):
                indices = chosen.elts if isinstance(chosen, ast.Tuple) else [chosen]
                shape = compiler.compile(value).compute(t).shape[1:]
                picked = list(zip(map(compiler.index, indices), shape, strict=False))
                return _indexed(_tensor(self._value(value)), picked), False
            case ast.UnaryOp(op=ast.Not(), operand=operand):
                return f"~{_truth(self._value(operand)).code}", True
            case ast.UnaryOp(op=op, operand=operand):
                sign = "-" if isinstance(op, ast.USub) else ""
                return sign + _tensor(self._value(operand)), False
            case ast.BinOp(left=left, op=op, right=right):
                return _between(SIGNS[type(op)], self._value(left), self._value(right)), False
            case ast.BoolOp(op=op, values=values):
                flags = _aligned([_truth(self._value(value)) for value in values])
                return f" {SIGNS[type(op)]} ".join(flag.code for flag in flags), True
            case ast.Compare(left=left, ops=ops, comparators=rest):
                return _comparison(ops, self._values([left, *rest])), True
            case ast.IfExp(test=test, body=body, orelse=other):
                return _call("where", self._values([test, body, other]))
            case ast.Call(func=ast.Name(id=name), args=arguments):
                return _call(NUMPY_NAMES.get(name, name), self._values(arguments))
        raise AssertionError(f"The compiler took {ast.dump(node)}, which has no translation.")


def _call(name: str, values: list[Value]) -> tuple[str, bool]:
    """Return the code for a call of a function, and whether it gives booleans."""
    first, *others = values
    if name in ("any", "all"):
        return f"{_truth(first).code}.{name}(-1)", True
    if name == "where":
        test, if_true, if_false = _aligned([_truth(first), *others])
        return f"torch.where({test.code}, {_number(if_true)}, {_number(if_false)})", False
    if name == "norm":
        vector = _tensor(first) if first.rank and not others else _stack(values)
        return f"{vector}.norm(dim=-1)", False
    if name == "clip" and all(bound.rank is None for bound in others):
        low, high = others
        return f"{_tensor(first)}.clamp({low.code}, {high.code})", False
    arguments = [value.code for value in _aligned(_as_tensors(values))]
    if name in ("min", "max") and others:
        function = "torch.minimum" if name == "min" else "torch.maximum"
        return reduce(lambda left, right: f"{function}({left}, {right})", arguments), False
    form = FORMS.get((name, len(arguments)))
    if form:
        return form.format(*arguments), name == "present"
    return f"torch.{name}({', '.join(arguments)})", False


def _comparison(operators: list[ast.cmpop], operands: list[Value]) -> str:
    """Return the code for a chain of comparisons, such as `a < b <= c`."""
    # Two Python numbers would give a bool, and not a flag for each environment.
    if any(left.rank is None and right.rank is None for left, right in pairwise(operands)):
        operands = _as_tensors(operands)
    tests = []
    for operator, (left, right) in zip(operators, pairwise(_aligned(operands)), strict=True):
        tests.append(f"({_between(SIGNS[type(operator)], left, right)})")
    return " & ".join(tests)


def _between(sign: str, left: Value, right: Value) -> str:
    """Return the code for a binary operator, with a tensor on at least one side."""
    left, right = _aligned([left, right])
    left_code = _tensor(left) if right.rank is None else _number(left)
    return f"{left_code} {sign} {_number(right)}"


def _indexed(code: str, picked: list[tuple[int | slice, int]]) -> str:
    """Return the code that indexes a tensor. `picked` has each index with its axis's length."""
    parts = []
    for axis, (index, length) in enumerate(picked, start=1):
        if isinstance(index, int):
            parts.append(str(index))
        elif (index.step or 1) < 0:  # torch has no negative steps
            earlier_axes = ":, " * axis
            positions = list(range(length)[index])
            code += f"[{earlier_axes}{positions}]"
            parts.append(":")
        else:
            ends = (index.start, index.stop, index.step)
            parts.append(":".join("" if end is None else str(end) for end in ends))
    return f"{code}[:, {', '.join(parts)}]"


def _aligned(values: list[Value]) -> list[Value]:
    """Add axes, so that the values broadcast within an environment and never across."""
    highest_rank = max(value.rank or 0 for value in values)
    aligned = []
    for value in values:
        if value.rank is None or value.rank == highest_rank:
            aligned.append(value)
        else:
            new_axes = ", None" * (highest_rank - value.rank)
            aligned.append(Value(f"{value.code}[:{new_axes}]", highest_rank, value.is_flag))
    return aligned


def _stack(values: list[Value]) -> str:
    return f"torch.stack([{', '.join(map(_tensor, values))}], dim=1)"


def _number(value: Value) -> str:
    """Return code that gives the value as floats, which may be one Python number."""
    return f"{value.code}.float()" if value.is_flag else value.code


def _tensor(value: Value) -> str:
    """Return code that gives the value as a tensor of floats."""
    return f"t.constant({value.code})" if value.rank is None else _number(value)


def _as_tensors(values: list[Value]) -> list[Value]:
    return [Value(_tensor(value), value.rank or 0) for value in values]


def _truth(value: Value) -> Value:
    """Return the value as flags, which are set where it is not zero."""
    if value.is_flag:
        return value
    return Value(f"({_tensor(value)}.abs() > 0)", value.rank or 0, is_flag=True)
