"""report.html: one file, which asks nothing of the network."""

import json
import re
import shlex
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict
from html import escape
from importlib.resources import files
from itertools import zip_longest
from pathlib import Path
from typing import Any

from navsim.records.folder import RunFolder
from navsim.records.replays import Replay, load_replays
from navsim.report import tables
from navsim.report.charts import Band, bands, curve_sections, replay_data
from navsim.report.tables import Data
from navsim.storage import write_text

REPLAY_BYTES = 3_000_000


def write_run_page(run: RunFolder, folder: Path | None = None) -> Path:
    result, gamma = run.result(), run.config()["gamma"]
    replays = _commonest_first(run)
    return _write(
        folder or run.path,
        title=f"Run: {run.path.absolute().name}",
        subtitle=f"{result['task']}, seed {result['seed']}, "
        f"{result['steps']:,} steps in {result['sim']}",
        answer=tables.run_answer(result),
        tables=[asdict(table) for table in tables.run_tables(result)],
        sections=curve_sections({"this run": bands([run.rows()])}),
        replays=_within_budget(replay_data(f"episode {r.seed}", r, gamma) for r in replays),
    )


def write_sweep_page(
    folder: Path,
    summary: Data,
    runs: Mapping[str, Sequence[RunFolder]],
    curves: Mapping[str, Mapping[str, Band]],
) -> Path:
    drawn = [asdict(table) for table in tables.sweep_tables(summary)]
    compare = summary["compare"]
    examples = [_examples(name, its) for name, its in runs.items()]
    count = sum(map(len, runs.values()))
    return _write(
        folder,
        title=f"Sweep: {folder.absolute().name}",
        subtitle=f"{len(runs)} variants, {count} runs. Bands and bars: 95% intervals over seeds.",
        answer=tables.sweep_answer(summary),
        tables=drawn[:1],
        comparison={
            "metric": compare,
            "isRate": tables.is_rate(compare),
            "variants": [
                {"name": v["name"], **v["metrics"][compare]}
                for v in summary["variants"]
                if compare in v["metrics"]
            ],
        },
        sections=curve_sections(curves),
        # Every variant's commonest outcome comes first, in case the budget runs out.
        replays=sorted(
            _within_budget(data for rank in zip_longest(*examples) for data in rank if data),
            key=lambda data: list(runs).index(data["variant"]),
        ),
        appendix=drawn[1:],
    )


def write_audit_page(folder: Path, audit: Data, replays: Mapping[str, Replay]) -> Path:
    findings = [
        {
            **finding,
            "mends": [{**m, "command": shlex.join(m["overrides"])} for m in finding["mends"]],
        }
        for finding in audit["findings"]
    ]
    return _write(
        folder,
        title=f"Audit: {audit['task']}",
        subtitle=", ".join(f"{term} {weight:g}" for term, weight in audit["weights"].items()),
        answer=tables.audit_answer(audit),
        findings=findings,
        tables=[asdict(tables.audit_table(audit))],
        replays=_within_budget(replay_data(n, r, audit["gamma"]) for n, r in replays.items()),
        sideBySide=len(replays) > 1,
    )


def _commonest_first(run: RunFolder) -> list[Replay]:
    shares = run.result()["eval"]["outcomes"]
    replays = load_replays(run.path / "trajectories.npz")
    return sorted(replays, key=lambda replay: -shares[replay.outcome])


def _examples(variant: str, runs: Sequence[RunFolder]) -> Iterable[dict[str, Any]]:
    """One episode of each outcome that any seed had."""
    seen = set()
    for run in runs:
        seed = run.result()["seed"]
        for replay in _commonest_first(run):
            if replay.outcome not in seen:
                seen.add(replay.outcome)
                label = f"{variant}, seed {seed}"
                yield {**replay_data(label, replay, run.config()["gamma"]), "variant": variant}


def _within_budget(replays: Iterable[dict[str, Any]]) -> list[dict[str, Any]]:
    kept, size = [], 0
    for replay in replays:
        kept.append(replay)
        if (size := size + len(_as_script(replay))) > REPLAY_BYTES:
            break
    return kept


def _as_script(data: Any) -> str:
    """JSON that no text inside can break out of."""
    return json.dumps(data, separators=(",", ":")).replace("<", "\\u003c")


def _write(folder: Path, **data: Any) -> Path:
    own = files(__package__)
    parts = {
        "title": escape(data["title"]),
        "data": _as_script(data),
        "plotly": (files("plotly") / "package_data" / "plotly.min.js").read_text("utf-8"),
        **{name: (own / name).read_text("utf-8") for name in ("page.css", "replay.js", "page.js")},
    }
    template = (own / "page.html").read_text("utf-8")
    write_text(folder / "report.html", re.sub(r"\{\{(\S+?)\}\}", lambda m: parts[m[1]], template))
    return folder / "report.html"
