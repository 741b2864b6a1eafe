"""A plugin's sensor gives quantities that terms read and policies observe."""

import re

import numpy as np
import pytest
from helpers import ROOT, TINY, env_of, read, write
from pytest import approx

import navsim
from navsim import Quantity
from navsim_tasks.navigation import Sensor, register_sensor

MANUAL = (ROOT / "docs/extending.md").read_text("utf-8")
REAR_SENSOR = re.search(r"```python\n(# rear_sensor.py.*?)```", MANUAL, re.S)[1]
CRAMPED = '+rewards.terms.cramped={expr:"2 - rear_room",weight:-1}'


@pytest.mark.parametrize("sim", ["fast", "pybullet"])
def test_the_manuals_sensor_measures_the_room_behind_the_robot(sim):
    write("rear_sensor.py", REAR_SENSOR)
    post = [
        "scene=layout",
        "scene.start=[0,0,0]",
        "scene.goal=[4,0]",
        "scene.cylinders=[{x:-1.5,y:0,radius:0.2}]",
    ]
    seen = "task.observations=[speed,rear_room]"
    with env_of(f"sim={sim}", "plugins=[rear_sensor.py]", *post, seen, CRAMPED) as env:
        assert env.observe()[0, 1] == approx(1.5 - 0.2 - 0.5, abs=1e-3)
        for _ in range(10):
            step = env.step(np.array([[1.0, 0.0]]))
        driven = float(step.transition.after["position"][0, 0])
        assert driven > 0.3
        assert env.observe()[0, 1] == approx(0.8 + driven, abs=1e-2)
        assert step.reward.raw["cramped"][0] == approx(1.2 - driven, abs=1e-2)


@pytest.mark.slow
def test_a_run_keeps_its_sensor_and_the_controller_refuses_it(cli):
    write("rear_sensor.py", REAR_SENSOR)
    seen = "task.observations=[waypoint,rear_room]"
    cli("train", *TINY, "plugins=[rear_sensor.py]", seen, CRAMPED, "out=run")
    write("rear_sensor.py", "raise SystemExit")
    cramped = read("run/result.json")["eval"]["terms"]["cramped"]["raw"]
    assert navsim.evaluate("run")["eval"]["terms"]["cramped"]["raw"] == approx(cramped)
    assert cramped > 0
    said = cli("export", "run")
    assert "The policy reads rear_room" in " ".join((said.out + said.err).split())


def test_a_sensor_from_a_script_reaches_the_workers():
    @register_sensor("crowd")
    class CrowdSensor(Sensor):
        @staticmethod
        def quantities(rules):
            return {"to_nearest": Quantity("From centre to centre", "m")}

        def update(self, envs):
            offsets = self.world.pedestrian_positions[envs] - self.world.pose[envs, None, :2]
            self.readings["to_nearest"][envs] = np.linalg.norm(offsets, axis=2).min(axis=1)

    gap = "abs(min([to_nearest, 5]) - norm(pedestrian_positions[0]))"
    metric = f'+metrics.gap={{expr:"{gap}",reduce:max}}'
    scene = ["scene=open", "scene.pedestrians=3"]
    summary = navsim.sweep([*TINY, *scene, metric, "seeds=2", "workers=2"])
    assert summary["variants"][0]["metrics"]["gap"]["values"] == approx([0, 0], abs=1e-4)


def test_a_quantity_that_navigation_has_is_refused(refused):
    write("clash.py", REAR_SENSOR.replace("rear_room", "speed"))
    said = refused("train", *TINY, "plugins=[clash.py]")
    assert "The sensor Rear gives the quantity 'speed'" in said
