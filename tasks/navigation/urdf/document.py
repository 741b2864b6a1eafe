"""Reads and checks a user's URDF, and rewrites it for PyBullet."""

import copy
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

from navsim import ConfigError, read_text, user_path

from .packages import SEARCHED, locate
from .repairs import give_mass, repair
from .xacro_files import Expanded, expand, is_xacro

MAX_BYTES = 5_000_000
MAX_LINKS = 120  # PyBullet's own limit is 128
JOINT_TYPES = ("fixed", "continuous", "revolute", "prismatic")
MESH_TYPES = (".stl", ".obj", ".dae")
ROOT = "navsim_centre"


@dataclass(frozen=True)
class Document:
    """A user's URDF, parsed, checked and repaired."""

    path: Path
    robot: Element  # with its meshes' paths in full
    root: str  # the link that has no parent
    meshes: tuple[Path, ...]  # those that it collides by
    lacking: tuple[str, ...]  # meshes that only its looks need, and that were not found
    repaired: tuple[str, ...]  # the links whose inertia was impossible
    included: tuple[Path, ...]  # by xacro
    absent: tuple[str, ...]  # the packages whose files xacro went without

    @classmethod
    def read(cls, name: str, xacro_args: Mapping[str, object] = {}) -> Self:
        """Read a URDF or a xacro file, from a path or from package://NAME/PATH."""
        path, text = _read_file(name)
        expanded = expand(path, text, xacro_args) if is_xacro(text) else Expanded(text)
        robot = _parse(path, expanded.text)
        _check_names(robot, path)
        root = _root_link(robot, path)
        meshes, lacking = _locate_meshes(robot, path)
        repaired = repair(robot)
        return cls(
            path=path,
            robot=robot,
            root=root,
            meshes=meshes,
            lacking=lacking,
            repaired=tuple(repaired),
            included=expanded.included,
            absent=expanded.absent,
        )

    @property
    def solid_links(self) -> set[str]:
        """The names of the links that have a collision shape."""
        return {link.attrib["name"] for link in self.robot.findall("link[collision]")}

    def text(self, centre: tuple[float, float, float] = (0, 0, 0), looks: bool = False) -> str:
        """Return the URDF with a new root link at `centre`, in the frame of the old one."""
        robot = Element("robot", name="robot")
        kept = [element for element in self.robot if element.tag in ("material", "link", "joint")]
        robot.extend(copy.deepcopy(kept))
        give_mass(SubElement(robot, "link", name=ROOT))
        joint = SubElement(robot, "joint", name=ROOT, type="fixed")
        SubElement(joint, "parent", link=ROOT)
        SubElement(joint, "child", link=self.root)
        SubElement(joint, "origin", xyz=" ".join(str(-value) for value in centre))
        if not looks:
            for link in robot.findall("link"):
                for visual in link.findall("visual"):
                    link.remove(visual)
        return ElementTree.tostring(robot, encoding="unicode")


def is_code(name: str) -> bool:
    """Return whether reading that file would run its expressions."""
    with suppress(ConfigError):
        _, text = _read_file(name)
        return is_xacro(text)
    return False


def _read_file(name: str) -> tuple[Path, str]:
    """Return the path and the text of the file that robot.urdf names."""
    path = locate(name, Path.cwd()) if "://" in name else user_path(name)
    if path is None or not path.is_file():
        raise ConfigError(
            f"robot.urdf {name} is not a file. Give its path from the working directory, "
            "or package://NAME/PATH."
        )
    if path.stat().st_size > MAX_BYTES:
        raise ConfigError(f"{path} is over 5 MB, the limit for a URDF. Check the path.")
    return path, read_text(path)


def _parse(path: Path, text: str) -> Element:
    """Return the <robot> element, forgiving the faults in XML that ROS forgives."""
    # A comment leaves its line breaks, so that an error names the right line.
    text = re.sub(r"(?s)<!--.*?-->", lambda comment: "\n" * comment[0].count("\n"), text)
    # A declaration must come first, and older files use prefixes that they never declare.
    text = re.sub(r"<\?xml.*?\?>|(?<=<)\w+:|(?<=</)\w+:", "", text)
    text = re.sub(r"""\sxmlns=(["']).*?\1""", "", text)
    try:
        robot = ElementTree.fromstring(text)
    except ElementTree.ParseError as error:
        raise ConfigError(f"{path} is not XML ({error}). Fix it there.") from None
    if robot.tag != "robot":
        raise ConfigError(f"{path} is not a URDF: it holds <{robot.tag}>. Export it as a URDF.")
    return robot


def _check_names(robot: Element, path: Path) -> None:
    """Refuse too few or too many links, and a link or a joint without a unique name."""
    link_count = len(robot.findall("link"))
    if not 0 < link_count <= MAX_LINKS:
        raise ConfigError(f"{path} has {link_count} links. A robot needs 1 to {MAX_LINKS}.")
    for tag in ("link", "joint"):
        names = [element.get("name", "") for element in robot.findall(tag)]
        faulty = [name for name in names if not name or names.count(name) > 1]
        if faulty:
            name = faulty[0]
            raise ConfigError(f"{path}: each {tag} needs a name of its own, and {name!r} is none.")


def _root_link(robot: Element, path: Path) -> str:
    """Return the root, if the links form one tree. PyBullet crashes on some that do not."""
    links = [link.get("name", "") for link in robot.findall("link")]
    parents = _parent_links(robot, links, path)
    roots = [link for link in links if link not in parents]
    tree = roots[:1]
    for link in tree:  # which grows, breadth first
        tree += [child for child, parent in parents.items() if parent == link]
    loose = [link for link in links if link not in tree]
    if loose:
        link = loose[0]
        raise ConfigError(f"{path}: no joints lead from its root to the link {link!r}. Join it.")
    return tree[0]


def _parent_links(robot: Element, links: list[str], path: Path) -> dict[str, str]:
    """Check the joints, and return the parent of each link that has one."""
    parents: dict[str, str] = {}
    for joint in robot.findall("joint"):
        where = f"{path}: the joint {joint.get('name')!r}"
        if joint.get("type") not in JOINT_TYPES:
            raise ConfigError(f"{where} is {joint.get('type')}. Use {', '.join(JOINT_TYPES)}.")
        parent = _joined_link(joint, "parent")
        child = _joined_link(joint, "child")
        missing = [name for name in (parent, child) if name not in links]
        if missing:
            name = missing[0]
            raise ConfigError(f"{where} names the link {name!r}, which it lacks. Fix the name.")
        if child in parents:
            raise ConfigError(f"{where} gives {child!r} a second parent. A URDF is a tree.")
        parents[child] = parent
    return parents


def _joined_link(joint: Element, tag: str) -> str:
    """Return the link that a joint's <parent> or <child> names, or "" if it has none."""
    return "".join(end.get("link", "") for end in joint.findall(tag))


def _locate_meshes(robot: Element, path: Path) -> tuple[tuple[Path, ...], tuple[str, ...]]:
    """Write the meshes' paths in full, and remove the visuals whose mesh cannot be used.

    Returns:
        The collision meshes' files, and the names of the visual meshes that were removed.
    """
    meshes = []
    lacking = []
    for link in robot.findall("link"):
        for shape in [*link.findall("collision"), *link.findall("visual")]:
            mesh = shape.find("geometry/mesh")
            if mesh is None:
                continue
            name = mesh.get("filename", "")
            file = locate(name, path.parent)
            if file and file.suffix.lower() in MESH_TYPES:
                mesh.set("filename", str(file))
                if shape.tag == "collision":
                    meshes.append(file)
            elif shape.tag == "visual":
                link.remove(shape)
                lacking.append(name)
            else:
                raise _unusable_mesh(path, link, name, exists=file is not None)
    return tuple(dict.fromkeys(meshes)), tuple(dict.fromkeys(lacking))


def _unusable_mesh(path: Path, link: Element, mesh: str, exists: bool) -> ConfigError:
    """Return the error for a collision mesh that is missing, or in an unknown format."""
    if exists:
        problem = f"is none of {', '.join(MESH_TYPES)}. Convert it"
    else:
        searched = SEARCHED if "://" in mesh else path.parent
        problem = f"was not found in {searched}. Put it there"
    return ConfigError(
        f"{path}: the link {link.get('name')!r} collides by {mesh}, which {problem}, "
        "or give the link a box or a cylinder."
    )
