"""Finds the files that a URDF names, by a path or as package://NAME/PATH."""

import os
import re
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path
from urllib.parse import unquote

SEARCHED = "the folders above it, ROS_PACKAGE_PATH, AMENT_PREFIX_PATH and Python's packages"


def locate(name: str, folder: Path) -> Path | None:
    """`folder` is that of the file which names it."""
    name = name.strip().replace("\\", "/")
    if named := re.fullmatch(r"(?:package://|model://)([^/]+)/(.+)", name):
        places = (root / named[2] for root in _roots(named[1], folder))
    else:
        path = unquote(name.removeprefix("file://")) if name.startswith("file://") else name
        places = (root / path for root in (folder, folder.parent))
    return next((place.resolve() for place in places if os.path.isfile(place)), None)  # noqa: PTH113


def _roots(package: str, folder: Path) -> Iterator[Path]:
    above = [folder, *folder.parents]
    yield from (parent / package for parent in above)
    for variable, inner in (("ROS_PACKAGE_PATH", ""), ("AMENT_PREFIX_PATH", "share")):
        for entry in filter(None, os.environ.get(variable, "").split(os.pathsep)):
            yield Path(entry, inner, package)
    if package.isidentifier() and (spec := find_spec(package)):
        yield from map(Path, spec.submodule_search_locations or ())
    yield from above[:3]  # a package's own folder often has another name, as a download's has
