"""What a user should know of their robot before a run."""

from collections.abc import Collection, Iterator

from .rules import NavigationRules

OVERHANG = 0.02  # metres


def robot_warnings(task: NavigationRules, sims: Collection[str]) -> Iterator[str]:
    robot = task.robot
    if robot.document and (lacking := robot.document.lacking):
        yield (
            f"{len(lacking)} of the URDF's visual meshes were not found, or are of a kind that "
            f"PyBullet cannot show, such as {lacking[0]}. Only videos lack them."
        )
    yield from robot.model.warnings
    furthest = (getattr(task.scene, "goal_distance", None) or (0, 0))[1]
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

        physics = task.physics_rate, task.solver_iterations
        found = disagreement(robot.drivetrain, robot.model, *physics)
        if found:
            given = [key for key in ("track", "wheelbase", "wheel_radius") if getattr(robot, key)]
            fix = "Lower robot.limits, or raise task.physics_rate."
            if robot.urdf:
                fix = "Lower robot.limits, or check its wheels' grip and effort limits."
                fix = f"Set robot.{given[0]}=null to use the URDF's." if given else fix
            yield f"sim=fast and PyBullet disagree on this robot: {found}. {fix}"
