"""What people expect of any Hydra app."""

import os
import subprocess
import sys
from datetime import datetime
from pathlib import Path

import pytest
import yaml
from helpers import KART, by_name, read, write

import navsim
from navsim.cli.commands import program


@pytest.fixture
def config(cli):
    return lambda *words: yaml.safe_load(cli("train", *words).out)


def test_cfg_shows_the_config_and_resolves_it_when_asked(config, monkeypatch):
    monkeypatch.setenv("TEAM", "rovers")
    words = ["rewards.collision_penalty=-500", "out=${now:%Y}", "wandb.entity=${oc.env:TEAM}"]
    written = config("--cfg", "job", *words)
    assert written["rewards"]["terms"]["collision"]["weight"] == -500
    assert (written["out"], written["wandb"]["entity"]) == ("${now:%Y}", "${oc.env:TEAM}")
    resolved = config(*words, "--cfg", "job", "--resolve")
    assert (resolved["out"], resolved["wandb"]["entity"]) == (str(datetime.now().year), "rovers")
    assert resolved == config("--cfg", *words) == navsim.compose(words)
    assert config("-c", "job", "-p", "robot.lidar")["rays"] == 32
    assert config("--cfg", "job", "scene=map")["scene"]["path"] == "???"
    assert list(Path().iterdir()) == []


def test_hydras_own_config_and_knowledge(cli, config):
    shown = config("--cfg", "hydra", "hydra/launcher=joblib", "hydra.launcher.n_jobs=3")
    assert shown["hydra"]["launcher"]["n_jobs"] == 3
    assert {"hydra", "rewards"} <= config("--cfg", "all").keys()
    assert config("--cfg", "out=${hydra:runtime.choices.scene}")["out"] == "clutter"
    assert config("--cfg", "hydra.run.dir=there")["out"] == "there"
    assert "rewards: safety" in cli("audit", "--info", "defaults-tree", "rewards=safety").out
    everything = cli("train", "--info", "rewards.collision_penalty=-77").out
    assert "Config search path" in everything and "weight: -77" in everything


def test_groups_of_the_users_own(cli, config):
    write("conf/team/ours.yaml", "entity: rovers\n")
    write("conf/budget/small.yaml", "# @package _global_\nrewards: {pad_reward: 3}\ngamma: 0.5\n")
    write("conf/budget/large.yaml", "# @package _global_\ngamma: 0.9\n")
    words = ["--config-dir", "conf", *KART, "+team=ours", "wandb.entity=${team.entity}"]
    shown = config(*words, "+budget=small", "--cfg")
    assert (shown["team"], shown["wandb"]["entity"]) == ({"entity": "rovers"}, "rovers")
    assert (shown["gamma"], shown["rewards"]["terms"]["pad"]["weight"]) == (0.5, 3)

    cli("train", "-m", *words, "+budget=glob(*)", "out=sweep")
    assert list(by_name("sweep")) == ["budget=large", "budget=small"]
    run = "sweep/budget=large/seed_0"
    assert read(f"{run}/provenance.json")["choices"]["team"] == "ours"
    assert config("--from", run, "--cfg")["gamma"] == 0.9
    assert config("--from", run, "-cd", "conf", "+budget=small", "--cfg")["gamma"] == 0.5


def test_a_primary_config_of_the_users_own(cli, config, refused):
    write(
        "conf/mine.yaml",
        """defaults: [navsim, _self_, override /task: kart]
bonus: 7
steps_a_run: 1e1
rewards: {finish_reward: '${bonus}'}
learner: {episodes: '${steps_a_run}'}
""",
    )
    cli("train", "--config-dir", "conf", "--config-name", "mine", "bonus=8", "out=run")
    saved = config("--config-path", "run", "--config-name", "config", "--cfg")
    assert (saved["rewards"]["terms"]["finish"]["weight"], saved["learner"]["episodes"]) == (8, 10)
    assert "Did you mean 'mine'?" in refused("train", "-cd", "conf", "-cn", "mien")
    write("conf/bare.yaml", "steps: 5\n")
    assert "defaults: [navsim, _self_]" in refused("train", "-cd", "conf", "-cn", "bare")
    assert "Did you mean 'steps'?" in refused("train", "+stepz=5")


def test_a_folder_named_like_a_key_is_no_group(config):
    write("conf/out/config.yaml", "")
    assert config("-cd", "conf", "out=here", "--cfg")["out"] == "here"


def test_an_item_of_a_list_and_a_further_search_path(config, refused):
    write("more/rewards/short.yaml", "defaults: [navigation, _self_]\ncollision_penalty: -9\n")
    assert "use --config-dir" in refused("train", "hydra.searchpath=[more]", "rewards=short")
    write("more/rewards/far.yaml", "defaults: [safety, _self_]\nterms: {collision: {weight: -9}}")
    shown = config("learner.hidden.1=8", "hydra.searchpath=[more]", "rewards=far", "--cfg")
    assert shown["learner"]["hidden"] == [64, 8]
    assert shown["rewards"]["terms"]["collision"]["weight"] == -9


@pytest.mark.parametrize("command", program.commands)
def test_each_command_has_its_own_help(cli, command):
    said = cli(command, "--help").out
    assert f"Usage: navsim {command}" in said and f"\n    navsim {command} " in said
    assert ("ablate.keep_one=false" in said) == (command == "ablate")
    assert ("audit.search=true" in said) == (command == "audit")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("line", "offered"),
    [("navsim tr", "train"), ("navsim train -m rewards=saf", "rewards=safety")],
)
def test_shell_completion(line, offered):
    if "=" in line and sys.version_info >= (3, 14):
        pytest.skip("Hydra 1.3 cannot complete overrides there")
    script = f"""eval "$(navsim -sc install=bash)"
COMP_LINE='{line}' COMP_CWORD={line.count(" ")}; hydra_bash_completion; echo $COMPREPLY"""
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    said = subprocess.check_output(
        ["bash", "-c", script], text=True, env=os.environ | {"PATH": path}
    )
    assert said.strip() == offered


def test_only_an_input_file_is_made_absolute():
    write(
        "mine.py",
        """
from dataclasses import dataclass
from navsim import RewardTerm, register_term

@register_term("follow")
@dataclass(frozen=True)
class Follow(RewardTerm):
    path: str | tuple[float, ...]
    def __call__(self, t): return t.success
""",
    )
    words = ["plugins=mine.py", "+rewards.terms.f={type:follow,weight:1}", "scene=map"]
    for typed, kept in {"mine.py": "mine.py", "a (é)": "a (é)", "[1,2]": [1, 2]}.items():
        config = navsim.compose([*words, "scene.path=x", f"rewards.terms.f.path={typed}"])
        assert config["rewards"]["terms"]["f"]["path"] == kept
        assert config["scene"]["path"] == str(Path("x").resolve())


@pytest.mark.parametrize(
    "words",
    [
        "train task=kart out=~x",
        "audit task=kart out=~x",
        "ablate task=kart out=~x",
        "train --from ~x",
        "train -cd ~x",
        "train plugins=~x/a.py",
        "eval ~x",
        "report ~x",
    ],
)
def test_a_home_folder_that_does_not_exist(refused, words):
    assert "names no user" in refused(*words.split())
