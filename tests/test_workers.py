"""Worker processes, forked from the server and started afresh."""

import os
import signal
import sys
from pathlib import Path

import numpy as np
import psutil
import pytest
import torch

from navsim.workers import forking, worker
from navsim.workers.worker import Worker


@pytest.fixture(params=["forked", "spawned"])
def started(request, monkeypatch):
    if request.param == "forked" and not forking.CAN_FORK:
        pytest.skip("only Linux forks")
    monkeypatch.setattr(worker, "CAN_FORK", request.param == "forked")
    workers = []
    yield lambda *modules: workers.append(Worker(modules)) or workers[-1]
    for each in workers:
        each.stop()


def call(worker, function):
    worker.submit(function)
    return worker.result()


def test_a_worker_has_the_folder_and_the_variables_of_its_time(started, monkeypatch):
    started()
    Path("later").mkdir()
    monkeypatch.chdir("later")
    monkeypatch.setenv("COLOUR", "teal")
    assert call(started(), lambda: (Path.cwd(), os.environ["COLOUR"])) == (Path.cwd(), "teal")


@pytest.mark.parametrize(
    ("ending", "said"),
    [(lambda: os._exit(7), "exited with 7"), (lambda: signal.raise_signal(15), "by SIGTERM")],
)
def test_a_workers_death_is_named(started, ending, said):
    with pytest.raises(ChildProcessError, match=said):
        call(started(), ending)


forks = pytest.mark.skipif(not forking.CAN_FORK, reason="only Linux forks")


@forks
@pytest.mark.parametrize("started", ["forked"], indirect=True)
def test_forked_workers_share_imports_but_not_random_numbers(started):
    workers = [started("torch", "numpy.random") for _ in range(2)]
    assert all(call(each, lambda: "torch" in sys.modules) for each in workers)
    one, other = (call(each, lambda: (np.random.rand(), torch.rand(1).item())) for each in workers)
    assert one[0] != other[0] and one[1] != other[1]


@forks
@pytest.mark.parametrize("started", ["forked"], indirect=True)
def test_a_killed_server_takes_its_workers_along_and_is_replaced(started):
    first = started()
    own, server = (psutil.Process(call(first, each)) for each in (os.getpid, os.getppid))
    server.kill()
    with pytest.raises(ChildProcessError):
        call(first, signal.pause)
    assert call(started(), os.getpid) != own.pid


@forks
def test_a_worker_ignores_the_signals_that_its_parent_does(started):
    usual = signal.signal(signal.SIGUSR2, signal.SIG_IGN)
    try:
        deaf = started()
    finally:
        signal.signal(signal.SIGUSR2, usual)
    handlers = [call(each, lambda: signal.getsignal(signal.SIGUSR2)) for each in (deaf, started())]
    assert handlers == [signal.SIG_IGN, signal.SIG_DFL]


@pytest.mark.skipif(not hasattr(signal, "SIGRTMIN"), reason="it needs real-time signals")
def test_a_signal_with_no_name_is_given_by_its_number():
    worker = Worker()
    worker.submit(signal.raise_signal, signal.SIGRTMIN + 6)
    with pytest.raises(ChildProcessError, match=f"ended by signal {signal.SIGRTMIN + 6}"):
        worker.result()
