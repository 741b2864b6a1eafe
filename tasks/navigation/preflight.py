"""What a user should know of their robot before a run."""

from collections.abc import Collection, Iterator

from .robot import Robot
from .rules import NavigationRules

OVERHANG = 0.02  # metres


def robot_warnings(task: NavigationRules, sims: Collection[str]) -> Iterator[str]:
    """Yield a warning for each way in which the robot does not suit the task or a simulator."""
    robot = task.robot
    if robot.document and robot.document.lacking:
        lacking = robot.document.lacking
        yield (
            f"{len(lacking)} of the URDF's visual meshes were not found, or are of a kind that "
            f"PyBullet cannot show, such as {lacking[0]}. Only videos lack them."
        )
    yield from robot.model.warnings
    goal_distance = getattr(task.scene, "goal_distance", None)
    furthest = goal_distance[1] if goal_distance else 0
    speed = robot.drivetrain.limits.speed
    reach = speed * task.max_steps * task.dt
    if speed < task.target_speed and reach < furthest - task.arrival_radius:
        yield (
            f"The robot covers {reach:.2g} m in an episode, and goals lie up to {furthest:g} m "
            "away. Raise task.max_steps, or lower scene.goal_distance. Lower task.target_speed too."
        )
    if robot.model.overhang > OVERHANG:
        yield (
            f"The URDF reaches {robot.model.overhang:.2f} m beyond robot.footprint, so PyBullet "
            "finds contacts that sim=fast does not. Set robot.footprint=null to use the URDF's."
        )
    if robot.urdf or "pybullet" in sims:
        from .simulators.calibration import disagreement  # the rest runs without PyBullet

        difference = disagreement(
            robot.drivetrain, robot.model, task.physics_rate, task.solver_iterations
        )
        if difference:
            yield f"sim=fast and PyBullet disagree on this robot: {difference}. {_fix_for(robot)}"


def _fix_for(robot: Robot) -> str:
    """Return the likeliest fix for a robot that moves differently in the two simulators."""
    if not robot.urdf:
        return "Lower robot.limits, or raise task.physics_rate."
    for key in ("track", "wheelbase", "wheel_radius"):
        if getattr(robot, key):
            return f"Set robot.{key}=null to use the URDF's."
    return "Lower robot.limits, or check its wheels' grip and effort limits."
