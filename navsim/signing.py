"""Signs data with a key that only this user has."""

import hmac
import secrets
from contextlib import suppress
from pathlib import Path
from tempfile import NamedTemporaryFile

from platformdirs import user_config_path


def signature(data: bytes) -> str | None:
    """None, if the user has no folder to keep a key in."""
    path = user_config_path("navsim") / "signing_key"
    with suppress(OSError):
        if not path.is_file():
            _create(path)
        return hmac.new(path.read_bytes(), data, "sha256").hexdigest()
    return None


def _create(path: Path) -> None:
    """Whole, readable by its owner alone, and only once, though several jobs start together."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with NamedTemporaryFile(dir=path.parent) as draft, suppress(FileExistsError):
        draft.write(secrets.token_bytes(32))
        draft.flush()
        path.hardlink_to(draft.name)
