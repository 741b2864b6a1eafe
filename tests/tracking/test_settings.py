"""The client's own settings decide, and none of them can cost a run."""

from pathlib import Path

import pytest
from helpers import KART, finish, read, rows, start, write
from wandb_stand_in import KEY, StandIn, curves, logged_in, offline_run, shell, sync

RUN = ["train", *KART, "out=run"]


@pytest.fixture
def server():
    with StandIn() as stand_in:
        yield stand_in


@pytest.fixture
def home(server):
    """As `wandb login` leaves it."""
    Path("home").mkdir()
    env = dict.fromkeys(("WANDB_MODE", "NETRC", "WANDB_CONFIG_DIR"))
    env |= {"HOME": str(Path("home").absolute()), "WANDB_BASE_URL": server.url}
    shell(f"wandb login {KEY}", env)
    return env


@pytest.mark.slow
def test_wandb_init_and_offline_and_disabled_are_followed(server, home):
    shell("wandb init -p theirs -e team && wandb offline", home)
    said = finish(start(*RUN, env=home))
    assert server.runs == {} and read("run/result.json")["wandb"]["mode"] == "offline"
    sync(said, home)
    ((run, fields),) = server.runs.items()
    assert fields["project"] == "theirs" and curves(server.history(run)) == rows("run")
    assert "To upload" not in finish(start(*RUN, env=home))

    finish(start(*RUN, "out=own", "wandb.mode=online", "wandb.project=mine", env=home))
    assert [run["project"] for run in server.runs.values()] == ["theirs", "mine"]

    shell("wandb disabled", home)
    assert "W&B" not in finish(start(*RUN, "out=none", env=home))
    assert len(server.runs) == 2 and not Path("none/wandb").exists()


def test_a_login_under_either_of_wandbs_hosts_counts(server):
    """It only asks whether there is one, which needs no server."""
    write("netrc", f"machine api.wandb.ai\n login user\n password {KEY}\n")
    write(
        "ask.py",
        "import sys\n"
        "from navsim.config.schema import WandbSettings\n"
        "from navsim.tracking.client import resolve_mode\n"
        "sys.exit(resolve_mode(WandbSettings('auto', None, None)) != 'online')",
    )
    nowhere = dict.fromkeys(("HTTPS_PROXY", "HTTP_PROXY"), server.url) | {"NO_PROXY": ""}
    shell("python ask.py", {"WANDB_MODE": None, "WANDB_BASE_URL": None, "NETRC": "netrc"} | nowhere)


@pytest.mark.slow
def test_variables_that_the_client_refuses_cost_one_line_each(server):
    bad = {"WANDB_API_KEY": f"{KEY}\n", "WANDB_PROJECT": "a/b", "WANDB_TAGS": ""}
    said = finish(start(*RUN, env=logged_in(server.url) | bad | {"WANDB_NAME": "first try"}))
    ((run, fields),) = server.runs.items()
    assert (fields["project"], fields["displayName"]) == ("navsim", "first try")
    assert curves(server.history(run)) == rows("run")
    warned = [line.split()[3] for line in said.splitlines() if line.startswith("warning: W&B")]
    assert sorted(warned) == ["WANDB_PROJECT,", "WANDB_TAGS,"] and KEY not in said


@pytest.mark.slow
def test_a_key_that_is_no_key_leaves_the_run_offline(server):
    said = finish(start(*RUN, env=logged_in(server.url) | {"WANDB_API_KEY": "not a key"}))
    assert "login is unusable" in said and curves(offline_run("run")["history"]) == rows("run")


@pytest.mark.slow
def test_names_tags_notes_the_model_and_the_verdict_arrive(server):
    labels = ["wandb.name=a (b)", "wandb.tags=[x,y]", "wandb.group=g", "wandb.notes=why, and how"]
    words = [*RUN, *labels, "wandb.log_model=true", "audit.enabled=true"]
    said = finish(start(*words, env=logged_in(server.url)))
    ((run, fields),) = server.runs.items()
    got = [fields[key] for key in ("displayName", "tags", "groupName", "notes")]
    assert got == ["a (b)", ["x", "y"], "g", "why, and how"] and "To upload" not in said
    assert server.summary(run)["audit/verdict"] == "loophole"
    for name in ("checkpoint.pt", "config.yaml"):
        assert server.files[f"artifact/{name}"] == Path("run", name).read_bytes()

    write("chart.json", server.files[f"{run}/{server.history(run)[-1]['terms']['path']}"].decode())
    lines = {line["name"]: line["y"] for line in read("chart.json")["data"]}
    assert list(lines) == list(read("run/result.json")["eval"]["terms"])
    assert lines["pad"] == [row["reward/pad"] for row in rows("run") if "reward/pad" in row]
