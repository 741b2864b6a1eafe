"""Whether a test's maps or worlds are ones that the policy never trained on."""

from navsim.common.files import file_hash
from navsim.common.log import warn
from navsim.config.run_config import MODEL, RunConfig
from navsim.runs.folder import RunFolder


def trained_files(cfg: RunConfig) -> list[str]:
    """Return the hashes of the scene's files that training sees, or saw in the run in `init`."""
    seen = set(_scene_files(cfg.hashes["files"])) - _held_out(cfg)
    if cfg.init:
        seen |= _trained_by(RunFolder(cfg.init), cfg)
    return sorted(seen)


def leaked_test_files(cfg: RunConfig, run: RunFolder) -> list[str]:
    """Return a warning if the run trained on a file that the config holds out for its test."""
    held_out = _held_out(cfg)
    return _overlap_warning(held_out, _trained_by(run, cfg), "held-out files")


def is_unseen(cfg: RunConfig, run: RunFolder) -> bool:
    """Return whether the config's maps or worlds are other than the run's, so that all are played.

    It warns if the run trained on some that will be played.
    """
    now = _scene_files(cfg.hashes["files"])
    differs = now != _scene_files(run.provenance()["files"])
    if differs:
        notes = _overlap_warning(set(now), _trained_by(run, cfg), "files")
    else:
        notes = leaked_test_files(cfg, run)
    for note in notes:
        warn(note)
    return differs


def _overlap_warning(tested: set[str], trained: set[str], what: str) -> list[str]:
    shared = tested & trained
    if not shared:
        return []
    files = f"{len(shared)} of the scene's {len(tested)} {what}"
    return [f"{files} were also the run's, so this is not a held-out test."]


def _trained_by(run: RunFolder, cfg: RunConfig) -> set[str]:
    """Return the hashes of the files that a run trained on, as far as it recorded that."""
    provenance = run.provenance()
    if "trained_files" in provenance:
        return set(provenance["trained_files"])
    files = _scene_files(provenance["files"])
    holdouts = [config.get("scene", {}).get("holdout") for config in (run.config(), cfg.to_dict())]
    is_split_alike = files == _scene_files(cfg.hashes["files"]) and holdouts[0] == holdouts[1]
    return set(files) - _held_out(cfg) if is_split_alike else set(files)


def _held_out(cfg: RunConfig) -> set[str]:
    return {file_hash(path) for path in cfg.task.held_out_files()}


def _scene_files(hashes: dict[str, str]) -> list[str]:
    return [digest for name, digest in hashes.items() if not name.startswith(MODEL)]
