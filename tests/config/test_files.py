import os
import subprocess
import sys
from pathlib import Path

import pytest
from helpers import KART, read, term_plugin, write

from navsim.common.files import read_text
from navsim.config.composer import Composer
from navsim.plugins.loading import forget, loaded_plugins
from navsim.storage.composing import composer_for

PRESET = """# @package _global_
# café
rewards:
  terms:
    collision: {type: collision, weight: -750}
"""


def composed(*overrides):
    return Composer((Path("conf"),)).compose(overrides)


def weight(*overrides):
    return composed(*overrides).reward.entries["collision"].weight


@pytest.mark.parametrize("name", ["mine.yaml", "mine.yml"])
@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32", "cp1252"]
)
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_a_preset_however_it_was_saved(name, encoding, line_end):
    write(f"conf/rewards/{name}", "")
    Path("conf/rewards", name).write_bytes(PRESET.replace("\n", line_end).encode(encoding))
    assert weight("rewards=mine") == -750


@pytest.mark.parametrize(
    ("encoding", "comment"), [("cp932", "日本語、。"), ("gbk", "中文注释"), ("cp1251", "Привет ђ")]
)
def test_a_comment_in_another_code_page_does_no_harm(encoding, comment):
    write(Path("conf/rewards/mine.yaml"), "").write_bytes(
        PRESET.replace("café", comment).encode(encoding)
    )
    assert weight("rewards=mine") == -750


@pytest.mark.parametrize(
    "words", ["Deë Dîtî-Saçmâfü", "Zoë 👨‍🔬 ✅", "José", "84 µm", "地图", "Ünï"]
)
def test_utf_8_is_never_taken_for_another_encoding(words):
    text = f"{PRESET.replace('café', 'x')}\nnotes: {words}\n"
    assert read_text(write(Path("mine.yaml"), text)) == text


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("terms:\n\ta: 1\n", "mine.yaml, line 2: found character '\\t'"),
        (
            "terms:\n  a: {type: alive, weight: 1}\n  a: {type: alive, weight: 2}\n",
            "mine.yaml, line 3: 'a' stands twice",
        ),
        ("terms: [\n", "mine.yaml, line 2"),
        ("- 1\n", "should hold 'key: value' lines"),
        ("", "rewards.terms is missing"),
        ("terms:\n  '<b>x</b>': {type: alive, weight: 1}\n", "cannot name a term"),
        ("terms:\n  '=1+1': {type: alive, weight: 1}\n", "cannot name a term"),
        ("defaults: [navigatoin]\n", "navigatoin"),
        ("a: &a [*a, *a]\n", "expands to over"),
        ("#" * 2_000_000, "over 1 MB"),
    ],
    ids=range(10),
)
def test_a_bad_preset_is_refused(refused, text, said):
    write("conf/rewards/mine.yaml", text)
    assert said in refused("train", "--config-dir", "conf", "rewards=mine")


def test_a_users_preset_wins_over_a_built_in_one_of_its_name():
    write("conf/rewards/safety.yaml", "defaults: [navigation, _self_]\ncollision_penalty: -1\n")
    assert weight("rewards=safety") == -1


def test_the_later_setting_wins_in_either_spelling():
    write("conf/rewards/mine.yaml", "defaults: [navigation, _self_]\ncollision_penalty: -1\n")
    write("conf/experiment/long.yaml", "rewards: {terms: {collision: {weight: -2}}}\nsteps: 7\n")
    assert weight("rewards=mine", "experiment=long") == -2
    assert weight("rewards=mine", "experiment=long", "rewards.collision_penalty=-3") == -3
    assert composed("experiment=long", "scene=urban", "sim=fast").settings.steps == 7


def test_a_users_robot_is_one_file():
    write(
        "conf/robot/cart.yaml",
        """footprint: {length: 0.8, width: 0.5}
limits: {speed: 1.5, turn_rate: 1, acceleration: 1, turn_acceleration: 2}
lidar: {rays: 9, range: 4, field_of_view: 180}
""",
    )
    task = composed("robot=cart").task
    assert task.actions().limits == (1.5, 1) and task.quantities()["lidar"].shape == (9,)


@pytest.mark.parametrize(
    ("code", "said"),
    [
        (None, "mine.py does not exist"),
        ("x = 1\ny = x / 0\n", "mine.py, line 2, `y = x / 0`: ZeroDivisionError"),
        ("def f(:\n", "mine.py, line 1, `def f(:`"),
        ("import sys\nsys.exit(3)\n", "line 2, `sys.exit(3)`"),
        (
            "from navsim import *\n@register_term('alive')\nclass A(RewardTerm): __call__ = id\n",
            "line 2, `@register_term('alive')`: The term type name 'alive' is taken",
        ),
    ],
    ids=range(5),
)
def test_a_bad_plugin_is_refused_with_the_users_line(refused, code, said):
    if code:
        write("mine.py", code)
    assert said in refused("train", "plugins=[mine.py]")


def test_a_term_that_raises_is_refused_with_the_users_line(refused):
    said = refused("train", *KART, *term_plugin("mine.py", "odd", "t.action[:, 5]"))
    assert "The term 'odd' failed" in said and "`return t.action[:, 5]`: IndexError" in said


@pytest.mark.slow
@pytest.mark.parametrize("entry", ["my terms (é)/terms.py", "pack.terms"])
def test_a_run_keeps_the_code_that_it_was_made_with(cli, refused, entry):
    is_file = entry.endswith(".py")
    folder, helper = ("my terms (é)", "helper") if is_file else ("pack", "pack.helper")
    write(f"{folder}/helper.py", "VALUE = 2")
    _, term = term_plugin(
        f"{folder}/terms.py",
        "flat",
        "torch.full((len(t.action),), VALUE)",
        f"from {helper} import VALUE",
    )
    train = ["train", *KART, f"plugins=[{entry}]", term, "task.max_steps=5", "out=run"]
    cli(*train)
    write(f"{folder}/helper.py", "VALUE = 3")
    assert "helper.py was" in refused(*train)

    assert "Running the code saved with the run" in cli("eval", "run", "out=again").err
    cli("train", "--from", "run", "seed=1", "out=next")
    for made in ("run", "again", "next"):
        assert read(f"{made}/result.json")["eval"]["terms"]["flat"]["raw"] == 10
    write(next(Path("run/plugins").rglob("helper.py")), "raise SystemExit")
    cli("report", "run")  # which never runs a plugin


@pytest.mark.slow
def test_an_installed_package_registers_through_its_entry_point():
    term_plugin("site/theirs.py", "from_afar", "t.success")
    write(
        "site/theirs-1.0.dist-info/METADATA", "Metadata-Version: 2.1\nName: theirs\nVersion: 1.0\n"
    )
    write("site/theirs-1.0.dist-info/entry_points.txt", "[navsim.plugins]\ntheirs = theirs\n")
    command = [sys.executable, "-m", "navsim", "terms", "task=kart"]
    assert "from_afar" in subprocess.check_output(
        command, text=True, env=os.environ | {"PYTHONPATH": "site"}
    )


def test_an_experiment_applies_whole_to_a_saved_run(cli):
    cli("train", *KART, "gamma=0.5", "rewards=kart_once", "rewards.finish_reward=7", "out=run")
    write("conf/experiment/plain.yaml", "defaults: [override /rewards: kart]\ngamma: 0.95\n")
    made = composer_for("conf", from_run="run").compose(["experiment=plain"])
    assert (made.settings.gamma, made.learner.episodes) == (0.95, 10)
    assert made.to_dict()["rewards"] == composed("task=kart").to_dict()["rewards"]
    assert "gamma: 0.5" in cli("ablate", "--from", "run", "--cfg").out


def test_an_experiment_brings_a_plugins_task():
    write(
        "short.py",
        """
from navsim import register_task
from navsim_tasks.kart import Kart

@register_task("short")
class Short(Kart):
    defaults = {"task": {"finish": 3, "pad": 1},
        "rewards": {"terms": {"a": {"type": "alive", "weight": 1}}}}
""",
    )
    write("conf/experiment/e.yaml", "defaults: [override /task: short]\nplugins: [short.py]\n")
    assert composed("experiment=e", "~zero").task.finish == 3


def test_two_plugins_cannot_mistake_each_others_helper(refused):
    for name in "ab":
        write(f"{name}/my_utils.py", "")
        write(f"{name}/{name}.py", "import my_utils")
    assert "different files called my_utils.py" in refused("train", "plugins=[a/a.py,b/b.py]")


@pytest.mark.parametrize(
    ("group", "includes"),
    [("rewards", {"kart": "kart"}), ("experiment", {"kart": "other", "other": "kart"})],
)
def test_a_file_that_includes_itself_is_refused(refused, group, includes):
    for name, included in includes.items():
        write(f"conf/{group}/{name}.yaml", f"defaults: [{included}, _self_]\n")
    assert "includes itself" in refused("train", *KART, "--config-dir", "conf", f"{group}=kart")


@pytest.mark.parametrize(
    ("body", "said"),
    [
        ("def forward(self, t): ...", "must define __call__"),
        ("__call__ = __init__ = lambda self, t: None", "Parameters are dataclass fields"),
        ("scale: torch.Tensor = None; __call__ = print", "a type that config cannot fill"),
    ],
)
def test_a_term_that_cannot_be_built_is_refused(refused, body, said):
    header = "import dataclasses, torch, navsim\n@navsim.register_term('mine')\n"
    header += "@dataclasses.dataclass\n" * ("scale" in body)
    write("mine.py", f"{header}class Mine(navsim.RewardTerm):\n    {body}\n")
    added = "+rewards.terms.mine={type:mine,weight:1}"
    assert said in refused("train", *KART, "plugins=[mine.py]", added)


def test_a_term_may_be_a_network(cli):
    net = "NET = torch.nn.Linear(1, 1); NET.weight.data[:] = 0; NET.bias.data[:] = 2"
    term = term_plugin("mine.py", "mine", "NET(t.action)[:, 0]", net)
    cli("train", *KART, *term, "audit.enabled=true", "out=run")
    evaluated = read("run/result.json")["eval"]
    assert evaluated["terms"]["mine"]["raw"] == pytest.approx(2 * evaluated["episode_length"])


def test_a_plugins_data_file_is_asked_for_by_name(cli, refused):
    write("scale.txt", "2")
    header = "from pathlib import Path; Path(__file__).with_name('scale.txt').read_text()"
    cli("train", *KART, *term_plugin("mine.py", "mine", "t.success", header), "out=run")
    forget(*loaded_plugins())
    assert "run/plugins/scale.txt'. A run keeps only code" in refused("eval", "run")


@pytest.mark.parametrize(
    ("expression", "said"),
    [
        ("t.after['square'].clamp_(max=99)", "t.after['square']"),
        ("t.action[:, 0].neg_()", "t.action"),
    ],
)
def test_a_term_that_changes_its_input_is_refused_even_at_weight_zero(refused, expression, said):
    term = term_plugin("mine.py", "mine", expression)
    assert f"'mine' changes {said} in place" in refused("train", *KART, *term, "zero=mine")


@pytest.mark.parametrize("order", ["[mine.py,other.py]", "[other.py,mine.py]"])
def test_one_plugin_may_import_another(cli, order):
    added = term_plugin("mine.py", "mine", "t.success")[1]
    write("other.py", "from mine import Mine")
    cli("train", *KART, f"plugins={order}", added, "out=run")
    for plugin in loaded_plugins():
        forget(plugin)
    assert "mine" in cli("eval", "run").out
