"""Each command claims its output first, replaces only navsim's files, and keeps its work."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from helpers import KART, SHORT_TRACK, TINY, finish, read, rows, start, term_plugin, wait_for, write
from wandb_stand_in import offline_run

from navsim.common.files import claim, replacing, write_bytes

QUICK = ["audit", *SHORT_TRACK, "audit.search=false"]
SWEEP = ["train", "-m", *KART, "gamma=0.9,0.8", "workers=1"]
MADE = [
    ("figures", "run", "table.tex"),
    ("figures", "run", "curves.pdf"),
    ("report", "run", "report.html"),
    ("export", "run", "policy.json"),
    ("report", "sweep", "summary.csv"),
]


@pytest.mark.slow
@pytest.mark.parametrize(("command", "source", "name"), MADE)
def test_only_what_navsim_wrote_is_replaced(cli, command, source, name):
    cli(*(SWEEP if source == "sweep" else ["train", *KART]), f"out={source}")
    mine = write(Path("paper", name), "mine")
    assert f"{mine} was not written by navsim" in cli(command, source, "out=paper", status=2).err
    assert mine.read_text() == "mine" and [*Path("paper").glob("[!.]*")] == [mine]
    mine.rename("paper/main.tex")
    cli(command, source, "out=paper")
    cli(command, source, "out=paper")
    mine.write_bytes(edited := mine.read_bytes() + b" ")
    cli(command, source, "out=paper", status=2)
    assert mine.read_bytes() == edited and Path("paper/main.tex").read_text() == "mine"


def test_a_folder_of_runs_may_hold_the_users_own_report(cli):
    cli("train", *KART, "out=runs/one")
    write("runs/report.html", "mine")
    cli("report", "runs", status=2)
    assert Path("runs/report.html").read_text() == "mine"


@pytest.mark.slow
def test_what_an_older_navsim_wrote_is_replaced_unless_it_was_edited(cli):
    cli("train", *KART, "out=run")
    for command in ("figures", "report", "export"):
        cli(command, "run", "out=paper")
        Path("paper/.navsim.json").unlink()
        cli(command, "run", "out=paper")
    Path("paper/.navsim.json").unlink()
    os.utime("paper/table.tex", (0, Path("paper/figures.json").stat().st_mtime + 60))
    cli("figures", "run", "out=paper", status=2)


def test_a_run_does_not_take_a_folder_with_the_users_plugins(refused):
    write("work/plugins/mine.py", "")
    assert "loose files" in refused("train", *KART, "out=work")


@pytest.mark.parametrize(
    ("other", "said"),
    [
        ("rewards.pad_reward=3", "pad.weight was 2 and is now 3"),
        ("task.finish=6", "task.finish was 5 and is now 6"),
        ("audit.scripts=false", "audit.scripts was True and is now False"),
    ],
)
def test_an_audit_of_another_config_is_refused(cli, refused, other, said):
    cli(*QUICK, "out=a", status=1)
    assert said in refused(*QUICK, other, "out=a")
    assert "holds an audit" in refused("train", *KART, "out=a")
    cli(*QUICK, "out=a", status=1)


@pytest.mark.slow
def test_a_full_audit_may_replace_a_quick_one_but_not_the_reverse(cli, refused):
    cli(*QUICK, "out=a", status=1)
    cli("audit", *SHORT_TRACK, "out=a", status=1)
    assert "audit.search was True and is now False" in refused(*QUICK, "out=a")


@pytest.mark.slow
def test_an_audit_claims_its_folder_before_it_searches(cli, refused, monkeypatch):
    monkeypatch.setattr("navsim.audits.plan.Attacker", None)
    write("file", "")
    assert "Cannot write to file/a" in refused("audit", *SHORT_TRACK, "out=file/a")
    with claim(Path("a")):
        assert "Another navsim process" in cli("audit", *SHORT_TRACK, "out=a", status=2).err


# A training of a fix, in a worker, waits while the file `hold` exists.
HOLD = """
import os, pathlib, sys, time
def held(t):
    is_worker = sys.modules["__main__"].__spec__ is None
    while is_worker and os.path.exists("hold") and os.path.exists("a/audit.json"):
        pathlib.Path("stalled").touch()
        time.sleep(0.05)
    return t.success
"""


@pytest.mark.slow
def test_a_stopped_audit_is_marked_partial_and_resumes(cli):
    words = ["audit", *SHORT_TRACK, *term_plugin("slow.py", "slow", "held(t)", HOLD)]
    write("hold", "")
    process = start(*words, "out=a")
    wait_for(lambda: Path("stalled").exists() or process.poll() is not None)
    process.terminate()
    assert "same command with out=a" in finish(process, 143)
    assert read("a/audit.json")["partial"] and "is partial" in Path("a/report.html").read_text()
    Path("hold").unlink()
    assert "Resuming: 2 of its trainings" in cli(*words, "out=a", status=1).out
    cli(*words, "out=unbroken", status=1)
    assert read("a/audit.json") == read("unbroken/audit.json")
    assert read("a/audit.json")["findings"][0]["mends"] and not read("a/audit.json")["partial"]
    assert "is partial" not in Path("a/report.html").read_text()


STALL = """
import pathlib, time
def stall(t):
    rows = pathlib.Path("run/metrics.jsonl")
    while pathlib.Path("hold").exists() and rows.exists() and rows.read_text().count("\\n") >= 3:
        pathlib.Path("stalled").touch()
        time.sleep(0.05)
    return t.success
"""


@pytest.mark.slow
@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM])
def test_a_stopped_training_saves_its_last_update(cli, how):
    words = ["train", *TINY, *term_plugin("slow.py", "slow", "stall(t)", STALL), "steps=4000"]
    write("hold", "")
    process = start(*words, "out=run")
    wait_for(lambda: Path("stalled").exists() or process.poll() is not None)
    os.killpg(process.pid, how)
    finish(process, 128 + how)
    assert torch.load("run/checkpoint.pt")["learner"]["steps"] == 3 * 16 * 32
    before = rows("run")
    Path("hold").unlink()
    cli(*words, "out=run")
    assert rows("run")[:3] == before


@pytest.mark.slow
@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM])
def test_a_stopped_sweep_saves_its_running_job(how):
    stall = STALL.replace("run/", "sweep/base/seed_0/")
    words = [*TINY, *term_plugin("slow.py", "slow", "stall(t)", stall), "steps=4000", "seeds=1"]
    write("hold", "")
    process = start("train", *words, "out=sweep")
    wait_for(lambda: Path("stalled").exists() or process.poll() is not None)
    os.killpg(process.pid, how)
    finish(process, 128 + how)
    assert torch.load("sweep/base/seed_0/checkpoint.pt")["learner"]["steps"] == 3 * 16 * 32


@pytest.mark.parametrize(("seconds", "resumes"), [(59, False), (61, True)])
def test_a_sweeps_job_resumes_where_much_would_be_lost(cli, seconds, resumes):
    cli(*SWEEP, "out=sweep")
    job = Path("sweep/gamma=0.8/seed_0")
    (job / "result.json").unlink()
    torch.save(torch.load(job / "checkpoint.pt") | {"seconds": seconds}, job / "checkpoint.pt")
    cli(*SWEEP, "out=sweep")
    assert read(job / "result.json")["resumed"] == resumes


KILLED = """
import os, sys, navsim
from navsim.tracking.tracker import Tracker
Tracker.log_media = lambda *_: os.kill(os.getpid(), 9)  # in this process, only the summary's
navsim.sweep(sys.argv[1:])
"""


@pytest.mark.slow
def test_a_summary_that_a_kill_cut_short_is_written_once():
    words, env = [*SWEEP[2:], "out=sweep"], {"WANDB_MODE": "offline"}
    assert (
        subprocess.run([sys.executable, "-c", KILLED, *words], env=os.environ | env).returncode
        == -9
    )
    assert Path("sweep/wandb").exists()
    finish(start("train", "-m", *words, env=env))
    assert any(key.startswith("summary") for key in offline_run("sweep")["history"][0])
    records = list(Path("sweep").glob("wandb/offline-run-*"))
    finish(start("train", "-m", *words, env=env))
    assert list(Path("sweep").glob("wandb/offline-run-*")) == records


def test_two_writers_of_one_file_do_not_disturb_each_other():
    page = Path("report.html")
    with replacing(page) as of_training:
        of_training.write(b"live")
        write_bytes(page, b"report")
        assert page.read_bytes() == b"report"
    assert page.read_bytes() == b"live" and list(Path().iterdir()) == [page]
