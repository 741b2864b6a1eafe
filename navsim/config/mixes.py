"""A mix names other options of its config group. Their configs are written into its `parts`.

So a saved config holds the whole mix, and needs none of the files that it was made from.
"""

import re
from collections.abc import Callable

from navsim.common.errors import ConfigError
from navsim.common.tree import Tree, merge
from navsim.config.selection import as_list

GROUP = "scene"


def with_parts(
    mix: Tree, option: Callable[[str], Tree], typed: Tree, within: tuple[str, ...] = ()
) -> Tree:
    """Return a scene's config. If it is a mix, `parts` then has each scene in `of`, and no other.

    Args:
        mix: The config of a scene of any type.
        option: Returns the config of the scene of that name.
        typed: What overrides set in it.
        within: The names of the mixes that this one is a part of.
    """
    if mix.get("type") != "mix" or mix.get("of", "???") == "???":
        return mix
    names = as_list(mix["of"])
    changes = mix.get("parts") or {}
    if not (isinstance(changes, dict) and all(isinstance(c, dict) for c in changes.values())):
        raise ConfigError("scene.parts holds keys by scene, as in scene.parts.urban.pedestrians=4.")
    for name, change in changes.items():
        if name not in names and "type" not in change:
            raise ConfigError(f"scene.parts.{name} is for no scene of the mix. Add it to scene.of.")
    _check_apart(mix, typed)
    parts = {}
    for name in names:
        if name in within:
            raise ConfigError(f"The mix {name} is a part of itself. Take it out of its own `of`.")
        if not re.fullmatch(r"[\w/-]+", name):
            raise ConfigError(f"scene.of has '{name}'. Name a scene as you would in scene=NAME.")
        part = changes.get(name, {})
        if "type" not in part:
            part = merge(option(name), part)
        parts[name] = with_parts(
            part, option, typed.get("parts", {}).get(name, {}), (*within, name)
        )
    return mix | {"of": names, "parts": parts}


def _check_apart(mix: Tree, typed: Tree) -> None:
    """Refuse a key that the user set both for one scene and for all of them."""
    written = {name: part for name, part in (mix.get("parts") or {}).items() if "type" not in part}
    for name, part in merge(written, typed.get("parts") or {}).items():
        both = sorted(part.keys() & mix.keys() - {"type", "of", "parts"})
        if both:
            raise ConfigError(
                f"scene.{both[0]} holds for every scene, so scene.parts.{name}.{both[0]} would do "
                "nothing. Set it for each scene, or for all."
            )


def outside_mix(key: str) -> str:
    """Return the key as it would be if its scene were not in a mix."""
    return re.sub(rf"^{GROUP}(\.parts\.[^.]+)+", GROUP, key)
