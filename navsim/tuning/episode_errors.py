"""How far a run's means could lie from those of other episodes."""

import pandas as pd

from navsim.records.folder import RunFolder


def episode_errors(run: RunFolder, others: int) -> dict[str, float]:
    """The standard error of each mean's difference from that over `others` new episodes."""
    if not (file := run.path / "episodes.csv").is_file():
        return {}
    episodes = pd.read_csv(file, dtype={"outcome": str})
    rates = pd.get_dummies(episodes.pop("outcome"), dtype=float).add_suffix("_rate")
    table = pd.concat([episodes.rename(columns={"steps": "episode_length"}), rates], axis=1)
    # A benchmark plays its fixed list, however many were asked for.
    errors = table.sem().dropna() * (1 + max(len(table) / others, 1)) ** 0.5
    return {str(name): float(error) for name, error in errors.items()}
