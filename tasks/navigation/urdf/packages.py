"""Finds the files that a URDF names, by a path or as package://NAME/PATH."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from urllib.parse import unquote
from xml.etree import ElementTree

SEARCHED = "the folders above it, ROS_PACKAGE_PATH, AMENT_PREFIX_PATH and Python's packages"


def locate(name: str, folder: Path) -> Path | None:
    """Return the file that a URDF in `folder` means by `name`, or None if there is none."""
    for candidate in _candidate_files(name.strip().replace("\\", "/"), folder):
        if os.path.isfile(candidate):  # noqa: PTH113
            return candidate.resolve()
    return None


def _candidate_files(name: str, folder: Path) -> Iterator[Path]:
    """Yield the paths that a name may stand for, the likeliest first."""
    in_package = re.fullmatch(r"(?:package://|model://)([^/]+)/(.+)", name)
    if not in_package:
        if name.startswith("file://"):
            name = unquote(name.removeprefix("file://"))
        yield folder / name
        yield folder.parent / name
        return
    package, path = in_package.groups()
    for root in _folders_named(package, folder):
        yield root / path
    # A package's own folder often has another name, as a download's has.
    for root in [folder, *folder.parents][:3]:
        yield root / path
    declared = package_folder(package, folder)
    if declared:
        yield declared / path


def package_folder(package: str, folder: Path) -> Path | None:
    """Find a package's folder, among `folder`, its ancestors and their children.

    Its package.xml has that name, or else the folder itself does.
    """
    for manifest in _manifests_near(folder):
        with suppress(OSError, ElementTree.ParseError):
            if ElementTree.parse(manifest).findtext("name", "").strip() == package:
                return manifest.parent
    return next((root for root in _folders_named(package, folder) if root.is_dir()), None)


def _manifests_near(folder: Path) -> Iterator[Path]:
    """Yield where a package.xml may be: in a folder or its ancestors, then in their children."""
    ancestors = [folder, *folder.parents]
    for ancestor in ancestors:
        yield ancestor / "package.xml"
    for ancestor in ancestors[:4]:
        yield from sorted(ancestor.glob("*/package.xml"))


def _folders_named(package: str, folder: Path) -> Iterator[Path]:
    """Yield where a folder with the package's name may be, in the order of `SEARCHED`."""
    for ancestor in [folder, *folder.parents]:
        yield ancestor / package
    for variable, subfolder in (("ROS_PACKAGE_PATH", ""), ("AMENT_PREFIX_PATH", "share")):
        for entry in os.environ.get(variable, "").split(os.pathsep):
            if entry:
                yield Path(entry, subfolder, package)
    spec = find_spec(package) if package.isidentifier() else None
    if spec and spec.submodule_search_locations:
        yield from map(Path, spec.submodule_search_locations)
