"""Weights & Biases. It shows what the run folder holds, and its troubles never stop a run."""

import netrc
import os
import shlex
import shutil
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from navsim.config.schema import WandbSettings
from navsim.progress import log

INIT_SECONDS, FINISH_SECONDS = 8, 15


def _wandb() -> Any:
    os.environ.setdefault("WANDB_ERROR_REPORTING", "false")  # its telemetry
    import wandb  # a second to import, which wandb.mode=disabled need not spend

    return wandb


def resolve_mode(mode: str) -> str:
    """`auto` as a real mode. It asks no server and never prompts."""
    if mode == "auto":
        mode = os.environ.get("WANDB_MODE") or ("online" if _is_logged_in() else "offline")
    return {"dryrun": "offline", "run": "online"}.get(mode, mode)


def _is_logged_in() -> bool:
    settings = _wandb().Settings()
    settings.update_from_system_settings()
    settings.update_from_env_vars(dict(os.environ))
    if settings.api_key or settings.identity_token_file:
        return True
    home = [Path.home() / name for name in (".netrc", "_netrc")]
    for path in [Path(os.environ["NETRC"]).expanduser()] if os.environ.get("NETRC") else home:
        with suppress(OSError, ValueError, netrc.NetrcParseError):
            return urlsplit(settings.base_url).netloc in netrc.netrc(path).hosts
    return False


def sync_command(folder: Path, pattern: str = "") -> str:
    """The command that uploads the runs kept under `folder`."""
    beside_python = Path(sys.executable).with_name("wandb")
    program = "wandb" if shutil.which("wandb") or not beside_python.exists() else beside_python
    places = dict.fromkeys([pattern, ""])
    runs = [
        f"{shlex.quote(str(folder))}/{p}wandb/*run-2*"
        for p in places
        if any(folder.glob(f"{p}wandb"))
    ]
    return " ".join([shlex.quote(str(program)), "sync", *runs])


class Tracker:
    """One W&B run. `record` says where it went."""

    _server_is_down = False  # remembered, so that the jobs of a sweep do not each wait for it

    def __init__(self, settings: WandbSettings, folder: Path, **identity: Any) -> None:
        self.record: dict[str, Any] = {"mode": resolve_mode(settings.mode), "url": None}
        self._run: Any = None
        if self.record["mode"] == "disabled":
            return
        # An earlier attempt's rows are logged again, so syncing its record would double them.
        shutil.rmtree(folder / "wandb", ignore_errors=True)
        project = settings.project or os.environ.get("WANDB_PROJECT") or "navsim"
        # In full, since W&B's service may have been started in another directory.
        options = {
            "project": project,
            "entity": settings.entity,
            "dir": folder.absolute(),
        } | identity
        if self.record["mode"] != "offline":
            self._start_online(options)
        if self._run is None:
            self.record["mode"] = "offline"
            with self._tolerating_errors():
                self._start("offline", options)

    def log(self, row: Mapping[str, Any]) -> None:
        if self._run:
            with self._tolerating_errors():
                self._run.log(dict(row))

    def summarise(self, values: Mapping[str, Any]) -> None:
        if self._run:
            with self._tolerating_errors():
                self._run.summary.update(dict(values))

    def log_video(self, key: str, gif: Path) -> None:
        if self._run:
            self.log({key: _wandb().Video(str(gif), format="gif")})

    def log_table(self, key: str, rows: Sequence[Mapping[str, Any]]) -> None:
        if self._run:
            columns = list(dict.fromkeys(column for row in rows for column in row))
            data = [[row.get(column) for column in columns] for row in rows]
            self.log({key: _wandb().Table(columns=columns, data=data)})

    @property
    def is_on(self) -> bool:
        return self._run is not None

    def __enter__(self) -> "Tracker":
        return self

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        if self._run:
            with self._tolerating_errors():
                self._run.finish(exit_code=0 if error is None else 1)

    def _start_online(self, options: dict[str, Any]) -> None:
        if not _is_logged_in():
            log.warning("You are not logged in to W&B, so this run is logged offline.")
        elif not Tracker._server_is_down:
            try:
                self._start("online", options)
                self.record["url"] = self._run.url
            except Exception as error:
                Tracker._server_is_down = True
                shutil.rmtree(options["dir"] / "wandb", ignore_errors=True)
                log.warning("W&B cannot be reached (%s). Logging offline.", _first_line(error))

    def _start(self, mode: str, options: dict[str, Any]) -> None:
        wandb = _wandb()
        settings = wandb.Settings(
            silent=True,
            console="off",
            init_timeout=INIT_SECONDS,
            finish_timeout=FINISH_SECONDS,
            finish_timeout_raises=True,
            # provenance.json has these, and gathering them costs a second a run.
            x_disable_stats=True,
            x_disable_machine_info=True,
            x_save_requirements=False,
            disable_git=True,
        )
        self._run = wandb.init(mode=mode, reinit="create_new", settings=settings, **options)
        self._run.define_metric("*", step_metric="env_steps")

    @contextmanager
    def _tolerating_errors(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            log.warning("W&B failed (%s). The run's own files are whole.", _first_line(error))
            self.record["mode"] = "interrupted"


def _first_line(error: Exception) -> str:
    return (str(error).strip().splitlines() or [type(error).__name__])[0][:160]
