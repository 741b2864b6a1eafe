"""navsim.score"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from navsim.api.options import Output
from navsim.common import log
from navsim.common.files import user_path, write_csv
from navsim.config.overrides import Overrides, as_texts
from navsim.config.run_config import RunConfig
from navsim.reports.pages.score import write_score_page
from navsim.reports.score import step_rows
from navsim.runs.checks import check_config
from navsim.scoring.score import Score, score_recordings
from navsim.storage.composing import Folder, Folders, RunComposer, composer_for
from navsim.storage.folder import RunFolder
from navsim.storage.out import check_free, choose_out, guarding_user_files


def score(
    recording: Folder,
    overrides: Overrides = (),
    *,
    config_dir: Folders = None,
    config_name: str | None = None,
    from_run: Folder | None = None,
    trust: bool = False,
) -> dict[str, Any]:
    """Score a real robot's recording under the reward.

    Args:
        recording: A ROS bag or a CSV file.
        overrides: Command-line strings, or a flat or nested dict.
        config_dir: One or more folders with your own config files.
        config_name: The primary config file, in place of navsim's.
        from_run: A saved run whose config to start from.
        trust: Whether to run the code that someone else's run or file holds.

    Returns:
        The content of score.json, and its folder as the key "out".
    """
    composer = composer_for(config_dir, config_name, from_run, trust)
    return run_score(composer, recording, as_texts(overrides)).to_json()


def run_score(composer: RunComposer, recording: Folder, texts: Sequence[str]) -> Output[Score]:
    """Run `score`, and return its typed result."""
    cfg = composer.compose(["init=null", *texts])
    path = user_path(recording)
    check_config(cfg)  # or a misspelt quantity would pass for one that was not recorded
    out = choose_out(cfg.settings.out, "score")
    check_free(out, "loose files")
    with log.collected_warnings() as warnings:
        result, replays = score_recordings(cfg, cfg.task.read_recording(path, cfg.settings.score))
    result = replace(result, warnings=list(warnings), simulated=_simulated(cfg, composer.run))
    with guarding_user_files(out, ["score.json", "steps.csv", "report.html"]):
        result.write(out / "score.json")
        write_csv(out / "steps.csv", step_rows(result, replays))
        write_score_page(out, path.absolute().name, result, replays, cfg.settings.gamma)
    return Output(result, out)


def _simulated(cfg: RunConfig, run: RunFolder | None) -> dict[str, float]:
    """Return the run's own means, if its task and its reward are still the config's."""
    if not (run and run.is_finished):
        return {}
    saved = run.config()
    current = cfg.to_dict()
    evaluation = run.result().eval
    if any(saved.get(part) != current.get(part) for part in ("task", "robot", "rewards", "gamma")):
        return {}
    saved_metrics = saved.get("metrics", {})
    current_metrics = current.get("metrics", {})
    means = {
        name: mean
        for name, mean in evaluation.metrics.items()
        if saved_metrics.get(name) == current_metrics.get(name)
    }
    return means | {f"reward/{name}": term.weighted for name, term in evaluation.terms.items()}
