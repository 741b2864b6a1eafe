"""Instances of one environment, in processes of their own, kept from one use to the next.

So one that crashes takes only its process along, and one that is slow to build is built once.
"""

import atexit
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from navsim import Array, ConfigError, SimulationError
from navsim.hosting import Worker, hidden, loaded_plugins, module_hashes, with_plugins

from . import host
from .host import EnvFactory
from .profile import Profile, Shape

LONGEST = 10_000  # steps of an episode
SLOW = 1e-4  # seconds a step, under which a second process costs more than it saves


class Place(NamedTuple):
    """Where an instance lives: the index of its process, and its index there."""

    worker: int
    slot: int


CAMERA = Place(0, 0)  # the one instance that renders


class EnvPool:
    """Lends out the instances of one environment, and starts processes for them as needed."""

    def __init__(self, factory: EnvFactory) -> None:
        self.factory = factory
        self._plugins = loaded_plugins()
        self._workers: list[Worker] = []
        self._sizes: list[int] = []
        self._lent: set[Place] = set()
        with self.lent(1, 1, {}):
            self.profile: Profile = self.call(CAMERA, host.profile, factory)
        self.reported_keys = set(self.profile.seen)  # the keys of `info` that have come so far
        self.code_hashes = self._code_hashes(factory)

    def borrow(self, count: int, workers: int, keys: Mapping[str, Shape]) -> list[Place]:
        """Lend `count` instances that read these keys of `info`: idle ones first, then new ones."""
        for other in _pools:
            if other is not self and not other._lent:
                other.stop()
        built = [
            Place(worker, slot) for worker, size in enumerate(self._sizes) for slot in range(size)
        ]
        built.sort(key=lambda place: place.slot)
        places = [place for place in built if place not in self._lent]
        wanted = workers if self._sizes and self.profile.step_seconds > SLOW else 1
        with self._naming_faults():
            while len(places) < count:
                places.append(self._add(wanted))
            for worker in self._workers:
                worker.submit(host.lay_out, keys)
            for worker in self._workers:
                worker.result()
        self._lent.update(places[:count])
        return places[:count]

    def give_back(self, places: Sequence[Place]) -> None:
        self._lent.difference_update(places)

    @contextmanager
    def lent(self, count: int, workers: int, keys: Mapping[str, Shape]) -> Iterator[list[Place]]:
        """Borrow instances for the length of a `with` block."""
        places = self.borrow(count, workers, keys)
        try:
            yield places
        finally:
            self.give_back(places)

    def call(self, place: Place, function: Callable[..., Any], *arguments: Any) -> Any:
        """Call a function in the process that holds this instance, and return its result."""
        with self._naming_faults():
            self._workers[place.worker].submit(function, *arguments)
            return self._workers[place.worker].result()

    def map(self, function: Callable[..., Array], places: Array, values: Array) -> Array:
        """Call `function(slots, values)` in all processes at once, and return a row a place."""
        shares = []
        for index, worker in enumerate(self._workers):
            is_held = places[:, 0] == index
            if is_held.any():
                shares.append((worker, is_held))
        with self._naming_faults():
            for worker, is_held in shares:
                worker.submit(function, places[is_held, 1].tolist(), values[is_held])
            parts = [worker.result() for worker, _ in shares]
        if not parts:
            raise SimulationError(f"The environment {self.factory.id} was stopped by an error.")
        rows = np.empty((len(places), parts[0].shape[1]), np.float32)
        for (_, is_held), part in zip(shares, parts, strict=True):
            rows[is_held] = part
        return rows

    def stop(self, politely: bool = True) -> None:
        """Stop the processes. The pool may be borrowed from again."""
        for worker in self._workers:
            with suppress(Exception):
                if politely and worker.is_idle:
                    worker.submit(host.close)
                    worker.result()
            worker.stop()
        self._workers = []
        self._sizes = []
        self._lent = set()

    def is_current(self, factory: EnvFactory) -> bool:
        """Return whether the pool holds what `factory` would make, from unchanged code."""
        same_code = (
            self.code_hashes == self._code_hashes(factory) and self._plugins == loaded_plugins()
        )
        equivalent = [factory]
        # Naming the environment's own time limit changes nothing.
        if factory.max_steps == (self.profile.step_limit or LONGEST):
            equivalent.append(replace(factory, max_steps=None))
        return self.factory in equivalent and same_code

    def _add(self, wanted_workers: int) -> Place:
        """Build an instance in the process that has the fewest, which may be a new one."""
        if len(self._workers) < wanted_workers:
            worker = Worker([host.__name__])
            self._workers.append(worker if ":" in self.factory.id else with_plugins(worker))
            self._sizes.append(0)
        fewest = min(self._sizes)
        place = Place(worker=self._sizes.index(fewest), slot=fewest)
        self._workers[place.worker].submit(host.add, self.factory, place == CAMERA)
        self._sizes[place.worker] += 1
        return place

    def _code_hashes(self, factory: EnvFactory) -> dict[str, str]:
        """Return hashes of the user's code behind the environment, apart from the plugins."""
        plugins = {file.resolve() for plugin in self._plugins for file in plugin.files}
        files = {
            name: file
            for name, file in self.profile.modules.items()
            if file.is_file() and file not in plugins
        }
        hashes = dict(module_hashes(files))
        if factory.spec:
            registration_hash, _ = factory.definition()
            hashes[f"environment {factory.id}"] = registration_hash
        return hashes

    @contextmanager
    def _naming_faults(self) -> Iterator[None]:
        """On a fault inside, stop the processes, and raise it with the environment's name."""
        name = self.factory.id
        try:
            yield
        except (ConfigError, SimulationError, ChildProcessError) as error:
            self.stop(politely=False)
            if isinstance(error, ConfigError):
                raise ConfigError(f"task.id={name}: {hidden(str(error))}") from None
            crashed = "" if isinstance(error, SimulationError) else "crashed. "
            raise SimulationError(f"The environment {name} {crashed}{hidden(str(error))}") from None


_pools: list[EnvPool] = []


def env_pool_for(factory: EnvFactory) -> EnvPool:
    """Return the pool of that environment, which is started if there is none yet."""
    current = [pool for pool in _pools if pool.is_current(factory)]
    if current:
        return current[-1]
    pool = EnvPool(factory)
    _pools.append(pool)
    return pool


@atexit.register
def stop_idle() -> None:
    """Free the memory of the environments that nothing is using."""
    for pool in _pools:
        if not pool._lent:
            pool.stop()
