# BARN's Clearpath Jackal, on two wheels: its size with its wheels, top speed and field of view.
name: jackal
footprint: {length: 0.458, width: 0.416}
limits: {speed: 2.0, turn_rate: 2.0, acceleration: 4.0, turn_acceleration: 6.0}
lidar: {rays: 72, range: 3.0, field_of_view: 270}
