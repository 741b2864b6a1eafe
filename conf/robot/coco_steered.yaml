# A car-like sidewalk delivery robot. The steering and the lack of reverse are those of URBAN-SIM's
# COCO, and the top speed is that of its waypoint action. Its size and its other limits are ours.
name: coco_steered
drive: ackermann
footprint: {length: 0.7, width: 0.5}
wheelbase: 0.45
limits: {speed: 2.0, reverse_speed: 0.0, acceleration: 3.0, steering: 0.698, steering_rate: 3.0}
lidar: {rays: 32, range: 5.0, field_of_view: 360}
