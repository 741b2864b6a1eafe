"""Runs a command, and turns every expected error into one line and an exit status."""

import os
import sys
from collections.abc import Sequence
from importlib import import_module

from navsim.cli.arguments import parse_arguments, usage
from navsim.errors import ConfigError, RewardError


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    if not words or words[0] == "help" or {"-h", "--help"} & set(words):
        print(usage())
        return 0
    if words[0] == "--version":
        from importlib.metadata import version

        print(f"navsim {version('navsim-lab')}")
        return 0
    try:
        arguments = parse_arguments(words)
        with import_module("navsim.cli.terminal").showing_notices():
            status: int = import_module(f"navsim.cli.{arguments.command}").run(arguments)
        return status
    except ConfigError as error:
        return _fail(str(error), 2)
    except (RewardError, FloatingPointError) as error:
        return _fail(str(error), 1)
    except BrokenPipeError:  # as in `navsim terms | head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except OSError as error:
        where = f"{error.filename}: " if error.filename else ""
        return _fail(
            f"{where}{error.strerror or error}. Finished work is intact; mend that and run again.",
            1,
        )
    except KeyboardInterrupt as interruption:
        print(f"\nInterrupted. {interruption}".rstrip(), file=sys.stderr)
        return 130


def _fail(message: str, status: int) -> int:
    print(f"error: {message}", file=sys.stderr)
    return status
