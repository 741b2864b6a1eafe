"""Reads the env.yaml that an Isaac Lab or mjlab run saves. Its Python tags stay inert data."""

from pathlib import Path
from typing import Any

import yaml

from navsim.common.errors import ConfigError
from navsim.common.files import HydraDialect, read_yaml
from navsim.common.tree import Tree, flatten

GAMMAS = ("algorithm.gamma", "params.config.gamma", "agent.discount_factor", "gamma")


class _Inert(HydraDialect):
    """Reads Python tags as plain data, and never constructs their objects."""

    def python_value(self, tag: str, node: yaml.Node) -> Any:
        if isinstance(node, yaml.MappingNode):
            return self.construct_mapping(node)
        if isinstance(node, yaml.SequenceNode):
            return tuple(self.construct_sequence(node))
        return ":".join(tag.removeprefix("name:").rsplit(".", 1))  # as Isaac Lab writes a function


_Inert.add_multi_constructor("tag:yaml.org,2002:python/", _Inert.python_value)


def read_dump(path: Path) -> Tree:
    """Return the environment's config, with `gamma` if the agent's config is there to give it.

    Hydra's config.yaml has the two under `env` and `agent`. Otherwise each has its own file.
    """
    if path.is_dir():
        folder = path / "params" if (path / "params").is_dir() else path
        path = folder / "env.yaml"
    dump, _ = read_yaml(path, _Inert)
    agent_file = path.with_name("agent.yaml")
    agent = None
    if isinstance(dump.get("env"), dict) and "decimation" not in dump:
        agent = dump.get("agent")
        dump = dump["env"]
    if not {"decimation", "sim"} <= dump.keys():
        raise ConfigError(f"{path} has no decimation or no sim. Give a run's params/env.yaml.")
    if not (isinstance(dump.get("rewards"), dict) and any(dump["rewards"].values())):
        raise ConfigError(
            f"{path} has no reward terms. A direct environment keeps its reward in code, so write "
            "that as terms by hand."
        )
    if agent is None and agent_file.is_file():
        agent, _ = read_yaml(agent_file, _Inert)
    return dump | {"gamma": _gamma_of(agent)}


def _gamma_of(agent: Any) -> Any:
    """Return the discount factor in an agent's config, or None if it has none."""
    settings = flatten(agent) if isinstance(agent, dict) else {}
    for key in GAMMAS:
        if key in settings:
            return settings[key]
    return None
