"""Hydra's own flags: where the config comes from, and showing it in place of running."""

import os
import sys
from collections.abc import Mapping, Sequence
from typing import Any

import click
import yaml

from navsim.common.errors import ConfigError
from navsim.common.secrets import concealed
from navsim.common.tree import flatten, merge, nest
from navsim.config.app import hydra_app, one_line_errors
from navsim.config.draft import Draft
from navsim.config.selection import PRIMARY
from navsim.storage.composing import RunComposer, composer_for
from navsim.sweeps.grid import Grid

PARTS = ("job", "hydra", "all")
TOPICS = ("all", "config", "defaults", "defaults-tree", "plugins", "searchpath")
SOURCES = ("config_dir", "config_name", "from_run", "trust")
# What each of these flags means when it has no value.
BARE = {"--cfg": ["--cfg=job", "--resolve"], "--info": ["--info=all"], "-i": ["--info=all"]}

config_dir_option = click.option(
    "-cd",
    "--config-dir",
    "-cp",
    "--config-path",
    "config_dir",
    multiple=True,
    metavar="DIR",
    help="Look there first for presets, scenes, robots, experiments and groups of your own.",
)
trust_option = click.option(
    "--trust",
    is_flag=True,
    help="Run the code, and use the W&B settings, of a run or a model that is not your own.",
)
config_name_option = click.option(
    "-cn", "--config-name", metavar="NAME", help="Your own primary config."
)
from_option = click.option(
    "--from", "from_run", metavar="RUN", help="Start from that run's config and plugins."
)
OPTIONS = (
    config_dir_option,
    trust_option,
    config_name_option,
    from_option,
    click.option(
        "-c", "--cfg", type=click.Choice(PARTS), help="Print the config, and do nothing else."
    ),
    click.option("--resolve", is_flag=True, help="With --cfg, resolve interpolations."),
    click.option("-p", "--package", metavar="KEY", help="With --cfg, print only that part."),
    click.option(
        "-i",
        "--info",
        type=click.Choice(TOPICS),
        metavar="[TOPIC]",
        help=f"Print what Hydra knows of: {', '.join(TOPICS)}.",
    ),
)


class HydraCommand(click.Command):
    """A command that composes a config."""

    def __init__(self, *arguments: Any, **settings: Any) -> None:
        super().__init__(*arguments, **settings)
        for option in OPTIONS:
            option(self)

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        # These flags may stand alone, and must not take the next override for their value.
        """Parse the arguments, without letting a bare flag take the next override for its value."""
        words = []
        for word, following in zip(args, [*args[1:], ""], strict=False):
            if word in BARE and following not in PARTS + TOPICS:
                words += BARE[word]
            else:
                words.append(word)
        return super().parse_args(ctx, words)

    def invoke(self, ctx: click.Context) -> Any:
        """Run the command or, with --cfg or --info, print what they ask for instead."""
        cfg = ctx.params.pop("cfg")
        resolve = ctx.params.pop("resolve")
        package = ctx.params.pop("package")
        info = ctx.params.pop("info")
        if (resolve or package) and not cfg:
            raise ConfigError("--resolve and --package go with --cfg. Add --cfg job.")
        if not (cfg or info):
            return super().invoke(ctx)
        composer = composer_for(**{name: ctx.params[name] for name in SOURCES})
        draft = composer.draft(Grid.of(composer, ctx.params["overrides"]).first)
        with hydra_app(composer.config_dirs, draft.edit) as app, one_line_errors():
            assert app.hydra
            if info:
                app.hydra.show_info(info, composer.primary, draft.overrides)
            elif cfg == "job":
                _print_job(draft, package, resolve)
            else:
                app.hydra.show_cfg(composer.primary, draft.overrides, cfg, package, resolve)
        return 0


def checked_composer(
    overrides: Sequence[str], sources: Mapping[str, Any]
) -> tuple[RunComposer, Draft]:
    """Return a composer and its first draft. That is checked before torch is imported."""
    composer = composer_for(**sources)
    draft = composer.draft(Grid.of(composer, overrides).first)
    draft.check_settings()
    return composer, draft


def complete(request: str, commands: Sequence[str]) -> None:
    """Answer a request for shell completion: of commands here, and of overrides through Hydra."""
    if request.startswith("query"):
        program, _, rest = os.environ.get("COMP_LINE", "").partition(" ")
        command, space, rest = rest.lstrip().partition(" ")
        if not space:
            print(*(name for name in commands if name.startswith(command)), sep="\n")
            return
        if sys.version_info >= (3, 14):  # whose argparse refuses Hydra 1.3's parser
            return
        *before, last = rest.split(" ")
        overrides = [word for word in before if "=" in word]
        os.environ["COMP_LINE"] = " ".join([program, *overrides, last])
    with hydra_app(()) as app:
        assert app.hydra
        try:
            app.hydra.shell_completion(PRIMARY, [request])
        except ValueError:
            raise ConfigError("Write: navsim -sc install=bash, or zsh or fish.") from None


def _print_job(draft: Draft, package: str | None, resolve: bool) -> None:
    """Print the checked config or, while it has missing values, what there is so far."""
    tree = concealed(draft.resolved)
    if "???" not in flatten(tree).values():
        variables = {key: value for key, value in tree.items() if key in draft.user_variables}
        tree = variables | draft.check().to_dict()
    if not resolve:
        written = flatten(draft.written)
        interpolations = [nest(key, value) for key, value in written.items() if "${" in str(value)]
        tree = merge(tree, *interpolations)
    shown = _part_of(tree, package) if package else tree
    text = yaml.safe_dump(shown, sort_keys=False, allow_unicode=True)
    print(text.removesuffix("...\n"), end="")


def _part_of(tree: Any, package: str) -> Any:
    """Return the part of a config that --package names."""
    for key in package.replace("_global_", "").split("."):
        if not key:
            continue
        if not isinstance(tree, dict) or key not in tree:
            raise ConfigError(
                f"The config has no '{package}'. Leave --package out to see all of it."
            )
        tree = tree[key]
    return tree
