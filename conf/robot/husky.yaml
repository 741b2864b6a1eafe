# Clearpath's Husky, from pybullet_data. It skids to turn.
name: husky
urdf: package://pybullet_data/husky/husky.urdf
joints:
  left: [front_left_wheel, rear_left_wheel]
  right: [front_right_wheel, rear_right_wheel]
limits: {speed: 1.0, turn_rate: 1.0, acceleration: 2.0, turn_acceleration: 3.0}
lidar: {rays: 32, range: 5.0, field_of_view: 360}
