"""Reads the cylinders of a Gazebo world, as BARN writes them."""

import gzip
import zlib
from pathlib import Path
from xml.etree import ElementTree

import numpy as np

from navsim import Array, ConfigError

from ..geometry import shapes_of

MAX_BYTES = 20_000_000
MAX_CYLINDERS = 5000


def read_world(path: Path) -> Array:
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
        with path.open("rb") as file:
            zipped = file.peek(2)[:2] == b"\x1f\x8b"
            data = (gzip.GzipFile(fileobj=file) if zipped else file).read(MAX_BYTES + 1)
        if len(data) <= MAX_BYTES:
            return ElementTree.fromstring(data)
    except (OSError, EOFError, ValueError, LookupError, zlib.error, SyntaxError) as error:
        raise ConfigError(f"{path} is not a Gazebo world ({error}). Fetch it again.") from None
    raise ConfigError(f"{path} is over {MAX_BYTES // 10**6} MB, the limit for a world.")


def _cylinder(model: ElementTree.Element, path: Path) -> tuple[float, float, float]:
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
