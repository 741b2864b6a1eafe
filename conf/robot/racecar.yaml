# MIT's RACECAR, from pybullet_data.
name: racecar
drive: ackermann
urdf: package://pybullet_data/racecar/racecar.urdf
joints:
  left: [left_rear_wheel_joint]
  right: [right_rear_wheel_joint]
  steering: [left_steering_hinge_joint, right_steering_hinge_joint]
limits: {speed: 1.0, acceleration: 2.0, steering: 0.5, steering_rate: 3.0}
lidar: {rays: 32, range: 5.0, field_of_view: 360, offset: [0.09, 0]}
