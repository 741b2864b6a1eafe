"""What the PyBullet simulators share. Only they import this, so the rest runs without it."""

import hashlib
import re
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from navsim import Array, ConfigError, Setup

from .silence import silenced

try:
    with silenced():
        import pybullet
except ImportError:
    raise ConfigError(
        "PyBullet is not installed. Install it, or do without: sim=fast eval.sim=fast."
    ) from None

pb: Any = pybullet
GRAVITY = 9.81
# Emptying a client takes a twentieth of the time that starting one does. Each holds 35 MB.
MOST_SPARE = 15
# The fields of a point from `getContactPoints` or `getClosestPoints`.
CONTACT_OTHER_BODY = 2
CONTACT_LINK = 3
CONTACT_DISTANCE = 8
CONTACT_FORCE = 9

_spare: list[int] = []


@dataclass(frozen=True)
class JointInfo:
    """The fields of PyBullet's `getJointInfo` that navsim reads, by name."""

    index: int  # of the joint, and of its child link
    name: str
    kind: int  # such as pb.JOINT_FIXED
    lower_limit: float
    upper_limit: float
    max_force: float  # 0 if the URDF sets none
    max_velocity: float  # 0 if the URDF sets none
    link_name: str
    axis: tuple[float, float, float]  # in the frame of the link's inertia
    parent: int  # the index of the parent link; -1 is the base


def connect(setup: Setup) -> int:
    """Return a client with an empty world. Its owner sets the engine's parameters."""
    if setup.view != "window":
        client = _spare.pop() if _spare else int(pb.connect(pb.DIRECT))
        # Meshes for the camera take longer to make than the bodies themselves.
        has_camera = setup.view == "camera"
        pb.configureDebugVisualizer(pb.COV_ENABLE_TINY_RENDERER, has_camera, physicsClientId=client)
        return client
    with silenced():
        client = int(pb.connect(pb.GUI))
        pb.configureDebugVisualizer(pb.COV_ENABLE_GUI, 0, physicsClientId=client)
    return client


def disconnect(client: int) -> None:
    """Keep a client for reuse, or else close it."""
    is_hidden = pb.getConnectionInfo(client)["connectionMethod"] == pb.DIRECT
    # Client 0 is given up, since a user's own calls go to it unless they name another.
    if client and is_hidden and len(_spare) < MOST_SPARE:
        pb.resetSimulation(physicsClientId=client)
        _spare.append(client)
        return
    with silenced():
        pb.disconnect(client)


def load_urdf(text: str, client: int, source: str = "The URDF", **options: Any) -> int:
    """Load a URDF from its text, and return the body's id. `source` names it in any error."""
    flags = pb.URDF_USE_INERTIA_FROM_FILE | pb.URDF_USE_IMPLICIT_CYLINDER
    with tempfile.TemporaryDirectory() as folder:
        # PyBullet remembers files by name, even across clients.
        path = Path(folder, f"{hashlib.sha256(text.encode()).hexdigest()}.urdf")
        path.write_text(text, encoding="utf-8")
        log_file = Path(folder, "log")
        try:
            with silenced(into=log_file):
                return int(pb.loadURDF(str(path), flags=flags, physicsClientId=client, **options))
        except pb.error:
            log = log_file.read_text(errors="replace")
    without_prefixes = re.sub(r"b3\w+\[.*?\]:", " ", log)
    complaint = " ".join(without_prefixes.split())[-300:]
    raise ConfigError(f"{source} cannot be loaded. Fix what PyBullet says of it: {complaint}")


def joint_infos(body: int, client: int) -> list[JointInfo]:
    """Return all of a body's joints, in the order of their indices."""
    joints = []
    for index in range(pb.getNumJoints(body, physicsClientId=client)):
        info = pb.getJointInfo(body, index, physicsClientId=client)
        joint = JointInfo(
            index=info[0],
            name=info[1].decode(),
            kind=info[2],
            lower_limit=info[8],
            upper_limit=info[9],
            max_force=info[10],
            max_velocity=info[11],
            link_name=info[12].decode(),
            axis=info[13],
            parent=info[16],
        )
        joints.append(joint)
    return joints


def photograph(client: int, target: list[float], distance: float, pitch: float) -> Array:
    """Return an RGB picture, looking along +y and down by `pitch` degrees."""
    width, height = 480, 360
    view = pb.computeViewMatrixFromYawPitchRoll(target, distance, 0, -pitch, 0, 2)
    lens = pb.computeProjectionMatrixFOV(55, width / height, 0.1, 100)
    pixels = pb.getCameraImage(width, height, view, lens, physicsClientId=client)[2]
    return np.reshape(pixels, (height, width, 4))[..., :3].astype(np.uint8)
