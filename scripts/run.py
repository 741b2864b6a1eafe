#!/usr/bin/env python3
"""Sets navsim up in .venv the first time, then runs it.

    python scripts/run.py train [overrides]    or any other navsim command
    python scripts/run.py test [pytest options]  add -m slow for the long ones
    python scripts/run.py lint
    python scripts/run.py install EXTRA        which a command that needs one does by itself
    python scripts/run.py benchmark [options]  or survey
    python scripts/run.py measure [options]    the tables of docs/performance.md
    python scripts/run.py reference            docs/reference.md, from the source
    python scripts/run.py pictures             those of the README and the tutorial

It uses the standard library alone, and syntax that an old Python can still read.
"""

from __future__ import annotations

import hashlib
import os
import platform
import re
import subprocess
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
VENV = ROOT / ".venv"
BIN = VENV / ("Scripts" if os.name == "nt" else "bin")
PYTHON = str(BIN / "python")
STAMP = VENV / "navsim-installed.txt"
LOG = VENV / "install.log"
CONSTRAINTS = ROOT / "scripts" / "constraints.txt"
EXTRAS = {"test": "dev", "lint": "dev", "pictures": "dev", "benchmark": "peers", "measure": "peers"}
NEED_PYBULLET = ("pybullet", "panda-gym")
WITHOUT_PYBULLET = "no-pybullet"  # in the stamp
SCRIPTS = ("benchmark", "survey", "measure", "reference", "pictures")
LINTERS = (
    ("ruff", "check", "."),
    ("ruff", "format", "--check", "."),
    ("mypy",),
    ("lint-imports",),
)


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def check_python(version: tuple[int, int]) -> None:
    if not (3, 11) <= version <= (3, 14):
        sys.exit(
            f"navsim needs Python 3.11 to 3.14, and this is {version[0]}.{version[1]}. "
            "Try: python3.11 scripts/run.py ..."
        )


def pip_install(*arguments: str, env: Mapping[str, str] | None = None) -> bool:
    """Run pip with the tested versions, and return whether it worked. The log gets its output."""
    pip = [PYTHON, "-m", "pip", "install", "-c", str(CONSTRAINTS), *arguments]
    with LOG.open("ab") as log:
        return not subprocess.call(pip, cwd=ROOT, env=env, stdout=log, stderr=subprocess.STDOUT)


def install_pybullet(version: tuple[int, int], system: str, machine: str) -> bool:
    """Build PyBullet where it has no wheel, and return whether it can be had."""
    if (version, system, machine) == ((3, 11), "Linux", "x86_64"):
        return True
    say("PyBullet has no wheel for this platform. Compiling it takes about five minutes.")
    env = dict(os.environ)
    if system == "Darwin":  # or its copy of zlib defines fdopen away, which Apple's headers refuse
        env["CFLAGS"] = f"{env.get('CFLAGS', '')} -Dfdopen=fdopen".strip()
    if pip_install("pybullet", env=env):
        return True
    say(
        f"PyBullet could not be built; {LOG} says why. navsim goes on without it, in its fast "
        "simulator. To try again, install a C++ compiler (Debian: apt install build-essential; "
        f"macOS: xcode-select --install), and delete {VENV}."
    )
    return False


def requirements_without_pybullet(extra: str) -> list[str]:
    """Return what navsim and an extra need, apart from PyBullet and what stands on it."""
    import tomllib  # only now, so that an old Python is told that it is too old

    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    extras = project["optional-dependencies"]
    waiting = [*project["dependencies"], *extras.get(extra, [])]
    requirements = []
    while waiting:
        requirement = waiting.pop()
        name, *parts = re.findall(r"[\w-]+", requirement)
        if name == project["name"]:
            waiting += [other for part in parts for other in extras[part]]
        elif name not in NEED_PYBULLET:
            requirements.append(requirement)
    return requirements


@contextmanager
def only_one_at_a_time() -> Iterator[None]:
    """Two installs at once would break the environment. A kill frees the lock."""
    VENV.mkdir(exist_ok=True)
    with (VENV / "install.lock").open("w") as file:
        if sys.platform == "win32":
            import msvcrt

            while True:
                with suppress(OSError):  # it gives up after ten seconds
                    msvcrt.locking(file.fileno(), msvcrt.LK_LOCK, 1)
                    break
        else:
            import fcntl

            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                say("Waiting for another scripts/run.py to finish installing.")
                fcntl.flock(file, fcntl.LOCK_EX)
        yield


def install(extra: str) -> None:
    """Install navsim and an extra, unless they stand there for today's requirements."""
    wanted = (ROOT / "pyproject.toml").read_bytes() + CONSTRAINTS.read_bytes() + bytes(ROOT)
    digest = hashlib.sha256(wanted).hexdigest()
    done = STAMP.read_text().split() if STAMP.is_file() else []
    done = done if digest in done else [digest]
    if extra in done or "dev" in done or (extra == "base" and len(done) > 1):
        return
    version = sys.version_info[:2]
    check_python(version)
    if not STAMP.is_file():
        say(f"Making a virtual environment in {VENV}")
        if subprocess.call([sys.executable, "-m", "venv", str(VENV)]):
            sys.exit("That failed. On Debian or Ubuntu: apt install python3-venv")
    LOG.unlink(missing_ok=True)
    if len(done) == 1 and not install_pybullet(version, platform.system(), platform.machine()):
        done.append(WITHOUT_PYBULLET)
    say("Installing navsim and what it needs. This takes a few minutes, once.")
    if WITHOUT_PYBULLET in done:
        requirements = requirements_without_pybullet(extra)
        worked = pip_install(*requirements) and pip_install("--no-deps", "-e", ".")
    else:
        worked = pip_install("-e", "." if extra == "base" else f".[{extra}]")
    if not worked:
        say("\n".join(LOG.read_text(errors="replace").splitlines()[-15:]))
        sys.exit(f"The install failed. {LOG} has the whole output; see also docs/install.md.")
    STAMP.write_text(" ".join([*done, extra]))


def become(*arguments: str) -> int:
    """Hand this process over, so that Ctrl-C and kill reach navsim itself."""
    if os.name != "nt":
        os.execv(PYTHON, [PYTHON, *arguments])
    return subprocess.call([PYTHON, *arguments])


def main(arguments: list[str]) -> int:
    command = (arguments or [""])[0]
    rest = arguments[1:]
    wants_launcher = any("hydra/launcher" in argument for argument in arguments)
    extra = EXTRAS.get(command, "launchers" if wants_launcher else "base")
    with only_one_at_a_time():
        install(rest[0] if command == "install" and rest else extra)
    if command == "install":
        return 0
    # Only navsim knows, once it has read the config, whether its learner needs an extra.
    os.environ["NAVSIM_INSTALLER"] = str(Path(__file__).resolve())
    if command == "lint":
        return max(subprocess.call([BIN / tool, *more], cwd=ROOT) for tool, *more in LINTERS)
    if command == "test":
        os.chdir(ROOT)
        quick = ["-m", "not slow"]  # a later -m replaces it
        return become("-m", "pytest", "-n", "2", "--dist", "worksteal", *quick, *rest)
    if command in SCRIPTS:
        return become(str(ROOT / "scripts" / f"{command}.py"), *rest)
    return become("-P", "-m", "navsim", *arguments)


if __name__ == "__main__":
    try:
        sys.exit(main(sys.argv[1:]))
    except KeyboardInterrupt:
        sys.exit(130)
