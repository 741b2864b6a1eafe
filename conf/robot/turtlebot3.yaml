# @package _global_
# ROBOTIS's TurtleBot3 Burger, from its published description and its Nav2 settings.
robot:
  name: turtlebot3
  footprint: {radius: 0.125} # m from the middle of its axle to its rear corners
  track: 0.16
  wheel_radius: 0.033
  limits: {speed: 0.22, turn_rate: 2.84, acceleration: 2.5, turn_acceleration: 3.2}
  lidar: {rays: 72, range: 3.5, field_of_view: 360, offset: [-0.032, 0]}

# It is slow, and so is its lidar.
task:
  dt: 0.2
  max_steps: 500
  target_speed: 0.22
  arrival_radius: 0.25
