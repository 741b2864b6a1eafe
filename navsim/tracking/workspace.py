"""A saved view of a W&B project, with panels for a config's terms."""

from typing import Any

from navsim.config.run_config import RunConfig

NAME = "navsim rewards"
VIEW = "navsimterms"  # in its address. A fixed one lets a later call find it
TABLES = ("effects", "answer")  # in the summary run of a sweep


def sections(cfg: RunConfig, outcomes: list[str], metrics: list[str]) -> dict[str, list[str]]:
    """Return each section's panels.

    Each panel is a logged key, or a regular expression that begins with ^.
    """
    terms = list(cfg.reward.terms)
    rates = [f"{name}_rate" for name in outcomes]
    panels_by_title = {
        "Effects": [*TABLES],
        "All weighted terms": ["^reward/", "episode/return"],
        "Influence": ["^influence/"],
        "Outcomes": [*(f"outcome/{name}" for name in outcomes), "episode/length"],
        "Validation": [f"validation/{key}" for key in (*rates, "return", "episode_length")],
        "Each term": [f"reward/{name}" for name in terms],
        "Raw terms": [f"reward_raw/{name}" for name in terms],
        "Metrics": [f"metric/{name}" for name in metrics],
        "Weights": ["^weight/"],
        "Requirements": ["^margin/"] if cfg.settings.require else [],
        "Curricula": [f"curriculum/{name}" for name in cfg.settings.curriculum],
    }
    return {title: panels for title, panels in panels_by_title.items() if panels}


def save_view(entity: str, project: str, app_url: str, panels: dict[str, list[str]]) -> str:
    """Save the view, and return its address."""
    import wandb_workspaces.workspaces as ws

    try:
        view = ws.Workspace.from_url(f"{app_url.rstrip('/')}/{entity}/{project}?nw={VIEW}")
    except ValueError as error:
        is_view_missing = str(error).startswith("Workspace")  # and not the whole project
        if not is_view_missing:
            raise
        view = ws.Workspace(entity=entity, project=project, name=NAME)
        view._internal_name = f"nw-{VIEW}-v"  # the library has no other way to choose or find one
    view.sections = [
        ws.Section(name=title, panels=list(map(_panel, keys)), is_open=True)
        for title, keys in panels.items()
    ]
    view.settings = ws.WorkspaceSettings(x_axis="env_steps", max_runs=100)
    view.runset_settings = ws.RunsetSettings(groupby=[ws.Config("variant")])
    return str(view.save().url)


def _panel(key: str) -> Any:
    """Return a table, or a line plot of a logged key or of all that match a regular expression."""
    from wandb_workspaces.reports.v2 import interface as wr

    if key in TABLES:
        return wr.WeavePanelSummaryTable(table_name=key)
    lines: dict[str, Any] = {"metric_regex": key} if key.startswith("^") else {"y": [key]}
    return wr.LinePlot(
        title=key.strip("^/"),
        x="env_steps",
        groupby_aggfunc="mean",
        groupby_rangefunc="stderr",
        **lines,
    )
