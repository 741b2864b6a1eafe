import json
import re
from pathlib import Path

import pytest
import yaml
from helpers import KART, ROOT, TINY, finish, read, rows, start, write
from wandb_stand_in import StandIn, curves, logged_in, shell

from navsim.cli.agent import as_overrides


@pytest.mark.slow
def test_the_manuals_sweep_runs_under_the_real_agent():
    page = (ROOT / "docs/wandb.md").read_text("utf-8")
    sweep = yaml.safe_load(re.search(r"```yaml\n(# sweep.yaml\n.*?)```", page, re.S)[1])
    sweep["command"] += [*TINY, "out=run"]
    values = {key: own.get("min") or own["values"][0] for key, own in sweep["parameters"].items()}
    with StandIn() as server:
        server.sweep = yaml.safe_dump(sweep)
        arguments = {key: {"value": value} for key, value in values.items()}
        server.commands = [{"type": "run", "run_id": "given", "program": "", "args": arguments}]
        shell("wandb agent --count 1 team/theirs/s", logged_in(server.url))
        ((run, fields),) = server.runs.items()
        assert (run, fields["sweep"], fields["project"]) == ("given", "s", "theirs")
        assert curves(server.history(run)) == rows("run")
        metric = sweep["metric"]["name"]
        assert server.summary(run)[metric] == read("run/result.json")[metric]
    weight = read("run/result.json")["eval"]["terms"]["collision"]["weight"]
    assert weight == values["rewards.collision_penalty"] != -200


def test_an_agents_values_are_as_python_prints_them():
    words = ["--learner.hidden=[32, 32]", "--init=None", "--rewards={'pad_reward': 1e-05}"]
    assert as_overrides([*words, "--from=x", "--task.success=a < 1"], ["--from"]) == [
        *("learner.hidden=[32,32]", "init=null", "rewards={pad_reward:1e-05}"),
        *("--from=x", "task.success=a < 1"),
    ]


@pytest.mark.slow
def test_each_job_is_a_run_and_the_summary_has_its_config_chart_and_page():
    words = ["train", "-m", *KART, "gamma=0.9,0.8", "seeds=2", "audit.enabled=true", "out=sweep"]
    with StandIn() as server:
        env = logged_in(server.url) | {"WANDB_RUN_ID": "given", "WANDB_NAME": "mine"}
        said = finish(start(*words, env=env))
        names = {fields["displayName"]: run for run, fields in server.runs.items()}
        assert len(names) == 5 and names.pop("mine/summary") == "given"
        for name, run in names.items():
            assert curves(server.history(run)) == rows(f"sweep/{name.removeprefix('mine/')}")
            assert server.summary(run)["audit/verdict"] in ("loophole", "fragile", "clear")
        (group,) = {fields["groupName"] for fields in server.runs.values()}
        assert f"/groups/{group}" in said and "To upload" not in said
        assert server.config("given")["variants"] == ["gamma=0.9", "gamma=0.8"]
        (media,) = server.history("given")
        page, chart = (server.files[f"given/{media[k]['path']}"] for k in ("report", "difference"))
        effects = json.loads(server.files[f"given/{media['effects']['path']}"])
    assert effects["columns"][:2] == ["variant", "success rate"]
    assert [row[0] for row in effects["data"]] == ["gamma=0.9", "gamma=0.8"]
    assert page == Path("sweep/report.html").read_bytes()
    change = read("sweep/summary.json")["variants"][1]["difference"]["mean"]
    assert json.loads(chart)["data"][0]["x"] == [100 * change]


@pytest.mark.slow
def test_the_workspace_is_saved_once_and_every_panel_has_a_curve(cli):
    cli("train", *TINY, "out=run")
    logged = {key for row in rows("run") for key in row}
    write("conf/rewards/fewer.yaml", "terms: {arrival: {type: arrival, weight: 1}}")
    with StandIn() as server:
        finish(start("workspace", "-cd", "conf", "rewards=fewer", env=logged_in(server.url)))
        said = finish(start("workspace", env=logged_in(server.url)))
        (view,) = server.views.values()
    assert (view["entityName"], view["projectName"]) == ("team", "navsim") and "?nw=" in said
    spec = json.loads(view["spec"])["section"]
    assert [key["name"] for key in spec["runSets"][0]["grouping"]] == ["variant.value"]
    shown = set()
    effects, *curves = spec["panelBankConfig"]["sections"]
    assert '"effects"' in json.dumps(effects["panels"]) and '"answer"' in json.dumps(effects)
    for section in curves:
        for panel in (panel["config"] for panel in section["panels"]):
            pattern = panel.get("metricRegex") or f"^{re.escape(panel['metrics'][0])}$"
            keys = set(filter(re.compile(pattern).search, logged))
            assert keys, pattern
            assert (panel["xAxis"], panel["groupArea"]) == ("env_steps", "stderr")
            shown |= keys
    assert {key.partition("/")[0] for key in logged - shown} == {"env_steps", "action", "learner"}


def test_offline_the_workspace_says_what_it_needs(refused):
    assert "wandb login" in refused("workspace")
