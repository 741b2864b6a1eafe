"""Saves the reward that a search found, as the preset rewards=tuned."""

from itertools import count
from pathlib import Path

import yaml

from navsim.common.files import write_text
from navsim.common.log import warn
from navsim.config.run_config import RunConfig

PRESET = "conf/rewards/tuned.yaml"


def write_preset(out: Path, tuned: RunConfig) -> None:
    """Write the tuned reward as a preset.

    An earlier preset that differs is kept beside it, since the user may have edited it.
    """
    path = out / PRESET
    preset = tuned.to_dict()["rewards"] | {"aliases": {**tuned.origin.aliases}}
    text = yaml.safe_dump(preset, sort_keys=False, allow_unicode=True)
    if path.is_file() and path.read_bytes().splitlines() != text.encode().splitlines():
        names = (path.with_stem(f"{path.stem}_earlier_{number}") for number in count(1))
        kept = path.replace(next(name for name in names if not name.exists()))
        warn(f"{path} held another reward. That one is now rewards={kept.stem}.")
    write_text(path, text)
