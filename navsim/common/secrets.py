"""Keeps keys, tokens, secrets and passwords out of all that navsim saves, logs or prints.

Each is known by the name of its setting, or of the environment variable that it came from. In its
place stands `<secret:$VARIABLE>`, or for one that was typed a keyed hash, which tells two apart.
"""

import hmac
import os
import re
import secrets
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any
from uuid import uuid4

from platformdirs import user_config_path

PLACEHOLDER = re.compile(r"<secret:(?:\$(\w+)|\w*)>")
# Each matches a whole name, with its words in lower case and separated by underscores.
SECRET_NAME = re.compile(
    r"(.*_)?(key|pwd|authorization|credentials?)(_?(\d+|id|value|string))?"
    r"|.*(token|secrets?|pass(word|wd|phrase)s?)(_?(\d+|value|string))?"
    r"|(.*_)?((api|access|auth|secret|private)_?(key|token)s?|secret|password)(_.*)?"
)
SECRET_VARIABLE = re.compile(r"(.*_)?(key|token)s?_.*|.*keys?|.*tokens")  # beside those
# These name an entry of a dict, as in Gymnasium's wrappers.
ENTRY_NAME = re.compile(
    r"(.*_)?(obs|observation|state|goal|action|reward|cost|success|info|image|metric|sort)_key"
)
# In these tables a name such as `has_key` is that of an expression, or of a setting.
NAMED_BY_USER = ("curriculum.", "task.quantities.", "task.failures.", "rewards.aliases.")
# A term's `key` or `door_key` mostly names a quantity or a thing. Where the name says no more than
# that, a value such as `goal_distance`, `red` or `lidar_2` is no secret.
SOME_KEY = re.compile(r"(?!.*(api|access|auth|secret|private))(.*_)?key")
WORD = r"([A-Za-z][a-z]{0,15}([A-Z][a-z]{1,15})*|[A-Z]{2,8})\d{0,3}|\d{1,3}[a-z]?"
PLAIN_NAME = re.compile(rf"(?=\D)({WORD})([_./ ]({WORD})|-\d{{1,3}})*")
VARIABLE = re.compile(r"\$\{\s*oc\.env\s*:\s*['\"]?(\w+)")
LEAST_NUMBER = 1000  # a smaller one is a count or an index

Secrets = dict[tuple[str, Any], str]  # placeholders, by a setting's name and value

KNOWN: Secrets = {}


def find_secrets(written: Mapping[str, Any], resolved: Mapping[str, Any]) -> None:
    """Remember a config's secrets, given the config before and after its interpolations."""
    variables = _variables_read_by(written)
    interpolated = {path for path, value in _leaves(written) if "${" in str(value)}
    for path, value in _leaves(resolved):
        is_large_number = type(value) is int and value >= LEAST_NUMBER
        if isinstance(value, str) or is_large_number:
            is_interpolated = any(path[:depth] in interpolated for depth in range(len(path) + 1))
            _remember_if_secret(path, value, variables if is_interpolated else {})


def _variables_read_by(config: Mapping[str, Any]) -> dict[str, str]:
    """Return the environment variables that a config interpolates, without the empty ones."""
    names = VARIABLE.findall(repr(config))
    return {name: os.environ[name] for name in names if os.environ.get(name)}


def _remember_if_secret(
    path: tuple[str, ...], value: str | int, variables: Mapping[str, str]
) -> None:
    """Remember a placeholder for one setting, if it is a secret or contains one.

    `variables` are the environment variables that its value may have come from.
    """
    key = path[-1]
    text = str(value)
    is_secret = _names_secret(key) and not ".".join(path).startswith(NAMED_BY_USER)
    if is_secret and not variables and _is_plain_key(path, text):
        is_secret = False
    for name, content in variables.items():
        if content in text and (is_secret or _is_secret_variable(name)):
            KNOWN[name, content] = f"<secret:${name}>"
            text = text.replace(content, KNOWN[name, content])
    if is_secret and text not in ("", "???") and not PLACEHOLDER.search(text):
        # With no key to hash it by, no two may count as the same.
        digest = signature(text.encode()) or uuid4().hex
        text = KNOWN.get((key, value), f"<secret:{digest[:8]}>")
    if text != str(value):
        KNOWN[key, value] = text


def concealed(value: Any, name: str = "") -> Any:
    """Return a config, or a part of one that is called `name`, with its secrets replaced."""
    if isinstance(value, Mapping):
        return {key: concealed(inner, key) for key, inner in value.items()}
    if isinstance(value, list):
        return [concealed(inner, name) for inner in value]
    if isinstance(value, str | int):
        return KNOWN.get((name, value), value)
    return value


def hidden(text: str) -> str:
    """Return free text, such as a command or a message, with its secrets replaced."""
    stand_ins = {str(value): placeholder for (_, value), placeholder in KNOWN.items()}
    if not stand_ins:
        return text
    longest_first = sorted(stand_ins, key=len, reverse=True)
    any_secret = "|".join(map(re.escape, longest_first))
    whole_secret = rf"(?<![^\W_])(?:{any_secret})(?![^\W_])"  # with no letter or digit beside it
    # Placeholders are matched too, so that nothing is replaced inside one.
    pattern = f"{PLACEHOLDER.pattern}|{whole_secret}"
    return re.sub(pattern, lambda match: stand_ins.get(match[0], match[0]), text)


def _names_secret(name: str) -> bool:
    """Return whether a setting of this name holds a secret."""
    words = _snake_case(name)
    return bool(SECRET_NAME.fullmatch(words)) and not ENTRY_NAME.fullmatch(words)


def _is_plain_key(path: tuple[str, ...], value: str) -> bool:
    """Return whether it is a term's or a policy's `key`, whose value only names something."""
    if path[0] not in ("rewards", "policies") or not SOME_KEY.fullmatch(_snake_case(path[-1])):
        return False
    return bool(PLAIN_NAME.fullmatch(value)) or path[:2] == ("policies", value)


def _snake_case(name: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])|\W", "_", name).lower()


def _is_secret_variable(name: str) -> bool:
    return _names_secret(name) or bool(SECRET_VARIABLE.fullmatch(name.lower()))


def _leaves(value: Any, path: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], Any]]:
    """Yield each value, with the keys that lead to it. The items of a list share its keys."""
    if isinstance(value, Mapping):
        for key, inner in value.items():
            yield from _leaves(inner, (*path, str(key)))
    elif isinstance(value, list):
        for inner in value:
            yield from _leaves(inner, path)
    else:
        yield path, value


def signature(data: bytes) -> str | None:
    """Return a keyed hash of the data, or None if the user has no folder to keep a key in."""
    path = user_config_path("navsim") / "signing_key"
    with suppress(OSError):
        if not path.is_file():
            _create_signing_key(path)
        return hmac.new(path.read_bytes(), data, "sha256").hexdigest()
    return None


def _create_signing_key(path: Path) -> None:
    """Write a key that only its owner can read, once and whole, even if several jobs try."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with NamedTemporaryFile(dir=path.parent) as draft, suppress(FileExistsError):
        draft.write(secrets.token_bytes(32))
        draft.flush()
        path.hardlink_to(draft.name)
