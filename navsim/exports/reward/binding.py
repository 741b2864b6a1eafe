"""The class that reads a simulator, cut down to the quantities that a reward needs."""

import ast
import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from navsim.env.types import Quantity
from navsim.exports.reward.code import tidy

COMMON = '''
class Binding:
    def step(self):
        """Steps taken in this episode."""
        return self.before["step"] + 1 if self.before else 0 * self.env.episode_length_buf
'''
HEAD = '''class Binding:
    """The one place that knows your environment. Put its names here."""

    # Each termination that is no time-out, under the outcome that it stands for.
    TERMINATIONS = {terminations}'''
INIT = '''    def __init__(self, env):
        self.env, self.before = env, None  # `before` holds the quantities before a step, or None

    def actions(self):
        """This one and the one before, in [-1, 1] and in this order: {names}."""
        manager = self.env.action_manager
        return manager.action.clamp(-1, 1), manager.prev_action.clamp(-1, 1)'''


class Binding(NamedTuple):
    source: str
    quantities: list[str]  # those that it reads on each step
    remembered: list[str]  # those of them that build on the step before
    to_write: list[str]  # the methods that the user must fill in


def binding_for(
    simulator: str,
    template: str,
    wanted: Mapping[str, Quantity],
    terminations: Mapping[str, Sequence[str]],
    action_names: Sequence[str],
) -> Binding:
    """`template` is the task's class. A member called NAME__SIMULATOR stands for NAME there."""
    members = _members(COMMON, simulator) | _members(template, simulator)
    quantities = list(wanted)
    used = list(wanted)
    for name in used:  # which grows as it is read
        source = members.get(name, "")
        earlier = re.findall(r'self\.before\["(\w+)"\]', source)
        quantities += [quantity for quantity in earlier if quantity not in quantities]
        used += sorted({*re.findall(r"self\.(\w+)", source), *earlier} & members.keys() - {*used})
    kept = [source for name, source in members.items() if name in used]
    settings = [source for source in kept if not source.lstrip().startswith("def ")]
    to_write = [name for name in wanted if name not in members]
    head = HEAD.format(terminations=tidy(repr(dict(terminations))))
    parts = [
        "\n".join([head, *settings]),
        INIT.format(names=", ".join(action_names)),
        *(_stub(name, wanted[name]) for name in to_write),
        *(source for source in kept if source not in settings),
    ]
    remembered = [name for name in quantities if "self.before" in members.get(name, "")]
    return Binding("\n\n".join(parts), quantities, remembered, to_write)


def _members(template: str, simulator: str) -> dict[str, str]:
    """Return the source of each method and attribute, by its name."""
    lines = template.splitlines()
    members = {}
    for cls in ast.parse(template).body:
        for node in cls.body if isinstance(cls, ast.ClassDef) else ():
            source = "\n".join(lines[node.lineno - 1 : node.end_lineno])
            named = re.match(r"\s+(?:def )?(\w+?)(?:__([a-z]+))?\b", source)
            if named and named[2] in (None, simulator):
                members[named[1]] = source.replace(f"__{simulator}", "", 1)
    return members


def _stub(name: str, quantity: Quantity) -> str:
    parts = quantity.doc, quantity.unit, quantity.frame and f"in the {quantity.frame}'s frame"
    doc = " ".join(f"{'; '.join(filter(None, parts))}. Shape: {('n', *quantity.shape)}".split())
    doc = re.sub(r"[\\\"']", "", doc)
    return (
        f'    def {name}(self):\n        """{doc}."""\n'
        f'        raise NotImplementedError("Write Binding.{name}, which the reward reads.")'
    )
