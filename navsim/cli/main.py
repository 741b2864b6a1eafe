"""Runs a command, and turns every expected error into one line and an exit status."""

import gc
import os
import sys
from collections.abc import Sequence

import click

from navsim.cli.agent import as_overrides
from navsim.cli.commands import program
from navsim.common.errors import (
    ConfigError,
    RewardError,
    SimulationError,
    Terminated,
    suggest,
)
from navsim.common.secrets import hidden
from navsim.reports.terminal import printing_messages


def program_main() -> int:
    """Run `main` in a process that does nothing else, and so can collect less garbage."""
    # Importing torch makes many objects and no garbage. Looking for it, then and at exit, is slow.
    gc.set_threshold(100_000)
    status = main()
    gc.freeze()
    return status


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command line, which is `sys.argv` by default, and return its exit status."""
    words = list(sys.argv[1:] if argv is None else argv)
    if not words or words[0] == "help":
        words = [*words[1:], "--help"]
    try:
        with printing_messages():
            return _run(words)
    except click.NoSuchOption as error:
        options = error.ctx.command.params if error.ctx else []
        known = [name for option in options for name in option.opts if name.startswith("--")]
        fix = suggest(error.option_name, known)
        return _fail(f"There is no option '{error.option_name}'. {fix}", 2)
    except click.UsageError as error:
        return _fail(" ".join(error.format_message().split()), 2)
    except ConfigError as error:
        return _fail(str(error), 2)
    except (RewardError, SimulationError, FloatingPointError) as error:
        return _fail(str(error), 1)
    except MemoryError:
        return _fail("Out of memory. Lower num_envs or workers, and run the command again.", 1)
    except BrokenPipeError:  # as in `navsim terms | head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except OSError as error:
        where = f"{error.filename}: " if error.filename else ""
        cause = error.strerror or error
        return _fail(f"{where}{cause}. Finished work is intact; fix that and run again.", 1)
    except KeyboardInterrupt as interruption:
        print(f"\nInterrupted. {interruption}".rstrip(), file=sys.stderr)
        return 143 if isinstance(interruption, Terminated) else 130


def _run(words: list[str]) -> int:
    command = program.commands.get(words[0])
    if command:
        words = as_overrides(words, [name for option in command.params for name in option.opts])
    try:
        # Not click's own `main`, which would swallow the advice that comes with an interruption.
        with program.make_context("navsim", words) as context:
            return int(program.invoke(context))
    except click.exceptions.Exit as done:
        return done.exit_code


def _fail(message: str, status: int) -> int:
    print(f"error: {hidden(message)}", file=sys.stderr)
    return status
