"""navsim terms"""

from dataclasses import MISSING, fields, is_dataclass

from navsim.cli.arguments import Arguments
from navsim.cli.terminal import show
from navsim.config.compose import Composer
from navsim.registry import summary_line
from navsim.report.tables import Table
from navsim.reward.term import TERMS


def run(arguments: Arguments) -> int:
    recipe = Composer(arguments.config_dirs).compose(arguments.overrides)
    config = recipe.config
    with recipe.specimen() as env:
        quantities = [
            [name, str(q.shape), q.unit, q.frame, q.doc] for name, q in env.quantities.items()
        ]
    types = [
        [name, cls.kind, _parameters(cls), summary_line(cls)] for name, cls in sorted(TERMS.items())
    ]
    terms = config.rewards["terms"]
    aliases = [
        [f"rewards.{short}", f"rewards.terms.{long}", str(terms.get(term, {}).get(key))]
        for short, long in recipe.aliases.items()
        for term, _, key in [long.partition(".")]
    ]
    tables = [
        Table("Term types", ["type", "kind", "parameters", "raw value"], types, (0, 1, 2, 3)),
        Table(
            f"Quantities of {config.task['name']}, for each environment",
            ["quantity", "shape", "unit", "frame", "meaning"],
            quantities,
            (0, 1, 2, 3, 4),
        ),
        Table("Short names", ["short", "in full", "value"], aliases, (0, 1)),
    ]
    show(table for table in tables if table.rows)
    return 0


def _parameters(cls: type) -> str:
    own = fields(cls) if is_dataclass(cls) else ()
    return ", ".join(f.name if f.default is MISSING else f"{f.name}={f.default}" for f in own)
