"""A run that was killed goes on in the same W&B run, with each row once."""

import os
import signal
from pathlib import Path

import pytest
from helpers import TINY, finish, read, rows, start, term_plugin, wait_for, write
from wandb_stand_in import StandIn, curves, logged_in, sync

# It stalls once, some rows after its first checkpoint, so that those rows are trained twice.
STALL = """
import os, pathlib, time
def stall(t):
    rows = pathlib.Path("run/metrics.jsonl")
    if os.path.exists("armed") and rows.exists() and rows.read_text().count("\\n") >= 3:
        os.rename("armed", "stalled")
        time.sleep(600)
    return t.success
"""


@pytest.mark.slow
@pytest.mark.parametrize(
    ("first", "second"), [("online", "online"), ("online", "offline"), ("offline", "offline")]
)
def test_no_row_is_lost_or_doubled(first, second):
    words = ["train", *TINY, *term_plugin("slow.py", "slow", "stall(t)", STALL), "steps=4000"]
    write("armed", "")
    with StandIn() as server:
        env = logged_in(server.url) | {"WANDB_X_FILE_STREAM_TRANSMIT_INTERVAL": "0.1"}
        killed = start(*words, "out=run", f"wandb.mode={first}", env=env)
        wait_for(lambda: Path("stalled").exists())
        wait_for(lambda: first == "offline" or any(map(server.history, list(server.runs))))
        os.killpg(killed.pid, signal.SIGKILL)
        killed.communicate()
        said = finish(start(*words, "out=run", f"wandb.mode={second}", env=env))
        if second == "offline":
            sync(said, env)
        (run,) = server.runs
        assert curves(server.history(run)) == rows("run")
    assert read("run/result.json")["resumed"] and len(rows("run")) == 8
