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
    code: str  # in brackets, where it needs any
    rank: int | None  # its axes after the environment's; None for a Python number
    is_flag: bool = False


def as_number(expression: Expression, sample: Transition) -> Code:
    return Code(_tensor(_Translator(expression, sample).root()))


def as_condition(expression: Expression, sample: Transition) -> Code:
    return Code(_truth(_Translator(expression, sample).root()).code)


class _Translator:
    """`sample` tells what the names stand for, and their shapes."""

    def __init__(self, expression: Expression, sample: Transition) -> None:
        self._expression = expression
        self._sample = sample

    def root(self) -> Value:
        return self._value(self._expression.source.tree())

    def _value(self, node: ast.expr) -> Value:
        compiler = Compiler(self._expression.source, self._expression.params)
        t = self._sample
        result = compiler.compile(node, as_condition=True).number(t)
        if compiler.names <= self._expression.params.keys() | CONSTANTS.keys() - t.after.keys():
            items = [number(float(str(item))) for item in np.ravel(result[0].numpy())]
            if result.ndim == 1:
                return Value(items[0], None)
            return Value(f"t.constant([{', '.join(items)}])", 1)
        if isinstance(node, ast.Name) and node.id in ("dt", "gamma") and node.id not in t.after:
            return Value("t.dt" if node.id == "dt" else "GAMMA", None)
        code, is_flag = self._code(node, compiler)
        return Value(f"({code})", result.ndim - 1, is_flag)

    def _code(self, node: ast.expr, compiler: Compiler) -> tuple[str, bool]:
        """Return the code for a node, and whether it gives booleans."""
        t = self._sample
        match node:
            case ast.Name(id=name) if name in t.after:
                return f"t.after[{name!r}]", False
            case ast.Name(id=name) if name in FIELDS:
                return f"t.{name}", "action" not in name
            case ast.Name(id=name):
                return f"t.{'events' if name in t.events else 'outcome'}[{name!r}]", True
            case ast.Attribute(attr=name):
                return f"t.before[{name!r}]", False
            case ast.List(elts=items):
                return _stack(list(map(self._value, items))), False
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
                parts = list(map(self._value, [left, *rest]))
                if any(a.rank is b.rank is None for a, b in pairwise(parts)):
                    parts = [Value(_tensor(part), part.rank or 0) for part in parts]
                pairs = pairwise(_aligned(parts))
                tests = (
                    _between(SIGNS[type(op)], *pair) for op, pair in zip(ops, pairs, strict=True)
                )
                return " & ".join(f"({test})" for test in tests), True
            case ast.IfExp(test=test, body=body, orelse=other):
                return _call("where", list(map(self._value, [test, body, other])))
            case ast.Call(func=ast.Name(id=name), args=arguments):
                return _call(NUMPY_NAMES.get(name, name), list(map(self._value, arguments)))
        raise AssertionError(f"The compiler took {ast.dump(node)}, which has no translation.")


def _call(name: str, values: list[Value]) -> tuple[str, bool]:
    if name in ("any", "all"):
        return f"{_truth(values[0]).code}.{name}(-1)", True
    if name == "where":
        test, *choices = _aligned([_truth(values[0]), *values[1:]])
        return f"torch.where({test.code}, {', '.join(map(_number, choices))})", False
    if name == "norm":
        vector = _stack(values) if values[1:] or not values[0].rank else _tensor(values[0])
        return f"{vector}.norm(dim=-1)", False
    if name == "clip" and values[1].rank is values[2].rank is None:
        return f"{_tensor(values[0])}.clamp({values[1].code}, {values[2].code})", False
    parts = [value.code for value in _aligned([Value(_tensor(v), v.rank or 0) for v in values])]
    if name in ("min", "max") and parts[1:]:
        return reduce(f"torch.{name}imum({{}}, {{}})".format, parts), False
    form = FORMS.get((name, len(parts)), f"torch.{name}({', '.join(['{}'] * len(parts))})")
    return form.format(*parts), name == "present"


def _between(sign: str, left: Value, right: Value) -> str:
    left, right = _aligned([left, right])
    return f"{_tensor(left) if right.rank is None else _number(left)} {sign} {_number(right)}"


def _indexed(code: str, picked: list[tuple[int | slice, int]]) -> str:
    """`picked` has each index with its axis's length. torch has no negative steps."""
    parts = []
    for axis, (index, length) in enumerate(picked, start=1):
        if isinstance(index, int):
            parts.append(str(index))
        elif (index.step or 1) < 0:
            code += f"[{':, ' * axis}{list(range(length)[index])}]"
            parts.append(":")
        else:
            ends = (index.start, index.stop, index.step)
            parts.append(":".join("" if end is None else str(end) for end in ends))
    return f"{code}[:, {', '.join(parts)}]"


def _aligned(values: list[Value]) -> list[Value]:
    """Add axes, so that the values broadcast within an environment and never across."""
    most = max(value.rank or 0 for value in values)
    return [
        value
        if value.rank in (None, most)
        else Value(f"{value.code}[:{', None' * (most - (value.rank or 0))}]", most, value.is_flag)
        for value in values
    ]


def _stack(values: list[Value]) -> str:
    return f"torch.stack([{', '.join(map(_tensor, values))}], dim=1)"


def _number(value: Value) -> str:
    return f"{value.code}.float()" if value.is_flag else value.code


def _tensor(value: Value) -> str:
    return f"t.constant({value.code})" if value.rank is None else _number(value)


def _truth(value: Value) -> Value:
    return value if value.is_flag else Value(f"({_tensor(value)}.abs() > 0)", value.rank or 0, True)
