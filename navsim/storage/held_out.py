"""Whether a test's maps or worlds are ones that the policy never trained on."""

from navsim.common.files import file_hash
from navsim.common.log import warn
from navsim.common.tree import Tree
from navsim.config.run_config import MODEL, RunConfig
from navsim.env.types import Setup, Split
from navsim.storage.folder import RunFolder


def trained_files(cfg: RunConfig) -> list[str]:
    """Return the hashes of the scene's files that training sees, or saw in the run in `init`."""
    seen = _worlds(cfg, "train")
    if cfg.init:
        seen |= _trained_by(RunFolder(cfg.init), cfg)
    return sorted(seen)


def leaked_test_files(cfg: RunConfig, run: RunFolder) -> list[str]:
    """Return a warning if the run trained on a file that the config holds out for its test."""
    return _overlap_warning(_held_out(cfg), _trained_by(run, cfg))


def is_unseen(cfg: RunConfig, run: RunFolder) -> bool:
    """Return whether the config's maps or worlds are other than the run's, so that all are played.

    Warn if the run trained on some that will be played.
    """
    differs = _scene_files(cfg.hashes["files"]) != _scene_files(run.provenance()["files"])
    tested = _worlds(cfg, "test", unseen=differs)
    trained = _trained_by(run, cfg)
    never_held_any_out = not differs and not _held_out(cfg) and tested <= trained
    if not never_held_any_out:
        for note in _overlap_warning(tested, trained):
            warn(note)
    return differs


def _overlap_warning(tested: set[str], trained: set[str]) -> list[str]:
    shared = tested & trained
    if not shared:
        return []
    worlds = f"{len(shared)} of the test's {len(tested)} worlds"
    return [f"The run trained on {worlds}, so this is not a held-out test."]


def _trained_by(run: RunFolder, cfg: RunConfig) -> set[str]:
    """Return the hashes of the files that a run trained on, as far as it recorded that."""
    provenance = run.provenance()
    if "trained_files" in provenance:
        return set(provenance["trained_files"])
    files = _scene_files(provenance["files"])
    has_same_holdout = _holdout(run.config()) == _holdout(cfg.to_dict())
    if files == _scene_files(cfg.hashes["files"]) and has_same_holdout:
        return set(files) - _held_out(cfg)
    return set(files)


def _holdout(config: Tree) -> object:
    return config.get("scene", {}).get("holdout")


def _held_out(cfg: RunConfig) -> set[str]:
    """Return the hashes of the worlds that are tested on and never trained on."""
    return _worlds(cfg, "test") - _worlds(cfg, "train")


def _worlds(cfg: RunConfig, split: Split, unseen: bool = False) -> set[str]:
    """Return the hashes of the worlds that a split plays."""
    setup = Setup(cfg.eval_sim, 1, split, unseen)
    return {file_hash(path) for path in cfg.task.worlds_played(setup)}


def _scene_files(hashes: dict[str, str]) -> list[str]:
    """Return the hashes of the scene's files, without those of the robot's model."""
    return [digest for name, digest in hashes.items() if not name.startswith(MODEL)]
