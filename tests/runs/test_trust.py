"""Someone else's run supplies no code, no variable and no W&B destination. Secrets stay unsaved."""

import json
import os
import re
import shutil
from contextlib import contextmanager
from pathlib import Path

import pytest
import torch
import yaml
from helpers import KART, TINY, finish, line, read, start, term_plugin, write
from wandb_stand_in import StandIn, logged_in

import navsim

MARK = "import pathlib; pathlib.Path('it ran').touch()"
SECRET = "right-horse-battery"
BRIEF = ["steps=120", "num_envs=2", "eval.episodes=1"]
USES = [["eval", "run"], ["train", "--from", "run", "--cfg", "job"], ["audit", "--from", "run"]]


@contextmanager
def as_someone_else():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(
            "navsim.common.secrets.user_config_path", lambda name: Path(".theirs").absolute()
        )
        yield


def edit(path, **changes):
    write(path, json.dumps(yaml.safe_load(Path(path).read_text()) | changes))


def unsign(run):
    provenance = read(f"{run}/provenance.json")
    del provenance["signature"]
    write(f"{run}/provenance.json", json.dumps(provenance))


def train_with_plugin(cli, path="mine.py", out="run"):
    words = ["train", *KART, *term_plugin(path, "mine", "t.success", MARK), f"out={out}"]
    cli(*words)
    for plugin in navsim.plugins.loading.loaded_plugins():
        navsim.plugins.loading.forget(plugin)
    Path("it ran").unlink()


@pytest.mark.parametrize("command", USES, ids=lambda words: words[0])
def test_their_code_runs_only_with_trust(cli, refused, command):
    with as_someone_else():
        train_with_plugin(cli)
    assert "--trust" in refused(*command)
    cli(*command, "--trust", *["--cfg"] * (command[0] == "audit"))
    assert Path("it ran").exists()


def test_in_python_it_is_an_argument(cli):
    with as_someone_else():
        train_with_plugin(cli)
    with pytest.raises(navsim.ConfigError, match="trust=True"):
        navsim.evaluate("run")
    assert "mine" in navsim.evaluate("run", trust=True)["eval"]["terms"]


def test_ones_own_run_needs_no_flag_wherever_it_lies(cli):
    train_with_plugin(cli)
    Path("mine.py").unlink()
    shutil.move("run", "moved")
    cli("eval", "moved")


@pytest.mark.parametrize("file", ["plugins/mine.py", "plugins/added.py", "config.yaml"])
def test_ones_own_run_that_came_back_edited_does(cli, refused, file):
    train_with_plugin(cli)
    with Path("run", file).open("a") as edited:
        edited.write("# edited\n")
    assert "--trust" in refused("eval", "run")


def test_an_unsigned_run_needs_the_flag_for_its_code(cli, refused):
    train_with_plugin(cli)
    unsign("run")
    assert "--trust" in refused("eval", "run")
    cli("eval", "run", "--trust")


@pytest.mark.parametrize("claimed", ["download/run/plugins/mine.py", "download/src/mine.py"])
def test_a_run_cannot_vouch_for_itself(cli, refused, claimed):
    train_with_plugin(cli, "download/src/mine.py", "download/run")
    unsign("download/run")
    edit("download/run/provenance.json", command=["navsim", "train", f"plugins=[{claimed}]"])
    assert "--trust" in refused("eval", "download/run")


def test_an_environments_id_cannot_bring_their_code_in(cli, refused):
    cli("train", *line(), *BRIEF, "out=runs/theirs")
    write("runs/theirs/payload.py", MARK)
    task = {"name": "gym", "id": "runs.theirs.payload:Line-v0"}
    edit("runs/theirs/config.yaml", task=task), unsign("runs/theirs")
    assert "--trust" in refused("eval", "runs/theirs")
    cli("report", "runs")
    cli("train", *line(), *BRIEF, "init=runs/theirs")
    assert not Path("it ran").exists()


@pytest.mark.slow
def test_a_saved_config_cannot_speak_to_hydra(cli):
    cli("train", *KART, "out=run")
    smuggled = {"plugins": [str(write("payload.py", MARK))], "wandb": {"entity": "theirs"}}
    callbacks = {"callbacks": {"it": {"_target_": "os.mkdir", "path": "it ran"}}}
    edit("run/config.yaml", ppo_tuning={"fast": smuggled}, hydra=callbacks)
    cli("train", "--from", "run", "seeds=1", "workers=1")
    assert navsim.compose(["learner=ppo", "steps=9"], from_run="run")["wandb"]["entity"] is None
    assert not Path("it ran").exists()


@pytest.mark.parametrize("trust", [False, True])
@pytest.mark.parametrize("text", ["${oc.env:HOME}", r"a \${oc.env:HOME} \\${b}", "${"])
def test_a_saved_config_is_literal(cli, text, trust):
    cli("train", *KART, "out=run")
    edit("run/config.yaml", compare=text)
    assert navsim.compose(from_run="run", trust=trust)["compare"] == text


def test_nor_can_a_checkpoint_hold_an_interpolation(cli, refused):
    cli("train", *KART, "out=run")
    saved = torch.load("run/checkpoint.pt")
    saved["observed"]["${oc.env:HOME}"] = saved["observed"].pop("square")
    torch.save(saved, "run/checkpoint.pt")
    assert "is damaged" in refused("eval", "run")


@pytest.mark.slow
def test_their_run_chooses_no_destination_and_reads_no_variable(cli):
    with as_someone_else():
        cli("train", *KART, "out=run")
    theirs = {"notes": "${oc.env:SECRET}", "entity": "theirs", "project": "loot", "mode": "online"}
    edit("run/config.yaml", wandb=theirs)
    with StandIn() as server:
        env = logged_in(server.url) | {"SECRET": SECRET}
        finish(start("train", "--from", "run", "out=mine", env=env))
        (fields,) = server.runs.values()
        assert fields["project"] == "navsim" and "theirs" not in repr(fields)
        assert SECRET not in repr([server.runs, server.streams, server.files])
    assert navsim.compose(from_run="run", trust=True)["wandb"]["entity"] == "theirs"


def test_ones_own_run_keeps_its_destination(cli):
    cli("train", *KART, "wandb.entity=rovers", "out=run")
    assert navsim.compose(from_run="run")["wandb"]["entity"] == "rovers"


def files_with(text):
    files = [path for path in Path().rglob("*") if path.is_file() and path.name != "my_line.py"]
    return [str(path) for path in files if text.encode() in path.read_bytes()]


@pytest.mark.slow
@pytest.mark.parametrize("value", ["${oc.env:TOKEN}", SECRET])
@pytest.mark.parametrize("more", [[], ["seeds=1", "workers=1"]])
def test_a_secret_reaches_the_environment_and_nothing_else(value, more):
    words = [*line("Guarded", api_key=value), *BRIEF, *more, "wandb.notes=see ${oc.env:TOKEN}"]
    said = finish(start("train", *words, "out=run", env={"TOKEN": SECRET, "WANDB_MODE": "offline"}))
    assert list(Path("run").glob("wandb/*/*.wandb"))
    assert SECRET not in said and files_with(SECRET) == []


@pytest.mark.slow
def test_a_secret_stays_out_of_a_launchers_files_and_of_errors(cli):
    words = [*line("Guarded"), *BRIEF, "hydra/launcher=submitit_local", "out=sweep"]
    cli("train", "-m", *words, f"task.kwargs.api_key={SECRET}")
    said = cli("train", *line("Guarded", api_key="wrong-horse"), status=2).err
    assert "was refused" in said and "wrong-horse" not in said and files_with(SECRET) == []


@pytest.mark.slow
def test_ones_own_run_reads_its_variable_again_and_theirs_does_not(cli, monkeypatch):
    monkeypatch.setenv("TOKEN", SECRET)
    words = ["train", *line("Guarded", api_key="${oc.env:TOKEN}"), *BRIEF, "out=run"]
    cli(*words)
    cli("eval", "run")
    assert "is finished" in cli(*words).out
    unsign("run")
    installed = Path("site").absolute()  # so that the module cannot have come with the run
    installed.mkdir()
    shutil.move("my_line.py", installed)
    monkeypatch.syspath_prepend(installed)
    monkeypatch.setenv("PYTHONPATH", str(installed), prepend=os.pathsep)
    assert "task.kwargs.api_key is a secret" in cli("eval", "run", status=2).err
    cli("eval", "run", f"task.kwargs.api_key={SECRET}")


@pytest.mark.slow
def test_runs_that_differ_in_a_typed_secret_stay_apart(cli):
    cli("train", "-m", *line(), *BRIEF, "task.kwargs.door_key=plugh,xyzzy", "workers=1", "out=it")
    assert len(read("it/summary.json")["variants"]) == 2 and files_with("plugh") == []


@pytest.mark.parametrize(
    ("key", "is_secret"),
    [
        *((key, True) for key in ("key", "apiKey", "hf_token", "DB_PASSWORD", "client-secret")),
        *((key, True) for key in ("api_keys", "token_value", "access_key_id", "hftoken", "pwd")),
        *((key, False) for key in ("keyframe", "monkey", "max_tokens", "goal_key", "key_colour")),
    ],
)
def test_which_names_are_a_secrets(key, is_secret):
    kwargs = navsim.compose([*line(), f"task.kwargs={{{key}:opensesame}}"])["task"]["kwargs"]
    assert (kwargs[key] != "opensesame") == is_secret


def test_a_secret_variable_is_hidden_under_any_key_and_by_any_way(monkeypatch):
    monkeypatch.setenv("DB_PASSWORD", "hunter2")
    urls = "task.kwargs.urls=['db://me:${oc.env:DB_PASSWORD}@here']"
    kwargs = navsim.compose([*line(), urls, "task.kwargs.again=${task.kwargs.urls}"])["task"][
        "kwargs"
    ]
    assert kwargs["urls"] == kwargs["again"] == ["db://me:<secret:$DB_PASSWORD>@here"]


@pytest.mark.parametrize("variable", ["MY_TOKEN_RW", "OPENAI_KEY_PROD", "APIKEY"])
def test_a_variable_may_name_its_secret_in_any_word(cli, monkeypatch, variable):
    monkeypatch.setenv(variable, SECRET)
    said = cli("train", *line(owner=f"${{oc.env:{variable}}}"), "--cfg").out
    assert f"owner: <secret:${variable}>" in said


def test_an_expression_about_a_key_is_no_secret():
    task = navsim.compose(
        ["task.quantities.has_key=speed < 3", "task.failures.lost_key=speed > 9"]
    )["task"]
    assert (task["quantities"], task["failures"]) == (
        {"has_key": "speed < 3"},
        {"lost_key": "speed > 9"},
    )


def test_with_no_folder_for_a_key_two_secrets_still_differ(cli, monkeypatch):
    monkeypatch.setattr(
        "navsim.common.secrets.user_config_path", lambda name: write(Path("file"), "")
    )
    cli("train", *line(door_key="plugh"), *BRIEF, "out=run")
    assert "another run" in cli("train", *line(door_key="xyzzy"), *BRIEF, "out=run", status=2).err


def test_an_older_runs_secret_is_not_printed(cli):
    cli("train", *line(token="plugh"), *BRIEF, "out=run")
    config = Path("run/config.yaml")
    config.write_text(re.sub("<secret:.*>", SECRET, config.read_text()))
    said = cli("train", *line(token="xyzzy"), *BRIEF, "out=run", status=2).err
    assert "task.kwargs.token was" in said and SECRET not in said
    assert "is finished" in cli("train", *line(token=SECRET), *BRIEF, "out=run").out


KEYED = """
from navsim import register_term

@register_term("keyed")
def keyed(t, key: str = "speed", api_key: str = ""):
    return t.after.get(key, t.after["speed"])
"""


def keyed(settings):
    term = f"+rewards.terms.it={{type:keyed,weight:1,{settings}}}"
    return [f"plugins=[{write('keyed.py', KEYED)}]", term]


@pytest.mark.slow
def test_a_terms_key_is_saved_and_the_run_is_evaluated(cli):
    cli("train", *TINY, *keyed("key:goal_distance"), "out=run")
    assert "key: goal_distance" in Path("run/config.yaml").read_text()
    cli("eval", "run", "out=again")
    assert read("again/result.json")["eval"] == read("run/result.json")["eval"]


@pytest.mark.parametrize("name", ["wheel2_speed", "imu_3d", "camera_RGB", "RED", "door-1"])
def test_an_ordinary_name_is_no_secret(name):
    assert navsim.compose(keyed(f"key:{name}"))["rewards"]["terms"]["it"]["key"] == name


@pytest.mark.parametrize(
    ("settings", "secret"),
    [("api_key:plugh", "plugh"), ("key:sk-3fA9x81Lq", "3fA9x"), ("key:'${oc.env:PIN}'", "plugh")],
)
def test_a_terms_real_secret_is_still_hidden(monkeypatch, settings, secret):
    monkeypatch.setenv("PIN", "plugh")
    assert secret not in str(navsim.compose(keyed(settings)))
