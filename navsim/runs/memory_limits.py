"""The limits on this process's memory: the machine's, a container's or a job's, and ulimit's."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

OWN_GROUPS, GROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")
LIBRARIES = 500e6  # bytes, once torch and the simulators are loaded
UNLOADED = 1000e6  # of address space that the simulators and the compiler have yet to take


class Limit(NamedTuple):
    size: float  # bytes
    taken: float  # of that, before a run's own arrays
    holder: str  # comes before its size, in a message
    is_shared: bool = True  # by all of its processes


def memory_limits() -> Iterator[Limit]:
    yield Limit(psutil.virtual_memory().total, LIBRARIES, "this machine has")
    for size in _group_limits():
        yield Limit(size, LIBRARIES, "this container or job may use")
    if hasattr(process := psutil.Process(), "rlimit"):
        now = process.memory_info()
        for kind, taken, flag in (
            (psutil.RLIMIT_AS, now.vms, "v"),
            (psutil.RLIMIT_DATA, now.data, "d"),
        ):
            if (size := process.rlimit(kind)[0]) != psutil.RLIM_INFINITY:
                yield Limit(size, taken + UNLOADED, f"ulimit -{flag} allows", is_shared=False)


def _group_limits() -> Iterator[int]:
    """Of its control group and of those above, under either version of cgroups."""
    for line in OWN_GROUPS.read_text().splitlines() if OWN_GROUPS.is_file() else []:
        _, controllers, place = line.split(":", 2)
        if controllers and "memory" not in controllers.split(","):
            continue
        root, name = (
            (GROUPS / "memory", "memory.limit_in_bytes") if controllers else (GROUPS, "memory.max")
        )
        for group in (own := Path(place.lstrip("/")), *own.parents):
            with suppress(OSError, ValueError):  # it is not mounted here, or says "max"
                yield int((root / group / name).read_text())
