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
    """Write the class that reads the wanted quantities from a simulator.

    Args:
        simulator: "isaaclab" or "mjlab".
        template: The source of the task's binding. A member called NAME__SIMULATOR stands for
            NAME in that simulator.
        wanted: The quantities that the reward reads. One that the template lacks gets a stub.
        terminations: The simulator's terminations, by the outcome that they stand for.
        action_names: The parts of an action, in order.
    """
    members = _members(COMMON, simulator) | _members(template, simulator)
    quantities = list(wanted)
    used = list(wanted)
    for name in used:  # which grows as it is read
        source = members.get(name, "")
        earlier = re.findall(r'self\.before\["(\w+)"\]', source)
        quantities += [quantity for quantity in earlier if quantity not in quantities]
        mentioned = {*re.findall(r"self\.(\w+)", source), *earlier}
        used += sorted(mentioned & (members.keys() - used))
    kept = [source for name, source in members.items() if name in used]
    attributes = [source for source in kept if not source.lstrip().startswith("def ")]
    methods = [source for source in kept if source not in attributes]
    to_write = [name for name in wanted if name not in members]
    head = HEAD.format(terminations=tidy(repr(dict(terminations))))
    parts = [
        "\n".join([head, *attributes]),
        INIT.format(names=", ".join(action_names)),
        *(_stub(name, wanted[name]) for name in to_write),
        *methods,
    ]
    remembered = [name for name in quantities if "self.before" in members.get(name, "")]
    return Binding("\n\n".join(parts), quantities, remembered, to_write)


def _members(template: str, simulator: str) -> dict[str, str]:
    """Return the source of each method and attribute, by its name."""
    lines = template.splitlines()
    members = {}
    for cls in ast.parse(template).body:
        if not isinstance(cls, ast.ClassDef):
            continue
        for node in cls.body:
            source = "\n".join(lines[node.lineno - 1 : node.end_lineno])
            match = re.match(r"\s+(?:def )?(?P<name>\w+?)(?:__(?P<simulator>[a-z]+))?\b", source)
            if match and match["simulator"] in (None, simulator):
                members[match["name"]] = source.replace(f"__{simulator}", "", 1)
    return members


def _stub(name: str, quantity: Quantity) -> str:
    """Return the source of a method that the user must fill in, with what it should return."""
    facts = [fact for fact in (quantity.doc, quantity.unit) if fact]
    if quantity.frame:
        facts.append(f"in the {quantity.frame}'s frame")
    shape = ("n", *quantity.shape)
    doc = f"{'; '.join(facts)}. Shape: {shape}"
    doc = " ".join(doc.split())
    doc = re.sub(r"[\\\"']", "", doc)
    return (
        f'    def {name}(self):\n        """{doc}."""\n'
        f'        raise NotImplementedError("Write Binding.{name}, which the reward reads.")'
    )
