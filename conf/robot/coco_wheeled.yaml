# A small sidewalk delivery robot. It stands in for the vendor's model, and is not derived from it.
name: coco_wheeled
footprint: {radius: 0.3} # m; or {length: ..., width: ...}
limits:
  speed: 1.0 # m/s
  turn_rate: 1.0 # rad/s
  acceleration: 2.0 # m/s^2
  turn_acceleration: 3.0 # rad/s^2
lidar: {rays: 32, range: 5.0, field_of_view: 360} # range in m, field of view in degrees
