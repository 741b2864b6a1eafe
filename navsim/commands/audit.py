"""navsim.audit"""

from typing import Any

from navsim.audits.auditor import full_audit
from navsim.audits.search import searched_behaviours
from navsim.commands.notices import show_reward
from navsim.commands.options import Folder, Folders, composer_for
from navsim.config.overrides import Overrides, as_texts
from navsim.progress import progress_bar
from navsim.records.out import check_free, choose_out
from navsim.reports.audit import write_audit_page
from navsim.runs.checks import check_recipe, check_training
from navsim.storage import claim, read_json, write_json


def audit(
    overrides: Overrides = (),
    *,
    progress: bool | None = None,
    config_dir: Folders = None,
    config_name: str | None = None,
    from_run: Folder | None = None,
) -> dict[str, Any]:
    """Look for loopholes. Returns audit.json, with `out`; a loophole is a verdict, not an error."""
    composer, texts = composer_for(config_dir, config_name, from_run), as_texts(overrides)
    recipe, searched = composer.compose(texts), {}
    check_recipe(recipe, sim := recipe.audit_sim)
    check_free(out := choose_out(recipe.config.out, "audit"), "an audit")
    show_reward(recipe)
    if recipe.config.audit.search:
        # It trains in the audit's simulator, on the budget that suits that.
        more = [f"sim={sim}", f"eval.sim={sim}", "eval.video=false", "eval.gui=false"]
        check_training(training := composer.compose([*texts, *more]))
        with progress_bar("searching", progress) as advance:
            searched = searched_behaviours(training, advance)
    found = full_audit(recipe, searched)
    with claim(out):
        write_json(out / "audit.json", found.to_dict())
        result = read_json(out / "audit.json")
        write_audit_page(out, result, found.replays())
    return {**result, "out": str(out)}
