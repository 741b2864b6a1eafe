# The footprint, top speed and field of view of BARN's Clearpath Jackal, on two wheels.
name: jackal
footprint: {length: 0.42, width: 0.33}
limits: {speed: 2.0, turn_rate: 2.0, acceleration: 4.0, turn_acceleration: 6.0}
lidar: {rays: 72, range: 3.0, field_of_view: 270}
