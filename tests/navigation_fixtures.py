"""Small maps and worlds, made on the spot in the working directory."""

import gzip
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from helpers import compose, write
from PIL import Image

from navsim import Setup
from navsim.runs.build import evaluation_env
from navsim_tasks.navigation.scenes.scene import Scene
from navsim_tasks.navigation.world.layout import Layout

MAP_YAML = """image: room.png
resolution: 0.1
origin: [-1.0, 2.0, 0.0]
negate: 0
occupied_thresh: 0.65
free_thresh: 0.196
"""


def room_pixels():
    """12 m by 8 m, with a wall at x = 5 m that leaves a door in the top 2 m."""
    pixels = np.full((80, 120), 254, np.uint8)
    pixels[20:, 59:61] = 0
    pixels[:5, :5] = 205
    return pixels


def room_map(folder=".", pixels=None, text=MAP_YAML):
    path = write(Path(folder, "room.yaml"), text)
    Image.fromarray(room_pixels() if pixels is None else pixels).save(Path(folder, "room.png"))
    return path


def world_text(cylinders):
    def model(k, x, y):
        shape = "<geometry><cylinder><radius>0.075</radius></cylinder></geometry>"
        body = f"<pose frame=''>{x} {y} 0 0 0 0</pose><link><collision>{shape}</collision></link>"
        return f"<model name='c{k}'>{body}</model>"

    ground = "<model><link><collision><geometry><plane/></geometry></collision></link></model>"
    models = "".join(model(k, x, y) for k, (x, y) in enumerate(cylinders))
    return f"<sdf><world>{ground}{models}<state>{models}</state></world></sdf>"


def barn_folder(folder="worlds", count=5, shift=0.0):
    """World n has n + 1 cylinders. The reference path is straight, and so 10 m long."""
    Path(folder, "path_files").mkdir(parents=True, exist_ok=True)
    for n in range(count):
        text = world_text([(-4 + shift, 5 + k) for k in range(n + 1)]).encode()
        name, data = (
            (f"world_{n}.world.gz", gzip.compress(text, mtime=0))
            if n % 2
            else (f"world_{n}.world", text)
        )
        Path(folder, name).write_bytes(data)
        np.save(Path(folder, "path_files", f"path_{n}.npy"), [[15.5, 0], [15.5, 20]])
    return folder


@dataclass(frozen=True)
class Staged(Scene):
    fixed: Layout

    def layout(self, seed, constraints):
        return self.fixed


@contextmanager
def staged(shapes, *overrides, goal=(40.0, 0.0), yaw=0.0):
    """One robot at the origin, among the given shapes."""
    made = compose(*overrides)
    layout = Layout(shapes, (-3, -6, 12, 6), np.array([0, 0, yaw]), np.array(goal))
    task = replace(made.task, scene=Staged(layout))
    with evaluation_env(replace(made, task=task), Setup(made.settings.sim, 1), 0) as env:
        yield env


def link(name, mass=None, shape="", xyz="0 0 0", rpy="0 0 0"):
    moment = (mass or 0) / 100
    inertia = f'<inertia ixx="{moment}" iyy="{moment}" izz="{moment}" ixy="0" ixz="0" iyz="0"/>'
    inertial = f'<inertial><mass value="{mass}"/>{inertia}</inertial>' if mass else ""
    origin = f'<origin xyz="{xyz}" rpy="{rpy}"/>'
    solid = f"<collision>{origin}<geometry>{shape}</geometry></collision>" if shape else ""
    return f'<link name="{name}">{inertial}{solid}</link>\n'


def joint(name, parent, xyz, axis=None, rpy="0 0 0", limit=""):
    kind = "revolute" if limit else "continuous" if axis else "fixed"
    ends = f'<parent link="{parent}"/><child link="{name}_link"/>'
    more = f'<origin xyz="{xyz}" rpy="{rpy}"/><axis xyz="{axis or "1 0 0"}"/>{limit}'
    return f'<joint name="{name}" type="{kind}">{ends}{more}</joint>\n'


TYRE = '<cylinder radius="0.08" length="0.04"/>'


def rover_urdf(hull='<box size="0.6 0.3 0.1"/>'):
    """0.6 m by 0.44 m. Its axle is 0.15 m ahead of its centre, its right wheel is mirrored, and
    it trails a swivelling caster."""
    parts = [
        link("base_footprint"),
        joint("base", "base_footprint", "0 0 0.08") + link("base_link", 8, hull, "-0.15 0 0.05"),
        joint("port", "base_link", "0 0.2 0", "0 0 1", "-1.5708 0 0") + link("port_link", 1, TYRE),
        joint("starboard", "base_link", "0 -0.2 0", "0 0 1", "1.5708 0 0"),
        link("starboard_link", 1, TYRE),
        joint("swivel", "base_link", "-0.35 0 -0.02", "0 0 1") + link("swivel_link", 1),
        joint("caster", "swivel_link", "-0.03 0 -0.03", "0 1 0"),
        link("caster_link", 1, '<sphere radius="0.03"/>'),
    ]
    return f'<?xml version="1.0"?>\n<robot name="rover">\n{"".join(parts)}</robot>\n'


def tricycle_urdf():
    """One steered wheel, 0.6 m ahead of two that are 0.5 m apart."""
    stops = '<limit lower="-0.8" upper="0.8" effort="50" velocity="10"/>'
    parts = [
        link("base_link", 10, '<box size="0.9 0.4 0.1"/>', "0.3 0 0.1"),
        joint("fork", "base_link", "0.6 0 0", "0 0 -1", limit=stops) + link("fork_link", 5),
    ]
    for name, parent, y in (("l", "base", 0.25), ("r", "base", -0.25), ("front", "fork", 0)):
        parts += joint(name, f"{parent}_link", f"0 {y} 0", "0 1 0")
        parts += link(f"{name}_link", 1, TYRE, rpy="1.5708 0 0")
    return f'<robot name="tricycle">{"".join(parts)}</robot>'
