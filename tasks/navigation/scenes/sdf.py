"""Reads the cylinders of a Gazebo world, as BARN writes them."""

import io
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
from xopen import xopen

from navsim import Array, ConfigError

from ..geometry.shapes import shapes_of

MAX_BYTES = 20_000_000
MAX_CYLINDERS = 5000


def read_world(path: Path) -> Array:
    """Return the shapes of a world file's cylinders."""
    # Only the world's own models: each stands again under <state>.
    models = _read_xml(path).findall("world/model")
    solid = [model for model in models if model.find("link/collision/geometry/plane") is None]
    if not 0 < len(solid) <= MAX_CYLINDERS:
        raise ConfigError(
            f"{path} holds {len(solid)} cylinders. A world needs 1 to {MAX_CYLINDERS:,}."
        )
    x, y, radius = np.array([_cylinder(model, path) for model in solid]).T
    return shapes_of(x, y, radius=radius)


def _read_xml(path: Path) -> ElementTree.Element:
    try:
        # Nameless, so that it is unpacked by its content: a browser may unpack it and keep the .gz.
        with path.open("rb") as file:
            packed = io.BytesIO(file.read(MAX_BYTES + 1))
        with xopen(packed, "rb", threads=0) as world:
            data = world.read(MAX_BYTES + 1)
        if len(data) <= MAX_BYTES:
            return ElementTree.fromstring(data)
    except Exception as error:  # each decompressor has kinds of its own
        raise ConfigError(f"{path} is not a Gazebo world ({error}). Fetch it again.") from None
    raise ConfigError(f"{path} is over {MAX_BYTES // 10**6} MB, the limit for a world.")


def _cylinder(model: ElementTree.Element, path: Path) -> tuple[float, float, float]:
    """Return a model's x, y and radius."""
    try:
        x, y = map(float, model.findtext("pose", "").split()[:2])
        radius = float(model.findtext("link/collision/geometry/cylinder/radius", ""))
        if abs(x) < 100 and abs(y) < 100 and 0 < radius < 100:
            return x, y, radius
    except ValueError:
        pass
    raise ConfigError(
        f"{path}: the model {model.get('name')!r} is not a cylinder with a pose and a radius, "
        "within 100 m of the origin. BARN worlds hold nothing else."
    )
