"""navsim audit"""

import shlex

from navsim.cli.arguments import Arguments
from navsim.cli.briefing import show_config, show_reward
from navsim.cli.terminal import say, show
from navsim.config.compose import Composer
from navsim.errors import ConfigError
from navsim.storage import claim, write_json

STYLES = {"loophole": "red", "fragile": "yellow"}
AN_AUDIT: tuple[set[str], ...] = (set(), {"audit.json"}, {"audit.json", "report.html"})


def run(arguments: Arguments) -> int:
    composer = Composer(arguments.config_dirs, arguments.from_run)
    recipe = composer.compose(arguments.overrides)
    if arguments.show_config:
        return show_config(recipe)
    # These load torch, which a misspelt key should not have to wait for.
    from navsim.audit.auditor import full_audit
    from navsim.audit.search import search_overrides
    from navsim.config.trial import try_out, try_training
    from navsim.report.audit import audit_answer, audit_table, write_audit_page

    try_out(recipe, recipe.audit_sim)
    if recipe.config.audit.search:
        try_training(composer.compose(arguments.overrides, search_overrides(recipe)))
    out = recipe.out("audit")
    if out.is_file() or {path.name for path in out.glob("[!.]*")} not in AN_AUDIT:
        raise ConfigError(f"{out} is in use, and is not an audit. Choose another out.")
    show_reward(recipe)
    if recipe.config.audit.search:
        say("Training two policies to search for loopholes.")
    audit = full_audit(recipe, lambda more: composer.compose(arguments.overrides, more))
    data = audit.to_dict()
    with claim(out):
        write_json(out / "audit.json", data)
        page = write_audit_page(out, data, audit.replays())

    show([audit_table(data)])
    offered: set[str] = set()
    for finding in audit.findings:
        say("")
        say(f"{finding.severity}: {finding.message}", style=STYLES.get(finding.severity))
        for mend in finding.mends:
            command = shlex.join(mend.overrides)
            text = "(as above)" if command in offered else f"(then {mend.verdict})\n      {command}"
            say(f"  mend: {mend.summary} {text}")
            offered.add(command)
    say("", *audit_answer(data), style="bold")
    say(f"Report: {page}")
    return 1 if data["verdict"] in ("loophole", "unknown") else 0
