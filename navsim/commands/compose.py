"""navsim.compose"""

from typing import Any

from navsim.commands.options import Folder, Folders, composer_for
from navsim.config.overrides import Overrides, as_texts


def compose(
    overrides: Overrides = (),
    *,
    config_dir: Folders = None,
    config_name: str | None = None,
    from_run: Folder | None = None,
    trust: bool = False,
) -> dict[str, Any]:
    """The checked and resolved config, as a run would save it in config.yaml."""
    composer = composer_for(config_dir, config_name, from_run, trust)
    return composer.compose(as_texts(overrides)).to_dict()
