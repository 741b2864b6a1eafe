"""Finds the files that a URDF names, by a path or as package://NAME/PATH."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from importlib.util import find_spec
from itertools import chain
from pathlib import Path
from urllib.parse import unquote
from xml.etree import ElementTree

SEARCHED = "the folders above it, ROS_PACKAGE_PATH, AMENT_PREFIX_PATH and Python's packages"


def locate(name: str, folder: Path) -> Path | None:
    """`folder` is that of the file which names it."""
    name = name.strip().replace("\\", "/")
    named = re.fullmatch(r"(?:package://|model://)([^/]+)/(.+)", name)
    if named:
        # A package's own folder often has another name, as a download's has.
        declared = filter(None, map(package_folder, [named[1]], [folder]))
        roots = chain(_roots(named[1], folder), [folder, *folder.parents][:3], declared)
        places = (root / named[2] for root in roots)
    else:
        path = unquote(name.removeprefix("file://")) if name.startswith("file://") else name
        places = (root / path for root in (folder, folder.parent))
    return next((place.resolve() for place in places if os.path.isfile(place)), None)  # noqa: PTH113


def package_folder(package: str, folder: Path) -> Path | None:
    """Find a package's folder, among `folder`, its ancestors and their children.

    Its package.xml has that name, or else the folder itself does.
    """
    above = [folder, *folder.parents]
    beside = (file for parent in above[:4] for file in sorted(parent.glob("*/package.xml")))
    for file in chain((parent / "package.xml" for parent in above), beside):
        with suppress(OSError, ElementTree.ParseError):
            if ElementTree.parse(file).findtext("name", "").strip() == package:
                return file.parent
    return next((root for root in _roots(package, folder) if root.is_dir()), None)


def _roots(package: str, folder: Path) -> Iterator[Path]:
    above = [folder, *folder.parents]
    yield from (parent / package for parent in above)
    for variable, inner in (("ROS_PACKAGE_PATH", ""), ("AMENT_PREFIX_PATH", "share")):
        for entry in filter(None, os.environ.get(variable, "").split(os.pathsep)):
            yield Path(entry, inner, package)
    if package.isidentifier() and (spec := find_spec(package)):
        yield from map(Path, spec.submodule_search_locations or ())
