import json
import socket
import subprocess
import sys
from pathlib import Path

import pytest
from helpers import KART, TINY, finish, read, rows, start, term_plugin, write
from wandb_stand_in import KEY, StandIn, curves, logged_in, offline_run, sync

RUN = ["train", *TINY, "rewards.collision_penalty=-500", "out=run"]


@pytest.mark.slow
def test_without_a_login_the_record_is_offline_and_can_be_synced():
    said = finish(start(*RUN, env={"WANDB_MODE": None}, stdin=subprocess.DEVNULL))
    record = offline_run("run")
    assert curves(record["history"]) == rows("run")
    assert "reward/tracking_fine" in rows("run")[-1]
    assert record["config"]["rewards"]["terms"]["collision"]["weight"] == -500
    assert record["summary"]["eval/return"] == read("run/result.json")["eval"]["return"]
    assert list(Path("run/wandb").glob("offline-run-*/files/media/videos/replay*.gif"))

    with StandIn() as server:
        sync(said, logged_in(server.url))
        (run,) = server.runs
        assert curves(server.history(run)) == rows("run")


@pytest.mark.slow
def test_a_login_in_netrc_makes_the_run_online():
    with StandIn() as server:
        write(
            "netrc", f"machine {server.url.removeprefix('http://')}\n login user\n password {KEY}\n"
        )
        env = logged_in(server.url) | {
            "WANDB_API_KEY": None,
            "NETRC": str(Path("netrc").absolute()),
        }
        said = finish(start(*RUN, env=env))
        ((run, fields),) = server.runs.items()
        assert curves(server.history(run)) == rows("run")
    assert json.loads(fields["config"])["gamma"]["value"] == 0.99
    assert f"/runs/{run}" in said and "To upload" not in said


@pytest.mark.slow
def test_a_server_that_is_down_does_not_cost_the_run():
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        said = finish(start(*RUN, env=logged_in(f"http://127.0.0.1:{reserved.getsockname()[1]}")))
    assert "W&B cannot be reached" in said and "To upload" in said
    assert curves(offline_run("run")["history"]) == rows("run")


@pytest.mark.slow
@pytest.mark.parametrize("refusal", [503, 403])
def test_rows_that_the_server_did_not_take_arrive_by_the_printed_command(refusal):
    with StandIn(lifetime=0, refusal=refusal) as server:
        said = finish(start(*RUN, env=logged_in(server.url)))
        assert "not uploaded" in said and "/runs/" not in said.rpartition("Report:")[2]
        assert read("run/result.json")["wandb"]["mode"] == "interrupted"
        server.lifetime = float("inf")
        sync(said, logged_in(server.url))
        (run,) = server.runs
        assert curves(server.history(run)) == rows("run")


@pytest.mark.slow
def test_three_jobs_in_one_process_are_three_runs_in_one_group():
    term = term_plugin(
        "picky.py",
        "picky",
        "torch.log(t.after['step'] * 0 + (t.gamma != 0.8 or t.after['step'][0] < 4))",
    )
    words = [
        "train",
        "-m",
        *KART,
        *term,
        "gamma=0.9,0.8,0.7",
        "workers=1",
        "wandb.mode=offline",
        "out=sweep",
    ]
    said = finish(start(*words), status=1)
    records = [offline_run(f"sweep/gamma={gamma}/seed_0") for gamma in (0.9, 0.8, 0.7)]
    assert [record["exit_code"] for record in records] == [0, 1, 0]
    assert [record["config"]["variant"] for record in records] == [
        "gamma=0.9",
        "gamma=0.8",
        "gamma=0.7",
    ]
    summary = offline_run("sweep")
    assert len({record["group"] for record in [*records, summary]}) == 1
    (table,) = Path("sweep/wandb").glob("offline-run-*/files/media/table/summary_*.json")
    assert read(table)["data"][0][:2] == ["gamma=0.9", "success_rate"]
    folders = said.partition(" sync ")[2].splitlines()[0]
    assert len(subprocess.check_output(f"ls -d {folders}", shell=True).split()) == 4


def test_tests_are_kept_from_real_hosts():
    code = "import wandb; s = wandb.setup().settings; print(s.base_url, s.mode, s.api_key)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == [
        "http://127.0.0.1:9",
        "disabled",
        "None",
    ]
