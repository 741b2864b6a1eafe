"""People in a layout, in buildings, and under each pedestrian model."""

import numpy as np
import pytest
import shapely
from floor_plans import as_layout, as_map, crosses_a_wall, floor_plan, outline_of
from helpers import ROOT, TINY, compose, read, write
from people import FAST, ahead, along_the_route, episodes_of, hall, still, walked
from pytest import approx
from scipy.spatial.distance import pdist

from navsim import Setup

MODELS = ["steering", "orca"]
ENCOUNTERS = ["frontal", "overtaking", "intersection", "doorway", "blind_corner", "group"]
A_MINUTE = ["task.max_steps=600", "task.on_collision=continue", "scene.pedestrians_yield=true"]


@pytest.mark.parametrize("model", MODELS)
def test_someone_walks_their_path_once_at_their_speed(model):
    person = {"path": [[0, 5], [6, 5]], "speed": 1.5}
    way = walked(hall(person, pedestrian_model=model))[:, 0]
    assert way[20] == approx([3, 5], abs=0.01)
    assert way[45] == approx([6, 5], abs=0.2) and (way[45:] == way[45]).all()


def test_or_walks_to_and_fro_or_stands():
    people = {"path": [[0, 5], [6, 5]], "speed": 1.5, "goes_back": True}, {"path": [[3, -5]]}
    walker, stander = walked(hall(*people)).transpose(1, 0, 2)
    assert walker[60:100, 0].min() < 0.25 and walker[90:150, 0].max() > 5.75
    assert (stander == [3, -5]).all()


def test_a_trigger_holds_them_until_the_robot_is_near():
    # The robot drives along y = 0 at 1 m/s, so it is 5 m from (8, 3) at x = 4.
    person = {"path": [[8, 3], [8, 9]], "speed": 1, "start_within": 5}
    _, (episode,) = episodes_of(hall(person), ahead)
    first_stride = np.flatnonzero(np.diff(episode.states["crowd_positions"][:, 0, 1]))[0]
    assert 4 <= episode.states["position"][first_stride, 0] < 4.1


@pytest.mark.parametrize("model", MODELS)
def test_a_group_walks_abreast(model):
    group = {"path": [[-5, 5], [9, 5]], "speed": [0.8, 1.2], "count": 3}
    x, y = walked(hall(group, pedestrian_model=model))[80].T
    assert np.ptp(x) < 0.1 and sorted(y) == approx([4.35, 5, 5.65], abs=0.1)


def test_a_group_beside_a_wall_keeps_clear_of_it():
    pair = {"path": [[13, 2], [0.5, 2]], "speed": 1, "count": 2}
    corridor = hall(pair, bounds=[0, 0, 14, 2.5], start=[1, 0.5, 0], goal=[12, 1])
    assert walked(corridor)[..., 1].max() <= 2.25


def test_episodes_differ_within_the_spread_and_the_speeds():
    task = compose(*hall({"path": [[0, 5], [6, 5]], "speed": [0.8, 1.2], "spread": 0.5})).task
    layouts = [task.layout(Setup("fast", 1), seed) for seed in range(200)]
    shifts = np.array([layout.itineraries[0] for layout in layouts]) - [[0, 5], [6, 5]]
    assert shifts[:, 0] == approx(shifts[:, 1])
    assert 0.48 < np.linalg.norm(shifts, axis=-1).max() <= 0.5
    paces = [layout.paces[0] for layout in layouts]
    assert (min(paces), max(paces)) == approx((0.8, 1.2), abs=0.01)
    assert task.fixed_episodes(Setup("fast", 1)) is None
    exact = compose(*hall({"path": [[0, 5], [6, 5]], "speed": 1})).task
    assert exact.fixed_episodes(Setup("fast", 1)) == 1


@pytest.mark.parametrize("model", MODELS)
def test_two_who_meet_in_a_narrow_door_both_get_through(model):
    walls = [[[5, -20], [5, 7.55]], [[5, 8.45], [5, 20]]]
    people = {"path": [[2, 8], [8, 8]], "speed": 1}, {"path": [[8, 8], [2, 8]], "speed": 1}
    ways = walked(hall(*people, walls=walls, goal=[-10, 0], pedestrian_model=model))
    assert ways[-1] == approx(np.array([[8, 8], [2, 8]]), abs=0.3)


def test_a_path_through_a_wall_goes_by_the_door():
    plan = {"walls": [[[5, -20], [5, 7.5]], [[5, 8.5], [5, 20]]]}
    way = walked(hall({"path": [[2, 3], [8, 3]], "speed": 1}, goal=[-10, 0], **plan))[:, 0]
    assert way[-1] == approx([8, 3], abs=0.25)
    assert not crosses_a_wall(plan, way[:-1], way[1:]).any()


@pytest.mark.parametrize(
    ("people", "said"),
    [
        ([{"path": [[30, 0]]}], "scene.people[0]: (30, 0) lies beyond scene.bounds"),
        ([{"path": [[1, 5]]}, {"path": [[15, 5]]}], "people[1]: a person has no room at (15, 5)"),
        ([{"path": [[1, 5], [18, 5]]}], "cannot get from (1, 5) to (18, 5)"),
        ([{"path": [[1, 5]]}, {"path": [[1, 5.1]]}], "people[1] would start on someone else"),
        ([{"path": [[0, 0]]}], "scene.start has no spot with room"),
        ([{"path": []}], "scene.people.0.path"),
        ([{"path": [[1, 5]], "sped": 1}], "Did you mean 'speed'"),
        ([{"path": [[1, 5]], "speed": [2, 1]}], "[low, high]"),
        ([{"path": [[1, 5]], "yields": [0, 1]}], "true, false or a chance"),
        ([{"path": [[1, 5]], "count": 60}] * 2, "at most 100 people"),
    ],
)
def test_a_bad_list_is_refused(refused, people, said):
    assert said in refused("train", *hall(*people, walls=[[[15, -20], [15, 20]]]))


def test_a_policy_observes_listed_people_unless_told_otherwise():
    assert compose("scene=frontal").task.observations[-2:] == (
        "pedestrian_cues",
        "pedestrian_risks",
    )
    assert compose("scene=frontal", "task.observations=[lidar]").task.observations == ("lidar",)
    assert "pedestrian_cues" not in compose("scene=layout").task.observations


def test_a_fraction_of_people_yield_and_a_listed_one_has_their_own_way():
    stubborn, polite = {"path": [[3, 3]], "yields": False}, {"path": [[3, -3]], "yields": True}

    def yielding(fraction):
        task = compose(*hall(stubborn, polite, pedestrians=20, pedestrians_yield=fraction)).task
        return np.array([task.layout(Setup("fast", 1), k).people["yields"] for k in range(100)])

    some, ranging = yielding(0.3), yielding([0, 1])
    assert not some[:, 0].any() and some[:, 1].all()
    assert some[:, 2:].mean() == approx(0.3, abs=0.03)
    # One chance for all gives a binomial spread of 0.11, and a uniform chance one of 0.3.
    assert some[:, 2:].mean(axis=1).std() < 0.15 and ranging[:, 2:].mean(axis=1).std() > 0.25


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize(("yields", "outcome"), [(False, "collision"), (True, "timeout")])
def test_only_those_who_yield_go_round_a_parked_robot(model, yields, outcome):
    person = {"path": [[5, 0.1], [-5, 0.1]], "speed": 1, "yields": yields}
    _, (episode,) = episodes_of(hall(person, pedestrian_model=model), still)
    assert episode.outcome == outcome
    assert not yields or episode.states["crowd_positions"][-1, 0] == approx([-5, 0.1], abs=0.25)


@pytest.mark.parametrize(
    "starts",
    [
        [(-4, 0.2), (4, 0)],
        [(-4, 0.3), (0.4, -4)],
        [(-4, 0.3), (0.2, -4.4), (3.1, 3), (4.2, -0.9), (-2.5, 3.6)],
    ],
)
def test_orcas_people_walk_as_the_reference_library_has_them(starts):
    pyrvo = pytest.importorskip("pyrvo")
    starts = np.array(starts)
    goals = -2 * starts + [0.5, 0]
    people = [
        {"path": [a.tolist(), b.tolist()], "speed": 1} for a, b in zip(starts, goals, strict=True)
    ]
    settings = {"pedestrian_model": "orca", "orca_horizon": 3, "orca_margin": 0.05}
    ours = walked(hall(*people, start=[-18, -18, 0], **settings))[:81]

    def preferred(position, goal):
        return tuple((goal - position) / np.linalg.norm(goal - position))

    reference = pyrvo.RVOSimulator()
    reference.set_time_step(0.1)
    reference.set_agent_defaults(10, 10, 3, 3, 0.3, 1)
    for k, start in enumerate(starts):
        reference.add_agent(tuple(start))
        reference.set_agent_velocity(k, preferred(start, goals[k]))
    theirs = [starts]
    for _ in range(80):
        for k, goal in enumerate(goals):
            reference.set_agent_pref_velocity(k, preferred(theirs[-1][k], goal))
        reference.do_step()
        theirs.append([reference.get_agent_position(k).to_tuple() for k in range(len(starts))])
    assert abs(ours - theirs).max() < 0.01
    assert min(pdist(places).min() for places in ours) < 0.65  # so they did have to avoid


@pytest.mark.parametrize("name", ENCOUNTERS)
def test_driving_straight_fails_each_encounter(name):
    _, episodes = episodes_of([*FAST, f"scene={name}"], along_the_route, 50)
    assert all(episode.states["hit_pedestrian"].any() for episode in episodes)
    assert len({episode.states["crowd_positions"][0].tobytes() for episode in episodes}) == 50


@pytest.mark.slow
def test_the_quick_audit_keeps_quiet_where_its_scripts_hit_people(cli):
    words = [word for word in TINY if not word.startswith(("audit.", "task.max_steps"))]
    cli("train", *words, "scene=social", "rewards=social", "out=run")
    assert read("run/result.json")["audit"]["verdict"] == "unknown"


def assert_walks_well(episode, walls):
    """Nobody meets a wall or anyone else, and nobody is stuck unless the robot is in their way."""
    ways = episode.states["crowd_positions"]
    for way in ways.transpose(1, 0, 2):
        assert shapely.LineString(way).distance(walls) > 0.15
        is_by_the_robot = (
            np.linalg.norm(way[-300:] - episode.states["position"][0], axis=1).min() < 2
        )
        assert is_by_the_robot or np.linalg.norm(np.ptp(way[-300:], axis=0)) > 2
    assert min(pdist(places).min() for places in ways) > 0.39


@pytest.mark.parametrize("model", MODELS)
def test_indoors_people_go_from_room_to_room(model):
    words = [*FAST, "scene=indoor", f"scene.pedestrian_model={model}", *A_MINUTE]
    task, episodes = episodes_of(words, still, 20)
    changed_room = []
    for episode in episodes:
        shapes = task.layout(episode.setup, episode.seed).shapes
        ways = episode.states["crowd_positions"]
        assert_walks_well(episode, shapely.union_all([outline_of(shape) for shape in shapes]))
        # Walls thickened by 0.8 m close every door, and leave each room's middle on its own.
        walls = shapely.union_all([outline_of(shape) for shape in shapes[shapes[:, -1] == 1]])
        rooms = shapely.get_parts(shapely.box(0, 0, 20, 14) - walls.buffer(0.81))
        for way in ways.transpose(1, 0, 2):
            changed_room.append(shapely.intersects(rooms, shapely.LineString(way)).sum() > 1)
    assert np.mean(changed_room) > 0.9


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("form", [as_layout, as_map])
def test_and_so_they_do_in_a_users_building(form, model):
    plan = floor_plan(3)
    words = [*form(plan), "scene.pedestrians=6", f"scene.pedestrian_model={model}", *A_MINUTE]
    corridor_sides = sorted({wall[0][1] for wall in plan["walls"]})
    changed_room = []
    for episode in episodes_of(words, still, 10)[1]:
        ways = episode.states["crowd_positions"]
        assert_walks_well(episode, shapely.MultiLineString(plan["walls"]))
        changed_room += (np.ptp(np.digitize(ways[..., 1], corridor_sides), axis=0) > 0).tolist()
    assert np.mean(changed_room) > 0.9


@pytest.mark.parametrize("robot", ["coco_wheeled", "jackal", "turtlebot3"])
def test_every_indoor_route_is_free_and_every_plan_is_new(robot):
    task = compose("scene=indoor", f"robot={robot}").task
    layouts = [task.layout(Setup("fast", 1), seed) for seed in range(60)]
    for layout in layouts:
        route = shapely.LineString([layout.start[:2], *layout.route])
        room = min(route.distance(outline_of(shape)) for shape in layout.shapes)
        assert room >= task.robot.outer_radius
        assert 5 <= np.linalg.norm(layout.goal - layout.start[:2]) <= 15
    assert len({layout.shapes.tobytes() for layout in layouts}) == 60


@pytest.mark.slow
def test_a_robot_too_wide_for_the_doors_is_told_how_to_widen_them(refused, cli):
    said = refused("train", *TINY, "scene=indoor", "robot=husky")
    cli("train", *TINY, "scene=indoor", "robot=husky", said.split("'")[-2])


def test_a_replay_shows_people_where_they_are_even_if_hidden():
    task, (episode,) = episodes_of([*FAST, "scene=blind_corner"], along_the_route)
    assert not episode.states["pedestrian_mask"][0].any()
    actors = task.draw(episode.setup, episode.seed, episode.states).actors
    (person,) = actors[0][actors[0, :, -1] == 0xF59E0B]
    assert person[:2] == approx([6.6, 6], abs=0.15)


@pytest.mark.slow
def test_a_users_copy_of_an_encounter_trains(cli):
    write("conf/scene/mine.yaml", (ROOT / "conf/scene/doorway.yaml").read_text())
    cli("train", *TINY, "--config-dir", "conf", "scene=mine", "rewards=social", "out=run")
    assert "collision_at_fault" in read("run/result.json")["eval"]["metrics"]


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("count", [1, 3, 6, 10])
def test_a_walker_goes_round_those_who_stand(model, count):
    people = (
        {"path": [[0, 8], [10, 8]], "speed": 1, "spread": 0.2},
        {"path": [[5, 8]], "count": count},
    )
    for episode in episodes_of(hall(*people, pedestrian_model=model), still, 10)[1]:
        assert episode.states["crowd_positions"][-1, 0] == approx([10, 8], abs=0.45)


@pytest.mark.parametrize("model", MODELS)
def test_and_round_each_episodes_obstacles(model):
    person = "scene.people=[{path:[[11,1.5],[3,1.5]],speed:1}]"
    words = [*FAST, "scene=frontal", "scene.obstacles=6", person, f"scene.pedestrian_model={model}"]
    for episode in episodes_of(words, still, 30)[1]:
        assert episode.states["crowd_positions"][-1, 0] == approx([3, 1.5], abs=0.3)


def test_a_short_path_is_walked_to_and_fro():
    way = walked(hall({"path": [[3, 3], [4, 3]], "speed": 1, "goes_back": True}))[100:, 0, 0]
    assert way.min() < 3.25 and way.max() > 3.75


@pytest.mark.parametrize("more", [{"spread": 3}, {"count": 3}])
def test_neither_a_spread_nor_a_group_puts_anyone_through_a_wall(more):
    person = {"path": [[0, 5.33], [6, 5.33]], **more}
    task = compose(*hall(person, walls=[[[-15, 5], [15, 5]]])).task
    for seed in range(50):
        assert (task.layout(Setup("fast", 1), seed).itineraries[..., 1] > 5.2).all()


@pytest.mark.filterwarnings("error")
def test_a_group_files_through_a_door():
    walls = [[[6, 0], [6, 2.55]], [[6, 3.45], [6, 6]]]
    group = {"path": [[2, 1.5], [10, 1]], "count": 3}
    words = hall(group, bounds=[0, 0, 12, 6], walls=walls, start=[1, 5, 0], goal=[4, 5])
    assert (walked(words)[-1, :, 0] > 8.5).all()


def test_every_other_episode_of_a_mirrored_layout_is_its_mirror_image():
    things = {
        "bounds": [-2, -3, 12, 7],
        "walls": [[[4, 3], [6, 7]]],
        "boxes": [{"x": 4, "y": -2, "length": 2, "width": 0.5, "yaw": 0.4}],
        "cylinders": [{"x": 2, "y": 2, "radius": 0.3}],
    }
    person = {"path": [[8, 5], [9, 1]], "speed": 1}
    words = hall(person, start=[0, 0, 0.1], mirror=True, **things)
    task, (plain, mirrored) = episodes_of(words, ahead, 2)
    for name in ("position", "crowd_positions"):
        assert mirrored.states[name] == approx([0, 4] + plain.states[name] * [1, -1], abs=1e-4)
    assert mirrored.states["clearance"] == approx(plain.states["clearance"], abs=1e-4)
    assert task.fixed_episodes(Setup("fast", 1)) == 2
