"""Where a folder's runs are in W&B, and how to upload those that are not."""

import shlex
import shutil
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any
from urllib.parse import quote

Records = Mapping[Path, Mapping[str, Any]]  # each tracker's, by its folder

JOBS = "*/seed_*/wandb/offline-run-*"


def whereabouts(folder: Path, records: Records) -> Iterator[str]:
    """Yield lines that say where the runs are in W&B, and how to upload those that are not."""
    urls = [record["url"] for record in records.values() if record["mode"] == "online"]
    if urls:
        yield _group_url(urls[0], records) if len(records) > 1 else urls[0]
    command = sync_command(folder, records)
    if command:
        yield f"not uploaded. To upload: {command}"
    if any(record["mode"] == "failed" for record in records.values()):
        yield "not logged, since the client could not start."


def sync_command(folder: Path, records: Records) -> str:
    """Return the shell command that uploads the waiting runs, or "" if all have been synced."""
    waiting = [
        file.parent
        for place, record in records.items()
        if record["mode"] in ("offline", "interrupted")
        for file in place.glob("wandb/*run-2*/*.wandb")
        if not file.with_suffix(".wandb.synced").exists()
    ]
    if not waiting:
        return ""
    beside_python = Path(sys.executable).with_name("wandb")
    program = "wandb" if shutil.which("wandb") or not beside_python.exists() else beside_python
    words = [shlex.quote(str(program)), "sync"]
    if any(path.name.startswith("run-") for path in waiting):
        words.append("--include-online")
    jobs = set(folder.glob(JOBS)) & set(waiting)
    if jobs:
        words.append(f"{shlex.quote(str(folder))}/{JOBS}")
    words += [shlex.quote(str(path)) for path in waiting if path not in jobs]
    return " ".join(words)


def _group_url(run_url: str, records: Records) -> str:
    """Return the address of the runs' group, in the project of one of them."""
    project_url = run_url.partition("/runs/")[0]
    groups = [record["group"] for record in records.values() if record.get("group")]
    group = groups[0] if groups else ""
    return f"{project_url}/groups/{quote(group, safe='')}"
