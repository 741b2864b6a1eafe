"""navsim.import_config"""

from dataclasses import asdict
from typing import Any

from navsim.api.options import read_overrides
from navsim.common.errors import ConfigError
from navsim.common.files import user_path, write_text
from navsim.config.overrides import Overrides
from navsim.env.task import TASKS
from navsim.exports.env_dump import read_dump
from navsim.storage.composing import Folder
from navsim.storage.out import check_free, guarding_user_files


def import_config(file: Folder, overrides: Overrides = ()) -> dict[str, Any]:
    """Write experiment/imported.yaml under `out`, from an Isaac Lab or mjlab run.

    Args:
        file: That run's env.yaml.
        overrides: Command-line strings, or a flat or nested dict.

    Returns:
        `file`, `out`, and the lists `mapped`, `not_planar`, `assumed` and `to_fill`.
    """
    out = user_path(read_overrides(overrides, "out").get("out", "conf"))
    dump = read_dump(user_path(file))
    check_free(out, "loose files")
    try:
        attempts = (task.imported_from(dump) for task in TASKS.values())
        imported = next(attempt for attempt in attempts if attempt)
    except ConfigError as error:
        raise ConfigError(f"{file}: {error}") from None
    except (LookupError, TypeError, ValueError, AttributeError, ArithmeticError) as error:
        raise ConfigError(
            f"{file} is not laid out as Isaac Lab and mjlab save it ({error!r}). Give a run's "
            "params/env.yaml, unedited."
        ) from None
    folder = out / "experiment"
    with guarding_user_files(folder, ["imported.yaml"]):
        write_text(folder / "imported.yaml", imported.text)
    lists = {key: value for key, value in asdict(imported).items() if key != "text"}
    return {**lists, "file": str(folder / "imported.yaml"), "out": str(out)}
