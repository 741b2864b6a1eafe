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
        path, text = _found(name)
        text, included, absent = (
            expand(path, text, xacro_args) if is_xacro(text) else Expanded(text)
        )
        robot = _parse(path, text)
        root = _root_link(robot, path)
        meshes = _locate_meshes(robot, path)
        return cls(path, robot, root, *meshes, tuple(repair(robot)), included, absent)

    @property
    def solid_links(self) -> set[str]:
        return {link.attrib["name"] for link in self.robot.findall("link[collision]")}

    def text(self, centre: tuple[float, float, float] = (0, 0, 0), looks: bool = False) -> str:
        """Return the URDF with a new root link at `centre`, in the frame of the old one."""
        robot = Element("robot", name="robot")
        robot.extend(
            copy.deepcopy([e for e in self.robot if e.tag in ("material", "link", "joint")])
        )
        give_mass(SubElement(robot, "link", name=ROOT))
        joint = SubElement(robot, "joint", name=ROOT, type="fixed")
        SubElement(joint, "parent", link=ROOT)
        SubElement(joint, "child", link=self.root)
        SubElement(joint, "origin", xyz=" ".join(str(-value) for value in centre))
        for link in robot.findall("link"):
            for visual in [] if looks else link.findall("visual"):
                link.remove(visual)
        return ElementTree.tostring(robot, encoding="unicode")


def is_code(name: str) -> bool:
    """Return whether reading that file would run its expressions."""
    with suppress(ConfigError):
        return is_xacro(_found(name)[1])
    return False


def _found(name: str) -> tuple[Path, str]:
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
    text = re.sub(r"(?s)<!--.*?-->", lambda m: "\n" * m[0].count("\n"), text)
    # A declaration must come first, and older files use prefixes that they never declare.
    text = re.sub(r"<\?xml.*?\?>|(?<=<)\w+:|(?<=</)\w+:", "", text)
    try:
        robot = ElementTree.fromstring(re.sub(r"""\sxmlns=(["']).*?\1""", "", text))
    except ElementTree.ParseError as error:
        raise ConfigError(f"{path} is not XML ({error}). Fix it there.") from None
    if robot.tag != "robot":
        raise ConfigError(f"{path} is not a URDF: it holds <{robot.tag}>. Export it as a URDF.")
    return robot


def _root_link(robot: Element, path: Path) -> str:
    """Checks that the links form one tree. PyBullet crashes on some that do not."""
    links = [link.get("name", "") for link in robot.findall("link")]
    if not 0 < len(links) <= MAX_LINKS:
        raise ConfigError(f"{path} has {len(links)} links. A robot needs 1 to {MAX_LINKS}.")
    for tag in ("link", "joint"):
        names = [element.get("name", "") for element in robot.findall(tag)]
        faulty = [name for name in names if not name or names.count(name) > 1]
        if faulty:
            name = faulty[0]
            raise ConfigError(f"{path}: each {tag} needs a name of its own, and {name!r} is none.")
    parents: dict[str, str] = {}
    for joint in robot.findall("joint"):
        where = f"{path}: the joint {joint.get('name')!r}"
        if joint.get("type") not in JOINT_TYPES:
            raise ConfigError(f"{where} is {joint.get('type')}. Use {', '.join(JOINT_TYPES)}.")
        parent, child = (
            "".join(end.get("link", "") for end in joint.findall(tag))
            for tag in ("parent", "child")
        )
        missing = [name for name in (parent, child) if name not in links]
        if missing:
            name = missing[0]
            raise ConfigError(f"{where} names the link {name!r}, which it lacks. Fix the name.")
        if parents.setdefault(child, parent) is not parent:
            raise ConfigError(f"{where} gives {child!r} a second parent. A URDF is a tree.")
    tree = [link for link in links if link not in parents][:1]
    for link in tree:
        tree += [child for child, parent in parents.items() if parent == link]
    loose = [link for link in links if link not in tree]
    if loose:
        link = loose[0]
        raise ConfigError(f"{path}: no joints lead from its root to the link {link!r}. Join it.")
    return tree[0]


def _locate_meshes(robot: Element, path: Path) -> tuple[tuple[Path, ...], tuple[str, ...]]:
    meshes = []
    lacking = []
    for link in robot.findall("link"):
        for shape in [*link.findall("collision"), *link.findall("visual")]:
            mesh = shape.find("geometry/mesh")
            if mesh is None:
                continue
            name = mesh.get("filename", "")
            found = locate(name, path.parent)
            if found and found.suffix.lower() in MESH_TYPES:
                mesh.set("filename", str(found))
                meshes += [found] if shape.tag == "collision" else []
            elif shape.tag == "visual":
                link.remove(shape)
                lacking.append(name)
            else:
                problem = (
                    f"is none of {', '.join(MESH_TYPES)}. Convert it"
                    if found
                    else f"was not found in {SEARCHED if '://' in name else path.parent}. "
                    "Put it there"
                )
                raise ConfigError(
                    f"{path}: the link {link.get('name')!r} collides by {name}, which {problem}, "
                    "or give the link a box or a cylinder."
                )
    return tuple(dict.fromkeys(meshes)), tuple(dict.fromkeys(lacking))
