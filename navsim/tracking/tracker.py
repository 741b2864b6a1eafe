"""One W&B run: of a training, or the summary of a sweep or a tune."""

import hashlib
import json
import secrets
import shutil
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any, Self

from navsim.common.files import read_json, write_json
from navsim.common.log import warn
from navsim.config.schema import WandbSettings
from navsim.tracking.client import PROJECT, client, client_settings, first_line, resolve_mode

INIT_SECONDS = 8
FINISH_SECONDS = 15
ID_FILE = "wandb.json"
UPLOADERS = ("filestream", "file transfer", "runfiles", "sender")  # the parts of the client


@dataclass(frozen=True)
class RunLabels:
    """What navsim calls a run, where its user names none."""

    name: str
    job_type: str
    group: str | None = None  # of a sweep. A name that the user gives then stands before its own


class Tracker:
    """Logs to one W&B run, and turns the client's errors into warnings.

    `record` says where the run went: online, offline, interrupted, failed or disabled.

    A training keeps one id for good. It logs its rows from the first, by their numbers, so that
    the client skips those that the server has already.
    """

    _server_is_down = False  # remembered, so that the jobs of a sweep do not each wait for it

    def __init__(
        self, settings: WandbSettings, folder: Path, labels: RunLabels, config: Mapping[str, Any]
    ) -> None:
        self.record: dict[str, Any] = {"mode": "failed", "url": None}
        self._run: Any = None
        self._folder = folder.absolute()
        self._steps = count()
        with self._tolerating_errors():
            mode = resolve_mode(settings)
            if mode == "disabled":
                self.record["mode"] = mode
                return
            options = self._options(settings, labels) | {"config": dict(config)}
            self.record["group"] = options["group"]
            if mode == "online" and not Tracker._server_is_down:
                self._start_online(options)
            if self._run is None:
                self._start("offline", options | {"resume": None})

    @property
    def is_on(self) -> bool:
        return self._run is not None

    def log(self, row: Mapping[str, Any]) -> None:
        if self._run:
            with self._tolerating_errors():
                self._run.log(dict(row), step=next(self._steps), commit=True)

    def summarise(self, values: Mapping[str, Any]) -> None:
        if self._run:
            with self._tolerating_errors():
                self._run.summary.update(dict(values))

    def log_media(self, media: Mapping[str, Any]) -> None:
        """Log the media in one row.

        Each is a GIF or a page by its path, a table's rows, or a Plotly figure.
        """
        media = {key: value for key, value in media.items() if value is not None}
        if self._run and media:
            with self._tolerating_errors():
                self.log({key: _as_media(value) for key, value in media.items()})

    def log_model(self, files: Sequence[Path], metadata: Mapping[str, Any]) -> None:
        """Upload a policy's files as an artifact."""
        if self._run:
            with self._tolerating_errors():
                artifact = client().Artifact(f"policy-{self._run.id}", "model", metadata=metadata)
                for file in files:  # immutable, or a copy is kept outside the run's folder
                    name = file.absolute().relative_to(self._folder).as_posix()
                    artifact.add_file(
                        str(file.absolute()), name, skip_cache=True, policy="immutable"
                    )
                self._run.log_artifact(artifact)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        if self._run:
            with self._tolerating_errors():
                debug_log = Path(self._run.settings.log_internal)
                self._run.finish(exit_code=0 if error is None else 1)
                if self.record["mode"] == "online":
                    refusal = _refusal_in(debug_log)
                    if refusal:
                        raise ConnectionError(refusal)

    def _options(self, settings: WandbSettings, labels: RunLabels) -> dict[str, Any]:
        """Return the options for the client. What is None is left to it."""
        configured = client_settings()
        name = settings.name or configured.run_name
        if name and labels.group:
            name = f"{name}/{labels.name}"
        elif not name:
            name = None if configured.sweep_id else labels.name  # a W&B sweep names its own runs
        options = {
            "project": settings.project or configured.project or PROJECT,
            "entity": settings.entity,
            "name": name,
            "group": settings.group or configured.run_group or labels.group,
            "job_type": configured.run_job_type or labels.job_type,
            "tags": settings.tags or None,
            "notes": settings.notes,
            "dir": self._folder,  # in full, since W&B's service may have been started elsewhere
        }
        if labels.job_type != "train":
            return options
        file = self._folder / ID_FILE
        if file.is_file():
            return options | {"id": read_json(file, "id")["id"], "resume": "allow"}
        run_id = configured.run_id or secrets.token_hex(5)
        write_json(file, {"id": run_id})
        return options | {"id": run_id}

    def _start_online(self, options: dict[str, Any]) -> None:
        """Start an online run. If the server cannot be reached, warn and start none."""
        try:
            self._start("online", options)
            self.record["url"] = self._run.url
        except Exception as error:
            Tracker._server_is_down = True
            warn(f"W&B cannot be reached ({first_line(error)}). Logging offline.")
            if client().setup().most_recent_active_run is None:  # none of the caller's would end
                client().teardown()  # or its service keeps the id, and refuses it offline

    def _start(self, mode: str, options: dict[str, Any]) -> None:
        """Start the W&B run."""
        # This record will have all that the server lacks. Syncing an earlier one would double it.
        shutil.rmtree(self._folder / "wandb", ignore_errors=True)
        settings = client().Settings(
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
        self._run = client().init(mode=mode, reinit="create_new", settings=settings, **options)
        self.record["mode"] = mode
        self._run.define_metric("*", step_metric="env_steps")

    @contextmanager
    def _tolerating_errors(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            warn(f"W&B failed ({first_line(error)}). The run's own files are whole.")
            if self.record["mode"] == "online":
                self.record["mode"] = "interrupted"


def _as_media(value: Any) -> Any:
    wandb = client()
    if isinstance(value, Path):
        if value.suffix == ".html":
            return wandb.Html(value, inject=False)
        return wandb.Video(str(value), format="gif")
    if isinstance(value, list):
        columns = list(dict.fromkeys(column for row in value for column in row))
        cells = [[row.get(column) for column in columns] for row in value]
        return wandb.Table(columns=columns, data=cells)
    return wandb.Plotly(value)


def _refusal_in(debug_log: Path) -> str:
    """Return why an upload was refused, if one was.

    The client then finishes as usual, and only its log tells.
    """
    if not debug_log.is_file():
        return ""
    for line in debug_log.read_text("utf-8", "replace").splitlines():
        if '"level":"ERROR' in line:
            message: str = json.loads(line)["msg"]
            if message.startswith(UPLOADERS):
                return message
    return ""


def publish_summary(
    settings: WandbSettings,
    out: Path,
    group: str,
    config: Mapping[str, Any],
    content: Mapping[str, Any],
    log: Callable[[Tracker], None],
) -> dict[str, Any]:
    """Log a summary, unless this content has been logged in full already. Return where it went."""
    receipt = out / ID_FILE
    digest = hashlib.sha256(json.dumps(content).encode()).hexdigest()
    if receipt.is_file():
        earlier = read_json(receipt)
        if earlier.get("content") == digest:
            return dict(earlier["record"])
    receipt.unlink(missing_ok=True)
    labels = RunLabels(name="summary", job_type="summary", group=group)
    with Tracker(settings, out, labels, {**config, "variant": "summary"}) as tracker:
        if tracker.is_on:
            log(tracker)
    if tracker.is_on:
        write_json(receipt, {"content": digest, "record": tracker.record})
    return tracker.record
