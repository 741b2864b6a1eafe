"""Typed results, which are saved as JSON and read back."""

import json
from collections.abc import Callable, Mapping
from functools import cache
from pathlib import Path
from typing import Any, Self

from pydantic import TypeAdapter, ValidationError

from navsim.common.errors import ConfigError
from navsim.common.files import FORMAT, write_json


class Record:
    """Base of the dataclasses that stand for a JSON file. A field at its default is left out."""

    def to_json(self) -> dict[str, Any]:
        data = _adapter(type(self)).dump_python(self, by_alias=True, exclude_defaults=True)
        return {"format": FORMAT, **json.loads(json.dumps(data))}

    @classmethod
    def from_json(cls, data: Mapping[str, Any], path: Path) -> Self:
        """Build the record from a file's data. `path` names that file in errors."""
        try:
            record: Self = _adapter(cls).validate_python(data)
        except ValidationError as error:
            key = ".".join(map(str, error.errors()[0]["loc"]))
            raise ConfigError(
                f"{path} is cut off or damaged: it lacks a valid '{key}'. Restore it."
            ) from None
        return record

    def write(self, path: Path) -> None:
        write_json(path, self.to_json())


_adapter: Callable[[Any], TypeAdapter[Any]] = cache(TypeAdapter)
