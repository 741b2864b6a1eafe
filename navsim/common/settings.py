"""Turns plain data into typed dataclasses, with errors that name the key and the fix."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import MISSING, fields, is_dataclass
from functools import cache
from pathlib import Path
from typing import Annotated, Any, TypeVar, get_args, get_origin, get_type_hints

from pydantic import (
    ConfigDict,
    Field,
    PlainValidator,
    PydanticUserError,
    TypeAdapter,
    ValidationError,
)

from navsim.common.errors import ConfigError, suggest
from navsim.common.files import read_yaml

T = TypeVar("T")
SCALARS = ("str", "bool", "int", "float")
Spellings = Mapping[str, str] | None  # the keys that the user knows by another name, for errors

Positive = Annotated[float, Field(gt=0)]
NonNegative = Annotated[float, Field(ge=0)]
Share = Annotated[float, Field(ge=0, le=1)]
Count = Annotated[int, Field(ge=1)]


def per_episode(least: float, most: float) -> PlainValidator:
    """Annotates a key that takes one value, or [low, high] to draw one for each episode.

    Args:
        least: The lowest value allowed. If it is an int, the values must be whole numbers.
        most: The highest value allowed.

    Returns:
        A validator, for the field's `Annotated` type.
    """
    kinds = (int,) if isinstance(least, int) else (int, float)

    def check(value: Any) -> Any:
        is_range = isinstance(value, list) and len(value) == 2
        low, high = value if is_range else (value, value)
        are_numbers = type(low) in kinds and type(high) in kinds
        if not (are_numbers and least <= low <= high <= most):
            what = "a number" if float in kinds else "a whole number"
            raise ValueError(
                f"give {what} from {least:g} to {most:g}, or [low, high]; not {value!r}."
            )
        number = kinds[-1]  # so that a curriculum does not take a lag of 1 for a count
        return (number(low), number(high)) if is_range else number(value)

    return PlainValidator(check)


def ends_of(value: T | tuple[T, T]) -> tuple[T, T]:
    """Return the low and the high end of a key that may vary by episode."""
    return value if isinstance(value, tuple) else (value, value)


class Settings:
    """Base of the dataclasses that are filled from config: no unknown keys, no NaN."""

    __pydantic_config__ = ConfigDict(extra="forbid", allow_inf_nan=False)


def parse(
    cls: type[T],
    data: Any,
    where: str = "",
    *,
    strict: bool = True,
    beside: Sequence[str] = (),
    spellings: Spellings = None,
) -> T:
    """Build a dataclass from config, and explain any fault in one line.

    Args:
        cls: The class to build.
        data: Its values.
        where: The dotted key at which they stand.
        strict: Whether to refuse text such as "5" for a number.
        beside: The other keys that may stand there, for suggesting a misspelt one.
        spellings: How the user wrote some keys, by their full form.

    Returns:
        The instance.

    Raises:
        ConfigError: If a key is unknown or missing, or a value does not fit.
    """
    # Strict JSON mode takes a list for a tuple, yet never `true` or "5" for a number.
    text = json.dumps(plain_data(data), default=str)
    try:
        parsed: T = _adapter(cls).validate_json(text, strict=strict)  # type: ignore[arg-type]
    except ValidationError as error:
        # A misspelt key also leaves the right one missing; the misspelling is the news.
        first = min(error.errors(), key=lambda e: e["type"] != "unexpected_keyword_argument")
        raise ConfigError(_explain(cls, first, where, beside, spellings or {})) from None
    return parsed


def read_settings(cls: type[T], path: Path) -> T:
    """Build `cls` from a YAML file, however it was saved."""
    data = read_yaml(path)[0]
    try:
        return parse(cls, data, strict=False)  # YAML takes 5e-2 for text
    except ConfigError as error:
        raise ConfigError(f"{path}: {error}") from None


def field_values(settings: Any) -> dict[str, Any]:
    """Return a dataclass's fields as plain data, defaults included."""
    if not is_dataclass(settings):
        return {}

    def plain(value: Any) -> Any:
        if is_dataclass(value):
            return {field.name: getattr(value, field.name) for field in fields(value)}
        return str(value)

    values: dict[str, Any] = json.loads(json.dumps(settings, default=plain, skipkeys=True))
    return values


def field_defaults(cls: type) -> dict[str, Any]:
    """Return the defaults of a class's fields, for those that have one."""
    from_factories = {
        field.name: field.default_factory()
        for field in fields(cls)
        if field.default_factory is not MISSING
    }
    constants = {field.name: field.default for field in fields(cls) if field.default is not MISSING}
    return dict(plain_data(from_factories | constants))


@cache
def _adapter(cls: type) -> TypeAdapter[Any]:
    try:
        return TypeAdapter(cls)
    except PydanticUserError:
        raise ConfigError(
            f"A field of {cls.__name__} has a type that config cannot fill. Use numbers, text, "
            "paths or tuples of them, and make anything else in a cached_property."
        ) from None


def plain_data(data: Any) -> Any:
    """Return the data as dicts and lists, with whole floats as ints so that 1e6 can be a count."""
    if isinstance(data, Mapping):
        return {str(key): plain_data(value) for key, value in data.items()}
    if isinstance(data, Sequence) and not isinstance(data, str | bytes):
        return [plain_data(value) for value in data]
    if hasattr(data, "tolist"):
        return plain_data(data.tolist())
    if isinstance(data, float) and data.is_integer():
        return int(data)
    return data


def _explain(
    cls: type,
    error: Mapping[str, Any],
    where: str,
    beside: Sequence[str],
    spellings: Mapping[str, str],
) -> str:
    """Turn one of pydantic's errors into a line that names the key and the fix."""
    owner, path = _follow(cls, error["loc"])
    key = ".".join(part for part in [where, *path] if part)
    for inner, spelt in spellings.items():
        if f"{key}.".startswith(f"{inner}."):
            key = spelt + key.removeprefix(inner)
    match error["type"]:
        case "unexpected_keyword_argument":
            known = [*(field.name for field in fields(owner)), *beside]
            return f"Unknown key '{key}'. {suggest(path[-1], known)}"
        case "missing":
            return f"{key} is missing. Give it a value."
        case "value_error" if isinstance(error["ctx"]["error"], ConfigError):
            return str(error["ctx"]["error"])  # from a part that parsed itself, and named the key
        case "value_error":
            return f"{key}: {error['ctx']['error']}".removeprefix(": ")
        case "dataclass_type":
            return f"{key} should be a table of keys, not {json.dumps(error['input'])}."
    wanted = error["msg"].removeprefix("Input ")
    return f"{key} {wanted[0].lower()}{wanted[1:]}, not {json.dumps(error['input'])}."


def _follow(cls: Any, location: Sequence[str | int]) -> tuple[Any, list[str]]:
    """Return the dataclass that owns the failing key, and the key's path without union tags."""
    owner = cls
    members = [cls]
    path = []
    for step in location:
        if len(members) > 1:  # in a union of dataclasses, this step is the tag of one
            members = [member for member in members if step in vars(member).values()]
            continue
        if str(step) in SCALARS or "[" in str(step):  # the tag of a union of plain values
            break
        path.append(str(step))
        if members:
            owner = members[0]
            members = _dataclasses_in(get_type_hints(owner).get(str(step)))
    return owner, path


def _dataclasses_in(hint: Any) -> list[Any]:
    """Return the dataclasses that a type hint mentions, at any depth."""
    if get_origin(hint) is None:
        return [hint] if is_dataclass(hint) else []
    return [member for part in get_args(hint) for member in _dataclasses_in(part)]
