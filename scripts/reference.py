"""Writes docs/reference.md from the source. A test holds the page to what this gives."""

import inspect
import re
from importlib import import_module
from importlib.resources import files
from typing import Any

import click
import yaml
from manual.markdown import DOCS, table, with_part

import navsim
from navsim.cli.commands import program
from navsim.common.registry import summary_line

CONF = files("navsim_conf")
KEYED = {
    "task": ("navigation", "pendulum", "kart"),
    "scene": ("clutter", "urban", "crossing", "indoor", "mix", "layout", "map", "barn"),
    "learner": ("ppo", "sac", "td3", "recurrent_ppo", "q_learning"),
}
MODULES = ("navsim", "navsim_tasks.navigation", "navsim.sb3", "navsim.rsl_rl", "navsim.hosting")
# Hydra's composition, and the learners' defaults for a task or a scene.
PLUMBING = re.compile(
    r"^(# @package.*|# Later entries.*|(defaults|\w+_tuning):.*(\n  .*)*)\n", re.M
)


def commands() -> str:
    options: dict[tuple[str, str], list[str]] = {}
    for name, command in program.commands.items():
        for option in command.params:
            if isinstance(option, click.Option) and option.help:
                flag = next(flag for flag in option.opts if flag.startswith("--"))
                options.setdefault((flag, option.help), []).append(name)
    return "\n\n".join(
        [
            table(["command", "does"], ([f"`{n}`", c.help] for n, c in program.commands.items())),
            table(
                ["option", "of", "does"],
                ([f"`{flag}`", ", ".join(names), text] for (flag, text), names in options.items()),
            ),
        ]
    )


def keys() -> str:
    parts = [_keys_of("navsim")]
    for group, names in KEYED.items():
        parts += [f"### `{group}={name}`\n\n{_keys_of(f'{group}/{name}')}" for name in names]
    return "\n\n".join(parts)


def terms() -> str:
    rows = [
        [f"`{name}`", term["kind"], term["doc"], ", ".join(f"`{p}`" for p in term["parameters"])]
        for name, term in navsim.terms()["types"].items()
    ]
    return table(["type", "kind", "raw value", "parameters"], rows)


def presets() -> str:
    rows = []
    for file in sorted(CONF.joinpath("rewards").iterdir(), key=str):
        name = file.name.removesuffix(".yaml")
        weights = navsim.RewardManager(name).weights
        terms = ", ".join(f"{term} {weight:g}" for term, weight in weights.items() if weight)
        text = file.read_text("utf-8")
        aliases = ", ".join(f"`{alias}`" for alias in yaml.safe_load(text).get("aliases", {}))
        comment = text.partition("\n")[0].removeprefix("# ")
        rows.append([f"`{name}`", terms, f"{comment} Aliases: {aliases}" if aliases else comment])
    return table(["preset", "weights", "is"], rows)


def quantities() -> str:
    def row(name: str, quantity: dict[str, Any]) -> list[str]:
        shape = " × ".join(map(str, quantity["shape"]))
        form = ", ".join(filter(None, [shape, quantity["unit"], quantity["frame"]]))
        return [f"`{name}`", form, quantity["doc"]]

    parts = []
    for task in KEYED["task"]:
        found = navsim.terms([f"task={task}"])["quantities"]
        parts.append(table([task, "size, unit, frame", "is"], map(row, found, found.values())))
    return "\n\n".join(parts)


def python() -> str:
    rows = []
    for module in map(import_module, MODULES):
        prefix = "" if module is navsim else f"{module.__name__}."
        for name in module.__all__:
            thing = inspect.unwrap(getattr(module, name))
            if getattr(thing, "__module__", "").startswith("navsim"):  # and so no type alias
                rows.append([f"`{prefix}{name}{_arguments(thing)}`", summary_line(thing)])
    return table(["name", "is"], rows)


def _keys_of(name: str) -> str:
    text = PLUMBING.sub("", CONF.joinpath(f"{name}.yaml").read_text("utf-8"))
    return f"```yaml\n{text.strip()}\n```"


def _arguments(thing: Any) -> str:
    """A function's positional ones."""
    if inspect.isclass(thing):
        return ""
    parameters = inspect.signature(thing).parameters.values()
    return f"({', '.join(p.name for p in parameters if p.kind is p.POSITIONAL_OR_KEYWORD)})"


def written(page: str) -> str:
    for part in (commands, keys, terms, presets, quantities, python):
        page = with_part(page, part.__name__, part())
    return page


if __name__ == "__main__":
    path = DOCS / "reference.md"
    path.write_text(written(path.read_text("utf-8")), "utf-8")
